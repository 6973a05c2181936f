// The same results in the forms that LiteRT's GPU accelerator takes and gets right.
#include "core/tflite/ops/accelerator.h"

#include <cmath>
#include <map>

#include "core/analysis/weights.h"
#include "passes/conversion/legalize.h"
#include "passes/tflite/builders/builders.h"

namespace grapnel::tflite {

using namespace meaning;
using conversion::Legalized;

namespace {

// With dimensions of size 1 in front.
Port atFullRank(Lowering& to, Port x) {
  return to.reshaped(
      x, shapes::joined(Dims(std::max(kHighestRankOnGpu - to.rankOf(x), 0), 1), to.shapeOf(x)));
}

Port expanded(Lowering& to, Port x, const Shape& shape) {
  return to.shapeOf(x) == shape ? x : to.add(Expand{x, {shape.dims()}});
}

// By squaring, for a whole exponent.
Term raised(Term x, double exponent) {
  if (exponent < 0) return 1 / raised(x, -exponent);
  if (exponent < 2) return exponent == 1 ? x : x * 0 + 1;
  const Term even = raised(x * x, std::floor(exponent / 2));
  return std::fmod(exponent, 2) == 0 ? even : even * x;
}

// The same values, from ops that cost next to nothing there.
Port copied(Lowering& to, Port x) {
  const Pointwise turn = to.typeOf(x) == DType::Bool ? Pointwise::Not : Pointwise::Neg;
  return to.apply(turn, {to.apply(turn, {x})});
}

// Each gives the elements of the result in any shape, or nothing where it has no other form.
struct Refitter {
  Lowering& to;
  Shape result;

  Legalized operator()(Elementwise work) {
    std::vector<Port>& operands = work.operands;
    const Term x = to[operands[0]];
    if (work.function == Pointwise::LeakyRelu)
      return maximum(x, 0) + minimum(x, 0) * work.coefficients.alpha;
    if (work.function == Pointwise::PRelu &&
        (!storedWeights(to.graph, operands[1]) || to.shapeOf(operands[1])[-1] != result[-1]))
      return std::nullopt;
    if (const auto exponent = Value{.constant = constantBehind(to.graph, operands.back())}.number();
        work.function == Pointwise::Pow && exponent && *exponent == std::round(*exponent))
      return raised(x, *exponent);
    const std::vector<Port> before = operands;
    for (Port& operand : operands) {
      operand = atFullRank(to, operand);
      if (!storedWeights(to.graph, operand) && result.rank() == kHighestRankOnGpu)
        operand = expanded(to, operand, to.shapeOf(operand).with(0, result[0]));
    }
    return operands == before ? std::nullopt : Legalized(to.add(work));
  }

  Legalized operator()(Select work) {
    if (work.alongBatch || result.rank() == 0) return std::nullopt;
    work.condition = expanded(to, work.condition, result);
    for (Port* operand : {&work.a, &work.b})
      if (to.rankOf(*operand) > 0 || !constantBehind(to.graph, *operand))
        *operand = expanded(to, *operand, result);
    return to.add(work);
  }

  Legalized operator()(Reduce work) {
    if (result.rank() > 0 || to.rankOf(work.x) == 0) return std::nullopt;
    work.keepsDims = true;
    return to.add(work);
  }

  Legalized operator()(Convolution work) {
    if (work.bias && !storedWeights(to.graph, *work.bias)) {
      const Port bias = *work.bias;
      work.bias.reset();
      return to.add(work) + bias;
    }
    if (work.transposed && storedWeights(to.graph, work.filter) && work.slide.pads())
      return conversion::legalize(to, work, Lack::Padding);
    return work.groups > 1 ? conversion::legalize(to, work, Lack::Groups) : std::nullopt;
  }

  Legalized operator()(Cumulate work) {
    if (work.scan.exclusive || work.scan.reverse || result.rank() == kHighestRankOnGpu)
      return std::nullopt;
    return to.add(
        Cumulate{to.unsqueezed(work.x, 0), {to.axisOf(work.x, work.axis.value) + 1}, work.scan});
  }

  Legalized operator()(const Reverse& work) {
    Port y = work.x;
    for (const Dim axis : to.axesOf(work.x, work.axes)) {
      Dims places = countingUp(0, result[static_cast<int>(axis)]);
      std::ranges::reverse(places);
      y = to.gathered(y, static_cast<int>(axis), places);
    }
    return y;
  }

