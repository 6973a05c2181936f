#include "tests/support/net.h"

#include <fmt/format.h>

#include <stdexcept>

#include "core/formats/model_file.h"
#include "tests/support/scratch.h"

namespace grapnel::test {
namespace {

template <class Rewrites>
std::string reasonsAt(const Rewrites& rewrites, const std::string& name) {
  std::string reasons;
  for (const Rewrite& rewrite : rewrites)
    if (rewrite.node->name == name) reasons += rewrite.why + "\n";
  return reasons;
}

}  // namespace

const Graph* Outcome::graphWith(const std::string& name) const {
  for (const Function& function : optimization.history.result().functions)
    if (function.graph.findByName(name)) return &function.graph;
  return nullptr;
}

bool Outcome::has(const std::string& name) const { return graphWith(name) != nullptr; }

const Node& Outcome::operator[](const std::string& name) const {
  if (!has(name)) throw std::out_of_range("the result has no node " + name);
  return *graphWith(name)->findByName(name);
}

Names Outcome::inputsOf(const std::string& name) const {
  Names names;
  for (const Port input : (*this)[name].inputs) {
    const std::string full = graphWith(name)->nameOf(input);
    names.push_back(full.substr(0, full.find("-LayoutOptimizer")));
  }
  return names;
}

Names Outcome::rules() const {
  Names names;
  for (const Step& step : optimization.history.steps()) names.emplace_back(step.rule);
  return names;
}

std::string Outcome::whyAt(const std::string& name) const {
  return reasonsAt(optimization.history.steps(), name);
}

std::string Outcome::whyNotAt(const std::string& name) const {
  return reasonsAt(optimization.history.skipped(), name);
}

Pipeline pipelineOf(Names passes, std::string_view target, Layout layout) {
  return {.passes = std::move(passes), .target = Target::parse(target), .layout = layout};
}

std::string textNode(std::string_view field, std::string_view name, std::string_view op,
                     const Names& inputs, std::string_view attributes) {
  std::string text = fmt::format("{} {{ name: '{}' op: '{}' ", field, name, op);
  for (const std::string& input : inputs) text += "input: '" + input + "' ";
  return fmt::format("{}{} }}\n", text, attributes);
}

Model parseModel(std::string_view text) { return readModel(Scratch().write("model.pbtxt", text)); }

}  // namespace grapnel::test
