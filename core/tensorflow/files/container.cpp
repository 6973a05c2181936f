#include "core/tensorflow/files/container.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/text_format.h>

#include <QStringConverter>
#include <QTextStream>
#include <QtEndian>
#include <algorithm>
#include <array>
#include <climits>

#include "core/files/input_file.h"
#include "core/files/mapped_file.h"
#include "core/files/messages.h"
#include "core/files/open_qfile.h"
#include "core/tensorflow/files/checksum.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

namespace pb = google::protobuf;

constexpr int kMaxNesting = 100;
constexpr qint64 kHeadBytes = 4096;
constexpr std::array kContainers = {Container::GraphDef, Container::MetaGraph,
                                    Container::SavedModel};

// Empties `message`, and gives the part of it that a file of this container holds.
pb::Message& emptyPart(tf::SavedModel& message, Container container) {
  message.Clear();
  if (container == Container::SavedModel) return message;
  tf::MetaGraph& meta = *message.add_meta_graphs();
  if (container == Container::MetaGraph) return meta;
  return *meta.mutable_graph_def();
}

bool holdsGraph(const tf::SavedModel& message) {
  if (message.meta_graphs().empty()) return false;
  const tf::Graph& graph = message.meta_graphs(0).graph_def();
  if (!graph.node().empty()) return looksLikeName(graph.node(0).op());
  return graph.library().function_size() > 0 &&
         looksLikeName(graph.library().function(0).signature().name());
}

bool isText(const QByteArray& head) {
  const auto isControl = [](unsigned char byte) { return byte < ' ' && !std::isspace(byte); };
  return QStringConverter::encodingForData(head) || std::ranges::none_of(head, isControl);
}

struct SyntaxError : pb::io::ErrorCollector {
  std::pair<int, int> place{-1, -1};
  std::string message;

  void keepFirst(int line, int column, std::string_view text) {
    if (!message.empty()) return;
    place = {line, column};
    message = text;
  }

#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int column, const std::string& text) override {
    keepFirst(line, column, text);
  }
#else
  void RecordError(int line, int column, absl::string_view text) override {
    keepFirst(line, column, {text.data(), text.size()});
  }
#endif
};

Container parseText(QFile& file, tf::SavedModel& message) {
  const std::string text = QTextStream(&file).readAll().toStdString();
  std::pair<int, int> furthest{-1, -1};
  std::string cause;
  for (const Container container : kContainers) {
    SyntaxError error;
    pb::TextFormat::Parser parser;
    parser.RecordErrorsTo(&error);
    parser.SetRecursionLimit(kMaxNesting);
    if (parser.ParseFromString(text, &emptyPart(message, container))) return container;
    if (error.place <= furthest) continue;
    furthest = error.place;
    cause = error.message;
  }
  if (cause.starts_with("Message type") && furthest.first == 0)
    fail("this text is no TensorFlow graph: line 1 starts none of its fields");
  fail("line {}, column {}: {}", furthest.first + 1, furthest.second + 1, cause);
}

Container parseBinary(QFile& file, const NodeRun& run, tf::SavedModel& message) {
  constexpr int kBlockBytes = 1 << 18;
  for (const Container container : kContainers) {
    lseek(file.handle(), run.bytes(), SEEK_SET);
    pb::io::FileInputStream stream(file.handle(), kBlockBytes);
    const bool whole = emptyPart(message, container).ParseFromZeroCopyStream(&stream);
    if (run.size() == 0 && !holdsGraph(message)) continue;
    if (whole) return container;
    // A parse that stops early leaves what it had read.
    failAsDamaged(container,
                  run.size() + std::max(message.meta_graphs(0).graph_def().node_size() - 1, 0));
  }
  fail("this is no TensorFlow model (GraphDef, MetaGraphDef or SavedModel), or it is truncated");
}

// A record of an event file is a length, its checksum, the data, and their checksum.
constexpr std::size_t kChecksumBytes = sizeof(std::uint32_t);
constexpr std::size_t kHeaderBytes = sizeof(std::uint64_t) + kChecksumBytes;

bool isEventFile(std::string_view head) {
  constexpr std::size_t kFirstRecordBytes = 40;
  return head.size() > kHeaderBytes && qFromLittleEndian<quint64>(head.data()) < head.size() &&
         head.substr(kHeaderBytes, kFirstRecordBytes).find("brain.Event:") !=
             std::string_view::npos;
}

// Reads the last graph of a TensorBoard event file, which may still be being written.
void readEventFile(std::string_view bytes, tf::Graph& graph) {
  tf::Event last;
  while (bytes.size() >= kHeaderBytes + kChecksumBytes) {
    const auto length = qFromLittleEndian<quint64>(bytes.data());
    if (length > bytes.size() - kHeaderBytes - kChecksumBytes || length > INT_MAX) break;
    const std::string_view data = bytes.substr(kHeaderBytes, length);
    bytes.remove_prefix(kHeaderBytes + length + kChecksumBytes);
    tf::Event event;
    if (!event.ParseFromArray(data.data(), static_cast<int>(length)) ||
        (event.graph_def().empty() && event.meta_graph_def().empty()))
      continue;
    Checksum checksum;
    checksum.add(data);
    checksum.verify(qFromLittleEndian<quint32>(data.data() + length));
    last = std::move(event);
  }
  tf::MetaGraph meta;
  if (!meta.ParseFromString(last.meta_graph_def()) ||
      !meta.mutable_graph_def()->MergeFromString(last.graph_def()))
    fail("the graph in this event file is damaged");
  if (meta.graph_def().node().empty()) fail("this event file holds no graph");
  graph = std::move(*meta.mutable_graph_def());
}

}  // namespace

Container parseContainer(const std::filesystem::path& path, tf::SavedModel& message, NodeRun& run) {
  const auto shared = std::make_shared<QFile>();
  QFile& file = *shared;
  openToRead(file, path);
  const QByteArray head = file.peek(kHeadBytes);
  if (head.isEmpty()) fail("the file is empty");
  const std::string_view start(head.data(), head.size());
  silenceProtobuf();
  if (isEventFile(start)) {
    readEventFile(MappedFile(path).bytes(), *message.add_meta_graphs()->mutable_graph_def());
    return Container::GraphDef;
  }
  refuseForeignFile(start, path);
  if (file.size() > INT_MAX)
    fail("the file is larger than the 2 GB that a protocol buffer can hold");

  const bool binary = !isText(head);
  const auto readAt = [shared](void* to, int bytes, std::int64_t offset) {
    return static_cast<int>(pread(shared->handle(), to, bytes, offset));
  };
  if (binary) run = NodeRun(readAt, file.size());
  const Container container = binary ? parseBinary(file, run, message) : parseText(file, message);
  if (message.meta_graphs().empty()) fail("the SavedModel holds no graph");
  return container;
}

}  // namespace grapnel
