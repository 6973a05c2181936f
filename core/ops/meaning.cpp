#include "core/ops/meaning.h"

#include <algorithm>

#include "core/ops/families.h"
#include "core/ops/formulas.h"
#include "core/ops/reading.h"
#include "kernels/cpu/elementwise.h"

namespace grapnel {

namespace {

void applyShapeRule(const Meaning& meaning, Inference& inference) {
  meaning.visit([&](const auto& family) {
    if constexpr (requires { meaning::infer(family, inference); }) {
      meaning::infer(family, inference);
    } else if constexpr (requires { family.x; }) {
      inference.set(inference.shape(family.x));
    }
  });
}

Meaning readStrictly(const Graph& graph, const Node& node) {
  if (const std::string caveat = node.reader().caveat(graph, node); !caveat.empty())
    fail("{}", caveat);
  return node.op->read({graph, node});
}

// To read a node takes longer than many a kernel. So its reading is kept from run to run, while the
// inputs look the same to its reader.
class KeptReading {
 public:
  explicit KeptReading(const Invocation& call)
      : inputs_(call.inputs),
        call_{call.node, inputs_, memo_, call.variables, call.device, call.seed},
        execution_(call_) {
    for (int i = 0; const Tensor& input : call.inputs) {
      const TensorType& type = execution_.sketch.graph.inputType(execution_.sketch.node, i++);
      looks_.push_back({input.dtype(), input.dims(),
                        std::string(type.values || type.stored ? bytesOf(input) : "")});
    }
  }

  bool serves(const Invocation& call) const {
    const auto looksAlike = [](const Look& look, const Tensor& input) {
      return look.dtype == input.dtype() && look.dims == input.dims() &&
             (look.values.empty() || look.values == bytesOf(input));
    };
    return &call.node == &call_.node && &call.variables == &call_.variables &&
           std::ranges::equal(looks_, call.inputs, looksAlike);
  }

  Tensors compute(const Tensors& inputs) {
    inputs_ = inputs;
    Tensors results = computeMeaning(execution_);
    inputs_.clear();
    return results;
  }

 private:
  struct Look {
    DType dtype;
    Dims dims;
    // Empty unless the reader has seen them.
    std::string values;
  };

  static std::string_view bytesOf(const Tensor& tensor) {
    return {tensor.data<char>(), tensor.bytes()};
  }

  std::vector<Look> looks_;
  Tensors inputs_;
  std::any memo_;
  Invocation call_;
  Execution execution_;
};

}  // namespace

Meaning meaningOf(const Graph& graph, const Node& node) {
  try {
    return node.op->read ? node.op->read({graph, node}) : Meaning();
  } catch (const Error& error) {
    return meaning::Unknown{error.what()};
  }
}

Meaning exactMeaningOf(const Graph& graph, const Node& node) {
  try {
    const bool isAll = node.op->kernel == runMeaning && node.reader().activation(node).isNone();
    return isAll ? readStrictly(graph, node) : Meaning();
  } catch (const Error& error) {
    return meaning::Unknown{error.what()};
  }
}

std::vector<TensorType> resultsOf(const Graph& graph, const Meaning& meaning, int count) {
  static const Node kNone;
  std::vector<TensorType> results(count);
  Inference inference(graph, kNone, results);
  applyShapeRule(meaning, inference);
  return results;
}

void inferMeaning(Inference& inference) {
  const Node& node = inference.node();
  applyShapeRule(meaningOf(inference.graph(), node), inference);
  if (inference.output().values && !node.reader().activation(node).isNone())
    inference.setValues(std::nullopt);
}

Execution::Execution(const Invocation& invocation)
    : call(invocation), sketch(call.sketch()), meaning(readStrictly(sketch.graph, sketch.node)) {}

Execution::Execution(const Invocation& invocation, Meaning meaning)
    : call(invocation), sketch(call.sketch()), meaning(std::move(meaning)) {}

Execution::Execution(const Invocation& invocation, const Graph& graph,
                     const std::vector<Tensors>& values, Meaning meaning)
    : call(invocation), sketch{graph}, meaning(std::move(meaning)), values_(&values) {}

void Execution::refuse() const {
  if (call.inputs.empty()) fail("its parameters are malformed");
  fail("its parameters do not fit an input of shape {}", toString(call.inputs[0].dims()));
}

Tensor Execution::operator[](const Value& value) const {
  if (!value) refuse();
  return value.tensor ? (*this)[*value.tensor] : value.constant->dense();
}

Dims Execution::operator[](const Integers& list) const {
  if (const std::optional<Dims> known = list.known()) return *known;
  return integersIn((*this)[required(list.tensor)]);
}

Dims Execution::resultDims() const {
  const Shape shape = resultsOf(sketch.graph, meaning)[0].presumed().shape;
  if (!shape.isComplete()) refuse();
  return shape.dims();
}

Tensors computeMeaning(const Invocation& call) { return computeMeaning(Execution(call)); }

Tensors computeMeaning(const Execution& at) {
  return at.meaning.visit([&](const auto& family) -> Tensors {
    if constexpr (requires { family.why; }) {
      fail("{}", family.why);
    } else if constexpr (requires { meaning::run(family, at); }) {
      return meaning::run(family, at);
    } else {
      return evaluateFormula(at, [&](Composer& to) { return meaning::compose(to, family); });
    }
  });
}

Tensors runMeaning(const Invocation& call) {
  using Kept = std::shared_ptr<KeptReading>;
  const Kept* kept = std::any_cast<Kept>(&call.memo);
  if (!kept || !(*kept)->serves(call))
    kept = &call.memo.emplace<Kept>(std::make_shared<KeptReading>(call));
  Tensors results = (*kept)->compute(call.inputs);
  const Interval activation = call.node.reader().activation(call.node);
  if (activation.isNone()) return results;
  if (call.node.output().quantization) fail("its kernel has no activation on quantized values");
  return {clamped(results.at(0), activation)};
}

}  // namespace grapnel
