#include "core/tensorflow/files/node_run.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>

#include <QFile>
#include <future>

#include "kernels/cpu/machine.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

class NodeCursor {
 public:
  NodeCursor(const std::filesystem::path& path, int offset)
      : file_(path), stream_(opened(file_), kBufferBytes), input_(&stream_) {
    input_.Skip(offset);
  }

  int offset() const { return input_.CurrentPosition(); }
  qint64 fileSize() const { return file_.size(); }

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

  static int opened(QFile& file) {
    if (!file.open(QFile::ReadOnly)) fail("{}", file.errorString().toStdString());
    return file.handle();
  }

  // The length of the node that comes next, or -1.
  int enter() {
    constexpr std::uint32_t kNodeTag = tf::Graph::kNodeFieldNumber << 3 | 2;
    int length = 0;
    return input_.ReadTag() == kNodeTag && input_.ReadVarintSizeAsInt(&length) ? length : -1;
  }

  QFile file_;
  google::protobuf::io::FileInputStream stream_;
  google::protobuf::io::CodedInputStream input_;
};

}  // namespace

void failAsDamaged(Container container, int wholeNodes) {
  fail("this {} is truncated or damaged after {} nodes", toString(container), wholeNodes);
}

NodeRun::NodeRun(std::filesystem::path path) : path_(std::move(path)) {
  constexpr qint64 kLeastPieceBytes = 1 << 20;
  NodeCursor cursor(path_, 0);
  if (tf::Node first; !cursor.parse(first) || !looksLikeName(first.op())) return;
  const qint64 size = cursor.fileSize();
  const qint64 pieceBytes = std::max(kLeastPieceBytes, size / cpu::threads());
  Piece end;
  do {
    if (end.offset - pieces_.back().offset >= pieceBytes) pieces_.push_back(end);
    end = {end.firstNode + 1, cursor.offset()};
  } while (cursor.skip() && cursor.offset() <= size);
  pieces_.push_back(end);
}

void NodeRun::forEach(const std::function<void(int, tf::Node&)>& visit) const {
  const auto parse = [&](std::size_t piece) {
    NodeCursor cursor(path_, pieces_[piece].offset);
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
