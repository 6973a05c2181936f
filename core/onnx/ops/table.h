// The parts of ONNX's table of ops. Each lies beside the functions that its rows name.
#pragma once

#include "core/ops/inference.h"
#include "core/ops/op_table.h"
#include "core/ops/reading.h"

namespace grapnel::onnx {

constexpr LayoutFacts kChannelsFirst = onlyIn(Layout::ChannelsFirst);
constexpr LayoutFacts kReduce = agnostic({PortRole::Data}, LayoutForm::Reduce);

std::span<const OpRow> arithmeticRows();
std::span<const OpRow> arrayRows();
std::span<const OpRow> sequenceRows();
std::span<const OpRow> imageRows();
std::span<const OpRow> integerRows();
std::span<const OpRow> formulaRows();
// Of the ops that only ONNX has.
std::span<const OpRow> ownRows();

// Readers that several parts use.
namespace read {
Meaning convolution(const Reading& at);
Meaning pool(const Reading& at);
Meaning globalPool(const Reading& at);
}  // namespace read

// The shape rule of a constant, whose value later readers find in its type.
void inferStored(Inference& inference);

// How ONNX Runtime departs from ONNX's specification at the node, as the end of a sentence; empty
// where they agree.
std::string departureAt(const Graph& graph, const Node& node);

// The shape rule of a meaning, less the sizes on which they disagree.
void inferAgreedSizes(Inference& inference);

}  // namespace grapnel::onnx
