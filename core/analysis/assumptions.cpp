#include "core/analysis/assumptions.h"

#include <fmt/ranges.h>

#include <QRegularExpression>
#include <algorithm>

#include "core/analysis/model_inference.h"
#include "core/analysis/resizing.h"
#include "core/analysis/summary.h"
#include "core/analysis/weights.h"
#include "core/graph/dialect.h"
#include "core/graph/tensor_name.h"
#include "core/ops/inference.h"
#include "kernels/error.h"

namespace grapnel {
namespace {

bool readsOtherOutputs(const Graph& graph, Port port) {
  return std::ranges::any_of(graph.uses(port.node), [&](const Use& use) {
    return !use.isControl() && use.output != port.index;
  });
}

// Puts `source` in the tensor's place. It takes the name of the old node, unless that must stay for
// another of its outputs.
Port replace(Model& model, Port port, Node source) {
  Graph& graph = model.functions[0].graph;
  const Node old = graph[port.node];
  source.id = old.id;
  source.name = old.name;
  if (const Label* label = old.label(port.index))
    source.labels = std::make_shared<std::vector<Label>>(1, Label{label->name});
  if (port.index > 0 || readsOtherOutputs(graph, port)) {
    source.id = model.nextId++;
    source.name = fmt::format("{}_{}", old.name, port.index);
    while (graph.findByName(source.name)) source.name += "_input";
    redirectReaders(graph, port, {source.id, 0});
  }
  graph.put(source);
  for (const Use use : Uses(graph.uses(source.id))) {
    if (!graph[use.consumer].isFeedPoint()) continue;
    redirectReaders(graph, {use.consumer, 0}, {source.id, 0});
    graph.put(use.consumer, nullptr);
  }
  dropUnread(model.functions[0], source.id == old.id ? old.inputs : std::vector{port});
  inferModel(model);
  return {source.id, 0};
}

TensorType typeToReplace(const Graph& graph, Port port) {
  const Node& node = graph[port.node];
  if (isVariable(node)) fail("{} is a variable: name the node that reads it", node.name);
  TensorType type = graph.typeOf(port);
  if (node.is(Kind::Result)) fail("{} is an output", node.name);
  if (type.dtype == DType::Unknown) fail("the data type of {} is not known", graph.nameOf(port));
  type.shape = withoutSymbols(type.shape);
  return type;
}

// Integers do not pass through a double, which would round the large ones.
Tensor parseValue(const QString& word, DType dtype) {
  bool fits = word == "true" || word == "false";
  Tensor value =
      Tensor::filled(DType::Float64, {1}, fits ? (word == "true" ? 1 : 0) : word.toDouble(&fits));
  if (!fits || (!isFloating(dtype) && value.cast(dtype).toDoubles() != value.toDoubles()))
    fail("{} is no {} value", word.toStdString(), toString(dtype));
  const Dim exact = word.toLongLong(&fits);
  return fits && dtype == DType::Int64 ? Constant::ofInts({exact}, {1}, dtype)->dense()
                                       : value.cast(dtype);
}

void applyShape(Model& model, const std::string& assignment) {
  const std::size_t equals = assignment.rfind('=');
  if (equals == std::string::npos)
    fail("{} is no input shape: write it as NAME=1,224,224,3", assignment);
  Shape shape;
  try {
    shape = parseShape(assignment.substr(equals + 1));
  } catch (const Error& error) {
    fail("{} is no input shape: {}", assignment, error.what());
  }
  setInputShape(model, std::string_view(assignment).substr(0, equals), shape);
}

void applyValue(Model& model, std::string_view assignment) {
  const std::size_t equals = assignment.rfind('=');
  if (equals == std::string::npos) fail("{} sets nothing: write it as NAME=VALUE", assignment);
  fixValue(model, assignment.substr(0, equals), assignment.substr(equals + 1));
}

bool setsConstant(const Model& model, const std::string& assignment) {
  const auto port = NameIndex(model.graph()).find(assignment.substr(0, assignment.rfind('=')));
  return port && model.graph()[port->node].constant();
}

}  // namespace

// Constants are set before the shapes, since they may hold sizes that must fit the new ones. Inputs
// are set afterwards, since a value that fills one takes its new shape.
void assume(Model& model, const std::vector<std::string>& inputs,
            const std::vector<std::string>& shapes, const std::vector<std::string>& values) {
  for (const std::string& tensor : inputs) cutAt(model, tensor);
  std::vector<std::string> later;
  for (const std::string& value : values)
    setsConstant(model, value) ? applyValue(model, value) : later.push_back(value);
  for (const std::string& shape : shapes) applyShape(model, shape);
  for (const std::string& value : later) applyValue(model, value);
}

Constant parseValues(std::string_view text, DType dtype) {
  static const QRegularExpression kSeparators(R"([\s,\[\]]+)");
  std::string bytes;
  for (const QString& word :
       QString::fromStdString(std::string(text)).toLower().split(kSeparators, Qt::SkipEmptyParts))
    bytes += Constant::of(parseValue(word, dtype))->bytes.view();
  return {dtype, {}, std::move(bytes)};
}

Shape parseShape(std::string_view text) {
  static const QRegularExpression kSeparators("[\\s,x×()\\[\\]]+");
  Dims dims;
  for (const QString& word :
       QString::fromStdString(std::string(text)).split(kSeparators, Qt::SkipEmptyParts)) {
    bool isNumber = false;
    const Dim size = word.toLongLong(&isNumber);
    if (isNumber ? size < -1 : word != "?" && word.toLower() != "none")
      fail("{} is not a size", word.toStdString());
    dims.push_back(isNumber ? size : -1);
  }
  return dims;
}

std::string spellShape(const Shape& shape) {
  const auto spell = [](Dim size) { return isKnown(size) ? std::to_string(size) : "?"; };
  return fmt::format("{}", fmt::join(transformed(shape.dims(), spell), ","));
}

void setInputShape(Model& model, std::string_view name, const Shape& shape) {
  setInputShape(model, NameIndex(model.graph()).get(name), shape);
}

void setInputShape(Model& model, Port port, const Shape& shape) {
  Graph& graph = model.functions[0].graph;
  auto input = std::make_shared<Node>(graph[port.node]);
  if (!input->is(Kind::Input) && !input->is(Kind::DefaultedInput))
    fail("{} is a {}, and only a {}'s shape can be set", input->name, input->op->name,
         model.dialect->input({}).op->name);
  const Model before = model;
  const Shape old = withoutSymbols(input->output().shape);
  input->reader().setShape(*input, shape);
  graph.put(input->id, input);
  if (!compatible(old, shape) || unify(old, shape) != shape)
    followNewShape(model, before, input->id);
  inferModel(model);
}

void cutAt(Model& model, std::string_view tensor) {
  cutAt(model, NameIndex(model.graph()).get(tensor));
}

void cutAt(Model& model, Port port) {
  if (model.graph()[port.node].is(Kind::Input)) return;
  const TensorType type = typeToReplace(model.graph(), port);
  const Port input = replace(model, port, model.dialect->input(type));
  for (ModelSignature& signature : model.signatures) {
    std::erase_if(signature.inputs, [&](const auto& old) {
      return model.graph().uses(old.port.node).empty() || old.port == input;
    });
    signature.inputs.push_back({model.graph().nameOf(input), input});
  }
}

void fixValue(Model& model, std::string_view tensor, std::string_view value) {
  const Port port = NameIndex(model.graph()).get(tensor);
  const TensorType type = typeToReplace(model.graph(), port);
  if (!isNumeric(type.dtype))
    fail("{} holds {} values, and only numbers can be set", tensor, toString(type.dtype));
  const auto constant = std::make_shared<Constant>(parseValues(value, type.dtype));
  const Dim count = constant->storedElements();
  const Shape spelled = count == 1 && type.shape.rank() != 1 ? Shape::scalar() : Shape{count};
  const Shape shape = type.shape.isComplete() ? type.shape : spelled;
  if (!compatible(shape, type.shape) || count == 0 || (count != 1 && count != shape.elements()))
    fail("{} has the shape {}, which the value {} does not fill", tensor, toString(type.shape),
         value);
  constant->shape = shape;
  Node fixed = model.dialect->constant(constant);
  // They keep a constant inside its loop or its branch.
  if (const Node& old = model.graph()[port.node]; old.constant()) fixed.controls = old.controls;
  replace(model, port, std::move(fixed));
  for (ModelSignature& signature : model.signatures)
    std::erase_if(signature.inputs, [&](const auto& input) { return input.port == port; });
}

void declareResults(Model& model, const std::vector<std::string>& tensors, const Op& result) {
  const Graph before = model.graph();
  const NameIndex names(before);
  Graph& graph = model.functions[0].graph;
  ModelSignature signature;
  for (const Port port : modelInputs(model))
    signature.inputs.push_back({before.nameOf(port), port});
  for (const Node* node : before.nodes())
    if (node->is(Kind::Result)) graph.put(node->id, nullptr);
  for (const std::string& tensor : tensors) {
    const Port port = names.get(tensor);
    NodePtr output = before.find(port.node);
    if (!output->is(Kind::Result)) {
      Node added{.id = model.nextId++,
                 .name = tensor + " (output)",
                 .op = &result,
                 .inputs = {port},
                 .labels = std::make_shared<std::vector<Label>>(1, Label{before.nameOf(port)})};
      added.outputs = inferOutputs(graph, added);
      output = std::make_shared<Node>(std::move(added));
    }
    graph.put(output->id, output);
    signature.outputs.push_back({tensor, {output->id, 0}});
  }
  model.signatures = {signature};
}

}  // namespace grapnel
