#include "core/verify/witness.h"

#include "kernels/error.h"

namespace grapnel {

void Answers::checkWhole() const {
  if (!failures.empty()) fail("{}", failures.begin()->second);
}

std::string Side::runtime(const Progress& progress) const {
  return witness ? witness->nameFor(model, progress) : "Grapnel's runtime";
}

Answers Side::run(const NamedFeeds& feeds, const std::vector<std::string>& outputs,
                  std::uint32_t seed, const Progress& progress) const {
  Answers answers;
  try {
    if (witness) {
      answers = witness->run(model, exported, feeds, outputs, progress);
    } else {
      const Program program =
          programFor(model, feeds, outputs, {.seed = seed, .inventsVariables = true});
      for (auto name = outputs.begin(); const Tensor& value : program.run(progress))
        answers.values[*name++] = value;
    }
  } catch (const Error& error) {
    for (const std::string& name : outputs) answers.failures[name] = error.what();
  }
  const NameIndex names(model.graph());
  for (auto& [name, value] : answers.values)
    value = inOriginalLayout(model.graph()[names.get(name).node], value);
  return answers;
}

NamedFeeds drawAllButText(const Model& model, const std::vector<std::string>& outputs,
                          NamedFeeds given, std::int64_t batch, std::uint32_t seed) {
  std::vector<std::string> texts;
  for (const Node* node : model.graph().nodes()) {
    const std::string name = model.graph().nameOf({node->id, 0});
    if (node->is(Kind::Input) && node->output().dtype == DType::String &&
        given.try_emplace(name, Tensor::filled(DType::Bool, {}, 0)).second)
      texts.push_back(name);
  }
  NamedFeeds feeds = drawInputs(model, outputs, std::move(given), batch, seed);
  for (const std::string& name : texts) feeds.erase(name);
  return feeds;
}

std::optional<Port> findTensor(const Graph& graph, const NameIndex& names,
                               const std::string& name) {
  const std::optional<Port> port = names.find(name);
  return port && graph.nameOf(*port) == name ? port : std::nullopt;
}

}  // namespace grapnel
