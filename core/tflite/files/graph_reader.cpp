#include <algorithm>
#include <sstream>

#include "core/analysis/weights.h"
#include "core/graph/tensor_name.h"
#include "core/ops/inference.h"
#include "core/tflite/dialect.h"
#include "core/tflite/files/records.h"
#include "core/tflite/ops/ops.h"
#include "kernels/error.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

constexpr Dim kLeftOut = -1;

const Op& opNamedBy(const Record& code) {
  const std::int64_t number =
      std::max(code.integer(attr::builtin_code), code.integer(attr::deprecated_builtin_code));
  const std::string_view name = itemOf("BuiltinOperator", number);
  if (name == op::CUSTOM) return customOp(code.text(attr::custom_code));
  return name.empty() ? laterOp(number) : builtinOp(name);
}

class GraphReader {
 public:
  GraphReader(const FileRecord& file, const std::vector<std::string>& functions, Model& model,
              int index)
      : file_(file),
        functions_(functions),
        model_(model),
        function_(model.functions[index]),
        subgraph_(file.decoded.root.children(attr::subgraphs)[index]),
        isMain_(index == 0),
        ports_(subgraph_.children(attr::tensors).size()) {}

  void run() {
    nameTensors();
    for (const Record& operation : subgraph_.children(attr::operators))
      for (const Dim index : operation.integers(attr::inputs)) ++readers_[index];
    for (const Dim index : subgraph_.integers(attr::inputs)) addInput(index);
    for (const Record& operation : subgraph_.children(attr::operators)) addOperation(operation);
    for (const Dim index : subgraph_.integers(attr::outputs)) addResult(index);
    function_.pinned = lastOnState_;
  }

 private:
  // The borders come first, so that theirs stay as they are.
  void nameTensors() {
    NameSet taken;
    labels_.resize(ports_.size());
    const auto name = [&](Dim index) {
      const std::string own = fieldsAt(index).text(attr::name);
      if (labels_[index].empty())
        labels_[index] = taken.claim(own.empty() ? fmt::format("tensor_{}", index) : own);
    };
    std::ranges::for_each(subgraph_.integers(attr::inputs), name);
    std::ranges::for_each(subgraph_.integers(attr::outputs), name);
    for (Dim index = 0; index < std::ssize(labels_); ++index) name(index);
  }

  const Record& fieldsAt(Dim index) const {
    if (index < 0 || index >= std::ssize(ports_))
      fail("it refers to tensor {}, and has {}", index, ports_.size());
    return subgraph_.children(attr::tensors)[index];
  }

  TensorRecord tensorAt(Dim index) {
    const Record& fields = fieldsAt(index);
    // These refer to other tensors by number.
    if (const Record* quantization = fields.child(attr::quantization);
        quantization && quantization->integer(attr::details_type) > 1)
      model_.dialect = &frozenDialect();
    return {fields, file_.bufferAt(fields.integer(attr::buffer)), static_cast<int>(index),
            labels_[index]};
  }

  NodeId add(Node node, NodeRecord record) {
    auto labels = transformed(record.tensors, [&](const TensorRecord& tensor) {
      return Label{tensor.label, typeOf(tensor.fields, /*isComputed=*/!node.inputs.empty())};
    });
    // A converter joins the names of all that it fused with semicolons.
    const std::string first = labels.empty() ? node.op->name : labels[0].name;
    node.name = names_.claim(first.substr(0, first.find(';', 1)) + node.name);
    node.id = model_.nextId++;
    node.labels = std::make_shared<std::vector<Label>>(std::move(labels));
    node.source = std::make_shared<NodeRecord>(std::move(record));
    node.reader().complete(function_.graph, node);
    node.outputs = inferOutputs(function_.graph, node);
    return function_.graph.put(std::move(node)).node;
  }

  Port addUnlisted(Node node, std::string name) {
    node.name = names_.claim(std::move(name));
    node.id = model_.nextId++;
    node.outputs = inferOutputs(function_.graph, node);
    return function_.graph.put(std::move(node));
  }

  void define(Dim index, Port port) {
    if (std::exchange(ports_[index], port)) model_.dialect = &frozenDialect();
  }

  void addInput(Dim index) {
    NodeRecord record{.tensors = {tensorAt(index)}};
    const TensorType type = typeOf(record.tensors[0].fields, /*isComputed=*/false);
    const NodeId id =
        add(isMain_ ? dialect().input(type) : Node{.op = &argumentOp()}, std::move(record));
    define(index, {id, 0});
    if (!isMain_) return function_.arguments.push_back(id);
    model_.signatures[0].inputs.push_back({labels_[index], {id, 0}});
  }

