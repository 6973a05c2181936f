// The program's signature: what it is given, what it gives, and what it changes.
#include <fmt/ranges.h>

#include <set>

#include "core/analysis/liveness.h"
#include "core/analysis/model_inference.h"
#include "core/files/input_file.h"
#include "core/files/paths.h"
#include "core/files/source_files.h"
#include "core/pytorch/dialect.h"
#include "core/pytorch/files/graph_reader.h"

namespace grapnel::pytorch {
namespace {

class ProgramReader {
 public:
  ProgramReader(Archive& archive, Model& model)
      : archive_(archive), model_(model), module_(archive.program().at("graph_module")) {}

  void read() {
    model_.signatures.emplace_back();
    for (const Json& spec : module_.at("signature").at("input_specs")) readInput(spec);
    reader_.readCalls();
    for (const Json& spec : module_.at("signature").at("output_specs")) readOutput(spec);
    declareState();
    // Such as the count of batches that each batch norm has.
    for (const Start& start : starts_)
      if (const NodeId id = start.first.node;
          nodes_.graph()[id].constant() && nodes_.graph().uses(id).empty())
        nodes_.function.graph.put(id, nullptr);
    if (!pickled_.empty())
      model_.notes.push_back(fmt::format(
          "Not read: {}. Such a weight is a pickle, and loading one can run any code. Export "
          "the model with plain tensors to run or convert it.",
          listed(pickled_)));
    if (archive_.programNames().size() > 1)
      model_.notes.push_back(fmt::format("The file holds {} programs. This is {}.",
                                         archive_.programNames().size(),
                                         archive_.programNames()[0]));
  }

 private:
  // A weight or an input, which a call may change.
  struct Start {
    std::string value;
    Port first;
    // Where the signature says what it becomes.
    std::optional<Port> last;
  };

  static std::string listed(const std::vector<std::string>& names) {
    constexpr std::size_t kMostNamed = 5;
    const std::span named(names.data(), std::min(names.size(), kMostNamed));
    return fmt::format("{}{}", fmt::join(named, ", "),
                       names.size() > kMostNamed ? " and others" : "");
  }

  void readInput(const Json& spec) {
    if (spec.contains("user_input")) {
      for (const Item& item : itemsOf(spec["user_input"].at("arg")))
        if (const auto* value = std::get_if<std::string>(&item)) addInput(*value);
      return;
    }
    for (const char* kind : {"parameter", "buffer", "tensor_constant"})
      if (spec.contains(kind))
        addWeight(spec[kind].at("arg").at("name"), spec[kind].at(std::string(kind) + "_name"));
  }

  void addInput(const std::string& value) {
    const Port port =
        reader_.start(value, value, dialect().input(reader_.describe(value).recorded.type));
    model_.signatures[0].inputs.push_back({value, port});
    starts_.push_back({value, port});
  }

  void addWeight(const std::string& value, const std::string& name) {
    const ConstantPtr weight = about("the weight " + name, [&] { return archive_.weight(name); });
    if (!weight) pickled_.push_back(name);
    // Grapnel draws a type that it does not compute with, and holds none of its values.
    const bool isRead = weight && byteSize(weight->dtype) > 0;
    starts_.push_back({value, reader_.start(value, name,
                                            isRead ? dialect().constant(weight)
                                                   : Node{.op = &unreadWeightOp()})});
  }

  void readOutput(const Json& spec) {
    if (spec.contains("token")) return;
    const Json& facts = spec.front();
    for (const char* kind : {"buffer", "parameter", "user_input"}) {
      if (!spec.contains(std::string(kind) + "_mutation")) continue;
      const std::string name = facts.at(std::string(kind) + "_name");
      const Port last = reader_.latest(facts.at("arg").at("name").get<std::string>(), "");
      const auto isIt = [&](const Start& start) {
        return nodes_.graph()[start.first.node].name == name;
      };
      const auto start = std::ranges::find_if(starts_, isIt);
      if (start == starts_.end()) fail("the program changes {}, which it does not have", name);
      start->last = last;
      return;
    }
    const Json& argument = facts.at("arg");
    for (const Item& item : argument.contains("name")
                                ? std::vector<Item>{argument["name"].get<std::string>()}
                                : itemsOf(argument)) {
      const auto* value = std::get_if<std::string>(&item);
      const std::string name =
          value ? *value : fmt::format("output_{}", model_.signatures[0].outputs.size());
      if (item.index() > 0) addOutput(name, reader_.latest(item, name), "/output");
    }
  }

  // Other formats need a tensor of its own for each output, with that output's name.
  void addOutput(const std::string& value, Port tensor, std::string_view suffix) {
    const Graph& graph = nodes_.graph();
    const Node& maker = graph[tensor.node];
    if (graph.nameOf(tensor) != value || maker.has(Trait::Implicit) ||
        !given_.insert(tensor).second)
      tensor = nodes_.add(value + std::string(suffix), dialect().identity(tensor, DType::Unknown),
                          graph.typeOf(tensor), maker.origin);
    const std::string name = graph.nameOf(tensor);
    model_.signatures[0].outputs.push_back(
        {name, nodes_.add(name + " (output)", {.op = &outputOp(), .inputs = {tensor}},
                          std::vector{Label{name, graph.typeOf(tensor)}})});
  }

