#include "app/workspace.h"

#include <QCryptographicHash>

#include "app/stored.h"
#include "core/files/json.h"
#include "core/files/open_qfile.h"
#include "core/files/paths.h"
#include "core/tensorflow/files/grappler_dumps.h"
#include "core/tensorflow/files/model_paths.h"
#include "passes/pipelines/edits.h"
#include "passes/tools/lab/lab.h"

namespace grapnel {

namespace {

namespace fs = std::filesystem;
using nlohmann::json;

// In the order of Breakpoint::Kind.
constexpr std::array<std::string_view, 3> kBreakpointKinds{"node", "op", "rule"};

}  // namespace

Workspace readWorkspace(const fs::path& path) {
  Workspace workspace;
  readStored(path, "workspace", Workspace::kVersion, [&](const json& file) {
    const json& lab = file.at("lab");
    const fs::path folder = fs::absolute(path).parent_path();
    workspace = {.model = storedRequest(file.at("model"), folder),
                 .hash = file.at("sha256"),
                 .pipeline = storedPipeline(file.at("pipeline"), folder),
                 .function = file.at("function"),
                 .range = {file.at("steps").at(0), file.at("steps").at(1)},
                 .notes = file.at("notes"),
                 .lab = {lab.at("nodes"), lab.at("step"), labReportsFromJson(lab.dump())}};
    // Version 1 has none.
    if (file.contains("edits"))
      workspace.pipeline.edits = editsFromJson(file.at("edits").dump(), folder);
    for (const json& breakpoint : file.at("breakpoints"))
      workspace.breakpoints.toggle(
          {static_cast<Breakpoint::Kind>(indexNamed(breakpoint.at("on"), kBreakpointKinds)),
           breakpoint.at("name")});
    for (const json& groups : file.at("groups"))
      workspace.foldings[groups.at("function")] = storedFolding(groups);
  });
  return workspace;
}

std::string toJson(const Workspace& workspace, const fs::path& folder) {
  json file{{"grapnel", "workspace"},
            {"version", Workspace::kVersion},
            {"model", toStored(workspace.model, folder)},
            {"sha256", workspace.hash},
            {"pipeline", toStored(workspace.pipeline, folder)},
            {"edits", json::parse(editsToJson(workspace.pipeline.edits, folder))},
            {"function", workspace.function},
            {"steps", {workspace.range.from, workspace.range.to}},
            {"notes", workspace.notes},
            {"breakpoints", json::array()},
            {"groups", json::array()},
            {"lab", json::parse(toJson(workspace.lab.reports))}};
  file["lab"].update({{"nodes", workspace.lab.nodes}, {"step", workspace.lab.position}});
  for (const auto& [kind, name] : workspace.breakpoints.all())
    file["breakpoints"].push_back(
        {{"on", kBreakpointKinds.at(static_cast<std::size_t>(kind))}, {"name", name}});
  for (const auto& [function, folding] : workspace.foldings)
    file["groups"].emplace_back(toStored(folding))["function"] = function;
  return toDocument(file);
}

std::string hashOf(const ModelRequest& model) {
  if (!fs::exists(model.path) || !findGrapplerRuns(model.path).empty()) return "";
  const fs::path graph = modelFileAt(model.path);
  const Container container =
      graph.extension() == ".meta" ? Container::MetaGraph : Container::SavedModel;
  QCryptographicHash hash(QCryptographicHash::Sha256);
  for (const fs::path& part : {graph, checkpointPrefix(graph, container) += ".index"})
    if (QFile file; isFile(part)) {
      openToRead(file, part);
      hash.addData(&file);
    }
  return hash.result().toHex().toStdString();
}

}  // namespace grapnel
