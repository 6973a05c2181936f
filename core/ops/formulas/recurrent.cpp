// Recurrent layers. The products with the input are made for all steps at once, before the loop.
#include "core/ops/formulas.h"

namespace grapnel::meaning {

namespace {

using Cell = Recurrent::Cell;

Term timesTransposed(Composer& to, Port x, Port weights, std::optional<Port> bias = {}) {
  return to.add(Product{.a = x, .b = weights, .transposesB = true, .addend = bias});
}

// One direction of a layer.
class Pass {
 public:
  Pass(Composer& to, const Recurrent& layer, int direction)
      : to_(to),
        layer_(layer),
        direction_(direction),
        width_(to.known(to.shapeOf(layer.recurrence)[2])),
        recurrence_(own(layer.recurrence)) {}

  // The last states, and then the hidden state after each step.
  Ports run(Term x) {
    const bool goesBack = direction_ == 1 || layer_.direction == Recurrent::Direction::Backward;
    const Term length = to_.sizeOf(x, 0);
    const Term projected = project(x);
    Ports states{initial(layer_.hidden, x)};
    if (layer_.cell == Cell::Lstm) states.push_back(initial(layer_.memory, x));
    Ports results = to_.repeat({length, std::nullopt, states, [&](Term round, const Ports& before) {
                                  const Term time = goesBack ? length - 1 - round : round;
                                  return withinLengths(time, before,
                                                       step(to_.taken(projected, 0, time), before));
                                }});
    if (goesBack) results.back() = to_.add(Reverse{results.back(), {Dims{0}}});
    for (std::size_t i = 0; layer_.lengths && i < states.size(); ++i)
      results[i] = to_.select(isWithin(to_.integer(0)), results[i], to_.number(x, 0));
    return results;
  }

 private:
  Term own(Port weights) { return to_.taken(weights, 0, to_.integer(direction_)); }
  Term gate(Port all, int axis, int first, int count = 1) {
    return to_.sliced(all, axis, first * width_, (first + count) * width_);
  }
  int gates() const { return layer_.cell == Cell::Lstm ? 4 : (layer_.cell == Cell::Gru ? 3 : 1); }

  Term initial(std::optional<Port> given, Term x) {
    const std::vector<Size> sizes{to_.sizeOf(x, 1), width_};
    if (!given) return to_.filled(sizes, 0, to_.typeOf(x));
    return to_.inShape(to_.taken(*given, layer_.batchFirst ? 1 : 0, to_.integer(direction_)),
                       sizes);
  }

  // The second half of the bias belongs to the recurrence.
  std::optional<Port> bias(int half) {
    if (!layer_.bias) return std::nullopt;
    return gate(own(*layer_.bias), 0, half * gates(), gates());
  }

  Term project(Term x) {
    std::optional<Port> offset = bias(0);
    if (const auto second = bias(1); offset && second && !layer_.resetsAfterProduct)
      offset = to_[*offset] + *second;
    return timesTransposed(to_, x, own(layer_.weights), offset);
  }

  Term activate(int index, Term x, bool limits = true) {
    const int count = static_cast<int>(layer_.activations.size()) / layer_.directions();
    const auto [function, coefficients] = layer_.activations.at(direction_ * count + index);
    if (limits && std::isfinite(layer_.limit))
      x = to_.clamped(x, -layer_.limit, to_.number(x, layer_.limit));
    return to_.add(Elementwise{function, {x}, coefficients});
  }

  Ports step(Term input, const Ports& states) {
    const Term hidden = to_[states[0]];
    if (layer_.cell == Cell::Gru) return {gru(input, hidden)};
    const Term sums = input + timesTransposed(to_, hidden, recurrence_);
    return layer_.cell == Cell::Lstm ? lstm(sums, to_[states[1]]) : Ports{activate(0, sums)};
  }

