#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/graph/constant.h"

namespace grapnel {

namespace tf {
class BundleEntry;
}

using CheckpointIndex = std::map<std::string, std::string, std::less<>>;

// The keys and values of a `.index` file, which is a LevelDB table. Fails on a damaged one.
CheckpointIndex readCheckpointIndex(const std::filesystem::path& path);

// The tensors in PREFIX.index and PREFIX.data-*. A damaged file fails with its name and the cause.
class Checkpoint {
 public:
  explicit Checkpoint(std::filesystem::path prefix);

  const CheckpointIndex& index() const { return index_; }
  // The data files that the index counts on.
  std::vector<std::filesystem::path> shards() const;
  // Null where there is no such tensor. Verifies the checksum, and joins a sliced tensor.
  ConstantPtr read(const std::string& key) const;
  // TensorFlow 2 stores variables under the paths of their objects: those, by variable name.
  std::map<std::string, std::string> keysByVariable() const;

 private:
  std::filesystem::path shard(int number) const;
  Constant readStored(const tf::BundleEntry& entry) const;
  Constant joinSlices(const std::string& key, const tf::BundleEntry& entry) const;

  std::filesystem::path prefix_;
  CheckpointIndex index_;
  int shards_ = 0;
};

}  // namespace grapnel
