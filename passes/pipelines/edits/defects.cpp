// Finds what hand edits have broken. Each node whose definition or input types have changed is
// validated, and then run on sample values. A fault that the node had before is not reported.
#include <algorithm>

#include "core/analysis/weights.h"
#include "core/graph/dialect.h"
#include "core/runtime/executor.h"
#include "core/runtime/feeds.h"
#include "kernels/error.h"
#include "passes/driver/match.h"
#include "passes/pipelines/edits.h"
#include "passes/rules/numeric/constants.h"

namespace grapnel {
namespace {

// A node is not tried on a larger tensor, where it might fail only for want of memory.
constexpr double kMostTriedBytes = 1 << 28;

// A node in one version of its graph.
struct Version {
  const Model* model = nullptr;
  int function = 0;
  const Node* node = nullptr;

  const Graph& graph() const { return model->graph(function); }
  const TensorType& input(int index) const { return graph().inputType(*node, index); }
};

bool isAlike(const TensorType& a, const TensorType& b) {
  const auto known = [](const TensorType& type) {
    return transformed(type.values.value_or(Dims()), numberOrUnknown);
  };
  return a.dtype == b.dtype && withoutSymbols(a.shape) == withoutSymbols(b.shape) &&
         known(a) == known(b) && a.stored == b.stored && a.quantization == b.quantization;
}

bool isTouched(const Version& now, const Version& old) {
  if (!old.node || now.node->op != old.node->op || now.node->inputs != old.node->inputs)
    return true;
  for (int input = 0; input < now.node->inputCount(); ++input)
    if (!isAlike(now.input(input), old.input(input))) return true;
  // An edit elsewhere may have dropped its stored shapes, which is no change to the node.
  Node bare = *now.node;
  Node oldBare = *old.node;
  for (Node* node : {&bare, &oldBare}) node->reader().forgetStoredShapes(*node);
  return bare.attributes != oldBare.attributes;
}

std::string retypedInput(const Version& now, const Version& old) {
  if (!now.model->dialect->format().typesAreBuiltIn || !old.node || now.node->op != old.node->op ||
      now.node->is(Kind::Cast) || (now.node->is(Kind::Result) && now.function == 0))
    return "";
  const auto spell = [](const TensorType& type) {
    return fmt::format("{}{}", type.dtype,
                       type.quantization ? " standing for " + toString(*type.quantization) : "");
  };
  for (int input = 0; input < now.node->inputCount(); ++input)
    if (const TensorType &is = now.input(input), &was = old.input(input);
        was.dtype != DType::Unknown &&
        (is.dtype != was.dtype || is.quantization != was.quantization))
      return fmt::format("{} was made for {} as its {}, and gets {}.", *now.node, spell(was),
                         now.node->inputName(input), spell(is));
  return "";
}

std::optional<Tensor> sampleOf(const Graph& graph, Port port) {
  const TensorType& type = graph.typeOf(port);
  if (graph[port.node].is(Kind::Absent)) return Tensor::holding(nullptr);
  if (!isNumeric(type.dtype) || type.bytes() > kMostTriedBytes) return std::nullopt;
  if (const ConstantPtr weight = weightBehind(graph, port)) return weight->dense();
  if (!(type.shape.rank() > 1 ? type.shape.with(0, 1) : type.shape).isComplete())
    return std::nullopt;
  // A short vector may be sizes or scales, which cannot be made up.
  if (type.shape.rank() <= 1 && !inferredValue(type))
    if (auto value = constants::valueOf(graph, port); value || !isFloating(type.dtype))
      return value;
  return randomInput(graph, port, 1, 0);
}

// Gives the fault that the node's kernel finds, which is empty if it finds none; or else nothing,
// where it cannot be run.
std::optional<std::string> tryOut(const Version& version) {
  const Node& node = *version.node;
  if (!node.op->kernel || node.inputs.empty() || !whyNotRunnable(node).empty() ||
      node.op->category == Category::Training || node.output().bytes() > kMostTriedBytes)
    return std::nullopt;
  std::vector<Tensor> inputs;
  for (const Port input : node.inputs) {
    std::optional<Tensor> sample = sampleOf(version.graph(), input);
    if (!sample) return std::nullopt;
    inputs.push_back(std::move(*sample));
  }
  try {
    evaluate(node, inputs);
    return "";
  } catch (const Error& error) {
    // These are the limits of Grapnel's kernels, and not of the op.
    if (std::string_view(error.what()).starts_with("its kernel")) return std::nullopt;
    return fmt::format("{} cannot run: {}.", node, error.what());
  }
}

bool hasOpenInput(const Version& version) {
  return std::ranges::any_of(version.node->inputs, [&](Port input) {
    const TensorType& type = version.graph().typeOf(input);
    return type.dtype != DType::Unknown && !type.shape.isComplete();
  });
}

std::string faultInRun(const Version& now, const Version& old) {
  // A size that is made up may be at fault, unless the node ran with it before.
  if (!old.node && hasOpenInput(now) && now.node->is(Kind::Reshape)) return "";
  std::string fault = tryOut(now).value_or("");
  return fault.empty() || !old.node || tryOut(old).value_or("").empty() ? fault : "";
}

class Inspection {
 public:
  Inspection(const History& history, int position) : model_(history.at(position)) {
    baselines_.push_back(&history.input());
    for (int number = 1; number <= position; ++number)
      if (const Step& step = history.step(number);
          step.rule == nameOf(HandEdit::Action::InlineCalls))
        baselines_.push_back(step.edited.get());
  }

  std::vector<Validator::Defect> run(const Progress& progress) const {
    std::map<NodeId, std::string> declared;
    for (Validator::Defect& defect : Validator(model_).defects())
      declared[defect.node->id] = std::move(defect.message);
    for (const Validator::Defect& inherited : Validator(*baselines_[0]).defects())
      if (declared[inherited.node->id] == inherited.message) declared.erase(inherited.node->id);
    std::vector<Validator::Defect> defects;
    for (int function = 0; function < std::ssize(model_.functions); ++function) {
      const Graph& graph = model_.graph(function);
      for (const Node* node : graph.nodes()) {
        progress.check();
        const Version now{&model_, function, node};
        const Version old = firstVersion(function, node->id);
        if (!isTouched(now, old)) continue;
        std::string message = declared[node->id];
        if (message.empty()) message = retypedInput(now, old);
        if (message.empty()) message = faultInRun(now, old);
        if (!message.empty()) defects.push_back({function, graph.find(node->id), message});
      }
    }
    return defects;
  }

 private:
  // A node that was inlined is as old as its function.
  Version firstVersion(int function, NodeId id) const {
    for (const Model* model : baselines_)
      if (const NodePtr& node = model->graph(function).find(id))
        return {model, function, node.get()};
    return {};
  }

  const Model model_;
  std::vector<const Model*> baselines_;
};

}  // namespace

std::vector<Validator::Defect> defectsOfEdits(const History& history, int position,
                                              const Progress& progress) {
  position = std::min(position, history.edits());
  if (position == 0) return {};
  return Inspection(history, position).run(progress);
}

}  // namespace grapnel
