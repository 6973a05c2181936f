#include <algorithm>
#include <deque>
#include <ranges>
#include <unordered_map>

#include "core/graph/hash_table.h"
#include "core/graph/tensor_name.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/files/container.h"
#include "core/tensorflow/files/records.h"
#include "kernels/error.h"
#include "names/tensorflow.h"

namespace grapnel {
namespace {

using Signatures = std::unordered_map<std::string_view, const tf::Op*>;

// Up to this version, a Placeholder wrote an unknown shape as it wrote a scalar's.
constexpr int kLastProducerWithoutScalars = 21;

// Reads the main graph or one function: first every node, then the inputs that join them.
class Reader {
 public:
  Reader(NodeId& nextId, const Signatures& library, int producer, bool inFunction)
      : nextId_(nextId), library_(library), producer_(producer), inFunction_(inFunction) {}

  void addNodes(const NodeRun& run, google::protobuf::RepeatedPtrField<tf::Node>& later) {
    const std::size_t first = drafts_.size();
    drafts_.resize(first + run.size());
    run.forEach([&](int index, tf::Node& message, Attributes attributes) {
      drafts_[first + index] = decodeNode(nextId_ + index, message, std::move(attributes));
    });
    nextId_ += run.size();
    for (tf::Node& message : later)
      drafts_.push_back(decodeNode(nextId_++, message, decodeAttributes(message)));
    later.DeleteSubrange(0, later.size());

    byName_.reserve(drafts_.size());
    for (Draft& draft : drafts_ | std::views::drop(first)) {
      const auto isNamesake = [&](Draft* other) { return other->node->name == draft.node->name; };
      if (!byName_.insert(draft.hash, &draft, isNamesake))
        fail("two nodes have the name {}", draft.node->name);
    }
  }

  NodeId addArgument(const tf::Op::Argument& argument, Attributes attributes) {
    Draft& draft = addDraft(argument.name(), opNamed(op::_Arg));
    draft.node->attributes = std::move(attributes);
    draft.node->attributes.set(attr::T, static_cast<DType>(argument.type()));
    arguments_.emplace(draft.node->name, &draft);
    return draft.node->id;
  }

  NodeId addResult(const tf::Op::Argument& result, const std::string& input) {
    Draft& draft = addDraft(result.name() + "_RetVal", opNamed(op::_Retval));
    draft.node->attributes.set(attr::T, static_cast<DType>(result.type()));
    draft.inputs = {input};
    return draft.node->id;
  }

  NodeId idOf(std::string_view name) { return draftNamed(name).node->id; }

  Graph finish() {
    Graph graph;
    // NOLINTNEXTLINE(modernize-loop-convert): linking appends stand-ins.
    for (std::size_t i = 0; i < drafts_.size(); ++i) {
      link(drafts_[i]);
      graph.put(drafts_[i].node->id, drafts_[i].node);
    }
    return graph;
  }

 private:
  struct Draft {
    std::shared_ptr<Node> node;
    std::size_t hash = 0;
    std::vector<std::string> inputs;
    std::shared_ptr<NodeRecord> ownSource;

    NodeRecord& source() {
      if (!ownSource) node->source = ownSource = std::make_shared<NodeRecord>();
      return *ownSource;
    }
  };

  static const Op& opNamed(OpName name) {
    thread_local std::unordered_map<std::string, const Op*> ops;
    const Op*& op = ops[std::string(name)];
    if (!op) op = &tensorflowOp(name);
    return *op;
  }

  static Draft draftOf(NodeId id, std::string name, const Op& op) {
    const std::size_t hash = hashOfName(name);
    return {std::make_shared<Node>(Node{.id = id, .name = std::move(name), .op = &op}), hash};
  }

  Draft& addDraft(std::string name, const Op& op) {
    return drafts_.emplace_back(draftOf(nextId_++, std::move(name), op));
  }

