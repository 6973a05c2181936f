#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace grapnel {

// Serializes a protocol buffer without a copy of its large fields. The message holds a marker in
// the place of each, and their bytes are spliced in afterwards.
class SplicedMessage {
 public:
  SplicedMessage();

  // What a `bytes` field is to hold for these, which must outlive this.
  std::string markerFor(std::string_view bytes);
  // Together, they are what the message would have given with the bytes in it. They refer to
  // `serialized` and to this.
  std::vector<std::string_view> partsOf(std::string_view serialized);

 private:
  // Gives the size of the parts that it has added.
  std::size_t splice(std::string_view message, std::vector<std::string_view>& parts);

  // Random, so that no file can hold it.
  std::string key_;
  std::vector<std::string_view> fields_;
  std::deque<std::string> lengths_;
};

}  // namespace grapnel
