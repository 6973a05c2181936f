#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/graph/node.h"

namespace grapnel {

// What a graph is optimized for. A description, never a probe of this machine.
struct Target {
  enum class Kind : std::uint8_t { Cpu, Portable, OneDnn, Gpu, TfLite };

  Kind kind = Kind::Cpu;
  // A GPU's compute capability.
  double capability = 0;

  // "cpu", "portable", "onednn", "gpu", "gpu:7.5" or "tflite".
  static Target parse(std::string_view text);

  bool isGpu() const { return kind == Kind::Gpu; }
  bool isOneDnn() const { return kind == Kind::OneDnn; }
  // An ONNX model is converted for it.
  bool isTfLite() const { return kind == Kind::TfLite; }
  // Stock CPU kernels are NHWC.
  bool runsChannelsFirst() const { return isGpu() || isOneDnn(); }
  // Whether a node on this device runs on the target. One with no kind of device does.
  bool hosts(std::string_view device) const;

  // Whether the device is of a kind that the target does not have, or on another machine.
  bool lacks(std::string_view device) const;
  bool operator==(const Target&) const = default;
};

std::string toString(const Target& target);

// False where the target has no kernel for the node's layout.
bool runsOn(const Target& target, const Node& node);

}  // namespace grapnel
