#pragma once

#include <filesystem>
#include <functional>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace grapnel {

// Writes the parts one after another. The file appears whole, or what was there stays.
void writeFile(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

using Append = std::function<void(std::string_view)>;

// The same, for parts that need not all be in memory at once.
void streamFile(const std::filesystem::path& path,
                const std::function<void(const Append&)>& produce);

struct OutputFile {
  std::filesystem::path path;
  std::vector<std::string_view> parts;
};

// None of them appears until all are written.
void writeFiles(const std::vector<OutputFile>& files);

}  // namespace grapnel
