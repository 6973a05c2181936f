// A tiny graph for each transposer and fusion, and its twin in which the rule declines.

#include "app/gallery/gallery.h"
#include "core/tensorflow/net.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

// Adds the nodes of an example or of its twin, after the input x, and names the last of them.
using Recipe = std::function<std::string(Net&, bool twin)>;

class Collection {
 public:
  void begin(std::string_view section, const char* pass, const char* target) {
    section_ = section;
    pipeline = {
        .passes = Names{pass}, .target = Target::parse(target), .layout = Layout::ChannelsFirst};
  }

  // `twin` says how the twin differs.
  void add(const std::string& name, std::string_view title, std::string_view rule, const char* twin,
           const Recipe& recipe) {
    for (const bool declines : {false, true}) {
      const auto build = [recipe, declines, dtype = dtype] {
        Net net;
        net.image("x", {2, 6, 8, 4}, dtype);
        net.output(recipe(net, declines));
        Model model = net.finish();
        // Some recipes bring an input of another shape.
        if (model.graph().uses(0).empty()) model.functions[0].graph.put(0, nullptr);
        return model;
      };
      examples.push_back({declines ? name + std::string(kTwinSuffix) : name, section_,
                          std::string(declines ? twin : title), pipeline, build, rule, declines});
    }
  }

  // For an op whose twin is merely on the wrong device.
  void addOp(const std::string& name, std::string_view title, std::string_view rule,
             const std::function<std::string(Net&)>& recipe) {
    const bool extends = rule == "extend";
    add(name, title, rule, "the node is pinned to the CPU", [=](Net& net, bool twin) {
      if (extends) net.conv("conv", "x");
      if (twin) net.placeOn("/device:CPU:0");
      return recipe(net);
    });
  }

  // For an op that follows a convolution.
  void addFollower(const std::string& name, std::string_view title, const char* twin,
                   const Recipe& recipe) {
    add(name, title, "extend", twin, [=](Net& net, bool declines) {
      net.conv("conv", "x");

      return recipe(net, declines);
    });
  }

  Pipeline pipeline;
  DType dtype = DType::Float32;
  std::vector<Example> examples;

 private:
  std::string_view section_;
};

Attributes sameWindow() { return {{attr::strides, Dims{1, 1, 1, 1}}, {attr::padding, "SAME"}}; }
std::string axis(Net& net, Dim value) { return net.integers("axis", {value}, Shape::scalar()); }
std::string paddings(Net& net) {
  return net.integers("paddings", {0, 0, 1, 1, 2, 2, 0, 0}, {4, 2});
}

void addSensitiveOps(Collection& all) {
  all.begin("Wrap: ops that name a layout", "layout", "gpu");
  const auto op = [&](const char* name, std::string_view title,
                      const std::function<std::string(Net&)>& recipe) {
    all.addOp(name, title, "wrap", recipe);
  };
  op("conv", op::Conv2D, [](Net& net) { return net.conv("conv", "x"); });
  op("conv-3d", op::Conv3D,
     [](Net& net) { return net.conv("conv", net.image("volume", {2, 4, 6, 8, 4})); });
  op("conv-input-gradient", op::Conv2DBackpropInput, [](Net& net) {
    return net.add("dx", op::Conv2DBackpropInput,
                   {net.integers("sizes", {2, 6, 8, 4}), net.weights("filter", {3, 3, 4, 4}), "x"},
                   sameWindow());
  });
  op("conv-filter-gradient", op::Conv2DBackpropFilter, [](Net& net) {
    return net.add("dFilter", op::Conv2DBackpropFilter,
                   {"x", net.integers("sizes", {3, 3, 4, 4}), net.image("dy")}, sameWindow());
  });
  op("pool", op::MaxPool, [](Net& net) { return net.pool("pool", op::MaxPool, {"x"}); });
  op("pool-v2", op::MaxPoolV2, [](Net& net) {
    const std::string window = net.integers("window", {1, 2, 2, 1});
    return net.add("pool", op::MaxPoolV2, {"x", window, window}, {{attr::padding, "VALID"}});
  });
  op("max-pool-gradient", op::MaxPoolGrad, [](Net& net) {
    return net.pool("dx", op::MaxPoolGrad,
                    {"x", net.pool("pool", op::MaxPool, {"x"}), net.image("dy", {2, 3, 4, 4})});
  });
  op("average-pool-gradient", op::AvgPoolGrad, [](Net& net) {
    return net.pool("dx", op::AvgPoolGrad, {net.integers("sizes", {2, 12, 16, 4}), "x"});
  });
  op("bias", op::BiasAdd, [](Net& net) { return net.bias("bias", "x"); });
  op("bias-gradient", op::BiasAddGrad,
     [](Net& net) { return net.add("dBias", op::BiasAddGrad, {"x"}); });
  op("norm", op::FusedBatchNorm, [](Net& net) { return net.norm("norm", "x"); });
  op("norm-gradient", op::FusedBatchNormGrad, [](Net& net) {
    return net.normGradient("dx", net.image("dy"), "x", net.norm("norm", "x", true));
  });
}

