#include "core/tensorflow/net.h"

namespace grapnel {

Dims Net::arranged(const Dims& dims) const {
  return layout_ == Layout::ChannelsLast
             ? dims
             : permuted(dims, permutationInto(layout_, static_cast<int>(dims.size())));
}

Dim Net::channelsOf(const std::string& x) const {
  return typeOf(x).shape[layout_ == Layout::ChannelsLast ? -1 : 1];
}

std::string Net::image(const std::string& name, const Dims& dims, DType dtype) {
  return input(name, arranged(dims), dtype);
}

std::string Net::conv(const std::string& name, const std::string& x, Attributes attributes) {
  const int rank = typeOf(x).shape.rank() == 5 ? 5 : 4;
  const Dim channels = isKnown(channelsOf(x)) ? channelsOf(x) : 4;
  Dims filter(rank - 2, 3);
  filter.insert(filter.end(), {channels, channels});
  for (const Attribute& usual :
       {Attribute{attr::strides, Dims(rank, 1)}, Attribute{attr::padding, "SAME"}, format(rank)})
    if (!attributes.find(usual.name)) attributes.set(usual.name, usual.value);
  const DType dtype = typeOf(x).dtype == DType::Unknown ? DType::Float32 : typeOf(x).dtype;
  return add(name, rank == 5 ? op::Conv3D : op::Conv2D,
             {x, weights(name + "/filter", filter, -0.2, 0.2, dtype)}, std::move(attributes));
}

std::string Net::bias(const std::string& name, const std::string& x) {
  return add(name, op::BiasAdd,
             {x, weights(name + "/bias", {channelsOf(x)}, -1, 1, typeOf(x).dtype)}, {format()});
}

std::string Net::norm(const std::string& name, const std::string& x, bool training) {
  Names inputs{x};
  for (const char* vector : {"/scale", "/offset", "/mean", "/variance"})
    inputs.push_back(weights(name + vector, {channelsOf(x)}, 0.5, 1.5));
  return add(name, op::FusedBatchNormV3, inputs,
             {{attr::is_training, training}, format(typeOf(x).shape.rank())});
}

std::string Net::normGradient(const std::string& name, const std::string& dy, const std::string& x,
                              const std::string& forward, bool training) {
  return add(name, op::FusedBatchNormGradV3,
             {dy, x, forward + "/scale", forward + ":3", forward + ":4", forward + ":5"},
             {{attr::is_training, training}, format()});
}

std::string Net::pool(const std::string& name, std::string_view op, const Names& inputs) {
  return add(name, op, inputs,
             {{attr::ksize, arranged({1, 2, 2, 1})},
              {attr::strides, arranged({1, 2, 2, 1})},
              {attr::padding, "VALID"},
              format()});
}

std::string Net::output(const std::string& x, const std::string& name) {
  return add(name, op::Identity, {x});
}

}  // namespace grapnel
