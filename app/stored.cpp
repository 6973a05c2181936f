#include "app/stored.h"

#include <nlohmann/json.hpp>

#include <QTextStream>

#include "core/files/open_qfile.h"
#include "core/files/paths.h"
#include "core/graph/transformed.h"
#include "kernels/error.h"

namespace grapnel {

namespace fs = std::filesystem;
using nlohmann::json;
using NameBytes = std::vector<std::uint8_t>;
using Strings = std::vector<std::string>;

namespace {

// In the order of Folding::Mode.
constexpr std::array<std::string_view, 3> kFoldingModes{"automatic", "flat", "grouped"};
constexpr std::pair<Chore, const char*> kChores[] = {{Chore::OtherSignatures, "other_signatures"},
                                                     {Chore::Initializers, "initializers"},
                                                     {Chore::Savers, "savers"},
                                                     {Chore::Summaries, "summaries"},
                                                     {Chore::Gradients, "gradients"},
                                                     {Chore::Upkeep, "upkeep"}};

// JSON's text is UTF-8, so any other name is stored as the list of its bytes.
json pathToStore(const std::string& path, const fs::path& folder) {
  const std::string name = path.empty() ? path : fs::proximate(path, folder).string();
  return isUtf8(name) ? json(name) : json(NameBytes(name.begin(), name.end()));
}

std::string storedPath(const json& name, const fs::path& folder) {
  const NameBytes bytes = name.is_array() ? name.get<NameBytes>() : NameBytes();
  const std::string path =
      name.is_array() ? std::string(bytes.begin(), bytes.end()) : name.get<std::string>();
  return path.empty() ? path : fs::weakly_canonical(folder / path).string();
}

}  // namespace

json toStored(const Pipeline& pipeline, const fs::path& folder) {
  return {
      {"passes", pipeline.passNames()},
      {"recommended", !pipeline.passes},
      {"target", toString(pipeline.target)},
      {"layout", toString(pipeline.layout)},
      {"keep", pipeline.keep},
      {"skip", pipeline.skip},
      {"within", pipeline.within},
      {"fuse_training", pipeline.fuseTraining},
      {"free_io", pipeline.freeBorders},
      {"opset", pipeline.opset},
      {"strip_origins", pipeline.stripsOrigins},
      {"precision", pipeline.precision},
      {"integer_io", pipeline.integerBorders},
      {"max_error", pipeline.maxError},
      {"samples", transformed(pipeline.samples.paths,
                              [&](const std::string& path) { return pathToStore(path, folder); })},
      {"pixels", pipeline.samples.pixels},
      {"fix", pipeline.fixes},
      {"then", pipeline.then}};
}

Pipeline storedPipeline(const json& json, const fs::path& folder) {
  const auto samples =
      transformed(json.value("samples", json::array()),
                  [&](const nlohmann::json& name) { return storedPath(name, folder); });
  return {.passes = json.contains("passes") && !json.value("recommended", false)
                        ? std::optional(json.at("passes").get<Strings>())
                        : std::nullopt,
          .target = Target::parse(json.value("target", "cpu")),
          .layout = parseLayout(json.value("layout", "")),
          .keep = json.value("keep", Strings()),
          .skip = json.value("skip", Strings()),
          .within = json.value("within", ""),
          .fuseTraining = json.value("fuse_training", false),
          .freeBorders = json.value("free_io", false),
          .opset = json.value("opset", 0),
          .stripsOrigins = json.value("strip_origins", false),
          .precision = json.value("precision", ""),
          .integerBorders = json.value("integer_io", false),
          .maxError = json.value("max_error", 0.0),
          .samples = {samples, json.value("pixels", "")},
          .fixes = json.value("fix", Strings()),
          .then = json.value("then", Strings())};
}

json toStored(const ModelRequest& request, const fs::path& folder) {
  return {{"path", pathToStore(request.path, folder)},
          {"example", request.example},
          {"tags", request.choice.tags},
          {"signature", request.choice.signature},
          {"inputs", request.inputs},
          {"input_shapes", request.inputShapes},
          {"set", request.values},
          {"compare", pathToStore(request.other, folder)},
          {"ignore_devices", request.comparing.ignoresDevices},
          {"ignore_hints", request.comparing.ignoresHints},
          {"run", request.run.value_or(1)}};
}

ModelRequest storedRequest(const json& json, const fs::path& folder) {
  const auto located = [&](const char* key) {
    return storedPath(json.value(key, nlohmann::json("")), folder);
  };
  const int run = json.value("run", 1);
  return {.path = located("path"),
          .example = json.value("example", ""),
          .choice = {json.value("tags", Strings()), json.value("signature", "")},
          .inputs = json.value("inputs", Strings()),
          .inputShapes = json.value("input_shapes", Strings()),
          .values = json.value("set", Strings()),
          .other = located("compare"),
          .comparing = {json.value("ignore_devices", false), json.value("ignore_hints", false)},
          .run = run == 1 ? std::nullopt : std::optional(run)};
}

int indexNamed(const json& name, std::span<const std::string_view> names) {
  const auto found = std::ranges::find(names, name.get<std::string>());
  if (found == names.end()) fail("{} means nothing here", name.dump());
  return static_cast<int>(found - names.begin());
}

json toStored(const Folding& folding) {
  json stored{{"mode", kFoldingModes.at(static_cast<std::size_t>(folding.mode))},
              {"open", folding.open},
              {"box_composites", folding.boxesComposites},
              {"open_composites", folding.openComposites}};
  if (!folding.hidden) return stored;
  stored["hidden"] = json::array();
  for (const auto& [chore, name] : kChores)
    if (folding.hidden->contains(chore)) stored["hidden"].push_back(name);
  return stored;
}

Folding storedFolding(const json& json) {
  using Keys = std::set<std::string>;
  Folding folding{.mode = static_cast<Folding::Mode>(indexNamed(json.at("mode"), kFoldingModes)),
                  .open = json.value("open", Keys()),
                  .boxesComposites = json.value("box_composites", true),
                  .openComposites = json.value("open_composites", Keys())};
  if (!json.contains("hidden")) return folding;
  folding.hidden.emplace();
  for (const Keys hidden = json.at("hidden"); const auto& [chore, name] : kChores)
    if (hidden.contains(name)) folding.hidden->insert(chore);
  return folding;
}

void readStored(const std::string& name, std::string_view format, int version,
                const std::function<void(const json&)>& read) {
  try {
    // The built-in lessons are resources, which only Qt can open.
    QFile file(QString::fromStdString(name));
    if (!name.starts_with(":/") || !file.open(QFile::ReadOnly)) openToRead(file, name);
    const json document = json::parse(QTextStream(&file).readAll().toStdString());
    if (!document.is_object() || document.value("grapnel", "") != format)
      fail("this is no {}", format);
    if (const int found = document.at("version"); found > version)
      fail("this {} has version {}, and needs a newer Grapnel", format, found);
    read(document);
  } catch (const json::exception& error) {
    const std::string_view cause = error.what();
    fail("{}: this {} is damaged: {}", name, format, cause.substr(cause.find("] ") + 2));
  } catch (const Error& error) {
    fail("{}: {}", name, error.what());
  }
}

}  // namespace grapnel
