#include "views/canvas/captions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "core/analysis/layouts.h"
#include "core/analysis/norms.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/ops/meaning.h"

namespace grapnel {
namespace {

std::string windowCaption(const Meaning& work) {
  const auto* convolution = work.get<meaning::Convolution>();
  const auto* pool = work.get<meaning::Pool>();
  if (!convolution && !pool) return "";
  const Shape window = (pool ? pool->slide : convolution->slide).size;
  const Dims& strides = (pool ? pool->slide : convolution->slide).strides;
  std::string caption = window.isComplete() && window.rank() > 0 ? toString(window) : "";

  if (!allKnown(strides) || std::ranges::max(strides) <= 1) return caption;
  const bool uniform = std::ranges::min(strides) == std::ranges::max(strides);
  return fmt::format("{} /{}", caption, uniform ? std::to_string(strides[0]) : toString(strides));
}

std::string oneWeight(const Graph& graph, const Node& node, int input) {
  constexpr int kMostValues = 8;
  if (graph.producer(node, input).isStandIn()) return node.inputName(input) + " is absent";
  const TensorType& type = graph.inputType(node, input).presumed();
  const ConstantPtr constant = constantBehind(graph, node.inputs[input]);
  std::string value = toString(type.contents.empty() ? type.shape : type.contents[0].shape);
  if (type.values && allKnown(*type.values) && type.shape.rank() > 0 &&
      std::ssize(*type.values) <= kMostValues)
    value = toString(AttributeValue(*type.values));
  if (constant && type.shape.rank() == 0) value = previewValues(*constant, 1);
  return node.inputName(input) + " " + value;
}

}  // namespace

bool isPill(const Node& node) { return node.op->category == Category::Transpose; }

std::string pillCaption(const Graph& graph, const Node& node) {
  if (changesType(node))
    return node.output().dtype == DType::Unknown ||
                   node.output().dtype == graph.inputType(node, 0).dtype
               ? node.is(Kind::Cast) ? "cast" : "rescale"
               : fmt::format("→{}", toString(node.output().dtype));
  if (std::string remark = node.reader().remark(node); !remark.empty()) return remark;
  if (!node.is(Kind::Transpose)) return node.op->name;
  const TensorType& output = node.output().presumed();
  if (output.layout != Layout::Unknown)
    return fmt::format("→{}", toString(output.layout, output.shape.rank()));
  const Dims* axes = node.reader().permutation(graph, node);
  return axes && allKnown(*axes) ? fmt::format("T {}", fmt::join(*axes, "")) : node.op->name;
}

std::string_view shortName(std::string_view name, const Node& node) {
  if (node.origin && !node.origin->scope().empty()) return node.origin->modules().back().path;
  const std::size_t slash = name.rfind('/');
  return slash != std::string_view::npos && slash > 0 &&
                 node.reader().isOpName(name.substr(slash + 1))
             ? name.substr(0, slash)
             : name;
}

std::string detailCaption(const Graph& graph, const Node& node) {
  if (std::string remark = node.reader().remark(node); !remark.empty()) return remark;
  if (spelledNorm(graph, node)) return "batch norm";
  if (const auto work = node.reader().normWork(node); work && work->training) return "training";
  if (node.is(Kind::Cast)) return std::string(toString(node.output().dtype));
  const bool slides =
      node.op->category == Category::Convolution || node.op->category == Category::Pooling;
  return slides ? windowCaption(meaningOf(graph, node)) : "";
}

std::vector<int> shownWeights(const Roles& roles, const Node& node) {
  std::vector<int> inputs;
  for (int input = 0; input < node.inputCount(); ++input)
    if (roles[node.inputs[input].node] == Role::Folded && !roles.isLeftOut(node.inputs[input].node))
      inputs.push_back(input);
  return inputs;
}

std::string weightsCaption(const Graph& graph, const Node& node, const std::vector<int>& inputs) {
  std::string first = oneWeight(graph, node, inputs.front());
  if (inputs.size() == 1) return first;
  const Shape& shape = graph.inputType(node, inputs.front()).shape;
  const auto isAlike = [&](int input) { return graph.inputType(node, input).shape == shape; };
  if (shape.rank() > 0 && isFloating(graph.inputType(node, inputs.front()).dtype) &&
      std::ranges::all_of(inputs, isAlike))
    return fmt::format("{} weights of {}", inputs.size(), toString(shape));
  return fmt::format("{}, {} more", first, inputs.size() - 1);
}

std::string repeatsCaption(const Group& group) {
  return group.repeats > 1 ? fmt::format("×{}", group.repeats) : "";
}

std::string titleCaption(const Group& group) {
  return group.repeats > 1 ? repeatsCaption(group) + " " + group.label : group.label;
}

std::string sizeCaption(const Group& group) {
  if (group.repeats > 1 && group.repeats < group.nodes)
    return fmt::format("{} of {} each", counted(group.repeats, "like block"),
                       counted(group.nodes / group.repeats, "node"));
  return counted(group.nodes, "node") +
         (group.alike > 1 ? fmt::format(" · 1 of {} alike", group.alike) : "");
}

std::vector<std::pair<const Op*, int>> tellingOps(const Group& group) {
  using enum Category;
  static constexpr Category kTelling[] = {Convolution, MatrixProduct, Pooling, Normalization,
                                          Activation};
  auto ops = group.ops;
  std::ranges::stable_sort(ops, {}, [](const auto& entry) {
    return std::ranges::find(kTelling, entry.first->category);
  });
  return ops;
}

std::string opsCaption(const Group& group) {
  constexpr std::size_t kMostOps = 5;
  std::vector<std::string> parts;
  if (group.attentions > 0) parts.push_back(counted(group.attentions, "attention"));
  for (const auto& [op, count] : tellingOps(group))
    if (parts.size() < kMostOps) parts.push_back(fmt::format("{} {}", count, op->name));
  return fmt::format("{}", fmt::join(parts, ", "));
}

Layout layoutInMemory(const Graph& graph, Port tensor) {
  const MemoryFormat format =
      graph[tensor.node].reader().memoryFormat(graph[tensor.node], tensor.index);
  return format.name.empty() ? layoutOf(graph, tensor) : format.layout;
}

std::string edgeCaption(const Graph& graph, Port tensor) {
  const TensorType& type = graph.typeOf(tensor).presumed();
  const Layout layout =
      layoutOf(graph, tensor) == Layout::Unknown ? type.layout : layoutOf(graph, tensor);
  const std::string_view format =
      graph[tensor.node].reader().memoryFormat(graph[tensor.node], tensor.index).name;
  if (type.shape.rank() <= 0) return "";
  std::string caption = toString(type.shape);
  // A long label would find no room. The inspector still has its formulas.
  constexpr std::size_t kLongest = 72;
  const auto unlessFormula = [](Dim size) {
    return isPlainSize(size) ? size : numberOrUnknown(size);
  };
  if (caption.size() > kLongest) caption = toString(withSizes(type, unlessFormula).shape);
  if (!format.empty() || layout != Layout::Unknown)
    caption = fmt::format("{} {}", format.empty() ? toString(layout, type.shape.rank()) : format,
                          caption);
  if (type.quantization || type.dtype == DType::Int8 || type.dtype == DType::UInt8)
    caption += fmt::format(" {}", toString(type.dtype));
  return caption;
}

}  // namespace grapnel
