// Some ops are said once, as a formula of other meanings. The runtime follows the formula with
// tensors, and a conversion follows it with the nodes of another format.
#pragma once

#include <functional>

#include "core/ops/families.h"

namespace grapnel {

class Composer;

// A tensor in a formula, with which one can write arithmetic.
struct Term : Port {
  Composer* composer = nullptr;
};

// A number, or an int32 scalar that only a run tells.
using Size = std::variant<Dim, Term>;

// A loop. It runs `count` rounds at most, and for as long as `goesOn` holds.
struct Repetition {
  struct Round {
    std::vector<Port> carried;
    // Each is stacked over the rounds, along a new first dimension.
    std::vector<Port> items;
    std::optional<Port> goesOn;
  };

  // Scalars: an int32 and a bool.
  std::optional<Port> count;
  std::optional<Port> goesOn;
  std::vector<Port> carried;
  std::function<Round(Term round, const std::vector<Port>& carried)> body;
};

class Composer {
 public:
  Composer(const Composer&) = delete;
  virtual ~Composer() = default;

  const Graph& graph;

  virtual std::vector<Port> addAll(const Meaning& meaning) = 0;
  virtual Term constant(const Tensor& value) = 0;
  // Gives what is carried after the last round, and then the stacks.
  virtual std::vector<Port> repeat(const Repetition& loop) = 0;

  Term operator[](Port tensor) { return {tensor, this}; }
  Term add(const Meaning& meaning) { return (*this)[addAll(meaning).at(0)]; }

  Shape shapeOf(Port x) const { return graph.typeOf(x).shape; }
  DType typeOf(Port x) const { return graph.typeOf(x).dtype; }
  Shape resultShape(const Meaning& meaning) const { return resultsOf(graph, meaning)[0].shape; }
  DType resultType(const Meaning& meaning) const { return resultsOf(graph, meaning)[0].dtype; }
  // These fail where it is not known.
  int rankOf(Port x) const;
  int axisOf(Port x, Dim axis) const { return known(shapeOf(x).resolveAxis(axis)); }
  Dims axesOf(Port x, const Integers& axes) const;
  Dim known(Dim size) const;
  template <class T>
  T known(std::optional<T> parameter) const {
    if (!parameter) failOnOpenSizes();
    return *std::move(parameter);
  }

  // Indices and sizes are int32.
  Term integers(const Dims& values);
  Term integer(Dim value);
  Term indices(const Integers& list);
  Integers listIn(Port tensor) const { return {valuesOf(graph.typeOf(tensor)), tensor}; }
  Integers listOf(const std::vector<Size>& sizes);
  Term sizesOf(Port x) { return add(meaning::Measure{.x = x, .to = DType::Int32}); }
  Term sizeOf(Port x, Dim axis);
  // The product of the sizes from `first` up to `last`.
  Term sizeOf(Port x, int first, int last);
  // 0, 1 and so on, up to the count.
  Term upTo(const Size& count);
  // Scalars of the type of `like`.
  Term number(Port like, double value) { return constant(Tensor::filled(typeOf(like), {}, value)); }
  Term scalar(const Value& value, DType dtype);
  Term filled(const std::vector<Size>& sizes, double value, DType dtype);

  Term apply(Pointwise function, std::vector<Port> operands) {
    return add(meaning::Elementwise{function, std::move(operands)});
  }
  Term apply(Pointwise function, Port x, double second) {
    return apply(function, {x, number(x, second)});
  }
  Term select(Port condition, Port a, Port b) { return add(meaning::Select{condition, a, b}); }
  Term clamped(Port x, double low, Port high);
  Term limited(Port x, Interval interval);
  Term joined(std::vector<Port> parts, Dim axis = 0);
  // The dimensions stay, with size 1.
  Term reduced(cpu::Reduction reduction, Port x, const Dims& axes) {
    return add(meaning::Reduce{x, reduction, {axes}, /*keepsDims=*/true});
  }
  // The dimensions go.
  Term summed(Port x, const Dims& axes) {
    return add(meaning::Reduce{x, cpu::Reduction::Sum, {axes}});
  }

