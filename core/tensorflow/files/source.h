#pragma once

// What is kept from a file so that it can be written back as it was. Private to core/formats.

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "core/formats/model_file.h"
#include "core/tensorflow/files/proto/saved_model.pb.h"

namespace grapnel {

struct NodeSource {
  // The serialized fields that Node has no place for.
  std::string otherFields;
  // Where the file spelled the inputs otherwise than we would ("x:0" for "x"): both spellings.
  std::vector<std::string> usualInputs;
  std::vector<std::string> spelledInputs;
  // In a function, the names ("output:0") of those outputs that no registered signature names.
  std::map<int, std::string> outputNames;
  // Of a feed point: the tensor that callers feed, which its readers name in the file.
  Port fed;
};

struct ModelSource {
  Container container = Container::GraphDef;
  std::filesystem::path path;
  // The file without the model's nodes, wrapped as a SavedModel whatever its container.
  tf::SavedModel shell;
  int metaGraph = 0;
  // The graphs as they were read.
  std::deque<Function> original;
  // Where the variables came from, if they did.
  std::filesystem::path checkpoint;
  std::filesystem::file_time_type checkpointTime;
};

}  // namespace grapnel
