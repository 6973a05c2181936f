#include <google/protobuf/text_format.h>

#include <algorithm>

#include "core/graph/op.h"
#include "core/tensorflow/files/attribute_codec.h"
#include "core/tensorflow/ops/ops.h"

namespace grapnel {

// resources/ops/tensorflow.txt: one op on each line, sorted.
extern const std::string_view kOpSignatures;

namespace {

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

}  // namespace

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

}  // namespace grapnel
