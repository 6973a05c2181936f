#include "core/graph/tensor_name.h"

#include <charconv>

#include "kernels/error.h"

namespace grapnel {
namespace {

auto isNamed(std::string_view name) {
  return [name](const Node* node) { return node->name == name; };
}

}  // namespace

TensorName parseTensorName(std::string_view text) {
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {text, 0};
  std::uint16_t index = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, index);
  if (error != std::errc() || stop != end) return {text, 0};
  return {text.substr(0, colon), index};
}

NameIndex::NameIndex(const Graph& graph) {
  nodes_.reserve(graph.size());
  for (const Node* node : graph.nodes()) {
    if (node->isInFile()) nodes_.insert(hashOfName(node->name), node, isNamed(node->name));
    for (int port = 0; const Label* label = node->label(port); ++port) {
      if (label->name.empty()) continue;
      Port& known = labelled_.try_emplace(label->name, Port{node->id, port}).first->second;
      // Rewrites keep the name of a result, whatever becomes of the tensor behind it.
      if (node->is(Kind::Result) && !graph[known.node].is(Kind::Input)) known = {node->id, port};
    }
  }
}

std::optional<Port> NameIndex::find(std::string_view tensorName) const {
  if (const auto tensor = labelled_.find(tensorName); tensor != labelled_.end())
    return tensor->second;
  const TensorName name = parseTensorName(tensorName);
  const Node* const* found = nodes_.find(hashOfName(name.node), isNamed(name.node));
  if (!found) return std::nullopt;
  return Port{(*found)->id, name.index};
}

Port NameIndex::get(std::string_view tensorName) const {
  const auto port = find(tensorName);
  if (!port) fail("the model has no node named {}", parseTensorName(tensorName).node);
  return *port;
}

bool NameSet::insert(std::string_view name) {
  return hashes_.insert(hashOfName(name), {}, [](std::monostate) { return true; });
}

std::string NameSet::claim(std::string name) {
  if (insert(name)) return name;
  for (int& suffix = suffixes_[name];;)
    if (std::string numbered = name + "_" + std::to_string(++suffix); insert(numbered))
      return numbered;
}

}  // namespace grapnel
