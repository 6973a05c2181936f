#include "app/gallery/resnet.h"

#include <fmt/format.h>

#include <cmath>
#include <functional>
#include <map>
#include <ranges>

#include "core/tensorflow/net.h"
#include "names/tensorflow.h"

namespace grapnel {

namespace {

constexpr Dim kImageNetClasses = 1000;
constexpr Dim kSide = 224;

// Builds the forward pass, and notes for each layer how to build its gradient.
class ResNet {
 public:
  explicit ResNet(bool training) : training_(training) {}

  Model build() {
    std::string x = net_.image("images", {training_ ? 32 : 1, kSide, kSide, 3});
    if (training_) x = cast("images/half", x, DType::Float16);
    x = pool("stem/pool", relu("stem/relu", convolveAndNormalize("stem", x, 7, 64, 2)));
    for (int stage = 0; const int blocks : {3, 4, 6, 3}) {
      for (int block = 0; block < blocks; ++block)
        x = bottleneck(fmt::format("stage{}/block{}", stage + 1, block + 1), x, 64 << stage,
                       block == 0 && stage > 0 ? 2 : 1);
      ++stage;
    }
    head(x);
    for (const auto& [y, differentiate] : tape_ | std::views::reverse) differentiate(gradientOf(y));
    if (training_) net_.add("train", op::NoOp, updates_);
    return net_.finish();
  }

 private:
  using Differentiate = std::function<void(const std::string& dy)>;

  std::string record(const std::string& y, Differentiate differentiate) {
    if (training_) tape_.emplace_back(y, std::move(differentiate));
    return y;
  }

  std::string gradientOf(const std::string& y) {
    const Names& parts = gradients_.at(y);
    return parts.size() == 1 ? parts[0] : net_.add("gradients/" + y + "/sum", op::AddN, parts);
  }

  std::string cast(const std::string& name, const std::string& x, DType dtype) {
    return net_.add(name, op::Cast, {x}, {{attr::DstT, dtype}});
  }

  std::string weight(const std::string& name, const Dims& dims, double low, double high) {
    if (!training_) return net_.weights(name, dims, low, high);
    const Attribute dtype{attr::dtype, DType::Float32};
    net_.add(name, op::VarHandleOp, {},
             {dtype, {attr::shape, Shape(dims)}, {attr::shared_name, name}});
    return net_.add(name + "/read", op::ReadVariableOp, {name}, {dtype});
  }

  void update(const std::string& variable, const std::string& gradient) {
    if (updates_.empty()) net_.constant("update/rate", Tensor::filled(DType::Float32, {}, 0.01));
    updates_.push_back("^" + net_.add("update/" + variable, op::ResourceApplyGradientDescent,
                                      {variable, "update/rate", gradient}));
  }

  std::string convolve(const std::string& name, const std::string& x, Dim size, Dim channels,
                       Dim stride) {
    const Dims dims{size, size, net_.channelsOf(x), channels};
    const double range = std::sqrt(3.0 / static_cast<double>(size * size * dims[2]));
    std::string filter = weight(name + "/filter", dims, -range, range);
    if (training_) filter = cast(name + "/filter/half", filter, DType::Float16);
    const Attributes window{{attr::strides, Dims{1, stride, stride, 1}}, {attr::padding, "SAME"}};
    return record(net_.add(name, op::Conv2D, {x, filter}, window), [=,
                                                                    this](const std::string& dy) {
      const std::string scope = "gradients/" + name;
      net_.add(scope + "/filter", op::Conv2DBackpropFilter,
               {x, net_.integers(scope + "/filter/sizes", dims), dy}, window);
      update(name + "/filter", cast(scope + "/filter/float", scope + "/filter", DType::Float32));
      if (x.starts_with("images")) return;
      const std::string sizes = net_.integers(scope + "/input/sizes", net_.typeOf(x).shape.dims());
      gradients_[x].push_back(
          net_.add(scope + "/input", op::Conv2DBackpropInput, {sizes, filter, dy}, window));
    });
  }

  std::string normalize(const std::string& name, const std::string& x) {
    const Dims vector{net_.channelsOf(x)};
    const Names inputs{
        x, weight(name + "/scale", vector, 0.5, 1), weight(name + "/offset", vector, -0.2, 0.2),
        weight(name + "/mean", vector, -0.2, 0.2), weight(name + "/variance", vector, 0.5, 1.5)};
    const Attributes mode{{attr::is_training, training_}, {attr::epsilon, 0.001F}};
    Attributes forward = mode;
    if (training_) forward.set(attr::exponential_avg_factor, 0.1F);
    return record(
        net_.add(name, op::FusedBatchNormV3, inputs, forward), [=, this](const std::string& dy) {
          const std::string dx =
              net_.add("gradients/" + name, op::FusedBatchNormGradV3,
                       {dy, x, inputs[1], name + ":3", name + ":4", name + ":5"}, mode);
          gradients_[x].push_back(dx);
          update(name + "/scale", dx + ":1");
          update(name + "/offset", dx + ":2");
          for (const auto& [statistic, port] : {std::pair{"/mean", ":1"}, {"/variance", ":2"}})
            updates_.push_back("^" + net_.add("update/" + name + statistic, op::AssignVariableOp,
                                              {name + statistic, name + port}));
        });
  }

