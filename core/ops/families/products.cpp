// Matrix products.
#include "kernels/products.h"

#include "core/ops/einsum.h"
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
  return {contract(at.call.inputs, equation->operands, equation->result)};
}

double multiplyAdds(const Einsum& einsum, const Graph& graph, const Shape&) {
  const std::optional<Equation> equation = Equation::of(einsum, graph);
  if (!equation) return 0;
  double count = 1;
  for (const auto& [letter, size] : equation->sizes) count *= Shape{size}.leastElements();
  return count;
}

}  // namespace grapnel::meaning
