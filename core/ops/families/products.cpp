// Matrix products.
#include "kernels/products.h"

#include <algorithm>
#include <sstream>

#include "core/ops/families.h"
#include "kernels/cpu/elementwise.h"

namespace grapnel::meaning {

namespace {

Dim innerSizeOfA(const Product& product, const Graph& graph) {
  return graph.typeOf(product.a).shape[product.transposesA ? -2 : -1];
}

Dim innerSizeOfB(const Product& product, const Graph& graph) {
  const Shape& b = graph.typeOf(product.b).shape;
  return b[product.transposesB || b.rank() == 1 ? -1 : -2];
}

Tensor times(const Tensor& x, double factor) {
  if (factor != 1 && !isFloating(x.dtype())) fail("its kernel does not scale integers");
  return factor == 1 ? x : widened(x) * factor;
}

constexpr std::string_view kEllipsis = "...";
// What stands for the dimensions of an ellipsis, the last for the last.
constexpr std::string_view kUnnamed = "!#$%&()*+/0123456789";

bool spellOut(std::string& letters, std::size_t count) {
  const std::size_t place = letters.find(kEllipsis);
  if (count > kUnnamed.size()) return false;
  if (place != std::string::npos)
    letters.replace(place, kEllipsis.size(), kUnnamed.substr(kUnnamed.size() - count));
  return letters.find('.') == std::string::npos;
}

}  // namespace

void infer(const Product& product, Inference& inference) {
  const Shape& a = inference.shape(product.a);
  const Shape& b = inference.shape(product.b);
  Dim rows = a[product.transposesA ? -1 : -2];
  const Dim columns = b[product.transposesB ? -2 : -1];
  if (product.rows == Product::Rows::Flattened)
    rows = shapes::reshaped(a, {-1, innerSizeOfB(product, inference.graph())})[0];
  if (product.rows != Product::Rows::Batched) return inference.set({rows, columns});
  if (a.rank() < 1 || b.rank() < 1) return;
  // A vector is one row or one column, which the result does not keep.
  Dims dims = broadcast(shapes::part(a, 0, -2), shapes::part(b, 0, -2)).dims();
  if (a.rank() > 1) dims.push_back(rows);
  if (b.rank() > 1) dims.push_back(columns);
  inference.set(dims);
}

Tensors run(const Product& product, const Execution& at) {
  Tensor a = at[product.a];
  const Tensor b = at[product.b].rank() == 1 ? unsqueezed(at[product.b], 1) : at[product.b];
  const Dims dims = at.resultDims();
  if (product.rows == Product::Rows::Flattened) {
    a = a.reshaped({dims[0], innerSizeOfB(product, at.sketch.graph)});
  } else if (a.rank() == 1 || (a.rank() > 2 && b.rank() == 2 && !product.transposesA)) {
    a = a.reshaped({elementsBetween(a, 0, a.rank() - 1), a.dims().back()});
  }
  const Tensor y =
      times(multiplyMatrices(a, product.transposesA, b, product.transposesB), product.alpha)
          .reshaped(dims);
  return {product.addend ? y + times(at[*product.addend], product.beta) : y};
}

double multiplyAdds(const Product& product, const Graph& graph, const Shape& result) {
  const Dim inner = product.rows == Product::Rows::Flattened
                        ? innerSizeOfB(product, graph)
                        : std::max(innerSizeOfA(product, graph), innerSizeOfB(product, graph));
  return result.leastElements() * static_cast<double>(std::max<Dim>(inner, 1));
}

std::optional<Port> misfit(const Product& product, const Graph& graph) {
  const bool clash = product.rows != Product::Rows::Flattened &&
                     differ(innerSizeOfA(product, graph), innerSizeOfB(product, graph));
  return clash ? std::optional(product.b) : std::nullopt;
}

// Only a dense layer is asked, which takes its rows in any order.
void reorder(const Product& product, Reorderer& to) {
  if (product.rows == Product::Rows::Flattened)
    to.refuse(fmt::format("{} works along the last dimension only", to.node.name));
  to.map(Axis{-1});
}

WeightedLayer layerOf(const Product& product, const Graph& graph, const Shape& result) {
  const Shape& b = graph.typeOf(product.b).shape;
  WeightedLayer layer{.axis = result.rank() - 1,
                      .weights = b.dims(),
                      .bias = product.addend,
                      .biasFactor = product.beta};
  if (b.isComplete() && b.rank() >= 2)
    layer.channels = product.transposesB ? Dims{b[-2], 1} : Dims{b[-1]};
  return layer;
}

void infer(const Einsum& einsum, Inference& inference) {
  if (const auto equation = Equation::of(einsum, inference.graph()))
    inference.set(equation->sizesOf(equation->result));
}

Tensors run(const Einsum& einsum, const Execution& at) {
  const std::optional<Equation> equation = Equation::of(einsum, at.sketch.graph);
  if (!equation) fail("{} does not fit its operands", einsum.equation);
  const Tensors operands = transformed(einsum.operands, [&](Port operand) { return at[operand]; });
  return {contract(operands, equation->operands, equation->result)};
}

double multiplyAdds(const Einsum& einsum, const Graph& graph, const Shape&) {
  const std::optional<Equation> equation = Equation::of(einsum, graph);
  if (!equation) return 0;
  double count = 1;
  for (const auto& [letter, size] : equation->sizes) count *= Shape{size}.leastElements();
  return count;
}

std::optional<Equation> Equation::of(const Einsum& einsum, const Graph& graph) {
  std::string text = einsum.equation;
  std::erase(text, ' ');
  const std::size_t arrow = text.find("->");
  Equation equation;
  std::size_t unnamed = 0;
  std::istringstream terms(text.substr(0, arrow) + ",");
  for (const Port operand : einsum.operands) {
    const Shape& shape = graph.typeOf(operand).shape;
    std::string& letters = equation.operands.emplace_back();
    if (!shape.hasRank() || !std::getline(terms, letters, ',')) return std::nullopt;
    const std::size_t count = letters.find(kEllipsis) == std::string::npos
                                  ? 0
                                  : shape.rank() + kEllipsis.size() - letters.size();
    if (!spellOut(letters, count) || std::ssize(letters) != shape.rank()) return std::nullopt;
    unnamed = std::max(unnamed, count);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      Dim& size = equation.sizes.try_emplace(letters[axis], 1).first->second;
      if (size != 1 && shape[axis] != 1 && !compatible({size}, {shape[axis]})) return std::nullopt;
      size = broadcast({size}, {shape[axis]})[0];
    }
  }
  equation.result = arrow == std::string::npos ? kEllipsis : text.substr(arrow + 2);
  for (const auto& [letter, size] : equation.sizes)
    if (arrow == std::string::npos && std::ranges::count(text, letter) == 1)
      equation.result += letter;
  const auto isSound = [&](char letter) {
    return equation.sizes.contains(letter) && std::ranges::count(equation.result, letter) == 1;
  };
  if (terms.peek() != EOF || !spellOut(equation.result, unnamed) ||
      !std::ranges::all_of(equation.result, isSound))
    return std::nullopt;
  return equation;
}

Dims Equation::sizesOf(std::string_view letters) const {
  return transformed(letters, [&](char letter) { return sizes.at(letter); });
}

}  // namespace grapnel::meaning
