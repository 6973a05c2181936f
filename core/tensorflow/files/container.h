#pragma once

#include <filesystem>

#include "core/tensorflow/files/source.h"

namespace grapnel {

// Parses a file of any container, binary or text, into `message`, and says which it was.
Container parseContainer(const std::filesystem::path& path, tf::SavedModel& message);

}  // namespace grapnel
