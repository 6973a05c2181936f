#include <algorithm>
#include <map>

#include "core/analysis/liveness.h"
#include "core/tflite/files/litert.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

bool sharesMemory(const Node& node) {
  return node.isAnyOf({op::BITCAST, op::EXPAND_DIMS, op::RESHAPE, op::SQUEEZE}) &&
         !node.inputs.empty();
}

bool writesInPlace(const Node& node) {
  return node.isAnyOf({op::ADD, op::DIV, op::DYNAMIC_UPDATE_SLICE, op::MUL, op::SOFTMAX, op::SUB});
}

// Follows which tensors share memory. Here the RESHAPE and the second ADD both read a. The first
// ADD has written a over x, so LiteRT looks at x and b, sees one reader of each, and lets the MUL
// write over b, which is a, before the second ADD has read it:
//
//   a = ADD(x, 1)   b = RESHAPE(a)   c = MUL(b, 2)   d = ADD(a, 3)
class Memory {
 public:
  Memory(const Graph& graph, std::span<const Node* const> order) : graph_(graph) {
    for (const Node* node : order) {
      if (node->is(Kind::Identity)) continue;
      for (const Port input : node->inputs) {
        Reading& reading = readings_[pastIdentities(graph, input)];
        ++reading.count;
        reading.isOutput = reading.isOutput || node->is(Kind::Result);
      }
    }
    for (std::size_t step = 0; step < order.size(); ++step) follow(*order[step], step);
  }

  bool isOverwrittenTooSoon(const Node& writer, Port tensor, std::size_t step) const {
    const auto view = views_.find(tensor);
    if (view == views_.end() || !view->second.hidesReaders || !mayWriteOver(writer, tensor))
      return false;
    // XNNPACK takes the floats, and may then run the other ops in another order.
    return lastSteps_.at(view->second.source) > step || !isFloating(graph_.typeOf(tensor).dtype);
  }

 private:
  struct Reading {
    int count = 0;
    bool isOutput = false;
  };

  // Of a tensor that a reshape gives.
  struct View {
    // The tensor before all the reshapes.
    Port source;
    // A tensor on the way has other readers, and may not be the first in its memory.
    bool hidesReaders = false;
    // LiteRT sees that the first has other readers.
    bool isSafe = false;
  };

  Reading readingOf(Port tensor) const {
    const auto found = readings_.find(tensor);
    return found == readings_.end() ? Reading() : found->second;
  }

  bool mayWriteOver(const Node& writer, Port tensor) const {
    const Shape& given = graph_.typeOf(tensor).shape;
    const Shape& result = writer.output().shape;
    return writesInPlace(writer) && graph_[tensor.node].isOperation() &&
           readingOf(tensor).count == 1 && !readingOf({writer.id, 0}).isOutput &&
           (!given.isComplete() || !result.isComplete() || given.elements() == result.elements());
  }

  View viewOf(Port input) const {
    const bool hasOtherReaders = readingOf(input).count > 1;
    if (const auto earlier = views_.find(input); earlier != views_.end()) {
      View view = earlier->second;
      view.hidesReaders = !view.isSafe && (view.hidesReaders || hasOtherReaders);
      return view;
    }
    const Node& maker = graph_[input.node];
    const bool mayBeInPlace = std::ranges::any_of(maker.inputs, [&](Port operand) {
      return mayWriteOver(maker, pastIdentities(graph_, operand));
    });
    return {input, hasOtherReaders && mayBeInPlace, hasOtherReaders && !mayBeInPlace};
  }

  void follow(const Node& node, std::size_t step) {
    if (!node.isOperation()) return;
    for (const Port given : node.inputs) {
      const Port input = pastIdentities(graph_, given);
      const auto view = views_.find(input);
      lastSteps_[view == views_.end() ? input : view->second.source] = step;
    }
    if (!sharesMemory(node) || readingOf({node.id, 0}).isOutput) return;
    if (const Port input = pastIdentities(graph_, node.inputs[0]); graph_[input.node].isOperation())
      views_[{node.id, 0}] = viewOf(input);
  }

  const Graph& graph_;
  std::map<Port, Reading> readings_;
  std::map<Port, View> views_;
  // At which a tensor, or a reshape of it, is read.
  std::map<Port, std::size_t> lastSteps_;
};

}  // namespace

std::set<Port> overwrittenTooSoon(const Graph& graph, std::span<const Node* const> order) {
  const Memory memory(graph, order);
  std::set<Port> tensors;
  for (std::size_t step = 0; step < order.size(); ++step)
    for (const Port given : order[step]->inputs)
      if (const Port input = pastIdentities(graph, given);
          memory.isOverwrittenTooSoon(*order[step], input, step))
        tensors.insert(input);
  return tensors;
}

}  // namespace grapnel::tflite
