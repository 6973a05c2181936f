#include "core/tensorflow/ops/ops.h"

#include <google/protobuf/text_format.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "core/tensorflow/dialect.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/kernels/kernels.h"
#include "names/tensorflow.h"

namespace grapnel {

// resources/ops/tensorflow.txt: one op on each line, sorted.
extern const std::string_view kOpSignatures;

namespace {

// Of the ops that only TensorFlow has.
const std::unordered_map<std::string, Kernel>& ownKernels() {
  static const auto kByName = [] {
    std::unordered_map<std::string, Kernel> byName;
    for (const auto family : {arrayKernels, layerKernels, listKernels, stateKernels})
      for (const auto& [names, kernel] : family())
        for (const OpName name : names) byName.emplace(name, kernel);
    return byName;
  }();
  return kByName;
}

// Lines are parsed only when their op is met, so that start-up pays for none of them.
std::string_view findLine(std::string_view name) {
  static const auto kLines = [] {
    std::vector<std::string_view> lines;
    for (std::size_t start = 0, end = 0; start < kOpSignatures.size(); start = end + 1) {
      end = kOpSignatures.find('\n', start);
      lines.push_back(kOpSignatures.substr(start, end - start));
    }
    return lines;
  }();
  const std::string opening = "name: \"" + std::string(name) + '"';
  const auto line = std::ranges::lower_bound(kLines, opening);
  return line != kLines.end() && line->starts_with(opening) ? *line : "";
}

std::vector<Argument> decodeArguments(
    const google::protobuf::RepeatedPtrField<tf::Op::Argument>& arguments) {
  return transformed(arguments, [](const tf::Op::Argument& argument) {
    return Argument{argument.name(),           static_cast<DType>(argument.type()),
                    argument.type_attr(),      argument.number_attr(),
                    argument.type_list_attr(), argument.is_ref()};
  });
}

// Looks the op up in the signatures that are compiled in.
std::optional<Signature> findRegisteredSignature(std::string_view name) {
  const std::string_view line = findLine(name);
  tf::Op op;
  if (line.empty() || !google::protobuf::TextFormat::ParseFromString(std::string(line), &op))
    return std::nullopt;

  Signature signature;
  signature.inputs = decodeArguments(op.input_arg());
  signature.outputs = decodeArguments(op.output_arg());
  signature.stateful = op.is_stateful();
  for (tf::Op::Declaration& attribute : *op.mutable_attr()) {
    signature.attributes.push_back(
        {attribute.name(), attribute.type(),
         attribute.has_minimum() ? std::optional(attribute.minimum()) : std::nullopt,
         decodeAttribute("", *attribute.mutable_allowed_values()).value});
    if (attribute.has_default_value())
      signature.defaults.set(attribute.name(),
                             decodeAttribute("", *attribute.mutable_default_value()).value);
  }
  return signature;
}

// Whole groups of ops have these, and their names begin alike.
constexpr std::pair<std::string_view, Trait> kTraitsByPrefix[] = {
    {"Ref", Trait::Reference},           {"Assign", Trait::WritesVariable},
    {"Resource", Trait::WritesVariable}, {"Scatter", Trait::HasEffect},
    {"FakeQuant", Trait::Jumps},         {"FakeQuant", Trait::MarksQuantization},
    {"Quantize", Trait::Jumps},          {"TopK", Trait::Jumps}};

void setTraits(Op& op) {
  const std::string& name = op.name;
  for (const auto& [prefix, trait] : kTraitsByPrefix)
    if (name.starts_with(prefix)) op.set(trait);
  const auto names = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (names("Dataset")) op.set(Trait::Dataset);
  if (names("Apply") || names("FusedBatchNormGrad") ||
      (names("Backprop") && !names("BackpropInput")))
    op.set(Trait::Trains);

  if (op.layout.role == LayoutRole::Sensitive && !name.starts_with("_Mkl") &&
      (op.category == Category::Convolution || op.category == Category::Pooling ||
       op.category == Category::Reshaping || name.starts_with("_Fused")))
    op.set(Trait::ChannelsLastOnCpu);
}

Op describe(std::string_view name) {
  Op op{.name = std::string(name), .reader = &tensorflowReader()};
  if (auto signature = findRegisteredSignature(name)) {
    op.registered = true;
    op.signature = std::move(*signature);
    describeFromTable(op);
    if (const auto own = ownKernels().find(plainOpName(name)); own != ownKernels().end())
      op.kernel = own->second;
  }
  // oneDNN's forms share the rows of the plain ops, but come after Grappler's work.
  if (name.starts_with("_Mkl")) op.layout.grapplerRanks = GrapplerRanks::None;
  op.layout.attribute = name.starts_with("DataFormat") ? attr::dst_format : attr::data_format;
  setTraits(op);
  return op;
}

}  // namespace

const Op& tensorflowOp(OpName name) {
  static std::recursive_mutex mutex;
  static std::map<std::string, Op, std::less<>> ops;
  const std::scoped_lock lock(mutex);
  if (const auto found = ops.find(name); found != ops.end()) return found->second;
  Op& op = ops.emplace(name, describe(name)).first->second;
  op.onValues = op.registered && name.starts_with("Ref") ? &tensorflowOp(name.substr(3)) : &op;
  return op;
}

const Op& feedPointOp() {
  static const Op kFeedPoint = [] {
    Op op = describe(op::PlaceholderWithDefault);
    op.isFeedPoint = true;
    return op;
  }();
  return kFeedPoint;
}

std::vector<std::string> opsWithOwnKernels() { return keysOf(ownKernels()); }

}  // namespace grapnel
