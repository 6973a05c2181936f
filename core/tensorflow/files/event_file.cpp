#include "core/tensorflow/files/event_file.h"

#include <QtEndian>
#include <climits>

#include "core/tensorflow/files/checksum.h"

namespace grapnel {
namespace {

// A record is a length, its checksum, the data, and their checksum.
constexpr std::size_t kChecksumBytes = sizeof(std::uint32_t);
constexpr std::size_t kHeaderBytes = sizeof(std::uint64_t) + kChecksumBytes;

}  // namespace

bool isEventFile(std::string_view head) {
  constexpr std::size_t kFirstRecordBytes = 40;
  return head.size() > kHeaderBytes && qFromLittleEndian<quint64>(head.data()) < head.size() &&
         head.substr(kHeaderBytes, kFirstRecordBytes).find("brain.Event:") !=
             std::string_view::npos;
}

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

}  // namespace grapnel
