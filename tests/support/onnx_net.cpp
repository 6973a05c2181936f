#include "tests/support/onnx_net.h"

#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include "core/analysis/summary.h"
#include "core/formats/model_file.h"
#include "core/graph/words.h"
#include "core/onnx/files/codec.h"
#include "core/onnx/ops/ops.h"
#include "core/runtime/feeds.h"
#include "names/onnx.h"
#include "passes/tools/export.h"

namespace grapnel::test {

OnnxNet::OnnxNet(int opset) {
  message.set_ir_version(9);
  message.add_opset_import()->set_version(opset);
  graph().set_name("net");
}

std::string OnnxNet::input(const std::string& name, const Names& sizes, DType dtype) {
  onnx::pb::ValueInfo& info = *graph().add_input();
  info.set_name(name);
  onnx::encodeType({.dtype = dtype, .shape = Shape::scalar()}, *info.mutable_type());
  for (const std::string& size : sizes) {
    auto& dim = *info.mutable_type()->mutable_tensor_type()->mutable_shape()->add_dim();
    std::isdigit(size[0]) != 0 ? dim.set_dim_value(std::stoll(size)) : dim.set_dim_param(size);
  }
  return name;
}

std::string OnnxNet::constant(const Tensor& value) {
  onnx::pb::Attribute holder;
  onnx::encodeAttribute({onnx::attr::value, Constant::of(value)}, holder);
  onnx::pb::Tensor& tensor = *graph().add_initializer() = holder.t();
  tensor.set_raw_data(value.data<char>(), value.bytes());
  tensor.set_name(fmt::format("{}.w{}", graph().name(), graph().initializer_size()));
  return tensor.name();
}

std::string OnnxNet::weights(const Dims& dims, double low, double high) {
  return constant(Tensor::random(DType::Float32, dims, low, high, graph().initializer_size()));
}

std::string OnnxNet::integers(const Dims& values) {
  return constant(Constant::ofInts(values, {std::ssize(values)}, DType::Int64)->dense());
}

std::string OnnxNet::add(const std::string& name, const std::string& op, const Names& inputs,
                         const Attributes& attributes) {
  onnx::pb::Node& node = *graph().add_node();
  node.set_op_type(op);
  node.mutable_input()->Assign(inputs.begin(), inputs.end());
  forEachWord(name, [&](std::string_view output) { node.add_output(std::string(output)); });
  for (const Attribute& attribute : attributes.items())
    onnx::encodeAttribute(attribute, *node.add_attribute());
  return node.output(0);
}

std::string OnnxNet::transpose(const std::string& name, const std::string& x,
                               const Dims& permutation) {
  return add(name, "Transpose", {x}, {{onnx::attr::perm, permutation}});
}

std::string OnnxNet::conv(const std::string& name, const std::string& x,
                          const Attributes& attributes) {
  return add(name, "Conv", {x, weights({4, 4, 3, 3})}, attributes);
}

std::string OnnxNet::norm(const std::string& name, const std::string& x, Dim channels) {
  return add(name, "BatchNormalization",
             {x, weights({channels}), weights({channels}), weights({channels}),
              weights({channels}, 0.5, 1.5)});
}

void OnnxNet::output(const std::string& name) { graph().add_output()->set_name(name); }

void OnnxNet::body(const std::string& attribute, const OnnxNet& inner) {
  onnx::pb::Attribute& holder = *graph().mutable_node()->rbegin()->add_attribute();
  holder.set_name(attribute);
  holder.set_type(onnx::kGraph);
  *holder.mutable_g() = inner.message.graph();
}

std::string OnnxNet::save(const Scratch& folder, const std::string& name) const {
  OnnxNet whole = *this;
  if (whole.graph().output().empty()) whole.output(whole.graph().node().rbegin()->output(0));
  return folder.write(name, whole.message.SerializeAsString());
}

// The file stays to the end of the tests, since an engine loads it by itself.
Model OnnxNet::finish() const {
  static const Scratch kFolder;
  static int count = 0;
  return readModel(save(kFolder, fmt::format("{}.onnx", count++)));
}

std::string opsOf(const Model& model) {
  Names ops;
  for (const auto& [op, count] : summarize(model.graph()).nodesByOp)
    ops.insert(ops.end(), count, op);
  return fmt::format("{}", fmt::join(ops, " "));
}

Model optimized(const Model& model, const Pipeline& pipeline) {
  const Scratch folder;
  const History history = runPipeline(model, pipeline);
  const std::string path =
      folder.path("out" + std::string(extensionOf(history.result().dialect->format())));
  exportModel(history, history.size(), pipeline, path);
  Model result = readModel(path);
  const Names outputs = keptOutputs(model, pipeline);
  EXPECT_EQ(keptOutputs(result, {}), outputs);
  for (const auto& [batch, extent] : {std::pair{1, 4}, {3, 6}}) {
    const NamedFeeds feeds = drawInputs(model, outputs, {}, batch, 1, extent);
    const std::vector<Tensor> expected = programFor(model, feeds, outputs, {}).run();
    const std::vector<Tensor> got = programFor(result, feeds, outputs, {}).run();
    for (std::size_t i = 0; i < outputs.size(); ++i)
      EXPECT_LE(relativeError(got[i], expected[i]), 1e-4) << outputs[i];
  }
  return result;
}

}  // namespace grapnel::test