  // The gates are in the order input, output, forget and cell.
  Ports lstm(Term sums, Term memory) {
    const Ports parts = to_.addAll(Split{sums, {1}, 4});
    const auto opening = [&](int index, Term seen) {
      const Term sum = to_[parts[index]];
      return activate(0,
                      layer_.peepholes ? sum + seen * gate(own(*layer_.peepholes), 0, index) : sum);
    };
    const Term input = opening(0, memory);
    const Term forget = layer_.couplesGates ? 1 - input : opening(2, memory);
    const Term next = forget * memory + input * activate(1, to_[parts[3]]);
    return {opening(1, next) * activate(2, next, /*limits=*/false), next};
  }

  // The gates are in the order update, reset and hidden.
  Term gru(Term input, Term hidden) {
    const bool isLate = layer_.resetsAfterProduct;
    const Term products = isLate ? timesTransposed(to_, hidden, recurrence_, bias(1))
                                 : timesTransposed(to_, hidden, gate(recurrence_, 0, 0, 2));
    const Term openings = activate(0, gate(input, 1, 0, 2) + gate(products, 1, 0, 2));
    const Term reset = gate(openings, 1, 1);
    const Term past = isLate ? reset * gate(products, 1, 2)
                             : timesTransposed(to_, reset * hidden, gate(recurrence_, 0, 2));
    const Term fresh = activate(1, gate(input, 1, 2) + past);
    return fresh + gate(openings, 1, 0) * (hidden - fresh);
  }

  Term isWithin(Term time) {
    return less(time, to_.unsqueezed(to_.cast(to_.known(layer_.lengths), DType::Int32), 1));
  }

  // Past its own length, a sequence keeps its states, and gives zeros.
  Repetition::Round withinLengths(Term time, const Ports& before, Ports after) {
    if (!layer_.lengths) return {after, {after[0]}};
    const Term counts = isWithin(time);
    const Term item = to_.select(counts, after[0], to_.number(after[0], 0));
    for (std::size_t i = 0; i < after.size(); ++i)
      after[i] = to_.select(counts, after[i], before[i]);
    return {after, {item}};
  }

  Composer& to_;
  const Recurrent& layer_;
  int direction_;
  Dim width_;
  Term recurrence_;
};

}  // namespace

void infer(const Recurrent& layer, Inference& inference) {
  const Shape& x = inference.shape(layer.x);
  const Dim directions = layer.directions();
  const Dim width = inference.shape(layer.recurrence)[2];
  inference.setAll(layer.batchFirst ? Shape{x[0], directions, width}
                                    : Shape{directions, x[1], width});
  inference.set(layer.batchFirst ? Shape{x[0], x[1], directions, width}
                                 : Shape{x[0], directions, x[1], width});
}

// It applies all its weights at each step of each sequence.
double multiplyAdds(const Recurrent& layer, const Graph& graph, const Shape&) {
  return shapes::part(graph.typeOf(layer.x).shape, 0, 2).leastElements() *
         (graph.typeOf(layer.weights).shape.leastElements() +
          graph.typeOf(layer.recurrence).shape.leastElements());
}

Ports compose(Composer& to, const Recurrent& layer) {
  const Term x = to.moved(layer.x, layer.batchFirst ? 1 : 0, 0);
  Ports sequences;
  std::vector<Ports> states(layer.cell == Cell::Lstm ? 2 : 1);
  for (int direction = 0; direction < layer.directions(); ++direction) {
    const Ports own = Pass(to, layer, direction).run(x);
    sequences.push_back(to.unsqueezed(own.back(), 1));
    for (std::size_t i = 0; i < states.size(); ++i) states[i].push_back(to.unsqueezed(own[i], 0));
  }
  Ports results{to.moved(to.joined(sequences, 1), 2, layer.batchFirst ? 0 : 2)};
  for (const Ports& state : states)
    results.push_back(to.moved(to.joined(state), 1, layer.batchFirst ? 0 : 1));
  return results;
}

}  // namespace grapnel::meaning
