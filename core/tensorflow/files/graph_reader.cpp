#include <algorithm>
#include <deque>
#include <unordered_map>

#include "core/graph/tensor_name.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/files/graph_codec.h"
#include "core/tensorflow/files/source.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

using Messages = google::protobuf::RepeatedPtrField<tf::Node>;
using Signatures = std::unordered_map<std::string_view, const tf::Op*>;

// Up to this version, a Placeholder wrote an unknown shape as it wrote a scalar's.
constexpr int kLastProducerWithoutScalars = 21;

// Reads the main graph or one function: first every node, then the inputs that join them.
class Reader {
 public:
  Reader(NodeId& nextId, const Signatures& library, int producer, bool inFunction)
      : nextId_(nextId), library_(library), producer_(producer), inFunction_(inFunction) {}

  void addNodes(Messages& messages) {
    byName_.reserve(messages.size());
    for (tf::Node& message : messages) {
      if (message.name().empty()) fail("a {} node has no name", message.op());
      if (message.op().empty()) fail("node {} has no op", message.name());
      Draft& draft = addDraft(message.name(), opNamed(message.op()));
      if (!byName_.emplace(draft.node->name, &draft).second)
        fail("two nodes have the name {}", message.name());
      try {
        decodeNode(message, draft);
      } catch (const Error& error) {
        fail("node {}: {}", draft.node->name, error.what());
      }
    }
    messages.Clear();
  }

  NodeId addArgument(const tf::Op::Argument& argument, Attributes attributes) {
    Draft& draft = addDraft(argument.name(), opNamed("_Arg"));
    draft.node->attributes = std::move(attributes);
    draft.node->attributes.set("T", static_cast<DType>(argument.type()));
    arguments_.emplace(draft.node->name, &draft);
    return draft.node->id;
  }

  NodeId addResult(const tf::Op::Argument& result, const std::string& input) {
    Draft& draft = addDraft(result.name() + "_RetVal", opNamed("_Retval"));
    draft.node->attributes.set("T", static_cast<DType>(result.type()));
    draft.inputs = {input};
    return draft.node->id;
  }

  NodeId idOf(std::string_view name) { return draftNamed(name).node->id; }

  Graph finish() {
    // NOLINTNEXTLINE(modernize-loop-convert): linking appends stand-ins, which need no links.
    for (std::size_t i = 0, count = drafts_.size(); i < count; ++i) link(drafts_[i]);
    Graph graph;
    for (const Draft& draft : drafts_) graph.put(draft.node->id, draft.node);
    return graph;
  }

 private:
  struct Draft {
    std::shared_ptr<Node> node = std::make_shared<Node>();
    std::vector<std::string> inputs;
    std::shared_ptr<NodeRecord> ownSource;

    NodeRecord& source() {
      if (!ownSource) node->source = ownSource = std::make_shared<NodeRecord>();
      return *ownSource;
    }
  };

  const Op& opNamed(const std::string& name) {
    const Op*& op = ops_[name];
    if (!op) op = &tensorflowOp(name);
    return *op;
  }

  Draft& addDraft(std::string name, const Op& op) {
    Draft& draft = drafts_.emplace_back();
    draft.node->id = nextId_++;
    draft.node->name = std::move(name);
    draft.node->op = &op;
    return draft;
  }

  void decodeNode(tf::Node& message, Draft& draft) const {
    Node& node = *draft.node;
    node.device = message.device();
    node.attributes = decodeAttributes(*message.mutable_attr());
    if (node.is("Placeholder") && producer_ <= kLastProducerWithoutScalars) forgetScalarShape(node);
    auto& inputs = *message.mutable_input();
    draft.inputs.assign(std::move_iterator(inputs.begin()), std::move_iterator(inputs.end()));

    message.clear_name();
    message.clear_op();
    message.clear_device();
    message.clear_input();
    message.clear_attr();
    if (message.ByteSizeLong() > 0) draft.source().otherFields = message.SerializeAsString();

    const auto callee = library_.find(node.op->name);
    if (!inFunction_ || callee == library_.end()) return;
    for (int port = 0; const auto& output : callee->second->output_arg())
      draft.source().outputNames[port++] = output.name() + ":0";
  }

  static void forgetScalarShape(Node& node) {
    std::vector<Attribute> items(node.attributes.items().begin(), node.attributes.items().end());
    for (Attribute& item : items)
      if (item.name == "shape" && sameValue(item.value, Shape::scalar())) item.value = Shape();
    node.attributes = Attributes(std::move(items));
  }

