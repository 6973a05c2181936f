#pragma once

#include <nlohmann/json_fwd.hpp>

#include <filesystem>
#include <functional>

#include "app/model_request.h"
#include "passes/driver/pipeline.h"
#include "views/canvas/diagram.h"

namespace grapnel {

// What workspaces and lessons spell alike. A key that is absent has its default, and paths are
// relative to `folder`.
nlohmann::json toStored(const Pipeline& pipeline, const std::filesystem::path& folder);
nlohmann::json toStored(const ModelRequest& request, const std::filesystem::path& folder);
Pipeline storedPipeline(const nlohmann::json& json, const std::filesystem::path& folder);
ModelRequest storedRequest(const nlohmann::json& json, const std::filesystem::path& folder);

// All but `Folding::only`.
nlohmann::json toStored(const Folding& folding);
Folding storedFolding(const nlohmann::json& json);
// Fails where it is none of them.
int indexNamed(const nlohmann::json& name, std::span<const std::string_view> names);

// Gives `read` the document in a file of this format, as "workspace". Fails with the file and the
// cause where it is of another format or a later version, or where `read` throws.
void readStored(const std::string& name, std::string_view format, int version,
                const std::function<void(const nlohmann::json&)>& read);

}  // namespace grapnel
