#include "passes/tools/serving.h"

#include <algorithm>

#include "core/analysis/assumptions.h"
#include "core/analysis/liveness.h"
#include "core/analysis/summary.h"
#include "core/analysis/validate.h"
#include "core/analysis/weights.h"
#include "core/graph/tensor_name.h"
#include "kernels/error.h"
#include "passes/driver/match.h"
#include "passes/pipelines/registry.h"
#include "passes/tensorflow/serving.h"

namespace grapnel {
namespace {

using Choice = ServingPlan::Choice;

bool takesFromPipeline(const Node& node) {
  return isSourceOfData(node) && !node.is(Kind::Input) && !node.is(Kind::DefaultedInput) &&
         !node.is(Kind::Argument);
}

// One truth value that a caller feeds, or that a variable holds.
bool isFlag(const Graph& graph, const Node& node) {
  const bool isSet = node.is(Kind::Input) || node.is(Kind::DefaultedInput) ||
                     (relaysWeight(node) && isVariable(graph.producer(node, 0)));
  return isSet && node.isInFile() && node.output().dtype == DType::Bool &&
         node.output().shape.rank() <= 0;
}

// A batch norm in training mode, among these nodes of the main graph and the functions that they
// always call. Null if there is none.
const Node* findNormInTraining(const Model& model, const NodeSet& nodes) {
  const CallGraph calls(model);
  std::vector<std::pair<int, NodeId>> open;
  for (const NodeId id : std::set(nodes.begin(), nodes.end())) open.emplace_back(0, id);
  std::set<int> seen;
  for (std::size_t next = 0; next < open.size(); ++next) {
    const Graph& graph = model.graph(open[next].first);
    const Node& node = graph[open[next].second];
    if (normalizesByBatch(graph, node)) return &node;
    for (const Call& call : isBranch(node) ? std::vector<Call>() : calls.callsOf(node))
      if (call.direct && seen.insert(call.function).second)
        for (const NodeId id : model.graph(call.function).ids())
          open.emplace_back(call.function, id);
  }
  return nullptr;
}

// The shapes that inputs have been given, by their names.
using Shapes = std::map<std::string, Shape>;

// Gives the name of the input that stands for the tensor.
std::string makeInput(Model& model, const std::string& tensor, Shapes& shapes) {
  const Port port = NameIndex(model.graph()).get(tensor);
  const NodeId added = model.nextId;
  const Shape queued = shapeOfQueued(model.graph(), port);
  cutAt(model, port);
  const Port input{model.nextId > added ? added : port.node, 0};
  if (queued.hasRank() && !model.graph().typeOf(input).shape.hasRank()) {
    setInputShape(model, input, queued);
    shapes[model.graph().nameOf(input)] = queued;
  }
  return model.graph().nameOf(input);
}

// The inputs whose first size is that of the first have a batch.
void setBatch(Model& model, const std::vector<std::string>& inputs, Dim batch, Shapes& shapes) {
  std::optional<Dim> old;
  for (const std::string& name : inputs) {
    const Port port = NameIndex(model.graph()).get(name);
    const Shape shape = withoutSymbols(model.graph().typeOf(port).shape);
    if (shape.rank() < 1) continue;
    const Dim own = withMinusOne(shape)[0];
    if (!old) old = own;
    if ((own != *old && own != -1) || own == batch) continue;
    shapes[name] = shape.with(0, batch < 0 ? kUnknown : batch);
    setInputShape(model, port, shapes[name]);
  }
}

class Planner {
 public:
  Planner(Model model, std::vector<Choice> outputs, const Progress& progress)
      : model_(std::move(model)), plan_{.outputs = std::move(outputs)}, progress_(progress) {}

  // Each choice is tried on the model, so that the next sees only what is still needed.
  ServingPlan run() {
    chooseFlags();
    progress_.report("inputs", 0.4);
    chooseInputs();
    progress_.report("dropout", 0.6);
    chooseRates();
    progress_.report("batch", 0.8);
    chooseBatch();
    if (findPass("use-moving-statistics").runFor(model_.dialect->format()) &&
        findNormInTraining(model_, needed(model_)))
      plan_.fixes.emplace_back("training-batch-norm");
    return std::move(plan_);
  }

 private:
  // As far back as the places where data enters.
  NodeSet needed(const Model& model) const {
    const Graph& graph = model.graph();
    const auto outputs = NameIndex(graph).getAll(transformed(plan_.outputs, &Choice::tensor));
    const NodeSet live = neededFor(graph, outputs);
    NodeSet found;
    for (std::vector open = nodesOf(outputs); !open.empty();) {
      const Node& node = graph[open.back()];
      open.pop_back();
      if (!live.contains(node.id) || !found.insert(node.id).second || isSourceOfData(node))
        continue;
      std::ranges::copy(sourcesOf(node), std::back_inserter(open));
    }
    return found;
  }

