#pragma once

#include <filesystem>
#include <map>

#include "core/graph/bytes.h"
#include "core/onnx/files/onnx.pb.h"

namespace grapnel::onnx {

inline bool isExternal(const pb::Tensor& tensor) { return tensor.data_location() == 1; }

// The files beside a model that hold its weights, mapped into memory.
class DataFiles {
 public:
  explicit DataFiles(std::filesystem::path model) : model_(std::move(model)) {}

  // Fails, with the file's name, on one that is absent, short or outside the model's folder.
  Bytes bytesOf(const pb::Tensor& tensor);
  const auto& mapped() const { return mapped_; }

 private:
  const Bytes& map(const std::string& location);

  std::filesystem::path model_;
  std::map<std::filesystem::path, Bytes> mapped_;
};

// A file of weights in the making.
class DataWriter {
 public:
  explicit DataWriter(std::string location) : location_(std::move(location)) {}

  // Makes the tensor refer to these bytes, which must outlive this.
  void add(pb::Tensor& tensor, std::string_view bytes);
  const std::vector<std::string_view>& parts() const { return parts_; }

 private:
  std::string location_;
  std::vector<std::string_view> parts_;
  std::size_t size_ = 0;
};

}  // namespace grapnel::onnx
