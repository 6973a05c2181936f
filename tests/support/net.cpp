#include "tests/support/net.h"

#include <fmt/core.h>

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

Dims Net::arranged(const Dims& dims) const {
  return layout_ == Layout::ChannelsLast
             ? dims
             : permuted(dims, permutationInto(layout_, static_cast<int>(dims.size())));
}

Dim Net::channelsOf(const std::string& x) const {
  return typeOf(x).shape[layout_ == Layout::ChannelsLast ? -1 : 1];
}

std::string Net::image(const std::string& name, const Dims& dims, DType dtype) {
  return input(name, arranged(dims), dtype);
}

std::string Net::conv(const std::string& name, const std::string& x, Attributes attributes) {
  const int rank = typeOf(x).shape.rank() == 5 ? 5 : 4;
  const Dim channels = isKnown(channelsOf(x)) ? channelsOf(x) : 4;
  Dims filter(rank - 2, 3);
  filter.insert(filter.end(), {channels, channels});
  for (const Attribute& usual :
       {Attribute{"strides", Dims(rank, 1)}, Attribute{"padding", "SAME"}, format(rank)})
    if (!attributes.find(usual.name)) attributes.set(usual.name, usual.value);
  const DType dtype = typeOf(x).dtype == DType::Unknown ? DType::Float32 : typeOf(x).dtype;
  return add(name, rank == 5 ? "Conv3D" : "Conv2D",
             {x, weights(name + "/filter", filter, -0.2, 0.2, dtype)}, std::move(attributes));
}

std::string Net::bias(const std::string& name, const std::string& x) {
  return add(name, "BiasAdd", {x, weights(name + "/bias", {channelsOf(x)}, -1, 1, typeOf(x).dtype)},
             {format()});
}

std::string Net::norm(const std::string& name, const std::string& x, bool training) {
  Names inputs{x};
  for (const char* vector : {"/scale", "/offset", "/mean", "/variance"})
    inputs.push_back(weights(name + vector, {channelsOf(x)}, 0.5, 1.5));
  return add(name, "FusedBatchNormV3", inputs,
             {{"is_training", training}, format(typeOf(x).shape.rank())});
}

std::string Net::normGradient(const std::string& name, const std::string& dy, const std::string& x,
                              const std::string& forward, bool training) {
  return add(name, "FusedBatchNormGradV3",
             {dy, x, forward + "/scale", forward + ":3", forward + ":4", forward + ":5"},
             {{"is_training", training}, format()});
}

std::string Net::pool(const std::string& name, std::string_view op, const Names& inputs) {
  return add(name, op, inputs,
             {{"ksize", arranged({1, 2, 2, 1})},
              {"strides", arranged({1, 2, 2, 1})},
              {"padding", "VALID"},
              format()});
}

std::string Net::output(const std::string& x, const std::string& name) {
  return add(name, "Identity", {x});
}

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
