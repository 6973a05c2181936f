#pragma once

#include "core/analysis/builder.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"

namespace grapnel {

using Names = std::vector<std::string>;

// A GraphBuilder that knows the usual layers. They take their layout from the net.
class Net : public GraphBuilder {
 public:
  explicit Net(Layout layout = Layout::ChannelsLast)
      : GraphBuilder(tensorflowDialect()), layout_(layout) {}

  // `dims` is in the order N, (D,) H, W, C, as is that of `arranged`.
  std::string image(const std::string& name = "x", const Dims& dims = {2, 6, 8, 4},
                    DType dtype = DType::Float32);
  // 3×3, with as many channels out as in; a Conv3D on a volume.
  std::string conv(const std::string& name, const std::string& x, Attributes attributes = {});
  std::string bias(const std::string& name, const std::string& x);
  std::string norm(const std::string& name, const std::string& x, bool training = false);
  std::string normGradient(const std::string& name, const std::string& dy, const std::string& x,
                           const std::string& forward, bool training = true);
  std::string pool(const std::string& name, std::string_view op, const Names& inputs);
  // A reader that passes must keep.
  std::string output(const std::string& x, const std::string& name = "out");

  Dims arranged(const Dims& dims) const;
  Dim channelsOf(const std::string& x) const;
  Attribute format(int rank = 4) const {
    return {attr::data_format, std::string(toString(layout_, rank))};
  }

 private:
  Layout layout_;
};

}  // namespace grapnel
