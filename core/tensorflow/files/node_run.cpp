#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <future>
#include <optional>

#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/files/container.h"
#include "kernels/cpu/machine.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

constexpr std::uint32_t kDelimited = 2;

// The end of a serialized node, from its first attribute on. Empty if another field comes later.
std::string_view attributesAtEndOf(std::string_view node) {
  constexpr std::uint32_t kAttributeTag = tf::Node::kAttrFieldNumber << 3 | kDelimited;
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(node.data()),
                                               static_cast<int>(node.size()));
  std::string_view attributes;
  for (std::string_view rest = node; !rest.empty(); rest = node.substr(input.CurrentPosition())) {
    const std::uint32_t tag = input.ReadTag();
    int length = 0;
    if (tag % 8 != kDelimited || !input.ReadVarintSizeAsInt(&length) || !input.Skip(length) ||
        (tag != kAttributeTag && !attributes.empty()))
      return {};
    if (tag == kAttributeTag && attributes.empty()) attributes = rest;
  }
  return attributes;
}

// Most nodes have the attributes of some node before them, byte for byte. They then share those,
// and parse none.
class RecentAttributes {
 public:
  // Nothing if the bytes are no node.
  std::optional<Attributes> parse(std::string_view bytes, tf::Node& node) {
    const std::string_view spelled = attributesAtEndOf(bytes);
    Entry& entry = entries_[std::hash<std::string_view>()(spelled) % entries_.size()];
    const bool known = !spelled.empty() && entry.spelled == spelled;
    if (known) bytes.remove_suffix(spelled.size());
    if (!node.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return std::nullopt;
    if (!known) {
      entry.decoded = decodeAttributes(node);
      entry.spelled = spelled;
    }
    return entry.decoded;
  }

 private:
  struct Entry {
    std::string spelled;
    Attributes decoded;
  };

  std::vector<Entry> entries_{256};
};

class NodeCursor : google::protobuf::io::CopyingInputStream {
 public:
  NodeCursor(const NodeRun::ReadAt& read, int offset) : read_(read) {
    // Where this fails, so does the first read.
    std::ignore = input_.Skip(offset);
  }

  int offset() const { return input_.CurrentPosition(); }

  bool skip() {
    const int length = enter();
    return length >= 0 && input_.Skip(length);
  }

  bool parse(tf::Node& node) { return parse(enter(), node); }

  // Also gives its attributes, or nothing if it is damaged.
  std::optional<Attributes> decode(tf::Node& node) {
    // A longer node holds weights, which are not worth another copy.
    constexpr int kLongestShared = 1024;
    const int length = enter();
    if (length >= 0 && length <= kLongestShared)
      return input_.ReadString(&bytes_, length) ? recent_.parse(bytes_, node) : std::nullopt;
    return parse(length, node) ? std::optional(decodeAttributes(node)) : std::nullopt;
  }

 private:
  static constexpr int kBufferBytes = 1 << 16;

  int Read(void* to, int bytes) override {
    const int count = read_(to, bytes, fetched_);
    fetched_ += std::max(count, 0);
    return count;
  }

  int Skip(int bytes) override {
    fetched_ += bytes;
    return bytes;
  }

  // The length of the node that comes next, or -1.
  int enter() {
    constexpr std::uint32_t kNodeTag = tf::Graph::kNodeFieldNumber << 3 | kDelimited;
    int length = 0;
    return input_.ReadTag() == kNodeTag && input_.ReadVarintSizeAsInt(&length) ? length : -1;
  }

  bool parse(int length, tf::Node& node) {
    if (length < 0) return false;
    const auto outer = input_.PushLimit(length);
    const bool whole = node.ParseFromCodedStream(&input_) && input_.BytesUntilLimit() == 0;
    input_.PopLimit(outer);
    return whole;
  }

  const NodeRun::ReadAt& read_;
  std::int64_t fetched_ = 0;
  google::protobuf::io::CopyingInputStreamAdaptor stream_{this, kBufferBytes};
  google::protobuf::io::CodedInputStream input_{&stream_};
  std::string bytes_;
  RecentAttributes recent_;
};

}  // namespace

void failAsDamaged(Container container, int wholeNodes) {
  fail("this {} is truncated or damaged after {} nodes", toString(container), wholeNodes);
}

NodeRun::NodeRun(ReadAt read, std::int64_t fileBytes) : read_(std::move(read)) {
  constexpr std::int64_t kLeastPieceBytes = 1 << 20;
  NodeCursor cursor(read_, 0);
  if (tf::Node first; !cursor.parse(first) || !looksLikeName(first.op())) return;
  const std::int64_t pieceBytes = std::max(kLeastPieceBytes, fileBytes / cpu::threads());
  Piece end;
  do {
    if (end.offset - pieces_.back().offset >= pieceBytes) pieces_.push_back(end);
    end = {end.firstNode + 1, cursor.offset()};
  } while (cursor.skip() && cursor.offset() <= fileBytes);
  pieces_.push_back(end);
}

void NodeRun::forEach(const std::function<void(int, tf::Node&, Attributes)>& visit) const {
  const auto parse = [&](std::size_t piece) {
    NodeCursor cursor(read_, pieces_[piece].offset);
    tf::Node node;
    for (int index = pieces_[piece].firstNode; index < pieces_[piece + 1].firstNode; ++index) {
      std::optional<Attributes> attributes = cursor.decode(node);
      if (!attributes) failAsDamaged(Container::GraphDef, index);
      visit(index, node, std::move(*attributes));
    }
  };
  std::vector<std::future<void>> parsed;
  for (std::size_t piece = 0; piece + 1 < pieces_.size(); ++piece)
    parsed.push_back(
        std::async(piece == 0 ? std::launch::deferred : std::launch::async, parse, piece));
  for (std::future<void>& piece : parsed) piece.get();
}

}  // namespace grapnel