  Legalized operator()(Softmax work) {
    if (work.factor != 1) {
      work.x = to[work.x] * std::exchange(work.factor, 1);
      return to.add(work);
    }
    if (work.gives == Softmax::Gives::Logarithms) {
      const Term lowered = to[work.x] - to.reduced(cpu::Reduction::Max, work.x, {-1});
      const Term total = to.reduced(cpu::Reduction::Sum, applied(Pointwise::Exp, lowered), {-1});
      return lowered - applied(Pointwise::Log, total);
    }
    return result.rank() == 1 ? Legalized(to.add(Softmax{atFullRank(to, work.x), {-1}}))
                              : std::nullopt;
  }

  Legalized operator()(Concat work) {
    if (!to.graph[work.parts.at(0).node].isAnyOf({op::SPLIT, op::SPLIT_V})) return std::nullopt;
    work.parts[0] = copied(to, work.parts[0]);
    return to.add(work);
  }

  Legalized operator()(Pool work) {
    if (!to.graph[work.x.node].isAnyOf({op::PAD, op::PADV2})) return std::nullopt;
    work.x = copied(to, work.x);
    return to.add(work);
  }

  Legalized operator()(Product work) {
    if (work.rows == Product::Rows::Batched && storedWeights(to.graph, work.a) &&
        !storedWeights(to.graph, work.b)) {
      const Term mirrored = to.add(Product{work.b, work.a, !work.transposesB, !work.transposesA});
      return to.moved(mirrored, result.rank() - 1, result.rank() - 2);
    }
    if (work.transposesA || to.rankOf(work.b) != 2) {
      const Ports before{work.a, work.b};
      for (Port* matrix : {&work.a, &work.b})
        *matrix = expanded(
            to, *matrix,
            shapes::joined(shapes::part(result, 0, -2), shapes::part(to.shapeOf(*matrix), -2)));
      return before == Ports{work.a, work.b} ? std::nullopt : Legalized(to.add(work));
    }
    if (work.addend && !storedWeights(to.graph, *work.addend)) {
      const Port bias = *work.addend;
      work.addend.reset();
      return to.add(work) + bias;
    }
    const Dim length = to.known(to.shapeOf(work.b)[work.transposesB ? 1 : 0]);
    const Port rows =
        to.reshaped(work.a, {floorDivide(to.shapeOf(work.a).elements(), length), length});
    if (storedWeights(to.graph, work.b)) {
      if (std::exchange(work.a, rows) == rows) return std::nullopt;
      return to.add(work);
    }
    const Term product =
        to.add(Product{atFullRank(to, rows), atFullRank(to, work.b), false, work.transposesB});
    return work.addend ? product + *work.addend : product;
  }

  Legalized operator()(const Pad& work) {
    Margins margins = to.known(work.margins);
    if (result.rank() == kHighestRankOnGpu) {
      const Shape shape = to.shapeOf(work.x);
      if (shape[0] == result[0]) return std::nullopt;
      const Margins ofBatch{{0, std::exchange(margins.before[0], 0), 0, 0},
                            {0, std::exchange(margins.after[0], 0), 0, 0}};
      const Term longer =
          to.add(Pad{to.reshaped(work.x, {1, shape[0], shape[1] * shape[2], shape[3]}), ofBatch,
                     work.mode, work.filler});
      return to.add(
          Pad{to.reshaped(longer, shape.with(0, result[0])), margins, work.mode, work.filler});
    }
    for (Dims* side : {&margins.before, &margins.after})
      side->insert(side->begin(), kHighestRankOnGpu - result.rank(), 0);
    return to.add(Pad{atFullRank(to, work.x), margins, work.mode, work.filler});
  }

  Legalized operator()(Gather work) {
    if (work.batchDims != 0 || to.rankOf(work.indices) == 1) return std::nullopt;
    work.indices = to.reshaped(work.indices, {to.shapeOf(work.indices).elements()});
    return to.add(work);
  }

  // It goes forwards over the same elements, and then reverses them.
  Legalized operator()(Slice work) {
    Dims reversed;
    for (Dim axis = 0; work.ranges && axis < std::ssize(*work.ranges); ++axis) {
      SliceRange& range = work.ranges->at(axis);
      if (range.stride > 0) continue;
      range.start = to.known(range.start) + (to.known(range.count) - 1) * range.stride;
      range.stride = -range.stride;
      reversed.push_back(axis);
    }
    if (reversed.empty()) return std::nullopt;
    Port y = to.add(Slice{.x = work.x, .ranges = work.ranges});
    for (const Dim axis : reversed) y = to.add(Reverse{y, {Dims{axis}}});
    return y;
  }