  Draft decodeNode(NodeId id, tf::Node& message, Attributes attributes) const {
    if (message.name().empty()) fail("a {} node has no name", message.op());
    if (message.op().empty()) fail("node {} has no op", message.name());
    Draft draft = draftOf(id, message.name(), opNamed(message.op()));
    Node& node = *draft.node;
    node.device = message.device();
    node.attributes = std::move(attributes);
    if (node.is(op::Placeholder) && producer_ <= kLastProducerWithoutScalars)
      forgetScalarShape(node);
    auto& inputs = *message.mutable_input();
    draft.inputs.assign(std::move_iterator(inputs.begin()), std::move_iterator(inputs.end()));

    message.clear_name();
    message.clear_op();
    message.clear_device();
    message.clear_input();
    message.clear_attr();
    if (message.ByteSizeLong() > 0) draft.source().otherFields = message.SerializeAsString();

    const auto callee = library_.find(node.op->name);
    if (!inFunction_ || callee == library_.end()) return draft;
    for (int port = 0; const auto& output : callee->second->output_arg())
      draft.source().outputNames[port++] = output.name() + ":0";
    return draft;
  }

  static void forgetScalarShape(Node& node) {
    std::vector<Attribute> items(node.attributes.items().begin(), node.attributes.items().end());
    for (Attribute& item : items)
      if (item.name == attr::shape && sameValue(item.value, Shape::scalar())) item.value = Shape();
    node.attributes = Attributes(std::move(items));
  }

  Draft* nodeNamed(std::string_view name) const {
    Draft* const* found =
        byName_.find(hashOfName(name), [&](Draft* draft) { return draft->node->name == name; });
    return found ? *found : nullptr;
  }

  Draft& draftNamed(std::string_view name) {
    if (Draft* node = nodeNamed(name)) return *node;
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
    Draft* producer = nodeNamed(input.substr(0, colon));
    if (!producer) return {&standInNamed(input), 0};
    return {producer, portNamed(*producer, input.substr(colon + 1))};
  }

  void link(Draft& draft) {
    Node& node = *draft.node;
    const auto isControl = [&](const std::string& input) {
      return input.starts_with('^') && !node.is(op::_Retval);
    };
    // Empty while the file spells the inputs as we would.
    std::vector<std::string> usual;
    if (!std::ranges::is_partitioned(draft.inputs, std::not_fn(isControl))) {
      usual = draft.inputs;
      std::ranges::stable_partition(usual, std::not_fn(isControl));
    }
    node.inputs.reserve(draft.inputs.size());
    for (const std::string& input : draft.inputs) {
      if (isControl(input)) {
        node.controls.push_back(idOf(std::string_view(input).substr(1)));
        continue;
      }
      const auto [producer, index] = resolve(input);
      if (std::string spelled = spellPort(*producer->node, index, inFunction_); spelled != input) {
        if (usual.empty()) usual = draft.inputs;
        usual[node.inputs.size()] = std::move(spelled);
      }
      node.inputs.push_back({producer->node->id, index});
    }
    if (usual.empty()) return;
    draft.source().usualInputs = std::move(usual);
    draft.source().spelledInputs = std::move(draft.inputs);
  }

  NodeId& nextId_;
  const Signatures& library_;
  int producer_;
  bool inFunction_;
  std::deque<Draft> drafts_;
  HashTable<Draft*> byName_;
  std::unordered_map<std::string_view, Draft*> arguments_;
  std::unordered_map<std::string, Draft*> standIns_;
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

  reader.addNodes({}, *message.mutable_node_def());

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

Model decodeGraph(const NodeRun& run, tf::Graph& message) {
  Signatures library;
  for (const tf::Function& function : message.library().function())
    library.emplace(function.signature().name(), &function.signature());
  const int producer = message.versions().producer();

  Model model;
  Reader main(model.nextId, library, producer, /*inFunction=*/false);
  main.addNodes(run, *message.mutable_node());
  model.functions[0].graph = main.finish();
  for (int i = 0; i < message.library().function_size(); ++i) {
    tf::Function& function = *message.mutable_library()->mutable_function(i);
    about("function " + function.signature().name(), [&] {
      model.functions.push_back(
          readFunction(function, {model.nextId, library, producer, /*inFunction=*/true}));
    });
  }
  return model;
}

}  // namespace grapnel
