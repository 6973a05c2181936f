#pragma once

#include <cstdint>
#include <string_view>

namespace grapnel {

enum class Format : std::uint8_t { TensorFlow, Onnx, TfLite };

constexpr std::string_view toString(Format format) {
  if (format == Format::TfLite) return "TFLite";
  return format == Format::Onnx ? "ONNX" : "TensorFlow";
}

}  // namespace grapnel