void addAgnosticOps(Collection& all) {
  all.begin("Extend: ops that work in any layout", "layout", "gpu");
  const auto op = [&](const char* name, OpName type, const std::function<Names(Net&)>& inputs,
                      const Attributes& attributes = {}) {
    all.addOp(name, type, "extend",
              [=](Net& net) { return net.add(name, type, inputs(net), attributes); });
  };
  const auto conv = [](Net&) { return Names{"conv"}; };
  const auto withX = [](Net&) { return Names{"conv", "x"}; };
  const auto ones = [](Net& net) { return net.integers("ones", {1, 1, 2, 1}); };
  const Attributes halves{{attr::num_split, std::int64_t{2}}};
  all.addFollower("unary", op::Relu, "it is a Softmax, which needs its layout",
                  [](Net& net, bool twin) {
                    return net.add("unary", twin ? op::Softmax : op::Relu, {"conv"});
                  });
  all.addFollower("binary", "Mul by a vector", "the factor is a matrix", [](Net& net, bool twin) {
    return net.add("binary", op::Mul, {"conv", net.weights("factor", twin ? Dims{8, 4} : Dims{4})});
  });
  op("unary-gradient", op::ReluGrad, withX);
  op("ternary", op::Betainc, [](Net&) { return Names{"x", "x", "conv"}; });
  op("add-n", op::AddN, withX);
  op("concat", op::ConcatV2, [](Net& net) { return Names{"conv", "x", axis(net, 3)}; });
  op("fill", op::Fill, [](Net& net) {
    return Names{net.add("shape", op::Shape, {"conv"}), net.weights("value", {})};
  });
  op("identity-n", op::IdentityN, withX);
  all.addFollower("merge", op::Merge, "one input is not converted", [](Net& net, bool twin) {
    return net.add("merge", op::Merge, {"conv", twin ? "x" : net.conv("other", "x")});
  });
  op("switch", op::Switch,
     [](Net& net) { return Names{"conv", net.input("flag", Shape::scalar(), DType::Bool)}; });
  op("pad", op::Pad, [](Net& net) { return Names{"conv", paddings(net)}; });
  all.addFollower("reduce", op::Mean, "it averages the height alone", [](Net& net, bool twin) {
    return net.add("reduce", op::Mean, {"conv", net.integers("axes", twin ? Dims{1} : Dims{1, 2})});
  });
  op("reverse", op::ReverseV2, [](Net& net) { return Names{"conv", net.integers("axes", {2})}; });
  op("select", op::Select,
     [](Net& net) { return Names{net.image("mask", {2, 6, 8, 4}, DType::Bool), "conv", "x"}; });
  op("shape", op::Shape, conv);
  op("shape-n", op::ShapeN, withX);
  op("slice", op::Slice, [=](Net& net) { return Names{"conv", ones(net), "ones"}; });
  op("split", op::Split, [](Net& net) { return Names{axis(net, 3), "conv"}; }, halves);
  op(
      "split-v", op::SplitV,
      [](Net& net) { return Names{"conv", net.integers("sizes", {1, 3}), axis(net, 3)}; }, halves);
  all.add("squeeze", op::Squeeze, "extend", "it drops the height alone", [](Net& net, bool twin) {
    return net.add("squeeze", op::Squeeze, {net.conv("conv", net.image("pixel", {2, 1, 1, 4}))},
                   {{attr::squeeze_dims, twin ? Dims{1} : Dims{1, 2}}});
  });
  all.addFollower("strided-slice", op::StridedSlice, "it has an ellipsis",
                  [=](Net& net, bool twin) {
                    return net.add("slice", op::StridedSlice,
                                   {"conv", net.integers("begin", {0, 1, 2, 0}),
                                    net.integers("end", {1, 4, 6, 3}), ones(net)},
                                   {{attr::ellipsis_mask, std::int64_t{twin ? 2 : 0}}});
                  });
  op("tile", op::Tile, [=](Net& net) { return Names{"conv", ones(net)}; });
}

