#pragma once

#include <filesystem>

#include "core/files/output_file.h"
#include "core/files/source_files.h"
#include "core/onnx/files/onnx.pb.h"

namespace grapnel::onnx {

inline bool isExternal(const pb::Tensor& tensor) { return tensor.data_location() == 1; }

// The files beside a model that hold its weights, mapped into memory.
class DataFiles {
 public:
  DataFiles(std::filesystem::path model, SourceFiles& files)
      : model_(std::move(model)), files_(files) {}

  // Fails, with the file's name, on one that is absent, short or outside the model's folder.
  Bytes bytesOf(const pb::Tensor& tensor);

 private:
  Bytes map(const std::string& location);

  std::filesystem::path model_;
  SourceFiles& files_;
};

// A file of weights in the making.
class DataWriter {
 public:
  // The tensor and the bytes must outlive this.
  void add(pb::Tensor& tensor, std::string_view bytes);
  // Makes the tensors refer to a file beside the model, under the first name that no other data
  // has. Gives that file, twice where the model is a link into another folder, or none if it is
  // empty.
  std::vector<OutputFile> placeBeside(const std::filesystem::path& model);

 private:
  std::vector<pb::Tensor*> tensors_;
  std::vector<std::string_view> parts_;
  std::size_t size_ = 0;
};

// Whether the file has a name that `placeBeside` may give the data of that model.
bool mayHoldDataOf(const std::filesystem::path& file, const std::filesystem::path& model);

}  // namespace grapnel::onnx
