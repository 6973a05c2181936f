#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/graph/node.h"

namespace grapnel {

// What a graph is optimized for. A description, never a probe of this machine.
struct Target {
  enum class Kind : std::uint8_t { Cpu, Portable, OneDnn, Gpu, TfLite, TfLiteGpu, Onnx };

  Kind kind = Kind::Cpu;
  // A GPU's compute capability.
  double capability = 0;

  // "cpu", "portable", "onednn", "gpu", "gpu:7.5", "tflite", "tflite-gpu" or "onnx".
  static Target parse(std::string_view text);

  bool isGpu() const { return kind == Kind::Gpu; }
  bool isOneDnn() const { return kind == Kind::OneDnn; }
  bool isTfLite() const { return kind == Kind::TfLite || kind == Kind::TfLiteGpu; }
  // The name of the format that a model is converted to for it; empty if it takes any.
  std::string_view format() const {
    return isTfLite() ? "TFLite" : (kind == Kind::Onnx ? "ONNX" : "");
  }
  // What it adds to the recommended passes of its format, each after a space.
  std::string_view lastPasses() const { return kind == Kind::TfLiteGpu ? " fit-gpu simplify" : ""; }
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
