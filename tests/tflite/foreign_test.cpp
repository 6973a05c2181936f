// Files that name and lay out their tensors as other converters do.
#include <gmock/gmock.h>

#include "core/verify/verify.h"
#include "names/onnx.h"
#include "passes/pipelines/driver.h"
#include "tests/support/onnx_net.h"

namespace grapnel::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

struct Spelling {
  // Before each name.
  std::string prefix;
  bool hasChannelsLast = false;
  // What the filter of the middle convolution is multiplied by.
  double fault = 1;
  std::string side = "24";
};

// Three convolutions, beside a second input of the same shape.
Model network(const Spelling& how) {
  OnnxNet net;
  const auto named = [&](const char* name) { return how.prefix + name; };
  const auto input = [&](const char* name) {
    if (!how.hasChannelsLast) return net.input(named(name), {"1", "8", how.side, how.side});
    return net.transpose(named(name) + "_first",
                         net.input(named(name), {"1", how.side, how.side, "8"}), {0, 3, 1, 2});
  };
  const auto layer = [&](const char* name, const std::string& x, std::uint32_t seed,
                         double factor) {
    const Tensor filter =
        Tensor::random(DType::Float32, {8, 8, 3, 3}, -0.2 * factor, 0.2 * factor, seed);
    return net.add(named(name), "Conv", {x, net.constant(filter)},
                   {{onnx::attr::pads, Dims{1, 1, 1, 1}}});
  };
  // Another converter may list them in another order.
  const std::string early = input(how.prefix.empty() ? "image" : "depth");
  const std::string late = input(how.prefix.empty() ? "depth" : "image");
  const std::string first = layer("first", how.prefix.empty() ? early : late, 1, 1);
  const std::string middle = layer("middle", net.add(named("relu"), "Relu", {first}), 2, how.fault);
  const std::string y =
      layer("y", net.add(named("sum"), "Add", {middle, how.prefix.empty() ? late : early}), 3, 1);
  if (how.hasChannelsLast) net.transpose(named("out"), y, {0, 2, 3, 1});
  return net.finish();
}

Verification against(const Spelling& theirs) {
  const Model converted = optimized(network(theirs), {.target = {Target::Kind::TfLite}});
  return verify(network({.side = theirs.side}), converted, {"y"}, {.findsBorders = true});
}

TEST(ForeignConversion, IsMatchedAcrossNamesAndLayouts) {
  // With sides of 8, the shapes fit in either layout.
  for (const char* side : {"24", "8"}) {
    const Verification verdict = against({"their_", true, 1, side});
    EXPECT_EQ(verdict.outcome(), Agreement::Same) << verdict.summary();
    EXPECT_THAT(verdict.coverage.borders,
                ElementsAre("depth is called their_depth and has its channels last",
                            "image is called their_image and has its channels last",
                            "y is called their_out and has its channels last"));
  }
}

TEST(ForeignConversion, NamesTheFirstOpThatIsWrong) {
  const Verification verdict = against({"their_", true, 1.02});
  EXPECT_EQ(verdict.outcome(), Agreement::Different);
  EXPECT_THAT(
      verdict.summary(),
      HasSubstr(
          "The first op that is wrong is their_middle (CONV_2D). It stands for middle (Conv)."));
}

TEST(ForeignConversion, MayHaveQuantizedBorders) {
  const auto doubled = [](bool isQuantized, double factor) {
    OnnxNet net;
    const std::string step = net.constant(Tensor::filled(DType::Float32, {}, 0.02));
    const std::string zero = net.constant(Tensor::filled(DType::Int8, {}, 3));
    std::string x = net.input("x", {"1", "300"}, isQuantized ? DType::Int8 : DType::Float32);
    if (isQuantized) x = net.add("real", "DequantizeLinear", {x, step, zero});
    x = net.add(isQuantized ? "twice" : "y", "Mul", {x, net.weights({}, factor, factor)});
    if (isQuantized) net.add("y", "QuantizeLinear", {x, step, zero});
    return isQuantized ? optimized(net.finish(), {.target = {Target::Kind::TfLite}}) : net.finish();
  };
  const auto outcomeWith = [&](double factor) {
    return verify(doubled(false, 2), doubled(true, factor), {"y"}, {.findsBorders = true})
        .outcome();
  };
  EXPECT_EQ(outcomeWith(2), Agreement::Same);
  EXPECT_EQ(outcomeWith(1), Agreement::Different);
}

}  // namespace
}  // namespace grapnel::test
