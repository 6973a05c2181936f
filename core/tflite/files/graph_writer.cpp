#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "core/analysis/liveness.h"
#include "core/analysis/summary.h"
#include "core/analysis/weights.h"
#include "core/graph/order.h"
#include "core/graph/tensor_name.h"
#include "core/graph/weight_bytes.h"
#include "core/ops/inference.h"
#include "core/tflite/dialect.h"
#include "core/tflite/files/litert.h"
#include "core/tflite/files/records.h"
#include "core/tflite/ops/limits.h"
#include "core/tflite/ops/ops.h"
#include "core/tflite/ops/sequence_lstm.h"
#include "kernels/error.h"
#include "names/tflite.h"

namespace grapnel::tflite {

namespace {

// What the subgraphs share. Each thing stands in it once.
class Tables {
 public:
  explicit Tables(std::vector<std::string> names) : functions(std::move(names)) {}

  std::int64_t bufferFor(const Bytes& data) {
    if (data.empty()) return 0;
    const auto [known, isNew] = buffersByData_.try_emplace(data.view(), std::ssize(buffers));
    if (isNew) buffers.emplace_back("Buffer").set(attr::data, data);
    return known->second;
  }

  std::int64_t codeFor(const Op& op, std::int64_t version) {
    constexpr std::int64_t kLastNarrow = 127;
    const auto [known, isNew] =
        codesByOp_.try_emplace({codeOf(op), op.name, version}, std::ssize(codes));
    if (!isNew) return known->second;
    Record& code = codes.emplace_back("OperatorCode");
    code.set(attr::builtin_code, codeOf(op))
        .set(attr::deprecated_builtin_code, std::min(codeOf(op), kLastNarrow))
        .set(attr::version, version);
    if (isCustom(op)) code.set(attr::custom_code, Bytes(op.name));
    return known->second;
  }

  std::vector<std::string> functions;
  // The first is always empty.
  std::vector<Record> buffers{Record("Buffer")};
  std::vector<Record> codes;
  // Of the ops that the source did not have.
  Release oldestRuntime{"1.5.0"};

 private:
  ByWeights<std::int64_t> buffersByData_;
  std::map<std::tuple<std::int64_t, std::string, std::int64_t>, std::int64_t> codesByOp_;
};

const TensorRecord* tensorRecordOf(const Node& node, int port) {
  const NodeRecord* record = recordOf(node);
  return record && port < std::ssize(record->tensors) ? &record->tensors[port] : nullptr;
}

// An argument that is one truth value. Each body that a conversion builds has one.
std::optional<Port> flagOf(const Function& body) {
  for (const NodeId id : body.arguments)
    if (const TensorType& type = body.graph[id].output();
        type.dtype == DType::Bool && type.shape.rank() == 0)
      return Port{id, 0};
  return std::nullopt;
}

class GraphWriter {
 public:
  GraphWriter(const Model& model, int function, Tables& tables)
      : graph_(model.graph(function)),
        tables_(tables),
        nextId_(model.nextId),
        isMain_(function == 0),
        isBuiltBody_(model.functions[function].isBuilt),
        inputs_(function == 0 ? nodesOf(modelInputs(model)) : model.functions[function].arguments),
        results_(function == 0 ? nodesOf(modelOutputs(model)) : model.functions[function].results),
        flag_(flagOf(model.functions[function])),
        computedAhead_(flag_ ? computedAhead(graph_) : std::set<NodeId>()) {}

  void write(Record& subgraph) {
    const Dims inputs = transformed(inputs_, [&](NodeId id) { return declare({id, 0}, {id, 0}); });
    const Dims outputs = transformed(results_, [&](NodeId id) { return declareResult(id); });
    std::vector<Record> operations;
    const std::vector<const Node*> order = topologicalOrder(graph_);
    const std::set<Port> endangered = overwrittenTooSoon(graph_, order);
    for (const Node* node : order) {
      if (!node->isOperation()) continue;
      Node safe = *node;
      for (int place = 0; Port & input : safe.inputs) {
        const bool isReset = lstm::isState(*node, place++) && graph_[input.node].constant();
        if (!isReset && !endangered.contains(pastIdentities(graph_, input))) continue;
        input = isReset ? freshState(input) : copyInNewMemory(input);
        operations.push_back(operationOf(graph_[input.node]));
      }
      operations.push_back(operationOf(safe));
    }
    subgraph.setIntegers(attr::inputs, inputs)
        .setIntegers(attr::outputs, outputs)
        .set(attr::operators, std::move(operations))
        .set(attr::tensors, std::move(tensors_));
  }

