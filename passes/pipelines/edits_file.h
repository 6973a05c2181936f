#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "passes/driver/hand_edit.h"

namespace grapnel {

// A JSON document with a version. The paths in it are relative to `folder`.
std::string editsToJson(const std::vector<HandEdit>& edits, const std::filesystem::path& folder);
// Fails where it is damaged, or of a later version.
std::vector<HandEdit> editsFromJson(std::string_view text, const std::filesystem::path& folder);

// Of a file with that document, or of a workspace, which has it under the key "edits".
std::vector<HandEdit> readEdits(const std::filesystem::path& path);

}  // namespace grapnel
