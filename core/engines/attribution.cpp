#include <algorithm>
#include <unordered_map>

#include "core/analysis/reachable.h"
#include "core/engines/engine_program.h"

namespace grapnel {
namespace {

struct Place {
  int function = 0;
  const Node* node = nullptr;
};

using Places = std::unordered_map<std::string_view, Place>;

// The longest run of whole words in the name that the model knows.
Place placeOf(std::string_view name, const Places& places) {
  Place found;
  std::size_t longest = 0;
  for (std::size_t start = 0; start < name.size(); ++start) {
    if (start > 0 && name[start - 1] != '/' && name[start - 1] != ' ' && name[start] != '/')
      continue;
    for (std::size_t end = name.size(); end != std::string_view::npos && end > start + longest;
         end = name.find_last_of("/_- ", end - 1)) {
      const auto place = places.find(name.substr(start, end - start));
      if (place == places.end()) continue;
      found = place->second;
      longest = end - start;
    }
  }
  return found;
}

bool onlyMovesData(OpName op) {
  constexpr std::string_view kPrefixes[] = {"Transpose",  "_MklTranspose", "Reorder",
                                            "DataFormat", "_MklToTf",      "Memcpy"};
  return op != "TransposeMatMul" &&
         std::ranges::any_of(kPrefixes, [&](auto prefix) { return op.starts_with(prefix); });
}

}  // namespace

void attribute(std::vector<EngineTime>& times, const Model& model,
               const std::vector<std::string>& outputs) {
  Places places;
  Place last;
  forEachNodeBefore(model, outputs, [&](int function, const Node& node) {
    if (!last.node) last = {function, &node};
    if (!node.isOperation() || node.is(Kind::Call)) return;
    places[node.name] = {function, &node};
    if (const Label* label = node.label(0)) places.try_emplace(label->name, Place{function, &node});
  });
  const std::vector<Place> found =
      transformed(times, [&](const EngineTime& time) { return placeOf(time.name, places); });
  if (const auto first = std::ranges::find_if(found, &Place::node); first != found.end())
    last = *first;
  for (std::size_t i = 0; i < times.size(); ++i) {
    if (found[i].node) last = found[i];
    times[i].function = last.function;
    times[i].id = last.node->id;
    times[i].node = last.node->name;
    times[i].inserted =
        onlyMovesData(times[i].op) && !(found[i].node && found[i].node->is(Kind::Transpose));
  }
}

}  // namespace grapnel