void addCancellations(Collection& all) {
  all.begin("Cancel", "layout", "gpu");
  const auto given = [](Net& net) {
    return net.add("given", op::Transpose,
                   {net.input("planes", {2, 4, 6, 8}), net.integers("order", {0, 2, 3, 1})});
  };
  all.add("cancel", "An inverse pair", "cancel", "one was in the graph before",
          [=](Net& net, bool twin) {
            return net.conv("second", twin ? given(net) : net.conv("first", "x"));
          });
  all.add("cancel-around-pad", "Around a Pad", "cancel-around-pad", "the paddings are fed",
          [=](Net& net, bool twin) {
            return net.conv("conv",
                            net.add("pad", op::Pad,
                                    {given(net), twin ? net.input("paddings", {4, 2}, DType::Int32)
                                                      : paddings(net)}));
          });
}

void addFusions(Collection& all) {
  const auto relu = [](Net& net, const std::string& x) { return net.add("relu", op::Relu, {x}); };
  // Another reader keeps a value from vanishing into a fused op.
  const auto watched = [](Net& net, const std::string& x, bool twin) {
    if (twin) net.output(x, "watcher");
    return x;
  };
  constexpr std::string_view kSection = "Fuse and fold";
  all.begin(kSection, "fuse", "cpu");
  all.add("conv-bias", "Conv + bias + Relu", "conv-bias", "the convolution has another reader",
          [=](Net& net, bool twin) {
            return relu(net, net.bias("bias", watched(net, net.conv("conv", "x"), twin)));
          });
  all.add("conv-squeeze-bias", "Conv + Squeeze + bias", "conv-squeeze-bias",
          "the Squeeze has another reader", [=](Net& net, bool twin) {
            const std::string flat =
                net.add("squeeze", op::Squeeze, {net.conv("conv", net.image("row", {2, 1, 8, 4}))},
                        {{attr::squeeze_dims, Dims{1}}});
            return net.bias("bias", watched(net, flat, twin));
          });
  const auto convNorm = [=](Net& net, bool twin) {
    return relu(net, net.norm("norm", net.conv("conv", "x"), twin));
  };
  all.add("conv-norm", "Conv + batch norm + Relu", "conv-norm", "the batch norm is training",
          convNorm);
  all.begin(kSection, "fold-batch-norm", "cpu");
  all.add("fold-norm", "Batch norm into weights", "fold-norm", "the batch norm is training",
          convNorm);
  all.begin(kSection, "fuse", "onednn");
  all.add("conv-bias-add", "Conv + bias + add", "conv-bias-add", "the bias has another reader",
          [=](Net& net, bool twin) {
            return net.add("add", op::AddV2,
                           {watched(net, net.bias("bias", net.conv("conv", "x")), twin), "x"});
          });
  all.begin(kSection, "fuse", "gpu");
  all.add(
      "norm-relu", "Batch norm + Relu", "norm-relu", "the batch norm has another reader",
      [=](Net& net, bool twin) { return relu(net, watched(net, net.norm("norm", "x"), twin)); });
  all.add("norm-add-relu", "Batch norm + add + Relu", "norm-add-relu", "the side input broadcasts",
          [=](Net& net, bool twin) {
            return relu(net,
                        net.add("add", op::AddV2,
                                {net.norm("norm", "x"), twin ? net.weights("row", {4}) : "x"}));
          });
  all.pipeline.fuseTraining = true;
  all.dtype = DType::Float16;
  all.add("relu-norm-gradient", "ReluGrad + batch-norm gradient", "norm-gradient",
          "the forward pair is not fused", [=](Net& net, bool twin) {
            const std::string y = relu(net, watched(net, net.norm("norm", "x", true), twin));
            return net.normGradient(
                "dNorm",
                net.add("dRelu", op::ReluGrad, {net.image("dy", {2, 6, 8, 4}, DType::Float16), y}),
                "x", "norm");
          });
}

}  // namespace

std::vector<Example> ruleExamples() {
  Collection all;
  addSensitiveOps(all);
  addAgnosticOps(all);
  addCancellations(all);
  addFusions(all);
  return std::move(all.examples);
}

}  // namespace grapnel
