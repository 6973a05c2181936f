#include "passes/driver/target.h"

#include <algorithm>
#include <charconv>

#include "kernels/error.h"

namespace grapnel {
namespace {

constexpr double kDefaultCapability = 9.0;

// "gpu" in "/job:worker/device:GPU:0" and in the older "/gpu:0".
std::string deviceKind(std::string_view device) {
  std::string name(device);
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  constexpr std::string_view kField = "device:";
  if (const std::size_t field = name.find(kField); field != std::string::npos) {
    const std::size_t start = field + kField.size();
    return name.substr(start, name.find_first_of(":/", start) - start);
  }
  for (const char* kind : {"cpu", "gpu"})
    if (("/" + name).find(fmt::format("/{}:", kind)) != std::string::npos) return kind;
  return "";
}

}  // namespace

Target Target::parse(std::string_view text) {
  if (text == "cpu") return {Kind::Cpu};
  if (text == "portable") return {Kind::Portable};
  if (text == "onednn") return {Kind::OneDnn};
  if (text == "tflite") return {Kind::TfLite};
  if (text == "tflite-gpu") return {Kind::TfLiteGpu};
  if (text == "onnx") return {Kind::Onnx};
  if (text == "gpu") return {Kind::Gpu, kDefaultCapability};
  if (text.starts_with("gpu:")) {
    double capability = 0;
    const char* const end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + 4, end, capability);
    if (error == std::errc() && stop == end && capability >= 1 && capability < 30)
      return {Kind::Gpu, capability};
  }
  fail(
      "{} is no target: use cpu, portable, onednn, onnx, tflite, tflite-gpu, or gpu with a compute "
      "capability, as in "
      "gpu:7.5",
      text);
}

bool Target::hosts(std::string_view device) const {
  if (device.empty()) return true;
  const std::string named = deviceKind(device);
  return named.empty() || named == "*" || named.ends_with(isGpu() ? "gpu" : "cpu");
}

std::string toString(const Target& target) {
  if (target.isGpu()) return fmt::format("gpu:{:.1f}", target.capability);
  if (target.isOneDnn()) return "onednn";
  if (target.isTfLite()) return target.kind == Target::Kind::TfLite ? "tflite" : "tflite-gpu";
  if (target.kind == Target::Kind::Onnx) return "onnx";
  return target.kind == Target::Kind::Cpu ? "cpu" : "portable";
}

bool Target::lacks(std::string_view device) const {
  const bool remote = device.find("job:") != std::string_view::npos &&
                      device.find("job:localhost") == std::string_view::npos;
  return remote || (!hosts(device) && !Target().hosts(device));
}

bool runsOn(const Target& target, const Node& node) {
  return target.runsChannelsFirst() || node.dataFormat() != Layout::ChannelsFirst ||
         !node.has(Trait::ChannelsLastOnCpu);
}

}  // namespace grapnel
