#include "tests/support/scratch.h"

#include <filesystem>
#include <fstream>
#include <sstream>

namespace grapnel::test {

std::string Scratch::write(const std::string& name, std::string_view bytes) const {
  std::ofstream(path(name), std::ios::binary) << bytes;
  return path(name);
}

std::string Scratch::read(const std::string& name) const {
  return (std::ostringstream() << std::ifstream(path(name), std::ios::binary).rdbuf()).str();
}

bool Scratch::has(const std::string& name) const { return std::filesystem::exists(path(name)); }

}  // namespace grapnel::test