  static Node weightFor(const TensorRecord& tensor) {
    const TensorType type = typeOf(tensor.fields, /*isComputed=*/false);
    const Shape shape = tensor.fields.integers(attr::shape);
    const Dim bytes = multiply(shape.elements(), static_cast<Dim>(byteSize(type.dtype)));
    if (tensor.fields.integer(attr::is_variable) != 0) return {.op = &variableOp()};
    if (!isNumeric(type.dtype) || tensor.fields.child(attr::sparsity) ||
        (tensor.data.empty() && bytes != 0))
      return {.op = &opaqueWeightOp()};
    if (!isKnown(bytes) || std::cmp_less(tensor.data.size(), bytes))
      fail("the weight {} is truncated: it has {} bytes for the shape {}", tensor.label,
           tensor.data.size(), toString(shape));
    return dialect().constant(std::make_shared<Constant>(
        Constant{type.dtype, shape, tensor.data.slice(0, static_cast<std::size_t>(bytes))}));
  }

  Port portOf(Dim index) {
    if (index == kLeftOut) {
      if (!absent_) absent_ = addUnlisted({.op = &Op::absent()}, "(left out)");
      return *absent_;
    }
    fieldsAt(index);
    std::optional<Port>& port = ports_[index];
    if (!port) {
      const TensorRecord tensor = tensorAt(index);
      port = Port{add(weightFor(tensor), {.tensors = {tensor}}), 0};
    }
    return *port;
  }

  Attributes attributesFor(const Record& operation, const Op& op) const {
    const Record* options = operation.child(attr::builtin_options);
    if (!options) options = operation.child(attr::builtin_options2);
    const std::string_view expected = optionsTableOf(op);
    // LiteRT ignores options of another op's type.
    if (options && !expected.empty() && options->table().name != expected) options = nullptr;
    Attributes attributes(options ? attributesOf(*options, functions_) : std::vector<Attribute>());
    if (options && expected.empty() && !options->table().fields.empty())
      attributes.set(kOptionsTable, std::string(options->table().name));
    if (const Bytes custom = file_.customOptionsOf(operation); !custom.empty())
      attributes.set(kCustomOptions, std::make_shared<Constant>(Constant{
                                         DType::UInt8, {static_cast<Dim>(custom.size())}, custom}));
    return attributes;
  }

  // Older files have the sizes among the options.
  void giveSizesAsInput(Node& reshape, const std::string& name) {
    const TensorType& given = function_.graph.inputType(reshape, 1);
    Dims sizes = reshape.attributeOr(attr::new_shape, Dims());
    reshape.attributes.erase(attr::new_shape);
    if (given.dtype == DType::Int32 && (!given.shape.hasRank() || given.shape.rank() == 1)) return;
    if (sizes == Dims{0}) sizes.clear();
    reshape.inputs.resize(2, reshape.inputs[0]);
    reshape.inputs[1] = addUnlisted(
        dialect().constant(Constant::ofInts(sizes, {std::ssize(sizes)})), name + "/shape");
  }

  // Only their order in the file says which write a read of a variable sees.
  bool touchesState(const Node& node, const NodeRecord& record) const {
    const auto isHandle = [](DType dtype) {
      return dtype == DType::Resource || dtype == DType::Variant;
    };
    return record.tensors.empty() || node.op->category == Category::Control ||
           std::ranges::any_of(node.inputs, [&](Port input) {
             const Node& maker = function_.graph[input.node];
             return maker.op == &variableOp() || maker.attributeOr(kGivesVariable, false) ||
                    isHandle(function_.graph.typeOf(input).dtype);
           });
  }

  // The writer spells so an LSTM's state that is zero in each run.
  bool resetsState(const Node& node, const Dims& outputs) {
    if (!node.is(op::ZEROS_LIKE) || node.inputCount() != 1 || outputs.size() != 1 ||
        fieldsAt(outputs[0]).integer(attr::is_variable) == 0 || readers_[outputs[0]] != 1)
      return false;
    const ConstantPtr value = constantBehind(function_.graph, node.inputs[0]);
    return value && isAllZero(*value);
  }

