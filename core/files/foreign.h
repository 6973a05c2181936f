#pragma once

#include <filesystem>
#include <string_view>

namespace grapnel {

// Fails, with what the file is and the way forward, where its first bytes are another format's.
void refuseForeignFile(std::string_view head, const std::filesystem::path& path);

}  // namespace grapnel
