// Functions, norms and random draws that are short formulas of other ops, and then their rows.
#include "core/onnx/ops/ops.h"
#include "core/onnx/ops/parameters.h"
#include "core/onnx/ops/table.h"
#include "core/ops/formulas.h"

namespace grapnel::onnx {
namespace formula {
namespace {

using namespace meaning;
using enum Pointwise;
using cpu::Reduction;

Ports shrink(Composer& to, const Reading& at) {
  const Term x = to[at.input(0)];
  const Term zero = to.number(x, 0);
  if (at.node.is(op::ThresholdedRelu)) return {to.select(less(at.real(attr::alpha), x), x, zero)};
  return {to.select(less(at.real(attr::lambd), applied(Abs, x)),
                    x - applied(Sign, x) * at.real(attr::bias), zero)};
}

Ports inverseHyperbolic(Composer& to, const Reading& at) {
  const Term x = to[at.input(0)];
  if (at.node.is(op::Atanh)) return {(applied(Log1p, x) - applied(Log1p, -x)) * 0.5};
  if (at.node.is(op::Acosh)) return {applied(Log, x + applied(Sqrt, x - 1) * applied(Sqrt, x + 1))};
  const Term size = applied(Abs, x);
  const Term inverse = 1 / size;
  return {applied(Sign, x) *
          applied(Log1p, size + size / (inverse + applied(Sqrt, inverse * inverse + 1)))};
}

Ports isInfinite(Composer& to, const Reading& at) {
  const Term x = to[at.input(0)];
  const bool above = isOn(at, attr::detect_positive);
  const bool below = isOn(at, attr::detect_negative);
  if (!above && !below) return {less(x, x)};
  return {above && below ? applied(IsInf, x)
                         : both(applied(IsInf, x), above ? less(0, x) : less(x, 0))};
}

Ports gatedUnit(Composer& to, const Reading& at) {
  const Pointwise gelu = wordOf(at, attr::approximate) == "tanh" ? GeluByTanh : Gelu;
  return {to.add(Elementwise{at.node.is(op::SwiGLU) ? Swish : gelu,
                             {at.input(0)},
                             {at.node.attributeOr(attr::alpha, 1.0F)}}) *
          at.input(1)};
}

// The p-th root of what `sum` makes of the p-th powers.
template <class Sum>
Term lpNorm(Composer& to, const Reading& at, Sum sum) {
  const Term x = to[at.input(0)];
  const Dim p = at.node.integer(attr::p);
  if (p == 1) return sum(applied(Abs, x));
  if (p == 2) return applied(Sqrt, sum(x * x));
  return combine(Pow, sum(combine(Pow, applied(Abs, x), p)), 1 / static_cast<double>(p));
}

Ports unitLength(Composer& to, const Reading& at) {
  const Term norm = lpNorm(to, at, [&](Term powers) {
    return to.reduced(Reduction::Sum, powers, {at.node.integer(attr::axis)});
  });
  return {to[at.input(0)] / to.select(equal(norm, 0), to.number(norm, 1), norm)};
}

Ports lpPool(Composer& to, const Reading& at) {
  return {lpNorm(to, at, [&](Term powers) {
    if (at.node.is(op::GlobalLpPool))
      return to.reduced(Reduction::Sum, powers, countingUp(2, to.rankOf(powers)));
    Slide slide = withoutRounding(to, std::get<Pool>(read::pool(at)));
    return to.add(Pool{powers, Pooling::Average, slide, /*countsPadding=*/true}) *
           to.known(product(slide.size));
  })};
}

Ports standardized(Composer& to, const Reading& at) {
  const Dims& axes = at.node.integers(attr::axes);
  const Term x = to[at.input(0)] - to.reduced(Reduction::Mean, at.input(0), axes);
  return {x / (applied(Sqrt, to.reduced(Reduction::Mean, x * x, axes)) +
               at.node.attributeOr(attr::epsilon, 1e-9F))};
}

Ports responseNorm(Composer& to, const Reading& at) {
  const Dim size = at.node.integer(attr::size);
  if (size % 2 == 0 || size < 1 || to.rankOf(at.input(0)) != 4)
    fail("Grapnel takes an odd size, on images of 4 dimensions");
  const auto real = [&](AttributeName name) { return at.node.attribute<float>(name); };
  const LocalResponse response{size / 2, real(attr::bias),
                               real(attr::alpha) / static_cast<float>(size), real(attr::beta)};
  return {to.into(Layout::ChannelsFirst,
                  to.add(ResponseNorm{to.into(Layout::ChannelsLast, at.input(0)), response}))};
}

Ports identityMatrix(Composer& to, const Reading& at) {
  const Term rows = to.unsqueezed(to.upTo(to.sizeOf(at.input(0), 0)), 1);
  return {equal(rows + at.node.integer(attr::k), to.upTo(to.sizeOf(at.input(0), 1)))};
}

Ports compressed(Composer& to, const Reading& at) {
  const Term places = to.squeezed(to.add(NonZero{at.input(1)}), 1);
  if (at.node.findAttribute(attr::axis))
    return {to.taken(at.input(0), at.node.integer(attr::axis), places)};
  return {to.taken(to.inShape(at.input(0), {to.sizeOf(at.input(0), 0, to.rankOf(at.input(0)))}), 0,
                   places)};
}

void inferSelection(Inference& inference) {
  const Node& node = inference.node();
  inference.setAll({kUnknown});
  if (node.findAttribute(attr::axis))
    inference.set(inference.shape(0).with(node.integer(attr::axis), kUnknown));
}

void inferDrawn(Inference& inference) {
  const Node& node = inference.node();
  if (node.is(op::Multinomial))
    return inference.set({inference.shape(0)[0], node.integer(attr::sample_size)});
  inference.set(node.inputs.empty() ? Shape(node.integers(attr::shape)) : inference.shape(0));
}

Ports drawn(Composer& to, const Reading& at) {
  const Node& node = at.node;
  const bool isNormal = node.isAnyOf({op::RandomNormal, op::RandomNormalLike});
  const Term values = to.add(
      Draw{node.inputs.empty() ? at.integers(attr::shape) : to.listIn(to.sizesOf(at.input(0))),
           isNormal});
  if (node.is(op::Bernoulli)) return {less(values, to.cast(at.input(0), DType::Float32))};
  const double start = at.real(isNormal ? attr::mean : attr::low);
  return {values * (isNormal ? at.real(attr::scale) : at.real(attr::high) - start) + start};
}

// Each sample counts the classes whose running share its draw passes.
Ports drawnClasses(Composer& to, const Reading& at) {
  const Term shares = to.add(Softmax{to.cast(at.input(0), DType::Float32), {1}});
  const Term bounds = to.unsqueezed(to.sliced(to.add(Cumulate{shares, {1}}), 1, 0, -1), 1);
  const Term draws =
      to.add(Draw{to.listOf({to.sizeOf(shares, 0), at.node.integer(attr::sample_size), 1})});
  return {to.summed(to.cast(atMost(bounds, draws), DType::Int32), {2})};
}

}  // namespace
}  // namespace formula

std::span<const OpRow> formulaRows() {
  using enum Category;
  using namespace formula;
  constexpr Behaviour kAlike = own(shapes::like<0>);
  // clang-format off
  static constexpr OpRow kRows[] = {
    {{op::Shrink, op::ThresholdedRelu}, Activation, spelled(shrink, kAlike), kEach},
    {{op::GeGLU, op::SwiGLU}, Activation, spelled(gatedUnit, own(shapes::broadcasting))},
    {{op::Acosh, op::Asinh, op::Atanh}, Arithmetic, spelled(inverseHyperbolic, kAlike), kEach},
    {{op::IsInf}, Arithmetic, spelled(isInfinite, kAlike), kEach},
    {{op::LpNormalization}, Normalization, spelled(unitLength, kAlike), kEach},
    {{op::MeanVarianceNormalization}, Normalization, spelled(standardized, kAlike)},
    {{op::LRN}, Normalization, spelled(responseNorm, kAlike), kChannelsFirst},
    {{op::LpPool}, Category::Pooling, spelled(lpPool, resembles(read::pool, inferAgreedSizes)),
      kChannelsFirst},
    {{op::GlobalLpPool}, Category::Pooling, spelled(lpPool, resembles(read::globalPool)),
      kChannelsFirst},
    {{op::EyeLike}, Other, spelled(identityMatrix, kAlike)},
    {{op::Compress}, Reshaping, spelled(compressed, own(inferSelection))},
    {{op::Unique}, Reshaping, own(inferSelection)},
    {{op::Bernoulli, op::RandomNormal, op::RandomNormalLike, op::RandomUniform,
      op::RandomUniformLike}, Other, spelled(drawn, own(inferDrawn))},
    {{op::Multinomial}, Other, spelled(drawnClasses, own(inferDrawn))},
  };
  // clang-format on
  return kRows;
}

}  // namespace grapnel::onnx