  // A graph keeps nothing from call to call, so its caller has to. A buffer that no output depends
  // on, such as a count of batches, stays as it is.
  void declareState() {
    std::vector<NodeId> roots;
    for (const ModelSignature::Tensor& output : model_.signatures[0].outputs)
      roots.push_back(output.port.node);
    std::vector<Start> changed;
    for (Start& start : starts_) {
      if (!start.last) start.last = reader_.latest(start.value, "");
      if (start.last != start.first) changed.push_back(start);
    }
    NodeSet needed;
    for (std::size_t before = 0; before != roots.size() && !changed.empty();) {
      before = roots.size();
      needed = upstreamOf(nodes_.graph(), roots);
      for (const Start& start : changed)
        if (const NodeId last = start.last.value_or(start.first).node;
            needed.contains(start.first.node) && !needed.contains(last))
          roots.push_back(last);
    }
    std::vector<std::string> names;
    for (const Start& start : changed) {
      const NodeId id = start.first.node;
      const bool isInput = nodes_.graph()[id].is(Kind::Input);
      if (!isInput && !needed.contains(id)) continue;
      if (!isInput) makeInput(start);
      addOutput(start.value, start.last.value_or(start.first), "/updated");
      names.push_back(start.value);
    }
    if (!names.empty())
      model_.notes.push_back(fmt::format(
          "The program changes {} in place. Each is an input here, and its new value is the output "
          "NAME/updated: feed that to the next call. A buffer starts as state_dict() has it.",
          listed(names)));
  }

  void makeInput(const Start& start) {
    const Node input = dialect().input(nodes_.graph().typeOf(start.first));
    nodes_.function.graph.change(start.first.node, [&](Node& node) {
      node.op = input.op;
      node.attributes = input.attributes;
    });
    model_.signatures[0].inputs.push_back({start.value, start.first});
  }

  Archive& archive_;
  Model& model_;
  const Json& module_;
  Library library_{model_};
  Nodes nodes_{model_, model_.functions[0]};
  Memory memory_{nodes_};
  GraphReader reader_{library_, nodes_, memory_, module_.at("graph")};
  std::vector<Start> starts_;
  std::set<Port> given_;
  std::vector<std::string> pickled_;
};

// An op whose reader declines its arguments follows its formula.
void settleOps(Model& model) {
  for (Function& function : model.functions)
    for (const NodeId id : function.graph.ids())
      if (const Op& op = opThatFits(function.graph, function.graph[id]);
          &op != function.graph[id].op)
        function.graph.change(id, [&](Node& node) { node.op = &op; });
}

std::vector<std::pair<std::string, std::string>> metadataOf(const Json& program) {
  std::vector<std::pair<std::string, std::string>> metadata{
      {"made by", "torch.export"}, {"in version", program.value("torch_version", "")}};
  const Json own = program.at("graph_module").value("metadata", Json::object());
  for (const auto& [key, value] : own.items())
    metadata.emplace_back(key, value.is_string() ? value.get<std::string>() : value.dump());
  return metadata;
}

bool isProgramFile(const std::filesystem::path& path) {
  if (isFile(path) && endingOf(path) == ".pt2") return true;
  const std::string head = headOf(path, 512);
  return head.starts_with("PK\x03\x04") && head.find("/data/weights/") != std::string::npos;
}

Model readModel(const std::filesystem::path& path, const ModelChoice&) {
  const auto files = std::make_shared<SourceFiles>();
  const auto source = std::make_shared<ModelSource>(
      ModelSource{.path = std::filesystem::absolute(path), .files = files});
  const Bytes file = files->map(source->path);
  const std::string_view head = file.view().substr(0, 4096);
  if (head.empty()) fail("the file is empty");
  if (!head.starts_with("PK\x03\x04")) {
    refuseForeignFile(head, path);
    fail("this is no PyTorch program: torch.export.save() writes a ZIP archive");
  }
  Model model{.dialect = &dialect()};
  try {
    Archive archive(file);
    ProgramReader(archive, model).read();
    source->metadata = metadataOf(archive.program());
  } catch (const Json::exception& error) {
    fail("the program is damaged: {}", error.what());
  }
  if (model.nextId == 0) fail("the graph is empty");
  settleOps(model);
  inferModel(model);
  source->original = model.functions;
  model.source = source;
  return model;
}

void checkOutputName(const Model& model, const std::filesystem::path& path) {
  dialect().write(model, path);
}

constexpr FileType kFileTypes[] = {{"PyTorch", "PyTorch program", ".pt2"}};

}  // namespace

constexpr Format kFormat{
    .name = "PyTorch",
    .aModel = "a PyTorch program",
    .fileTypes = kFileTypes,
    .engine = {.name = "pytorch", .title = "PyTorch", .package = "torch", .runsCodeOfFile = true},
    .recognizes = isProgramFile,
    .read = readModel,
    .checkOutputName = checkOutputName,
    .isOnlyRead = true,
    .hasMemoryFormats = true,
    .dropsUncalledFunctions = true};

}  // namespace grapnel::pytorch