  std::vector<NodePtr> neededNodes() const {
    const NodeSet ids = needed(model_);
    return transformed(std::set(ids.begin(), ids.end()),
                       [&](NodeId id) { return model_.graph().find(id); });
  }

  void set(const std::string& tensor, const std::string& value, std::string why) {
    fixValue(model_, tensor, value);
    plan_.flags.push_back({tensor, std::move(why), value});
  }

  // How many random draws and batch norms in training mode are needed, if the flag has this value.
  std::ptrdiff_t trainingOpsWith(const std::string& flag, const char* value) const {
    Model trial = model_;
    fixValue(trial, flag, value);
    return std::ranges::count_if(needed(trial), [&](NodeId id) {
      const Node& node = trial.graph()[id];
      return node.is(Kind::Uniform) || normalizesByBatch(trial.graph(), node);
    });
  }

  // Some flags say is_training, and others is_test.
  void chooseFlags() {
    for (const NodePtr& node : neededNodes()) {
      progress_.check();
      const Graph& graph = model_.graph();
      if (!graph.find(node->id) || !isFlag(graph, *node)) continue;
      const std::string name = graph.nameOf({node->id, 0});
      const std::ptrdiff_t gain = trainingOpsWith(name, "true") - trainingOpsWith(name, "false");
      set(name, gain < 0 ? "true" : "false",
          gain == 0
              ? "It is a switch that the outputs depend on. Check that this value means inference."
              : "With this value, batch norms and dropout work as they should in inference.");
    }
  }

  // Where each of several towers takes a share of the batch, the share is what the network sees.
  static bool dealsOutBatch(const Graph& graph, const Node& node, const NodeSet& needed) {
    std::set<int> taken;
    bool othersAreRead = false;
    for (const Use& use : graph.uses(node.id))
      if (needed.contains(use.consumer)) taken.insert(use.output);
    for (const Use& use : graph.uses(node.id)) othersAreRead |= !taken.contains(use.output);
    return node.op->category == Category::Reshaping && node.outputs.size() > 1 &&
           taken.size() == 1 && othersAreRead && std::ranges::any_of(node.inputs, [&](Port input) {
             const Shape& whole = graph.typeOf(input).shape;
             return isSourceOfData(graph[input.node]) && whole[0] != node.output().shape[0] &&
                    compatible(whole.with(0, kUnknown), node.output().shape);
           });
  }

  void cut(const Node& node, const NodeSet& nodes, const std::string& why) {
    std::set<int> ports;
    for (const Use& use : model_.graph().uses(node.id))
      if (!use.isControl() && nodes.contains(use.consumer)) ports.insert(use.output);
    const auto tensors = transformed(ports, [&](int port) {
      return model_.graph().nameOf(node.isFeedPoint() ? node.inputs[0] : Port{node.id, port});
    });
    for (const std::string& tensor : tensors) {
      plan_.inputs.push_back({tensor, why});
      inputs_.push_back(makeInput(model_, tensor, shapes_));
    }
  }

  void chooseInputs() {
    NodeSet nodes = needed(model_);
    for (const NodePtr& node : neededNodes())
      if (dealsOutBatch(model_.graph(), *node, nodes))
        cut(*node, nodes, "It is this copy's share of each batch.");
    nodes = needed(model_);
    const NodeSet rates = feedsOfDropout(nodes);
    for (const NodePtr& node : neededNodes()) {
      const bool isListed = std::ranges::count(inputs_, model_.graph().nameOf({node->id, 0})) > 0;
      if (isListed || rates.contains(node->id)) continue;
      if (node->is(Kind::Input) || (node->is(Kind::DefaultedInput) && isSourceOfData(*node))) {
        cut(*node, nodes, "It is an input that the outputs need.");
      } else if (takesFromPipeline(*node)) {
        cut(*node, nodes,
            "Here the network takes its data from a queue or a dataset. Callers will feed it "
            "instead.");
      }
    }
  }

  std::vector<DropoutSetting> dropoutSettings(const NodeSet& nodes) const {
    std::vector<DropoutSetting> all;
    const Graph& graph = model_.graph();
    for (const NodeId id : std::set(nodes.begin(), nodes.end())) {
      const Node& node = graph[id];
      std::ranges::copy(settingsThatStopDropout(graph, node), std::back_inserter(all));
      for (int input = 0; input < node.inputCount(); ++input)
        if (node.inputName(input) == "training_mode" &&
            constantFlag(graph, node.inputs[input]) == true)
          all.push_back({node.inputs[input], "false"});
    }
    return all;
  }

  NodeSet feedsOfDropout(const NodeSet& nodes) const {
    NodeSet feeds;
    for (const DropoutSetting& setting : dropoutSettings(nodes)) feeds.insert(setting.tensor.node);
    return feeds;
  }