  std::string convolveAndNormalize(const std::string& scope, const std::string& x, Dim size,
                                   Dim channels, Dim stride = 1) {
    return normalize(scope + "/norm", convolve(scope + "/conv", x, size, channels, stride));
  }

  std::string relu(const std::string& name, const std::string& x) {
    return record(net_.add(name, op::Relu, {x}), [=, this](const std::string& dy) {
      gradients_[x].push_back(net_.add("gradients/" + name, op::ReluGrad, {dy, name}));
    });
  }

  std::string pool(const std::string& name, const std::string& x) {
    const Attributes window{{attr::ksize, Dims{1, 3, 3, 1}},
                            {attr::strides, Dims{1, 2, 2, 1}},
                            {attr::padding, "SAME"}};
    return record(net_.add(name, op::MaxPool, {x}, window), [=, this](const std::string& dy) {
      gradients_[x].push_back(
          net_.add("gradients/" + name, op::MaxPoolGrad, {x, name, dy}, window));
    });
  }

  std::string bottleneck(const std::string& scope, const std::string& x, Dim width, Dim stride) {
    std::string y =
        relu(scope + "/reduce/relu", convolveAndNormalize(scope + "/reduce", x, 1, width, stride));
    y = relu(scope + "/mix/relu", convolveAndNormalize(scope + "/mix", y, 3, width));
    y = convolveAndNormalize(scope + "/expand", y, 1, 4 * width);
    const std::string shortcut =
        net_.channelsOf(x) == 4 * width
            ? x
            : convolveAndNormalize(scope + "/shortcut", x, 1, 4 * width, stride);
    const std::string sum = record(net_.add(scope + "/add", op::AddV2, {y, shortcut}),
                                   [=, this](const std::string& dy) {
                                     gradients_[y].push_back(dy);
                                     gradients_[shortcut].push_back(dy);
                                   });
    return relu(scope + "/relu", sum);
  }

  void head(const std::string& x) {
    const Dims features = net_.typeOf(x).shape.dims();
    std::string pooled = net_.add("head/pool", op::Mean, {x, net_.integers("head/axes", {1, 2})});
    if (training_) pooled = cast("head/float", pooled, DType::Float32);
    const std::string matrix = weight("head/weights", {features[3], kImageNetClasses}, -0.02, 0.02);
    const std::string logits = net_.add("head/dense", op::MatMul, {pooled, matrix});
    if (!training_) {
      net_.add("probabilities", op::Softmax, {logits});
      return;
    }
    const std::string labels = net_.input("labels", {features[0]}, DType::Int32);
    net_.output(net_.add("head/loss", op::SparseSoftmaxCrossEntropyWithLogits, {logits, labels}),
                "loss");
    update("head/weights", net_.add("gradients/head/weights", op::MatMul, {pooled, "head/loss:1"},
                                    {{attr::transpose_a, true}}));
    std::string dy = net_.add("gradients/head/dense", op::MatMul, {"head/loss:1", matrix},
                              {{attr::transpose_b, true}});
    const Tensor share =
        Tensor::filled(DType::Float32, {}, 1.0 / static_cast<double>(features[1] * features[2]));
    dy = net_.add("gradients/head/spread", op::Mul,
                  {dy, net_.constant("gradients/head/share", share)});
    dy = cast("gradients/head/half", dy, DType::Float16);
    dy = net_.add("gradients/head/pixel", op::Reshape,
                  {dy, net_.integers("gradients/head/shape", {features[0], 1, 1, features[3]})});
    gradients_[x] = {
        net_.add("gradients/head/pool", op::Tile,
                 {dy, net_.integers("gradients/head/copies", {1, features[1], features[2], 1})})};
  }

  bool training_;
  Net net_;
  std::vector<std::pair<std::string, Differentiate>> tape_;
  // For each tensor, what its readers contribute to its gradient.
  std::map<std::string, Names> gradients_;
  Names updates_;
};

}  // namespace

Model resnet50() { return ResNet(false).build(); }
Model resnet50TrainingStep() { return ResNet(true).build(); }

}  // namespace grapnel
