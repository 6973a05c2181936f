#pragma once

#include <Eigen/Core>

#include <cstdint>

#include "kernels/dtype.h"
#include "kernels/error.h"

namespace grapnel {

// Calls `visit` with a value of the C++ type that holds the elements of `type`.
template <class Visitor>
void visitNumeric(DType type, Visitor&& visit) {
  switch (type) {
    using enum DType;
    case Float32: return visit(float{});
    case Float64: return visit(double{});
    case Float16: return visit(Eigen::half{});
    case BFloat16: return visit(Eigen::bfloat16{});
    case Int8:
    case QInt8: return visit(std::int8_t{});
    case Bool:
    case UInt8:
    case QUInt8: return visit(std::uint8_t{});
    case Int16:
    case QInt16: return visit(std::int16_t{});
    case UInt16:
    case QUInt16: return visit(std::uint16_t{});
    case Int32:
    case QInt32: return visit(std::int32_t{});
    case UInt32: return visit(std::uint32_t{});
    case Int64: return visit(std::int64_t{});
    case UInt64: return visit(std::uint64_t{});
    default: fail("there is no arithmetic on {} tensors", toString(type));
  }
}

}  // namespace grapnel