  // Those that the signature had keep their keys; new and renamed ones go by their names.
  void listBorders(Record& signature) const {
    for (const auto& [field, borders] :
         {std::pair{attr::inputs, &inputs_}, {attr::outputs, &results_}}) {
      std::vector<Record> entries;
      const auto list = [&](Record entry, NodeId id) {
        entries.push_back(entry.set(attr::tensor_index, indices_.at({id, 0})));
      };
      for (const Record& entry : signature.children(field)) {
        const auto same =
            std::ranges::find(*borders, entry.integer(attr::tensor_index), [&](NodeId id) {
              const TensorRecord* tensor = tensorRecordOf(graph_[id], 0);
              return tensor ? tensor->index : -1;
            });
        if (same == borders->end()) continue;
        const std::string name = graph_.nameOf({*same, 0});
        const bool isRenamed = name != tensorRecordOf(graph_[*same], 0)->label;
        list(isRenamed ? Record(entry).set(attr::name, Bytes(name)) : entry, *same);
      }
      for (const NodeId id : *borders)
        if (!tensorRecordOf(graph_[id], 0))
          list(Record("TensorMap").set(attr::name, Bytes(graph_.nameOf({id, 0}))), id);
      signature.set(field, std::move(entries));
    }
  }

  // Empty if no border has another layout than its callers once knew.
  std::string permutations() const {
    std::string lines;
    for (const auto* borders : {&inputs_, &results_})
      for (const NodeId id : *borders)
        lines +=
            fmt::format("{}\n", fmt::join(graph_[id].attributeOr(kBorderPermutation, Dims()), " "));
    return lines.find_first_not_of('\n') == std::string::npos ? "" : lines;
  }

 private:
  Dim append(Record fields, const Bytes& data) {
    tensors_.push_back(std::move(fields.set(attr::buffer, tables_.bufferFor(data))));
    return std::ssize(tensors_) - 1;
  }

  // The tensor gets the name and the fields of `declared`.
  Dim declare(Port tensor, Port declared) {
    const Node& node = graph_[declared.node];
    const TensorRecord* record = tensorRecordOf(node, declared.index);
    const Label* label = node.label(declared.index);
    Record fields = record ? record->fields : Record("Tensor");
    const std::string name = names_.claim(graph_.nameOf(declared));
    if (!record || name != record->label) fields.set(attr::name, Bytes(name));
    if (!record && graph_.typeOf(tensor).dtype == DType::Unknown)
      fail("the type of {} is not known", name);
    setType(fields, graph_.typeOf(declared).presumed(),
            label && record ? label->stored.shape : Shape());
    Bytes data = record ? record->data : Bytes();
    if (const Constant* value = graph_[tensor.node].constant())
      data = (value->storedElements() == value->shape.elements() ? *value
                                                                 : *Constant::of(value->dense()))
                 .bytes;
    return indices_[tensor] = indices_[declared] = append(std::move(fields), data);
  }

  Port addForCopy(Port tensor, Node node) {
    node.id = nextId_++;
    node.name = graph_.nameOf(tensor) + "/copy";
    node.outputs = inferOutputs(graph_, node);
    return graph_.put(std::move(node));
  }

  // A tensor has one name, so a second one takes a copy.
  Port copyOf(Port tensor) {
    const TensorType& type = graph_.typeOf(tensor);
    if (type.shape.rank() > 0 && !type.shape.isComplete())
      return addForCopy(tensor, make(op::CONCATENATION, {tensor}).node);
    return addForCopy(tensor, assemble(dialect().reshape(tensor, type.shape.dims(), type.dtype),
                                       [&](const Operand& sizes) {
                                         return addForCopy(tensor, dialect().constant(sizes.value));
                                       }));
  }

  // The delegates take a MAXIMUM, and no concatenation of one tensor.
  Port copyInNewMemory(Port tensor) {
    const bool fits = takesType(builtinOp(op::MAXIMUM), graph_.typeOf(tensor).dtype);
    return addForCopy(tensor, fits ? make(op::MAXIMUM, {tensor, tensor}).node
                                   : make(op::CONCATENATION, {tensor}).node);
  }

