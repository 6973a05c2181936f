#include <map>

#include "core/runtime/kernel.h"
#include "kernels/cpu/elementwise.h"

namespace grapnel {
namespace {

template <cpu::Unary kOp>
Tensors unary(const Invocation& call) {
  return {cpu::apply(kOp, call.inputs[0])};
}

template <cpu::Binary kOp>
Tensors binary(const Invocation& call) {
  return {cpu::apply(kOp, call.inputs[0], call.inputs[1])};
}

Tensors cast(const Invocation& call) { return {call.inputs[0].cast(call.node.dtype("DstT"))}; }

}  // namespace

Kernel findArithmeticKernel(std::string_view op) {
  using enum cpu::Unary;
  using enum cpu::Binary;
  static const std::map<std::string_view, Kernel> kKernels = {
      {"Relu", unary<Relu>},     {"Relu6", unary<Relu6>},
      {"Rsqrt", unary<Rsqrt>},   {"Sigmoid", unary<Sigmoid>},
      {"Tanh", unary<Tanh>},     {"Add", binary<Add>},
      {"AddV2", binary<Add>},    {"Sub", binary<Subtract>},
      {"Mul", binary<Multiply>}, {"Cast", cast}};
  const auto found = kKernels.find(op);
  return found == kKernels.end() ? nullptr : found->second;
}

}  // namespace grapnel
