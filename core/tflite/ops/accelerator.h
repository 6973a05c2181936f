// What LiteRT 2.4's GPU accelerator takes and gets right. tests/conformance/on_gpu.py holds this
// against the accelerator itself.
#pragma once

#include <optional>
#include <string>

#include "core/graph/graph.h"

namespace grapnel::tflite {

constexpr int kHighestRankOnGpu = 4;
// It holds integer constants as floats.
constexpr double kLargestExactOnGpu = 0x1p24;

struct GpuFault {
  enum class Cause : std::uint8_t { Op, Type, Rank, Operands };

  Cause cause = Cause::Op;
  // The end of a sentence on the node.
  std::string why;
  // Whether the accelerator gives wrong numbers, and does not just leave the node to the CPU.
  bool miscomputes = false;
};

std::optional<GpuFault> gpuFaultAt(const Graph& graph, const Node& node);

}  // namespace grapnel::tflite