  Legalized operator()(const ArgExtreme& work) {
    if (work.largest || !isFloating(to.typeOf(work.x))) return std::nullopt;
    return to.add(ArgExtreme{.x = -to[work.x], .axis = work.axis, .to = work.to});
  }

  Legalized operator()(const Squeeze& work) { return work.x; }
  Legalized operator()(const Unsqueeze& work) { return work.x; }
  Legalized operator()(const auto&) const { return std::nullopt; }
};

// Each further reading of a tensor gets a copy of the one before, so that no two copies are alike.
Legalized withoutRepeats(Lowering& to, Meaning meaning) {
  std::map<Port, Port> latest;
  bool repeats = false;
  for (Port* operand : conversion::dataOf(to, meaning)) {
    const auto [entry, isNew] = latest.try_emplace(*operand, *operand);
    if (isNew || storedWeights(to.graph, *operand)) continue;
    *operand = entry->second = copied(to, entry->second);
    repeats = true;
  }
  return repeats ? Legalized(to.addAll(meaning)) : std::nullopt;
}

// Whether it gives the same on floats, as long as those hold each value exactly.
bool isExactOnFloats(const Meaning& meaning, DType dtype) {
  using enum Pointwise;
  const bool mayWrap = dtype != DType::Int32;
  if (const auto* work = meaning.get<Elementwise>(); work && !conversion::onlyPicks(meaning))
    return (isTest(work->function) && dtype != DType::Bool) ||
           (!mayWrap && (work->function == Add || work->function == Sub || work->function == Mul));
  if (const auto* work = meaning.get<Reduce>(); work && work->reduction == cpu::Reduction::Sum)
    return !mayWrap && !work->before && !work->after;
  return conversion::onlyPicks(meaning) ||
         isAnyOf<ArgExtreme, Clip, Pad, Pool, Select, TopK>(meaning);
}

// Of the data and of the results, by the ops before them. A sum or a product of two is the most.
double largestIn(Lowering& to, const Meaning& meaning) {
  std::vector<double> sizes = transformed(conversion::dataIn(to, meaning), [&](Port operand) {
    return conversion::largestMagnitude(to.graph, operand);
  });
  const double largest = std::ranges::max(sizes);
  if (const auto* work = meaning.get<Reduce>(); work && !conversion::onlyPicks(meaning))
    return largest * to.shapeOf(work->x).leastElements();
  if (const auto* work = meaning.get<Elementwise>(); work && work->function == Pointwise::Mul)
    return std::max(largest, sizes.front() * sizes.back());
  return meaning.get<Elementwise>() ? sizes.front() + sizes.back() : largest;
}

// int64 becomes int32, and other integers become floats, where the values provably fit.
Legalized onOtherType(Lowering& to, Meaning meaning) {
  if (auto* extreme = std::get_if<ArgExtreme>(&meaning); extreme && extreme->to == DType::Int64) {
    extreme->to = DType::Int32;
    return to.cast(to.add(meaning), DType::Int64);
  }
  if (auto* gather = std::get_if<Gather>(&meaning);
      gather && to.typeOf(gather->indices) == DType::Int64) {
    gather->indices = to.cast(gather->indices, DType::Int32);
    return to.add(meaning);
  }
  const Ports data = conversion::dataIn(to, meaning);
  const DType dtype = data.empty() ? DType::Unknown : to.typeOf(data[0]);
  if (data.empty() || isFloating(dtype) ||
      !isExactOnFloats(meaning, dtype == DType::Int64 ? DType::Int32 : dtype))
    return std::nullopt;
  const double largest = largestIn(to, meaning);
  if (dtype == DType::Int64 && largest <= INT32_MAX)
    return conversion::onType(to, meaning, DType::Int32);
  return largest <= kLargestExactOnGpu ? conversion::onType(to, meaning, DType::Float32)
                                       : std::nullopt;
}

}  // namespace

Built refitForGpu(Lowering& to, const Meaning& meaning, const Refusal& refusal) {
  if (refusal.lack == Lack::Rank) return refusal;
  const Shape result = to.resultShape(meaning);
  if (!result.isComplete()) fail("{}", refusal.why);
  Legalized other =
      refusal.lack == Lack::Type ? onOtherType(to, meaning) : withoutRepeats(to, meaning);
  if (!other && refusal.lack != Lack::Type) other = meaning.visit(Refitter{to, result});
  if (!other && refusal.lack == Lack::Type) fail("{}", refusal.why);
  if (!other) return refusal;
  if (other.results.size() == 1) return to.reshaped(*other, result);
  return std::move(other.results);
}

}  // namespace grapnel::tflite