  // Each gives x itself where it would change nothing.
  Term transposed(Port x, const Dims& permutation);
  Term into(Layout layout, Port x) { return transposed(x, permutationInto(layout, rankOf(x))); }
  Term moved(Port x, Dim axis, Dim place);
  // All open sizes but one must be among those of x or of the operands.
  Term reshaped(Port x, const Shape& shape);
  Term inShape(Port x, const std::vector<Size>& sizes);
  // The dimensions from `first` up to `last` give way to these.
  Term regrouped(Port x, int first, int last, const std::vector<Size>& sizes);
  Term inShapeOf(Port x, Port like) { return add(meaning::Reshape{x, listIn(sizesOf(like))}); }
  // A vector, shaped to broadcast along one dimension of a tensor of that rank.
  Term along(Port vector, int axis, int rank);
  Term unsqueezed(Port x, int axis) { return add(meaning::Unsqueeze{x, {Dims{axis}}}); }
  Term squeezed(Port x, int axis);
  Term cast(Port x, DType to);
  Term taken(Port x, Dim axis, Port places) { return add(meaning::Gather{x, places, {axis}}); }
  Term gathered(Port x, int axis, const Dims& places);
  // Item i is item places[i] of `first` followed by `second`.
  Term chosen(Port first, Port second, const Dims& places);
  // Python's x[begin:end:step] along each of the first dimensions, or along one.
  static constexpr Dim kEnd = INT32_MAX;
  Term sliced(Port x, const Dims& begin, const Dims& end, const Dims& steps);
  Term sliced(Port x, Dim axis, Dim begin, Dim end = kEnd, Dim step = 1);
  // As int32, counted from the front of dimensions of these sizes.
  Term withoutNegatives(Port indices, Negatives negatives, Port sizes);

 protected:
  explicit Composer(const Graph& graph) : graph(graph) {}

  // Tensors whose shapes tell the open sizes in a run.
  std::vector<Port> operands;

  std::optional<Term> sizeWhenRun(Dim size, std::optional<Port> holder = {});

 private:
  [[noreturn]] static void failOnOpenSizes();
  Term termOf(const Size& size);
  Term listWhenRun(const Dims& sizes, std::optional<Port> holder, int mayInfer);
};

// Whether the ops before it prove that.
bool isNeverNegative(const Graph& graph, Port tensor);

// A number takes the type of the term beside it.
template <class A, class B>
concept Operands =
    (std::same_as<A, Term> && (std::derived_from<B, Port> || std::is_arithmetic_v<B>)) ||
    (std::is_arithmetic_v<A> && std::same_as<B, Term>);

template <class A, class B>
Term combine(Pointwise function, const A& a, const B& b) {
  if constexpr (std::is_arithmetic_v<A>) {
    return b.composer->apply(function, {b.composer->number(b, static_cast<double>(a)), b});
  } else if constexpr (std::is_arithmetic_v<B>) {
    return a.composer->apply(function, a, static_cast<double>(b));
  } else {
    return a.composer->apply(function, {a, b});
  }
}

// clang-format off
template <class A, class B> requires Operands<A, B>
Term operator+(const A& a, const B& b) { return combine(Pointwise::Add, a, b); }
template <class A, class B> requires Operands<A, B>
Term operator-(const A& a, const B& b) { return combine(Pointwise::Sub, a, b); }
template <class A, class B> requires Operands<A, B>
Term operator*(const A& a, const B& b) { return combine(Pointwise::Mul, a, b); }
template <class A, class B> requires Operands<A, B>
Term operator/(const A& a, const B& b) { return combine(Pointwise::Div, a, b); }
template <class A, class B> requires Operands<A, B>
Term less(const A& a, const B& b) { return combine(Pointwise::Less, a, b); }
template <class A, class B> requires Operands<A, B>
Term atMost(const A& a, const B& b) { return combine(Pointwise::LessEqual, a, b); }
template <class A, class B> requires Operands<A, B>
Term equal(const A& a, const B& b) { return combine(Pointwise::Equal, a, b); }
template <class A, class B> requires Operands<A, B>
Term maximum(const A& a, const B& b) { return combine(Pointwise::Maximum, a, b); }
template <class A, class B> requires Operands<A, B>
Term minimum(const A& a, const B& b) { return combine(Pointwise::Minimum, a, b); }
// clang-format on
inline Term both(const Term& a, const Term& b) { return combine(Pointwise::And, a, b); }
inline Term applied(Pointwise function, const Term& x) { return x.composer->apply(function, {x}); }
inline Term operator-(const Term& x) { return applied(Pointwise::Neg, x); }

}  // namespace grapnel
