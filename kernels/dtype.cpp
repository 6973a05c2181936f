#include "kernels/dtype.h"

#include <array>

namespace grapnel {
namespace {

struct Facts {
  std::string_view name;
  std::size_t bytes;
};

const Facts& factsOf(DType type) {
  static constexpr auto kFacts = std::to_array<Facts>({
      {"unknown", 0},
      {"float32", 4},
      {"float64", 8},
      {"int32", 4},
      {"uint8", 1},
      {"int16", 2},
      {"int8", 1},
      {"string", 0},
      {"complex64", 8},
      {"int64", 8},
      {"bool", 1},
      {"qint8", 1},
      {"quint8", 1},
      {"qint32", 4},
      {"bfloat16", 2},
      {"qint16", 2},
      {"quint16", 2},
      {"uint16", 2},
      {"complex128", 16},
      {"float16", 2},
      {"resource", 0},
      {"variant", 0},
      {"uint32", 4},
      {"uint64", 8},
      {"float8_e5m2", 0},
      {"float8_e4m3fn", 0},
      {"float8_e4m3fnuz", 0},
      {"float8_e4m3b11fnuz", 0},
      {"float8_e5m2fnuz", 0},
      {"int4", 0},
      {"uint4", 0},
      {"int2", 0},
      {"uint2", 0},
      {"float4_e2m1", 0},
      {"float8_e8m0", 0},
      {"float6_e2m3", 0},
      {"float6_e3m2", 0},
  });
  const auto index = static_cast<std::size_t>(type);
  return kFacts[index < kFacts.size() ? index : 0];
}

}  // namespace

std::size_t byteSize(DType type) { return factsOf(type).bytes; }

std::string_view toString(DType type) { return factsOf(type).name; }

bool isFloating(DType type) {
  using enum DType;
  return type == Float32 || type == Float64 || type == Float16 || type == BFloat16;
}

bool isNumeric(DType type) {
  return byteSize(type) > 0 && type != DType::Complex64 && type != DType::Complex128;
}

}  // namespace grapnel