  Draft& draftNamed(std::string_view name) {
    if (const auto found = byName_.find(name); found != byName_.end()) return *found->second;
    if (const auto found = arguments_.find(name); found != arguments_.end()) return *found->second;
    return standInNamed(name);
  }

  Draft& standInNamed(std::string_view name) {
    Draft*& standIn = standIns_[std::string(name)];
    if (!standIn) standIn = &addDraft(std::string(name), Op::standIn());
    return *standIn;
  }

  // `output` is "name:index", as a function's body spells it.
  static int portNamed(Draft& producer, std::string_view output) {
    const TensorName wanted = parseTensorName(output);
    int first = 0;
    for (const Argument& argument : producer.node->op->signature.outputs) {
      const int length = producer.node->lengthOf(argument);
      if (argument.name == wanted.node && wanted.index < length) return first + wanted.index;
      first += length;
    }
    auto& names = producer.source().outputNames;
    for (const auto& [port, name] : names)
      if (name == output) return port;
    const int port = names.empty() ? first : std::max(first, names.rbegin()->first + 1);
    names[port] = output;
    return port;
  }

  std::pair<Draft*, int> resolve(std::string_view input) {
    if (!inFunction_) {
      const TensorName name = parseTensorName(input);
      return {&draftNamed(name.node), name.index};
    }
    if (const auto found = arguments_.find(input); found != arguments_.end())
      return {found->second, 0};
    const std::size_t colon = input.find(':');
    const auto found = byName_.find(input.substr(0, colon));
    if (found == byName_.end()) return {&standInNamed(input), 0};
    return {found->second, portNamed(*found->second, input.substr(colon + 1))};
  }

  void link(Draft& draft) {
    Node& node = *draft.node;
    std::vector<std::string> usual;
    std::vector<std::string> controls;
    for (const std::string& input : draft.inputs) {
      if (input.starts_with('^') && !node.is("_Retval")) {
        node.controls.push_back(idOf(std::string_view(input).substr(1)));
        controls.push_back(input);
      } else {
        const auto [producer, index] = resolve(input);
        node.inputs.push_back({producer->node->id, index});
        usual.push_back(spellPort(*producer->node, index, inFunction_));
      }
    }
    usual.insert(usual.end(), controls.begin(), controls.end());
    if (usual == draft.inputs) return;
    draft.source().usualInputs = std::move(usual);
    draft.source().spelledInputs = std::move(draft.inputs);
  }

  NodeId& nextId_;
  const Signatures& library_;
  int producer_;
  bool inFunction_;
  std::deque<Draft> drafts_;
  std::unordered_map<std::string_view, Draft*> byName_;
  std::unordered_map<std::string_view, Draft*> arguments_;
  std::unordered_map<std::string, Draft*> standIns_;
  std::unordered_map<std::string, const Op*> ops_;
};

Function readFunction(tf::Function& message, Reader reader) {
  Function function;
  function.name = message.signature().name();
  std::unordered_map<int, Attributes> argumentAttributes;
  for (tf::Function::ArgumentAttributes entry : message.arg_attr())
    argumentAttributes[static_cast<int>(entry.key())] =
        decodeAttributes(*entry.mutable_value()->mutable_attr());
  for (int i = 0; const auto& argument : message.signature().input_arg())
    function.arguments.push_back(reader.addArgument(argument, argumentAttributes[i++]));

  reader.addNodes(*message.mutable_node_def());

  std::unordered_map<std::string_view, std::string> returned;
  for (const tf::TextEntry& entry : message.ret()) returned[entry.key()] = entry.value();
  for (const auto& result : message.signature().output_arg())
    function.results.push_back(reader.addResult(result, returned[result.name()]));
  for (const tf::TextEntry& entry : message.control_ret())
    function.pinned.push_back(reader.idOf(entry.value()));
  function.graph = reader.finish();
  return function;
}

}  // namespace

Model decodeGraph(tf::Graph& message) {
  Signatures library;
  for (const tf::Function& function : message.library().function())
    library.emplace(function.signature().name(), &function.signature());
  const int producer = message.versions().producer();

  Model model;
  Reader main(model.nextId, library, producer, false);
  main.addNodes(*message.mutable_node());
  model.functions[0].graph = main.finish();
  for (int i = 0; i < message.library().function_size(); ++i) {
    tf::Function& function = *message.mutable_library()->mutable_function(i);
    try {
      model.functions.push_back(readFunction(function, {model.nextId, library, producer, true}));
    } catch (const Error& error) {
      fail("function {}: {}", function.signature().name(), error.what());
    }
  }
  return model;
}

}  // namespace grapnel
