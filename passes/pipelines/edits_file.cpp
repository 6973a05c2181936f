
#include <fstream>

#include "core/files/json.h"
#include "kernels/error.h"
#include "passes/pipelines/edits.h"

namespace grapnel {
namespace {

namespace fs = std::filesystem;
constexpr int kVersion = 1;
constexpr std::pair<const char*, std::string HandEdit::*> kTexts[] = {
    {"function", &HandEdit::function},
    {"subject", &HandEdit::subject},
    {"key", &HandEdit::key},
    {"value", &HandEdit::value}};

HandEdit editFrom(const OrderedJson& json, const fs::path& folder) {
  if (!json.is_object() || !json.contains("action")) fail("it has no action");
  HandEdit edit;
  for (const auto& item : json.items()) {
    const OrderedJson& value = item.value();
    const auto* text =
        std::ranges::find(kTexts, item.key(), [](auto field) { return field.first; });
    if (item.key() == "input") {
      if (!value.is_number_unsigned() || value >= kMaxPorts)
        fail("its input is no number from 0 on");
      edit.input = value.get<int>();
    } else if (text == std::end(kTexts) && item.key() != "action") {
      fail("it has the unknown key {}", item.key());
    } else if (!value.is_string()) {
      fail("its {} is no string", item.key());
    } else if (text == std::end(kTexts)) {
      edit.action = actionNamed(value.get<std::string>());
    } else {
      edit.*text->second = value.get<std::string>();
    }
  }
  if (edit.action == HandEdit::Action::ReplaceWeight)
    edit.value = fs::weakly_canonical(folder / edit.value);
  return edit;
}

std::vector<HandEdit> editsFrom(const OrderedJson& json, const fs::path& folder) {
  if (!json.is_object() || !json.contains("edits") || !json["edits"].is_array())
    fail("it holds no edits");
  if (!json.contains("version") || !json["version"].is_number_unsigned())
    fail("its edits have no version");
  if (json["version"] > kVersion)
    fail("its edits are of version {}, and this Grapnel reads version {}", json["version"].dump(),
         kVersion);
  std::vector<HandEdit> edits;
  for (const OrderedJson& item : json["edits"])
    about(fmt::format("edit {} is damaged", edits.size() + 1),
          [&] { edits.push_back(editFrom(item, folder)); });
  return edits;
}

template <class Source>
OrderedJson parse(Source&& source) {
  try {
    return OrderedJson::parse(std::forward<Source>(source));
  } catch (const OrderedJson::exception& error) {
    const std::string_view cause = error.what();
    fail("it is no JSON: {}", cause.substr(cause.find("] ") + 2));
  }
}

}  // namespace

std::string editsToJson(const std::vector<HandEdit>& edits, const fs::path& folder) {
  OrderedJson list = OrderedJson::array();
  for (HandEdit edit : edits) {
    if (edit.action == HandEdit::Action::ReplaceWeight)
      edit.value = fs::proximate(edit.value, folder.empty() ? "." : folder);
    OrderedJson& json = list.emplace_back(OrderedJson{{"action", nameOf(edit.action)}});
    for (const auto& [key, text] : kTexts)
      if (!(edit.*text).empty()) json[key] = edit.*text;
    if (edit.input != 0) json["input"] = edit.input;
  }
  return toDocument(OrderedJson{{"grapnel", "edits"}, {"version", kVersion}, {"edits", list}});
}

std::vector<HandEdit> editsFromJson(std::string_view text, const fs::path& folder) {
  return editsFrom(parse(text), folder);
}

std::vector<HandEdit> readEdits(const fs::path& path) {
  return about(path.string(), [&] {
    std::ifstream file(path);
    if (std::error_code ignored; !file || fs::is_directory(path, ignored))
      fail("it cannot be read");
    const OrderedJson json = parse(file);
    const bool isWorkspace =
        json.is_object() && json.contains("edits") && json["edits"].is_object();
    return editsFrom(isWorkspace ? json["edits"] : json, fs::absolute(path).parent_path());
  });
}

}  // namespace grapnel
