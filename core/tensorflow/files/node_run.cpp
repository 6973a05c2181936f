#include "core/tensorflow/files/node_run.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <algorithm>
#include <future>
#include <tuple>

#include "kernels/cpu/machine.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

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

  bool parse(tf::Node& node) {
    const int length = enter();
    if (length < 0) return false;
    const auto outer = input_.PushLimit(length);
    const bool whole = node.ParseFromCodedStream(&input_) && input_.BytesUntilLimit() == 0;
    input_.PopLimit(outer);
    return whole;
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
    constexpr std::uint32_t kNodeTag = tf::Graph::kNodeFieldNumber << 3 | 2;
    int length = 0;
    return input_.ReadTag() == kNodeTag && input_.ReadVarintSizeAsInt(&length) ? length : -1;
  }

  const NodeRun::ReadAt& read_;
  std::int64_t fetched_ = 0;
  google::protobuf::io::CopyingInputStreamAdaptor stream_{this, kBufferBytes};
  google::protobuf::io::CodedInputStream input_{&stream_};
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

void NodeRun::forEach(const std::function<void(int, tf::Node&)>& visit) const {
  const auto parse = [&](std::size_t piece) {
    NodeCursor cursor(read_, pieces_[piece].offset);
    tf::Node node;
    for (int index = pieces_[piece].firstNode; index < pieces_[piece + 1].firstNode; ++index) {
      if (!cursor.parse(node)) failAsDamaged(Container::GraphDef, index);
      visit(index, node);
    }
  };
  std::vector<std::future<void>> parsed;
  for (std::size_t piece = 0; piece + 1 < pieces_.size(); ++piece)
    parsed.push_back(
        std::async(piece == 0 ? std::launch::deferred : std::launch::async, parse, piece));
  for (std::future<void>& piece : parsed) piece.get();
}

}  // namespace grapnel
