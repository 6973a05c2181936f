#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace grapnel {

// Fails with the cause alone, for the caller to say which file it is.
std::string readFile(const std::filesystem::path& path);

// Up to so many of its first bytes; none where it is no file that can be read.
std::string headOf(const std::filesystem::path& path, std::size_t bytes);

// Fails, with what the file is and the way forward, where its first bytes are another format's.
void refuseForeignFile(std::string_view head, const std::filesystem::path& path);

}  // namespace grapnel