  void addOperation(const Record& operation) {
    const std::vector<Record>& codes = file_.decoded.root.children(attr::operator_codes);
    const std::int64_t code = operation.integer(attr::opcode_index);
    if (code >= std::ssize(codes)) fail("it refers to op code {}, and has {}", code, codes.size());
    Node node{.op = &opNamedBy(codes[code])};
    node.attributes = attributesFor(operation, *node.op);
    NodeRecord record{.operation = operation, .version = codes[code].integer(attr::version)};
    const Dims inputs = operation.integers(attr::inputs);
    const Dims outputs = operation.integers(attr::outputs);
    if (std::max(inputs.size(), outputs.size()) > kMaxPorts)
      fail("a {} has over {} inputs or outputs", node.op->name, kMaxPorts);
    for (const Dim index : inputs) node.inputs.push_back(portOf(index));
    if (resetsState(node, outputs)) return define(outputs[0], node.inputs[0]);
    for (const Dim index : outputs) {
      record.tensors.push_back(tensorAt(index));
      if (fieldsAt(index).integer(attr::is_variable) != 0)
        node.attributes.set(kGivesVariable, true);
    }
    for (const Dim index : operation.integers(attr::intermediates))
      record.intermediates.push_back(tensorAt(index));
    if (node.is(Kind::Reshape) && !inputs.empty() && !outputs.empty())
      giveSizesAsInput(node, labels_[outputs[0]]);
    const bool isOrdered = touchesState(node, record);
    if (isOrdered) node.controls = lastOnState_;
    const NodeId id = add(std::move(node), std::move(record));
    if (isOrdered) lastOnState_ = {id};
    for (int port = 0; const Dim index : outputs) define(index, {id, port++});
  }

  void addResult(Dim index) {
    const NodeId id = add({.name = " (output)",
                           .op = &outputOp(),
                           .inputs = {portOf(index)},
                           .controls = lastOnState_},
                          {.tensors = {tensorAt(index)}});

    if (!isMain_) return function_.results.push_back(id);
    model_.signatures[0].outputs.push_back({labels_[index], {id, 0}});
  }

  const FileRecord& file_;
  const std::vector<std::string>& functions_;
  Model& model_;
  Function& function_;
  const Record& subgraph_;
  bool isMain_;
  // By the numbers of the tensors.
  std::vector<std::optional<Port>> ports_;
  std::vector<std::string> labels_;
  std::unordered_map<Dim, int> readers_;
  NameSet names_;
  std::optional<Port> absent_;
  std::vector<NodeId> lastOnState_;
};

void markBorders(Model& model, const Bytes& orders) {
  Graph& graph = model.functions[0].graph;
  std::istringstream lines{std::string(orders.view())};
  for (const auto* borders : {&model.signatures[0].inputs, &model.signatures[0].outputs}) {
    for (const ModelSignature::Tensor& border : *borders) {
      std::string line;
      std::getline(lines, line);
      std::istringstream words(line);
      const Dims order(std::istream_iterator<Dim>(words), {});
      if (order.empty() || !isPermutation(order)) continue;
      graph.change(border.port.node,
                   [&](Node& node) { node.attributes.set(kBorderPermutation, order); });
    }
  }
}

}  // namespace

Model decodeModel(const FileRecord& file) {
  const Record& root = file.decoded.root;
  std::vector<std::string> functions;
  NameSet taken;
  for (const Record& subgraph : root.children(attr::subgraphs))
    functions.push_back(
        taken.claim(subgraph.bytes(attr::name).empty() ? "subgraph" : subgraph.text(attr::name)));
  if (functions.empty()) fail("this TFLite model has no subgraph");
  Model model{.signatures = std::vector<ModelSignature>(1), .dialect = &dialect()};
  model.functions.resize(functions.size());
  for (int index = 0; index < std::ssize(functions); ++index) {
    about(fmt::format("subgraph {}", index),
          [&] { GraphReader(file, functions, model, index).run(); });
    if (index > 0) model.functions[index].name = functions[index];
  }
  for (const Record& signature : root.children(attr::signature_defs)) {
    const std::int64_t index = signature.integer(attr::subgraph_index);
    if (index >= std::ssize(functions))
      fail("the signature {} names subgraph {}, which is not there",
           signature.text(attr::signature_key), index);
    model.functions[index].exported = index > 0;
    model.signatureNames.push_back(signature.text(attr::signature_key));
  }
  for (const Record& entry : root.children(attr::metadata))
    if (const Bytes value = file.bufferAt(entry.integer(attr::buffer));
        entry.text(attr::name) == kBorderMetadata)
      markBorders(model, value);
  return model;
}

}  // namespace grapnel::tflite
