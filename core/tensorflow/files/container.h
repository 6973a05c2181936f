#pragma once

#include <filesystem>

#include "core/tensorflow/files/node_run.h"
#include "core/tensorflow/files/source.h"

namespace grapnel {

// Parses a file of any container, binary or text, into `message`, and says which it was. It
// leaves out the nodes that it puts in `run`.
Container parseContainer(const std::filesystem::path& path, tf::SavedModel& message, NodeRun& run);

}  // namespace grapnel
