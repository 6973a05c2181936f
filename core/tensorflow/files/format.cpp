#include <algorithm>

#include "core/files/output_file.h"
#include "core/files/paths.h"
#include "core/tensorflow/files/files.h"
#include "core/tensorflow/files/model_paths.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

constexpr FileType kFileTypes[] = {{"GraphDef", "GraphDef", ".pb"},
                                   {"GraphDef", "GraphDef as text", ".pbtxt"},
                                   {"MetaGraphDef", "MetaGraphDef", ".meta"},
                                   {"SavedModel", "SavedModel folder", ""}};

const FileType& fileTypeFor(Container container) {
  if (container == Container::GraphDef) return kFileTypes[0];
  return kFileTypes[container == Container::MetaGraph ? 2 : 3];
}

void checkOutputName(const Model&, const std::filesystem::path& path) {
  static constexpr char kAdvice[] =
      "{}: Grapnel does not convert a TensorFlow model to {}. Write a .pb, and give that to {}";
  if (endingOf(path) == ".onnx") fail(kAdvice, path.string(), "ONNX", "tf2onnx");
  if (endingOf(path) == ".tflite") fail(kAdvice, path.string(), "TFLite", "TensorFlow's converter");
  containerFor(path);
}

bool writesAlongside(const std::filesystem::path& file, const std::filesystem::path& output) {
  if (containerFor(output) == Container::SavedModel) return isPartOfSavedModel(file, output);
  return containerFor(output) == Container::MetaGraph &&
         std::ranges::any_of(namesOfOutput(output), [&](std::filesystem::path name) {
           return isPartOfCheckpoint(realPath(file), name.replace_extension());
         });
}

}  // namespace

constexpr Format kTensorFlowFormat{
    .name = "TensorFlow",
    .aModel = "a TensorFlow model",
    .fileTypes = kFileTypes,
    .engine = {"tensorflow", "TensorFlow", "tensorflow"},
    // Its files have no mark of their own.
    .recognizes = [](const std::filesystem::path&) { return true; },
    .read = readTensorFlow,
    .fileTypeOf = [](const Model& model) -> auto& { return fileTypeFor(containerOf(model)); },
    .checkOutputName = checkOutputName,
    .writesAlongside = writesAlongside,
    .feedsAnyTensor = true,
    .hasFunctionLibrary = true};

std::string_view toString(Container container) { return fileTypeFor(container).name; }

}  // namespace grapnel
