// The table in which a format says what Grapnel knows of its ops, beyond their signatures.
#pragma once

#include <span>
#include <unordered_map>

#include "core/ops/families.h"

namespace grapnel {

struct Behaviour {
  MeaningReader read = nullptr;
  ShapeRule inferShapes = nullptr;
  Kernel kernel = nullptr;
  OpFormula formula = nullptr;
};

// The op does just what its meaning says.
constexpr Behaviour means(MeaningReader read, ShapeRule inferShapes = inferMeaning) {
  return {read, inferShapes, runMeaning};
}
// It has the shapes and the cost of that meaning, and does more or other work.
constexpr Behaviour resembles(MeaningReader read, ShapeRule inferShapes = inferMeaning) {
  return {read, inferShapes};
}
// No other format has it.
constexpr Behaviour own(ShapeRule inferShapes, Kernel kernel = nullptr) {
  return {nullptr, inferShapes, kernel};
}

// It has those shapes, and runs and converts as the formula says.
constexpr Behaviour spelled(OpFormula formula, Behaviour shapes) {
  return {shapes.read, shapes.inferShapes, shapes.kernel ? shapes.kernel : runFormula, formula};
}

// An op, with its function if it works element by element.
struct ListedOp {
  constexpr ListedOp(OpName name) : name(name) {}
  constexpr ListedOp(OpName name, Pointwise function) : name(name), function(function) {}

  OpName name;
  std::optional<Pointwise> function;
};

struct OpRow {
  std::initializer_list<ListedOp> ops;
  Category category;
  Behaviour behaviour = {};
  LayoutFacts layout = {};
};

// A tag, and the ops that have it.
template <class Tag>
struct Tagged {
  Tag tag;
  OpNames ops;
};

template <class Row = OpRow>
class OpTable {
 public:
  OpTable(std::initializer_list<std::span<const Row>> parts, std::span<const Tagged<Kind>> kinds,
          std::span<const Tagged<Trait>> traits)
      : kinds_(kinds), traits_(traits) {
    for (const std::span<const Row> rows : parts)
      for (const Row& row : rows)
        for (const ListedOp& op : row.ops) entries_.try_emplace(op.name, &row, op.function);
  }

  // Null for an op that has none.
  const Row* rowOf(std::string_view name) const {
    const auto found = entries_.find(name);
    return found == entries_.end() ? nullptr : found->second.first;
  }

  std::vector<std::string_view> names() const { return keysOf(entries_); }

  // With the row that is listed under this name.
  void describe(Op& op, std::string_view name) const {
    for (const auto& [kind, ops] : kinds_)
      if (isAmong(op.name, ops)) op.kind = kind;
    for (const auto& [trait, ops] : traits_)
      if (isAmong(op.name, ops)) op.set(trait);
    const Row* row = rowOf(name);
    op.category = row ? row->category : Category::Other;
    if (!row) return;
    op.function = entries_.at(name).second;
    op.read = row->behaviour.read;
    op.inferShapes = row->behaviour.inferShapes;
    op.kernel = row->behaviour.kernel;
    op.formula = row->behaviour.formula;
    op.layout = row->layout;
  }

 private:
  std::unordered_map<std::string_view, std::pair<const Row*, std::optional<Pointwise>>> entries_;
  std::span<const Tagged<Kind>> kinds_;
  std::span<const Tagged<Trait>> traits_;
};

// An op that works in any layout, once its ports are adapted.
constexpr LayoutFacts agnostic(PortRoles inputs, LayoutForm form = LayoutForm::Plain,
                               PortRoles outputs = {PortRole::Data}) {
  return {LayoutRole::Agnostic, inputs, outputs, form};
}
constexpr LayoutFacts onlyIn(Layout layout, PortRoles inputs = {PortRole::Data},
                             PortRoles outputs = {PortRole::Data}) {
  return {LayoutRole::Fixed, inputs, outputs, LayoutForm::Plain, layout};
}
constexpr LayoutFacts kEach = agnostic({PortRole::Data});
constexpr LayoutFacts kBroadcast =
    agnostic({PortRole::Data, PortRole::Data, PortRole::Data}, LayoutForm::Broadcast);

}  // namespace grapnel
