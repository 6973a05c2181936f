#include <boost/container_hash/hash.hpp>

#include <unordered_map>

#include "core/analysis/liveness.h"
#include "core/verify/flat_graph.h"
#include "passes/driver/edit.h"
#include "passes/rules/structure/simplify.h"

namespace grapnel {

namespace {

// Two equal nodes may each read their own copy of a constant, so a constant is hashed by its value.
// A large one is hashed by its shape alone, which spares reading it from disk.
std::size_t hashOf(const Graph& graph, const Node& node) {
  constexpr std::size_t kHashedBytes = 64;
  std::size_t hash = boost::hash_value(node.op);
  for (const Port input : node.inputs) {
    const Node& producer = graph[input.node];
    if (const Constant* value = producer.constant()) {
      boost::hash_combine(hash, value->shape.dims());
      if (value->bytes.size() <= kHashedBytes)
        boost::hash_combine(hash, std::hash<std::string_view>()(value->bytes.view()));
    } else if (!producer.is(Kind::Absent)) {
      boost::hash_combine(hash, std::pair(input.node, input.index));
    }
  }
  for (const Attribute& attribute : node.attributes.items())
    if (const auto* values = std::get_if<Dims>(&attribute.value))
      hash += boost::hash_value(*values);
  return hash;
}

bool areTwins(const Graph& graph, const Node& a, const Node& b) {
  const auto sameInput = [&](Port first, Port second) {
    const Node& one = graph[first.node];
    const Node& other = graph[second.node];
    return first == second || (one.is(Kind::Absent) && other.is(Kind::Absent)) ||
           (one.constant() && other.constant() && *one.constant() == *other.constant());
  };
  const auto lacksNoOutput = [&](const Use& use) {
    return !a.label(use.output) || !a.label(use.output)->name.empty();
  };
  return a.outputs.size() == b.outputs.size() &&
         a.output().quantization == b.output().quantization && sameOperation(a, b) &&
         std::ranges::equal(a.inputs, b.inputs, sameInput) &&
         std::ranges::all_of(graph.uses(b.id), lacksNoOutput);
}

}  // namespace

void mergeDuplicates(Context& context, const Rule& rule, bool (*mayMerge)(const Node&)) {
  std::unordered_map<std::size_t, std::vector<NodeId>> firsts;
  carryOutEverywhere(context, rule, [&](const Context&, const Node& node) -> Match<Edit> {
    const Graph& graph = context.graph;
    if (node.inputs.empty() || !node.controls.empty() || !isPure(node) ||
        node.op->category == Category::Input || context.keeps(node) || !mayMerge(node))
      return NotACandidate{};
    std::vector<NodeId>& alike = firsts[hashOf(graph, node)];
    const auto twin = std::ranges::find_if(
        alike, [&](NodeId id) { return graph.find(id) && areTwins(graph, graph[id], node); });
    if (twin == alike.end()) {
      alike.push_back(node.id);
      return NotACandidate{};
    }
    return Edit{
        fmt::format("{} does the same as {}, so their readers can share one.", node, graph[*twin]),
        [&node, id = *twin](Draft& draft) {
          for (int port = 0; port < std::ssize(node.outputs); ++port)
            draft.redirect({node.id, port}, {id, port});
          draft.remove(node.id);
        }};
  });
}

}  // namespace grapnel
