#include "core/tflite/ops/twins.h"

#include "core/tflite/ops/ops.h"

namespace grapnel::tflite {

namespace {

Dims withBatchAndChannels(Dims spatial) {
  spatial.insert(spatial.begin(), 1);
  spatial.push_back(1);
  return spatial;
}

}  // namespace

Node asTensorFlow(const Node& node, const Op& twin) {
  Node result{.id = node.id,
              .name = node.name,
              .op = &twin,
              .inputs = node.inputs,
              .attributes = node.attributes,
              .outputs = node.outputs};
  Attributes& attributes = result.attributes;
  for (const Attribute& usual : node.op->signature.defaults.items())
    if (!attributes.find(usual.name)) attributes.set(usual.name, usual.value);
  for (const Argument& input : twin.signature.inputs)
    if (!input.lengthAttribute.empty())
      attributes.set(input.lengthAttribute, Dim{node.inputCount()});
  for (const Argument& output : twin.signature.outputs)
    if (!output.lengthAttribute.empty())
      attributes.set(output.lengthAttribute, Dim{std::ssize(node.outputs)});
  if (twin.kind == Kind::Cast) attributes.set("DstT", node.output().dtype);
  if (twin.category == Category::Normalization)
    attributes.set("depth_radius", node.integer("radius"));
  if (twin.category != Category::Convolution && twin.category != Category::Pooling) return result;
  const Slide slide = slideOf(Shape(), node);
  attributes.set("strides", withBatchAndChannels(slide.strides));
  attributes.set("dilations", withBatchAndChannels(slide.dilations));
  if (twin.category == Category::Pooling) attributes.set("ksize", withBatchAndChannels(slide.size));
  return result;
}

void inferAsTwin(Inference& inference) {
  const Node twin = asTensorFlow(inference.node(), *twinOf(*inference.node().op));
  std::vector<TensorType> outputs(inference.outputCount());
  for (int port = 0; TensorType & output : outputs) output = inference.output(port++);
  Inference borrowed(inference.graph(), twin, outputs);
  twin.op->inferShapes(borrowed);
  for (int port = 0; TensorType & output : outputs) inference.output(port++) = std::move(output);
}

Tensors runAs(const Node& twin, const Invocation& call, const Tensors& inputs, std::any& memo) {
  return twin.op->kernel({twin, inputs, memo, call.variables, call.device, call.seed});
}

}  // namespace grapnel::tflite
