// The parts of TensorFlow's table of ops. Each lies beside the functions that its rows name.
#pragma once

#include "core/ops/op_table.h"

// The shape rules that several parts name.
namespace grapnel::shapes {

void pool(Inference& inference);
void batchNorm(Inference& inference);
void imagePatches(Inference& inference);

// A quantized op gives the shape of its plain form, and then a minimum and a maximum.
template <ShapeRule kPlain>
void quantized(Inference& inference) {
  scalars(inference);
  inference.set(Shape());
  kPlain(inference);
}

template <int kInput>
void spelledBy(Inference& inference) {
  inference.set(inference.shapeFromValues(kInput));
}

}  // namespace grapnel::shapes

namespace grapnel::rows {

using enum Category;
using enum GrapplerRanks;
using enum PortRole;
using namespace shapes;
using Form = LayoutForm;
using P = Pointwise;

constexpr Layout kNhwc = Layout::ChannelsLast;

// These take the ranks at which Grappler converts the op, and the roles of its inputs and outputs.
constexpr LayoutFacts sensitive(GrapplerRanks ranks, PortRoles inputs = {Data},
                                PortRoles outputs = {Data}, Form form = Form::Plain) {
  return {LayoutRole::Sensitive, inputs, outputs, form, Layout::Unknown, ranks};
}

constexpr LayoutFacts anyLayout(GrapplerRanks ranks, PortRoles inputs = {Data},
                                PortRoles outputs = {Data}, Form form = Form::Plain) {
  return {LayoutRole::Agnostic, inputs, outputs, form, Layout::Unknown, ranks};
}

std::span<const OpRow> meaningRows();
std::span<const OpRow> dataRows();
std::span<const OpRow> stateRows();

}  // namespace grapnel::rows
