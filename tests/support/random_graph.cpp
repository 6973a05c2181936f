#include "tests/support/random_graph.h"

#include <fmt/format.h>

#include <random>

#include "names/tensorflow.h"
#include "tests/support/net.h"

namespace grapnel::test {
namespace {

constexpr int kPlainKinds = 17;
constexpr int kTransposedKinds = 4;

// Each kind keeps the shape, so that any two tensors can be joined.
std::string addLayer(Net& net, std::size_t kind, const std::string& name, const std::string& a,
                     const std::string& b) {
  const Dims spatial = net.arranged({0, 1, 1, 0});
  const Dim channelAxis = spatial[1] == 0 ? 1 : 3;
  const auto inner = [&] { return name + "/inner"; };
  switch (kind) {
    case 0:
    case 1: return net.conv(name, a);
    case 2: return net.norm(name, a);
    case 3: return net.norm(name, a, true);
    case 4:
    case 5: return net.add(name, "Relu", {a});
    case 6: return net.add(name, "AddV2", {a, b});
    case 7: return net.add(name, "Mul", {a, net.weights(inner(), {net.typeOf(a).shape[3]})});
    case 8: return net.add(name, "Tanh", {a, "^" + b.substr(0, b.find(':'))});
    case 9: return net.bias(name, a);
    case 10: return net.add(name, "Softmax", {a});
    case 11: return net.add(name, "AddN", {a, b, a});
    case 12: {
      const std::string axis = net.integers(name + "/axis", {channelAxis}, Shape::scalar());
      return net.add(name, "Split", {axis, net.add(inner(), "ConcatV2", {a, b, axis})},
                     {{attr::num_split, std::int64_t{2}}}) +
             ":1";
    }
    case 13:
      return net.add(name, "Sub",
                     {a, net.add(inner(), "Mean", {b, net.integers(name + "/axes", {2})},
                                 {{attr::keep_dims, true}})});
    case 14: {
      const Dims paddings{0, 0, spatial[1], spatial[1], 1, 1, spatial[3], spatial[3]};
      return net.conv(
          name, net.add(inner(), "Pad", {a, net.integers(name + "/paddings", paddings, {4, 2})}),
          {{attr::padding, "VALID"}});
    }
    case 15: return net.add(name, "Reshape", {a, net.add(inner(), "Shape", {b})});
    default: return net.add(name, "IdentityN", {a, b}) + ":1";
  }
}

// Work between transposes that undo each other, as a converter from the other layout leaves it.
std::string addTransposedLayer(Net& net, Layout layout, std::size_t kind, const std::string& name,
                               const std::string& a, const std::string& b) {
  const auto transpose = [&](const std::string& node, const std::string& x, Layout into) {
    return net.add(node, "Transpose", {x, net.integers(node + "/perm", permutationInto(into, 4))});
  };
  const Layout other = opposite(layout);
  const std::string inner = name + "/inner";
  const std::string entered = transpose(name + "/a", a, other);
  switch (kind) {
    case 0: net.add(inner, "Relu", {entered}); break;
    case 1: net.add(inner, "AddV2", {entered, transpose(name + "/b", b, other)}); break;
    case 2:
      net.add(inner, "BiasAdd", {entered, net.weights(name + "/bias", {net.channelsOf(a)})},
              {{attr::data_format, std::string(toString(other))}});
      break;
    // The permutation is a cycle of three, so that no two of these undo each other.
    default: return transpose(name, transpose(inner, entered, other), other);
  }
  return transpose(name, inner, layout);
}

}  // namespace

Model randomGraph(std::uint32_t seed, int layers, Layout layout) {
  std::mt19937 random(seed);
  Net net(layout);
  Names tensors{net.image()};
  for (int layer = 0; layer < layers; ++layer) {
    const std::size_t kind = random() % (kPlainKinds + kTransposedKinds);
    const std::string first =
        random() % 4 == 0 ? tensors[random() % tensors.size()] : tensors.back();
    const std::string second =
        tensors[tensors.size() - 1 - random() % std::min<std::size_t>(tensors.size(), 6)];
    const std::string name = fmt::format("block{}/layer{}", layer / 8, layer);
    tensors.push_back(kind < kPlainKinds ? addLayer(net, kind, name, first, second)
                                         : addTransposedLayer(net, layout, kind - kPlainKinds, name,
                                                              first, second));
  }
  net.output(tensors.back());
  return net.finish();
}

}  // namespace grapnel::test
