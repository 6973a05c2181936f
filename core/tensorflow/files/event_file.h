#pragma once

#include <string_view>

#include "core/tensorflow/files/proto/saved_model.pb.h"

namespace grapnel {

bool isEventFile(std::string_view head);

// Reads the last graph of a TensorBoard event file, which may still be being written.
void readEventFile(std::string_view bytes, tf::Graph& graph);

}  // namespace grapnel