  // An LSTM leaves its last state in a variable, where the next run would find it.
  Port freshState(Port zeros) {
    if (!isAllZero(*graph_[zeros.node].constant()))
      fail("an LSTM's first state must be zeros, or a variable");
    const Port state = addForCopy(zeros, make(op::ZEROS_LIKE, {zeros}).node);
    tensors_[indexOf(state)].set(attr::is_variable, 1);
    return state;
  }

  Dim declareResult(NodeId id) {
    const Port value = pastIdentities(graph_, graph_[id].inputs.at(0));
    const std::string name = graph_.nameOf({id, 0});
    const auto place = std::ranges::find(results_, id) - results_.begin();
    // What a loop only hands on must not be copied in each round.
    if (isBuiltBody_ && place < std::ssize(inputs_) && inputs_[place] == value.node)
      return indices_[{id, 0}] = indices_.at(value);
    // Choosing between it and itself is a copy that LiteRT must leave to the run.
    if (flag_ && computedAhead_.contains(value.node) && isUsualType(graph_.typeOf(value).dtype))
      return declare(addForCopy(value, make(op::SELECT, {*flag_, value, value}).node), {id, 0});
    // XNNPACK widens such a weight for its own ops only, and never fills the tensor.
    if (const Node& maker = graph_[value.node];
        maker.is(Kind::Dequantize) && graph_.producer(maker, 0).constant())
      return declare(copyOf(value), {id, 0});
    const auto [known, isNew] =
        borderNames_.try_emplace(value, indices_.contains(value) ? graph_.nameOf(value) : name);
    const bool isStoredTwice = !isMain_ && graph_[value.node].constant();
    if (known->second != name) return declare(isStoredTwice ? value : copyOf(value), {id, 0});
    return indices_.contains(value) ? indices_[{id, 0}] = indices_[value] : declare(value, {id, 0});
  }

  Dim indexOf(Port port) {
    port = pastIdentities(graph_, port);
    if (graph_[port.node].is(Kind::Absent)) return -1;
    const auto known = indices_.find(port);
    return known != indices_.end() ? known->second : declare(port, port);
  }

  void writeOptions(const Node& node, Record& operation) const {
    const std::string_view own = optionsTableOf(*node.op);
    if (const std::string table =
            own.empty() ? node.attributeOr(kOptionsTable, std::string()) : std::string(own);
        !table.empty())
      operation.setChild(
          numberOf("BuiltinOptions", table) < 0 ? attr::builtin_options2 : attr::builtin_options,
          optionsOf(node, tableNamed(table), tables_.functions));
    const auto custom = node.attributeOr(kCustomOptions, ConstantPtr());
    operation.set(attr::custom_options, custom ? Record::Value(custom->bytes) : Record::Value())
        .set(attr::large_custom_options_offset, {})
        .set(attr::large_custom_options_size, {});
  }

  Record operationOf(const Node& node) {
    const NodeRecord* record = recordOf(node);
    Record operation = record && record->operation ? *record->operation : Record("Operator");
    const Dims inputs = transformed(node.inputs, [&](Port input) { return indexOf(input); });
    Dims outputs;
    for (int port = 0; port < std::ssize(node.outputs); ++port)
      outputs.push_back(indexOf({node.id, port}));
    if (record && !record->intermediates.empty())
      operation.setIntegers(attr::intermediates,
                            transformed(record->intermediates, [&](const TensorRecord& tensor) {
                              return append(tensor.fields, tensor.data);
                            }));
    writeOptions(node, operation);
    const std::int64_t version = record ? record->version : lowestVersion(graph_, node);
    if (!record)
      tables_.oldestRuntime = std::max(tables_.oldestRuntime,
                                       oldestRuntimeFor(graph_, node, static_cast<int>(version)));
    return operation.set(attr::opcode_index, tables_.codeFor(*node.op, version))
        .setIntegers(attr::inputs, inputs)
        .setIntegers(attr::outputs, outputs);
  }

