#pragma once

#include <filesystem>
#include <vector>

// A file's name is any bytes, and Qt holds only UTF-8. So no path passes through Qt in `core`.

namespace grapnel {

// These follow links, and are false where they cannot tell.
bool isFile(const std::filesystem::path& path);
bool isFolder(const std::filesystem::path& path);
// Whether anything has the name, even a link to nothing.
bool isTaken(const std::filesystem::path& path);

// Where a write to `path` lands: absolute, and behind all links, whether or not it exists.
std::filesystem::path realPath(const std::filesystem::path& path);
bool isSameFile(const std::filesystem::path& a, const std::filesystem::path& b);
// By their spelling alone.
bool liesIn(const std::filesystem::path& path, const std::filesystem::path& folder);

// The files of a folder, in order; none where it cannot be read.
std::vector<std::filesystem::path> filesIn(const std::filesystem::path& folder);
// In lower case, with its dot.
std::string endingOf(const std::filesystem::path& path);
bool isUtf8(const std::filesystem::path& path);

}  // namespace grapnel