  void chooseRates() {
    std::vector<std::pair<std::string, std::string>> values;
    std::set<Port> seen;
    for (const auto& [tensor, value] : dropoutSettings(needed(model_)))
      if (seen.insert(tensor).second) values.emplace_back(model_.graph().nameOf(tensor), value);
    for (const auto& [tensor, value] : values)
      set(tensor, value, "With this value, dropout keeps every element as it is.");
  }

  std::size_t defectsIn(const Model& model) const {
    const NodeSet nodes = needed(model);
    return std::ranges::count_if(Validator(model).defects(), [&](const Validator::Defect& defect) {
      return defect.function != 0 || nodes.contains(defect.node->id);
    });
  }

  // An open size hides what is built for one size only, so another size is tried in its place.
  void chooseBatch() {
    if (inputs_.empty()) return;
    const Dim own = model_.graph().typeOf(NameIndex(model_.graph()).get(inputs_[0])).shape[0];
    if (!isKnown(own)) return;
    const std::size_t before = defectsIn(model_);
    const auto takes = [&](Dim batch) {
      Model trial = model_;
      setBatch(trial, inputs_, batch, shapes_);
      return defectsIn(trial) <= before;
    };
    if (!takes(own + 1) || !takes(-1)) plan_.batch = own;
  }

  Model model_;
  ServingPlan plan_;
  const Progress& progress_;
  // As `model_` names them.
  std::vector<std::string> inputs_;
  Shapes shapes_;
};

}  // namespace

std::string signOfTraining(const Model& model) {
  const Graph& graph = model.graph();
  const std::vector<NodeId> all = graph.ids();
  const bool isServed = firstSignature(model) || model.loading.hasObjects;
  const NodeSet nodes =
      isServed ? neededFor(graph, modelOutputs(model)) : NodeSet(all.begin(), all.end());
  const auto first = [&](auto test) -> const Node* {
    const auto id =
        std::ranges::find_if(all, [&](NodeId id) { return nodes.contains(id) && test(graph[id]); });
    return id == all.end() ? nullptr : &graph[*id];
  };
  if (const Node* node = first([](const Node& node) { return node.has(Trait::Trains); }))
    return fmt::format("It trains its weights, as in {} ({}).", *node, node->op->name);
  if (const Node* node = first([](const Node& node) { return node.has(Trait::Loss); }))
    return fmt::format("It computes a loss, in {}.", *node);
  if (const Node* node = first(takesFromPipeline))
    return fmt::format("It takes its data from a queue or a dataset, in {}.", *node);
  if (const Node* node = findNormInTraining(model, neededFor(graph, modelOutputs(model))))
    return fmt::format("It has batch norms that can work in training mode, such as {}.", *node);
  if (const Node* node =
          first([&](const Node& node) { return !settingsThatStopDropout(graph, node).empty(); }))
    return fmt::format("It has dropout, which draws at random in {}.", *node);
  return "";
}

ServingPlan proposeServing(const Model& model, const Progress& progress) {
  progress.report("outputs", 0);
  std::vector<Choice> outputs = findPredictions(model);
  return outputs.empty() ? ServingPlan() : Planner(model, std::move(outputs), progress).run();
}

ServingPlan proposeServing(const Model& model, const std::vector<std::string>& outputs,
                           const Progress& progress) {
  const std::vector<Choice> found = findPredictions(model);
  std::vector<Choice> chosen;
  for (const std::string& tensor : outputs) {
    const auto known = std::ranges::find(found, tensor, &Choice::tensor);
    chosen.push_back(known != found.end() ? *known : Choice{tensor, "You chose it."});
  }
  return Planner(model, std::move(chosen), progress).run();
}

ServingSettings settingsFor(const Model& model, const ServingPlan& plan) {
  ServingSettings settings{.fixes = plan.fixes};
  Model trial = model;
  std::vector<std::string> inputs;
  Shapes shapes;
  for (const Choice& input : plan.inputs) {
    const Graph& graph = trial.graph();
    if (!graph[NameIndex(graph).get(input.tensor).node].is(Kind::Input))
      settings.inputs.push_back(input.tensor);
    inputs.push_back(makeInput(trial, input.tensor, shapes));
  }
  setBatch(trial, inputs, plan.batch.value_or(-1), shapes);
  for (const auto& [name, shape] : shapes)
    settings.inputShapes.push_back(fmt::format("{}={}", name, spellShape(shape)));
  const NameIndex all(model.graph());
  for (const Choice& flag : plan.flags) {
    all.get(flag.tensor);
    // A new input may have cut it off.
    if (!NameIndex(trial.graph()).find(flag.tensor)) continue;
    fixValue(trial, flag.tensor, flag.value);
    settings.values.push_back(fmt::format("{}={}", flag.tensor, flag.value));
  }
  const NameIndex left(trial.graph());
  for (const Choice& output : plan.outputs) {
    all.get(output.tensor);
    if (!left.find(output.tensor))
      fail("the output {} lies before one of the inputs, which cuts it off", output.tensor);
    settings.keep.push_back(output.tensor);
  }
  return settings;
}

}  // namespace grapnel
