#include "core/files/input_file.h"

#include <fstream>

#include "core/files/open_qfile.h"
#include "core/files/paths.h"
#include "core/files/quoting.h"
#include "kernels/error.h"
#include "kernels/platform.h"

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

// The script takes the file's name and that of the result as its arguments.
[[noreturn]] void offerExport(std::string_view what, std::string_view script,
                              const std::filesystem::path& path, std::string_view ending) {
  const std::string result =
      std::filesystem::path(path).replace_extension().string() + std::string(ending);
  fail("this is {}. Run this line, and open what it writes:\n  python -c \"import sys, {}\" {} {}",
       what, script, shellWord(path), shellWord(result));
}

[[noreturn]] void offerKerasExport(std::string_view what, const std::filesystem::path& path) {
  if (path.string().ends_with(".weights.h5"))
    fail(
        "this Keras HDF5 file holds only weights. Build the model in Python, call its "
        "load_weights() and its export(), and open what that writes");
  offerExport(fmt::format("{}, which holds layers and no graph", what),
              "keras; keras.saving.load_model(sys.argv[1], compile=False).export(sys.argv[2])",
              path, "_exported");
}

[[noreturn]] void offerTorchExport(const std::filesystem::path& path) {
  offerExport(
      "a PyTorch file. Loading it runs its code, so go on only if you trust it. Put the shape of "
      "its input in place of 1, 3, 224, 224; if it holds only weights, build the model and call "
      "load_state_dict() in place of torch.load()",
      "torch; torch.onnx.export(torch.load(sys.argv[1], 'cpu', weights_only=False).eval(), "
      "(torch.rand(1, 3, 224, 224),), sys.argv[2], dynamo=False)",
      path, ".onnx");
}

}  // namespace

void openToRead(QFile& file, const std::filesystem::path& path) {
  if (isFolder(path)) fail("it is a folder");
  const int handle = platform::openToRead(path);
  if (handle < 0) fail("{}", std::generic_category().message(errno));
  if (!file.open(handle, QFile::ReadOnly | QFile::Unbuffered, QFile::AutoCloseHandle))
    fail("{}", file.errorString().toStdString());
}

std::string readFile(const std::filesystem::path& path) {
  QFile file;
  openToRead(file, path);
  std::string bytes(file.size(), 0);
  const qint64 count = file.read(bytes.data(), std::ssize(bytes));
  if (count < 0) fail("{}", file.errorString().toStdString());
  bytes.resize(count);
  // A pipe has no size.
  bytes += file.readAll().toStdString();
  return bytes;
}

std::string headOf(const std::filesystem::path& path, std::size_t bytes) {
  if (!isFile(path)) return "";
  std::string head(bytes, 0);
  std::ifstream file(path, std::ios::binary);
  head.resize(file.read(head.data(), std::ssize(head)).gcount());
  return head;
}

void refuseForeignFile(std::string_view head, const std::filesystem::path& path) {
  // Before version 1.6, PyTorch wrote a pickle that starts with this number.
  constexpr std::string_view kTorchPickle =
      "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  for (const Foreign& foreign : kForeign)
    if (head.substr(std::min(foreign.offset, head.size())).starts_with(foreign.magic))
      fail("this is {}", foreign.advice);
  if (head.starts_with("\x89HDF")) offerKerasExport("a Keras HDF5 file", path);
  if (head.starts_with(kTorchPickle)) offerTorchExport(path);
  if (!head.starts_with("PK\x03\x04")) return;
  const auto holds = [&](std::string_view name) {
    return head.find(name) != std::string_view::npos;
  };
  if (holds("metadata.json")) offerKerasExport("a .keras file", path);
  if (holds("/data.pkl") || path.extension() == ".pt" || path.extension() == ".pth")
    offerTorchExport(path);
  fail("this is {}", kArchive);
}

}  // namespace grapnel