  Graph graph_;
  Tables& tables_;
  NodeId nextId_;
  bool isMain_;
  bool isBuiltBody_;
  std::vector<NodeId> inputs_;
  std::vector<NodeId> results_;
  std::optional<Port> flag_;
  std::set<NodeId> computedAhead_;
  std::vector<Record> tensors_;
  std::map<Port, Dim> indices_;
  std::map<Port, std::string> borderNames_;
  NameSet names_;
};

Record newFile() {
  constexpr std::int64_t kSchemaVersion = 3;
  Record root("Model");
  root.set(attr::version, kSchemaVersion).set(attr::description, Bytes("Written by Grapnel."));
  root.editChildren(attr::subgraphs).emplace_back("SubGraph").set(attr::name, Bytes("main"));
  root.editChildren(attr::signature_defs)
      .emplace_back("SignatureDef")
      .set(attr::signature_key, Bytes("serving_default"));
  return root;
}

void carryMetadata(const FileRecord& source, Tables& tables, Record& root,
                   std::vector<std::string>& notes) {
  std::vector<Record>& entries = root.editChildren(attr::metadata);
  std::erase_if(entries, [&](const Record& entry) {
    const std::string name = entry.text(attr::name);
    const bool isStale = name == "model_control_dependencies" || name == "OfflineMemoryAllocation";
    if (isStale)
      notes.push_back(fmt::format(
          "The metadata {} is left out: it goes by the old numbers of the ops and tensors.", name));
    return isStale || name == kBorderMetadata;
  });
  for (Record& entry : entries)
    entry.set(attr::buffer, tables.bufferFor(source.bufferAt(entry.integer(attr::buffer))));
  Dims buffers = root.integers(attr::metadata_buffer);
  for (Dim& buffer : buffers) buffer = tables.bufferFor(source.bufferAt(buffer));
  if (!buffers.empty()) root.setIntegers(attr::metadata_buffer, buffers);
}

// A source that names no release may have ops that need any.
void stateOldestRuntime(bool isNewFile, Tables& tables, Record& root,
                        std::vector<std::string>& notes) {
  constexpr std::string_view kName = "min_runtime_version";
  constexpr std::size_t kLength = 16;
  std::vector<Record>& entries = root.editChildren(attr::metadata);
  if (isNewFile) entries.emplace_back("Metadata").set(attr::name, Bytes(std::string(kName)));
  for (Record& entry : entries) {
    if (entry.text(attr::name) != kName ||
        tables.oldestRuntime <=
            Release(tables.buffers[entry.integer(attr::buffer)].text(attr::data)))
      continue;
    std::string text = tables.oldestRuntime.text();
    notes.push_back(
        fmt::format("It needs the runtime of TensorFlow Lite {}, or a later one.", text));
    text.resize(kLength);
    entry.set(attr::buffer, tables.bufferFor(Bytes(text)));
  }
}

}  // namespace

Record encodeModel(const Model& model, std::vector<std::string>& notes) {
  const FileRecord* source = fileRecordOf(model);
  Record root = source ? source->decoded.root : newFile();
  // A converted model still holds the functions of its source.
  std::vector<int> functions(model.functions.size());
  std::iota(functions.begin(), functions.end(), 0);
  if (const std::set<int> called = source ? std::set<int>() : calledFunctions(model); !source)
    std::erase_if(functions, [&](int index) { return index != 0 && !called.contains(index); });
  Tables tables(transformed(functions, [&](int index) { return model.functions[index].name; }));
  if (source) carryMetadata(*source, tables, root, notes);
  std::vector<Record>& subgraphs = root.editChildren(attr::subgraphs);
  while (!source && subgraphs.size() < functions.size())
    subgraphs.push_back(
        Record("SubGraph").set(attr::name, Bytes(tables.functions[subgraphs.size()])));
  for (int index = 0; index < std::ssize(subgraphs); ++index) {
    GraphWriter writer(model, functions[index], tables);
    writer.write(subgraphs[index]);
    for (Record& signature : root.editChildren(attr::signature_defs))
      if (signature.integer(attr::subgraph_index) == index) writer.listBorders(signature);
    if (const std::string orders = writer.permutations(); !orders.empty())
      root.editChildren(attr::metadata)
          .emplace_back("Metadata")
          .set(attr::name, Bytes(std::string(kBorderMetadata)))
          .set(attr::buffer, tables.bufferFor(Bytes(orders)));
  }
  stateOldestRuntime(/*isNewFile=*/!source, tables, root, notes);
  root.set(attr::buffers, std::move(tables.buffers))
      .set(attr::operator_codes, std::move(tables.codes));
  return root;
}

}  // namespace grapnel::tflite
