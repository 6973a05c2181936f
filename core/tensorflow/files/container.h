#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <vector>

#include "core/graph/attributes.h"
#include "core/tensorflow/files/files.h"
#include "core/tensorflow/files/proto/saved_model.pb.h"

namespace grapnel {

// The nodes that a binary GraphDef begins with, which as a rule are all. They stay in the file, so
// that they can be parsed on several cores, and are never all in memory as messages.
class NodeRun {
 public:
  // Like pread, on a file that stays open: by its name, a later read might find a newer one.
  using ReadAt = std::function<int(void* to, int bytes, std::int64_t offset)>;

  NodeRun() = default;
  // Empty if the file begins otherwise.
  NodeRun(ReadAt read, std::int64_t fileBytes);

  int size() const { return pieces_.back().firstNode; }
  int bytes() const { return pieces_.back().offset; }
  // Calls visit(index, node, its attributes) on several threads. Of several failures, the first in
  // the file counts.
  void forEach(const std::function<void(int, tf::Node&, Attributes)>& visit) const;

 private:
  struct Piece {
    int firstNode = 0;
    int offset = 0;
  };

  ReadAt read_;
  // The last one is the end.
  std::vector<Piece> pieces_{1};
};

// The wire format is loose enough for one container to parse as another, which this tells.
inline bool looksLikeName(const std::string& text) { return !text.empty() && text[0] > ' '; }

[[noreturn]] void failAsDamaged(Container container, int wholeNodes);

// Parses a file of any container, binary or text, into `message`, and says which it was. It
// leaves out the nodes that it puts in `run`.
Container parseContainer(const std::filesystem::path& path, tf::SavedModel& message, NodeRun& run);

}  // namespace grapnel
