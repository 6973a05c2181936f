#pragma once

#include <span>
#include <string>
#include <string_view>

#include "passes/driver/context.h"

namespace grapnel {

struct Pass {
  enum class Reach : std::uint8_t { MainGraph, CalledFunctions, AllFunctions };

  std::string_view name;
  std::string_view summary;
  std::span<const Rule> rules;
  // Each rewrites one graph. Null for a format that the pass is not for.
  void (*onTensorFlow)(Context&);
  void (*onOnnx)(Context&);
  void (*onTfLite)(Context&);
  // What to say when no node was even a candidate.
  std::string_view nothingToDo;
  // In TensorFlow. The bodies of other formats are within reach where an op calls them directly.
  Reach reach = Reach::CalledFunctions;
  // For a pass that converts layouts: fixes the layout for the whole model, if the pipeline leaves
  // it open, and says what decided it.
  std::string (*chooseLayout)(const Model&, const Scope&, Pipeline&) = nullptr;
  // For a pass that an engine runs on the whole model, in place of the functions above. It gives
  // the note on the pass.
  std::string (*replay)(History&, const Pipeline&, const Scope&, const Progress&) = nullptr;

  auto runFor(Format format) const {
    if (format == Format::TfLite) return onTfLite;
    return format == Format::Onnx ? onOnnx : onTensorFlow;
  }
};

std::span<const Pass> allPasses();
// Fails where there is none of that name.
const Pass& findPass(std::string_view name);

}  // namespace grapnel
