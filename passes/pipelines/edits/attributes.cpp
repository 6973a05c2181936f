#include <fmt/ranges.h>

#include <algorithm>

#include "core/analysis/state.h"
#include "core/analysis/validate.h"
#include "core/graph/words.h"
#include "kernels/error.h"
#include "passes/driver/match.h"
#include "passes/pipelines/edits.h"
#include "passes/pipelines/edits/actions.h"

namespace grapnel {
namespace editing {
namespace {

// An input has one, whatever its format calls it.
constexpr std::string_view kTypeOfInput = "type";

constexpr DType kTypesOfInputs[] = {DType::Float32, DType::Float16, DType::Float64,
                                    DType::Int8,    DType::UInt8,   DType::Int16,
                                    DType::Int32,   DType::Int64,   DType::Bool};

template <class Number>
Number parseNumber(const std::string& text, DType dtype) {
  const std::vector<Number> numbers = parseNumbers<Number>(text, dtype);
  if (numbers.size() != 1) fail("{} is not one {} value", text, dtype);
  return numbers[0];
}

AttributeValue parseWords(std::string text) {
  std::ranges::replace_if(text, [](char c) { return c == '[' || c == ']' || c == ','; }, ' ');
  std::vector<std::string> words;
  forEachWord(text, [&](std::string_view word) {
    if (!word.empty()) words.emplace_back(word);
  });
  return words.empty() ? AttributeValue(Dims()) : words;
}

// A type of attribute that can be typed.
struct Form {
  std::string_view type;
  std::string_view hint;
  AttributeValue (*parse)(const std::string&);
};

// clang-format off
constexpr Form kForms[] = {
    {"int", "an integer", [](const std::string& text) -> AttributeValue { return parseNumber<Dim>(text, DType::Int64); }},
    {"float", "a number", [](const std::string& text) -> AttributeValue { return parseNumber<float>(text, DType::Float32); }},
    {"bool", "true or false", [](const std::string& text) -> AttributeValue { return parseNumber<char>(text, DType::Bool) != 0; }},
    {"string", "a word", [](const std::string& text) -> AttributeValue { return text; }},
    {"type", "a data type", [](const std::string& text) -> AttributeValue { return parseType(text); }},
    {"shape", "sizes, with ? for an open one", [](const std::string& text) -> AttributeValue { return parseShape(text); }},
    {"list(int)", "a list of integers", [](const std::string& text) -> AttributeValue { return parseNumbers<Dim>(text, DType::Int64); }},
    {"list(float)", "a list of numbers", [](const std::string& text) -> AttributeValue { return parseNumbers<float>(text, DType::Float32); }},
    {"list(string)", "a list of words", [](const std::string& text) { return parseWords(text); }},
};
// clang-format on

// Null for one that holds a tensor or a function, or that counts the node's inputs.
const Form* formOf(const Node& node, const AttributeDeclaration& declared) {
  const auto* form = std::ranges::find(kForms, declared.type, &Form::type);
  const bool counts =
      std::ranges::count(node.op->signature.inputs, declared.name, &Argument::lengthAttribute) > 0;
  return form == std::end(kForms) || counts ? nullptr : form;
}

std::vector<std::string> choicesOf(const AttributeDeclaration& declared) {
  if (declared.type == "bool") return {"false", "true"};
  std::vector<std::string> choices;
  if (const auto* words = std::get_if<std::vector<std::string>>(&declared.allowed);
      words && declared.type == "string")
    choices = *words;
  if (const auto* types = std::get_if<std::vector<DType>>(&declared.allowed))
    for (const DType type : *types) choices.emplace_back(toString(type));
  std::erase(choices, "");
  return choices;
}

std::string spell(const AttributeValue* value) {
  if (const Shape* shape = std::get_if<Shape>(value)) return spellShape(*shape);
  return value ? toString(*value) : "";
}

Node withType(const Site& site, DType dtype) {
  if (std::ranges::count(kTypesOfInputs, dtype) == 0) fail("An input cannot be made {}.", dtype);
  Node node = site.node;
  node.attributes =
      site.model.dialect->input({.dtype = dtype, .shape = site.type().shape}).attributes;
  if (node.labels) node.labels = std::make_shared<std::vector<Label>>(1, Label{site.tensor()});
  return node;
}

Node withAttribute(const Site& site, const std::string& key, const std::string& text) {
  const auto& declared =
      *std::ranges::find(site.node.op->signature.attributes, key, &AttributeDeclaration::name);
  Node node = site.node;
  if (text.empty()) {
    node.attributes.erase(key);
  } else {
    node.attributes.set(key, formOf(node, declared)->parse(text));
  }
  if (const std::string breach = checkAttribute(node, declared); !breach.empty())
    fail("{}", breach);
  node.reader().complete(site.graph, node);
  return node;
}

std::string valueOf(const Node& node, const std::string& key) {
  const std::vector<EditableAttribute> all = editableAttributes(node);
  for (const EditableAttribute& attribute : all)
    if (attribute.name == key) return attribute.value.empty() ? "not set" : attribute.value;
  fail("{} has no attribute {} that can be edited: choose from {}.", node, key,
       fmt::join(transformed(all, &EditableAttribute::name), ", "));
}

}  // namespace

DType parseType(const std::string& name) {
  for (int number = 1; number <= static_cast<int>(DType::UInt64); ++number)
    if (const auto dtype = static_cast<DType>(number); toString(dtype) == name) return dtype;
  fail("{} is no data type, as float32, int64 and uint8 are.", name);
}

std::string whyNoAttribute(const Site& site) {
  return editableAttributes(site.node).empty()
             ? fmt::format("{} has no attribute that can be edited.", site.node)
             : "";
}

std::string setAttribute(Editor& editor, const Site& site, const HandEdit& edit) {
  const std::string was = valueOf(site.node, edit.key);
  Node node = site.node.is(Kind::Input) ? withType(site, parseType(edit.value))
                                        : withAttribute(site, edit.key, edit.value);
  if (node.is(Kind::Input)) node.outputs = {};
  editor.put(std::move(node));
  return fmt::format("The attribute {} of {} is now {}. It was {}.", edit.key, site.node,
                     valueOf(editor.graph[site.node.id], edit.key), was);
}

}  // namespace editing

std::vector<EditableAttribute> editableAttributes(const Node& node) {
  using namespace editing;
  std::vector<EditableAttribute> all;
  if (node.is(Kind::Input)) {
    all.push_back(
        {std::string(kTypeOfInput), std::string(toString(node.output().dtype)), "a data type"});
    for (const DType dtype : kTypesOfInputs) all[0].choices.emplace_back(toString(dtype));
    return all;
  }
  if (node.is(Kind::Constant) || node.is(Kind::Argument) || node.is(Kind::Result) ||
      holdsState(node))
    return all;
  for (const AttributeDeclaration& declared : node.op->signature.attributes)
    if (const Form* form = formOf(node, declared))
      all.push_back({declared.name, spell(node.findAttribute(declared.name)),
                     std::string(form->hint), choicesOf(declared)});
  return all;
}

}  // namespace grapnel
