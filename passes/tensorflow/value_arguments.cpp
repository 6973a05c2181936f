#include "passes/tensorflow/value_arguments.h"

#include "core/analysis/units.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::freeze {
namespace {

template <class T>
void setItem(Node& node, AttributeName key, int index, T item) {
  std::vector<T> list = node.attributeOr(key, std::vector<T>());
  if (index >= std::ssize(list)) return;
  list[index] = std::move(item);
  node.attributes.set(key, std::move(list));
}

// Of an argument, a relay or a loop, which gives out what it takes in at this place.
void retype(Node& node, int port, const Constant& value) {
  if (std::get_if<DType>(node.findAttribute(attr::T))) node.attributes.set(attr::T, value.dtype);
  setItem(node, attr::T, port, value.dtype);
  setItem(node, attr::output_shapes, port, value.shape);
  setItem(node, attr::_output_shapes, port, value.shape);
  for (const AttributeName key : {attr::_handle_dtypes, attr::_handle_shapes})
    node.attributes.erase(key);
  std::vector<TensorType> outputs = node.outputs.all();
  if (port < std::ssize(outputs)) outputs[port] = {.dtype = value.dtype, .shape = value.shape};
  node.outputs = std::move(outputs);
}

}  // namespace

void readFromValue(Draft& draft, const VariableUse& use, Port value) {
  const Node& reader = *use.reader;
  if (reader.is(op::ReadVariableOp)) return draft.become(reader.id, op::Identity, {value});
  if (reader.is(op::VariableShape))
    return draft.become(reader.id, op::Shape, {value},
                        {{attr::out_type, reader.dtype(attr::out_type)}});
  if (reader.isAnyOf({op::VarIsInitializedOp, op::IsVariableInitialized})) {
    draft.become(reader.id, op::Const, {},
                 constantNode(Constant::of(Tensor::filled(DType::Bool, {}, 1))).attributes);
    return draft.edit(reader.id).controls.push_back(value.node);
  }
  if (!reader.op->name.starts_with("ResourceGather") || reader.inputCount() != 2)
    return draft.connect(reader.id, use.input, value);

  const Port indices = draft.graph()[reader.id].inputs[1];
  if (reader.is(op::ResourceGatherNd))
    return draft.become(reader.id, op::GatherNd, {value, indices});
  const std::int64_t batchDims = reader.integer(attr::batch_dims);
  Node axis = constantNode(Constant::ofInts({batchDims}, Shape::scalar()));
  axis.name = reader.name + "/axis";
  if (!draft.graph()[value.node].inputs.empty()) axis.controls = {indices.node};
  draft.become(reader.id, op::GatherV2, {value, indices, draft.add(std::move(axis))},
               {{attr::batch_dims, batchDims}});
}

Node ValueArguments::callerFor(Context& context, Node caller, const Values& values) {
  const std::vector<Call> calls = calls_.callsOf(caller);
  std::map<std::string, std::string> copies;
  for (const Call& call : calls)
    copies[context.model.functions[call.function].name] = copyTaking(context, call, values);
  for (const Attributes before = caller.attributes; Attribute attribute : before.items()) {
    auto* one = std::get_if<FunctionName>(&attribute.value);
    auto* many = std::get_if<std::vector<FunctionName>>(&attribute.value);
    if (!one && !many) continue;
    for (FunctionName& function : one ? std::span(one, 1) : std::span(*many))
      if (copies.contains(function.name)) function.name = copies[function.name];
    caller.attributes.set(attribute.name, attribute.value);
  }

  constexpr AttributeName kReadOnly = attr::_read_only_resource_inputs;
  if (Dims readOnly = caller.attributeOr(kReadOnly, Dims());
      std::erase_if(readOnly, [&](Dim input) { return values.contains(static_cast<int>(input)); }) >
      0)
    caller.attributes.set(kReadOnly, readOnly);
  for (const auto& [input, value] : values) {
    setItem(caller, attr::Tin, input - calls.front().firstInput, value->dtype);
    if (caller.is(Kind::While)) retype(caller, input, *value);
  }
  return caller;
}

std::string ValueArguments::copyTaking(Context& context, const Call& call, const Values& values) {
  Types types;
  for (const auto& [input, value] : values)
    types[input - call.firstInput] = {value->dtype, value->shape.dims()};
  std::string& name = copies_[{call.function, types}];
  if (!name.empty()) return name;

  const int index = context.copyFunction(
      kArguments, call.function, "_frozen",
      fmt::format("Others may call {} with variables, so it is a copy that will take their values.",
                  context.model.functions[call.function].name));
  const Function& copy = context.model.functions[index];
  Context inside = context.within(index);
  const Graph before = copy.graph;
  std::vector<std::pair<VariableUse, ConstantPtr>> uses;
  std::map<NodeId, Values> handedOn;
  for (const auto& [input, value] : values) {
    for (const VariableUse& use :
         usesOfVariable(before, {copy.arguments[input - call.firstInput], 0})) {
      if (use.role == VariableUse::Role::Calls) {
        handedOn[use.reader->id][use.input] = value;
      } else {
        uses.emplace_back(use, value);
      }
    }
  }
  std::vector<Node> callers = transformed(handedOn, [&](const auto& handed) {
    return callerFor(context, before[handed.first], handed.second);
  });

  Draft draft(inside, before[copy.arguments[types.begin()->first]]);
  const auto change = [&](NodeId id, int port, const Constant& value) {
    Node node = draft.graph()[id];
    retype(node, port, value);
    draft.put(std::move(node));
  };
  for (const auto& [input, value] : values)
    change(copy.arguments[input - call.firstInput], 0, *value);
  for (Node& caller : callers) draft.put(std::move(caller));
  for (const auto& [use, value] : uses) {
    if (use.role == VariableUse::Role::Reads) {
      readFromValue(draft, use, use.reader->inputs[use.input]);
    } else {
      change(use.reader->id, use.input, *value);
    }
  }
  draft.commit(kArguments, fmt::format("{} only reads {}, so it can take their values.", copy.name,
                                       counted(values.size(), "variable")));
  return name = copy.name;
}

}  // namespace grapnel::freeze
