#include "core/onnx/ops/reordering.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/graph/words.h"
#include "core/onnx/ops/parameters.h"

namespace grapnel::onnx {

namespace {

// Each part says whether it could be done.
class Reorderer {
 public:
  Reorderer(const Graph& graph, const Node& node, const Dims& permutation)
      : graph_(graph),
        node_(node),
        permutation_(permutation),
        positions_(inverseOf(permutation)),
        rank_(static_cast<int>(permutation.size())),
        result_{{.op = node.op}} {}

  Reordering run() {
    if (!reorder())
      return {.whyNot = fmt::format(
                  "The parameters of {} are not known, or do not allow another order", node_.name)};
    const auto attributes = result_.node.attributes.items();
    return {{attributes.begin(), attributes.end()}, result_.operands};
  }

 private:
  bool reorder() {
    const std::string& op = node_.op->name;
    if (op == "Slice") return slice();
    if (op == "Pad")
      return hasParameter(graph_, node_, "axes") ? mapAxes() : permuteIntegers("pads", 2);
    if (op == "Tile") return permuteIntegers("repeats", 1);
    if (op == "Expand") return permuteIntegers("shape", 1);
    if (op == "Resize" || op == "Upsample") return resize();
    if (op == "Gather") return hasRankOfAtMost(1, 1) && mapAxes();
    if (node_.has(Trait::MarksQuantization))
      return node_.integer("block_size") == 0 && hasRankOfAtMost(1, 1) &&
             (graph_.inputType(node_, 1).shape.elements() == 1 || mapAxes());
    if (hasWord("LayerNormalization RMSNormalization", op))
      return node_.outputs.size() == 1 && keepsTail(true) && hasRankOfAtMost(1, tail()) &&
             (!hasInput(graph_, node_, 2) || hasRankOfAtMost(2, tail()));
    // Before version 13 these work on all the dimensions from `axis` on.
    if (hasWord("Hardmax LogSoftmax Softmax", op) && node_.op->version < 13)
      return keepsTail(op == "Hardmax");
    return (!hasParameter(graph_, node_, "axis") && !hasParameter(graph_, node_, "axes")) ||
           mapAxes();
  }

  bool hasRankOfAtMost(int input, int rank) const {
    const Shape& shape = graph_.inputType(node_, input).shape;
    return shape.hasRank() && shape.rank() <= rank;
  }

  // How many dimensions there are from `axis` on.
  int tail() const {
    return rank_ - Shape::ofRank(rank_).resolveAxis(node_.integer("axis")).value_or(rank_);
  }

  bool keepsTail(bool inOrder) const {
    const auto last = std::span(permutation_).last(tail());
    return !last.empty() && std::ranges::min(last) == rank_ - tail() &&
           (!inOrder || std::ranges::is_sorted(last));
  }

  DType typeOfIndices(std::string_view name) const {
    return graph_.inputType(node_, inputIndex(node_, name)).dtype == DType::Int32 ? DType::Int32
                                                                                  : DType::Int64;
  }

  bool mapAxes() {
    std::optional<Dims> axes = axesOf(graph_, node_, rank_);
    if (!axes) return false;
    for (Dim& axis : *axes) axis = positions_[axis];
    if (!hasParameter(graph_, node_, "axis")) {
      setIntegers(result_, "axes", *axes, typeOfIndices("axes"));
    } else if (axes->size() != 1) {
      return false;
    } else if (const int input = inputIndex(node_, "axis"); input >= 0) {
      result_.operands.push_back({input, "axis", Constant::ofInts(*axes, Shape::scalar())});
    } else {
      result_.node.attributes.set("axis", axes->front());
    }
    return true;
  }

  bool slice() {
    if (hasParameter(graph_, node_, "axes")) return mapAxes();
    const std::optional<Dims> starts = integersOf(graph_, node_, "starts");
    if (!starts || starts->size() > positions_.size()) return false;
    setIntegers(result_, "axes", {positions_.begin(), positions_.begin() + std::ssize(*starts)},
                typeOfIndices("starts"));
    return true;
  }

  // The parameter is that many lists in a row, each with a value for each dimension.
  bool permuteIntegers(std::string_view name, int lists) {
    std::optional<Dims> values = knownIntegersOf(graph_, node_, name);
    if (values && node_.is("Expand") && std::ssize(*values) < rank_)
      values->insert(values->begin(), rank_ - values->size(), 1);
    if (!values || std::ssize(*values) != Dim{lists} * rank_) return false;
    for (auto list = values->begin(); list != values->end(); list += rank_)
      std::ranges::copy(permuted({list, list + rank_}, permutation_), list);
    setIntegers(result_, name, *values);
    return true;
  }

  bool resize() {
    const std::optional<Stretching> stretching = stretchingOf(graph_, node_);
    if (!stretching || std::ssize(stretching->scales) != rank_ ||
        node_.text("coordinate_transformation_mode") == "tf_crop_and_resize")
      return false;
    std::vector<double> scales;
    for (const Dim axis : permutation_) scales.push_back(stretching->scales[axis]);
    // Engines interpolate only over the dimensions after the channels.
    if (node_.text("mode") != "nearest" && (rank_ < 4 || scales[0] != 1 || scales[1] != 1))
      return false;
    if (hasParameter(graph_, node_, "axes")) return mapAxes();
    if (const auto sizes = integersOf(graph_, node_, "sizes"); sizes && !sizes->empty())
      return permuteIntegers("sizes", 1);
    if (const int input = inputIndex(node_, "scales"); input >= 0) {
      result_.operands.push_back(
          {input, "scales", Constant::of(Tensor::of(DType::Float32, {rank_}, scales))});
    } else {
      result_.node.attributes.set("scales", std::vector<float>(scales.begin(), scales.end()));
    }
    return true;
  }

  const Graph& graph_;
  const Node& node_;
  const Dims& permutation_;
  Dims positions_;
  int rank_;
  Blueprint result_;
};

}  // namespace

Reordering reordered(const Graph& graph, const Node& node, const Dims& permutation) {
  return Reorderer(graph, node, permutation).run();
}

}  // namespace grapnel::onnx
