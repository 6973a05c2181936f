#pragma once

#include <filesystem>
#include <initializer_list>
#include <string_view>

namespace grapnel {

// Writes the parts one after another. The file appears whole, or what was there stays.
void writeFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

}  // namespace grapnel
