#include "core/files/foreign.h"

#include "kernels/error.h"

namespace grapnel {
namespace {

using namespace std::string_view_literals;

struct Foreign {
  std::size_t offset;
  std::string_view magic;
  std::string_view advice;
};

constexpr std::string_view kArchive = "an archive. Unpack it, and open the model inside";

constexpr Foreign kForeign[] = {
    {0, "version https://git-lfs", "a Git LFS pointer. Run `git lfs pull` to fetch the model"},
    {0, "\x89HDF", "a Keras HDF5 file. Load it in Keras, and open what `model.export()` writes"},
    {0, "\x93NUMPY", "a NumPy array, not a model"},
    {0, "\x1f\x8b", kArchive},
    {0, "BZh", kArchive},
    {0,
     "\xfd"
     "7zXZ",
     kArchive},
    {0, "7z\xbc\xaf", kArchive},
    {0, "\x28\xb5\x2f\xfd", kArchive},
    {257, "ustar\0"sv, kArchive},
    {257, "ustar  \0"sv, kArchive},
};

}  // namespace

void refuseForeignFile(std::string_view head) {
  for (const Foreign& foreign : kForeign)
    if (head.substr(std::min(foreign.offset, head.size())).starts_with(foreign.magic))
      fail("this is {}", foreign.advice);
  if (head.starts_with("PK\x03\x04")) {
    if (head.find("metadata.json") == std::string_view::npos) fail("this is {}", kArchive);
    fail("this is a .keras file. Load it in Keras, and open what `model.export()` writes");
  }
}

}  // namespace grapnel
