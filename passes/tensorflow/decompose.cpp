#include "core/analysis/norms.h"
#include "names/tensorflow.h"
#include "passes/driver/draft.h"
#include "passes/tensorflow/passes.h"

namespace grapnel::norms {

namespace {

// Writes arithmetic in float32, as the fused kernels compute.
class Lowering {
 public:
  Lowering(Context& context, const Node& node)
      : context_(context),
        node_(node),
        draft_(context, node),
        rank_(node.formatName().size() == 5 ? 5 : 4),
        axis_(channelAxis(node.dataFormat(), rank_)) {}

  void forward(const Norm& norm) {
    const Port x = widen(norm.x);
    const Port mean = norm.training ? reduce("mean", op::Mean, x) : widen(norm.mean);
    const Port centered = op("centered", op::Sub, x, spread(mean));
    const Port variance = norm.training ? varianceOf(centered) : widen(norm.variance);
    Port factor = inverseDeviation(variance, norm.epsilon);
    if (norm.scale) factor = op("factor", op::Mul, factor, widen(*norm.scale));
    Port y = op("scaled", op::Mul, centered, spread(factor));
    if (norm.offset) y = op("shifted", op::AddV2, y, spread(widen(*norm.offset)));
    finish({narrow(y), norm.training ? running("mean", norm.mean, mean) : mean,
            norm.training ? running("variance", norm.variance, corrected(variance, x)) : variance,
            mean, variance},
           kLower,
           norm.training ? "the batch's mean and variance, then a subtraction, a product and a sum"
                         : "a subtraction, a product and a sum, each a sweep of its own");
  }

  // The reserve spaces differ by device, so the batch's statistics are computed anew.
  void gradient() {
    const bool training = node_.flag(attr::is_training);
    const Port dy = widen(node_.inputs[0]);
    const Port x = widen(node_.inputs[1]);
    const Port centered = op("centered", op::Sub, x,
                             spread(training ? reduce("mean", op::Mean, x) : node_.inputs[3]));
    const Port inverse = inverseDeviation(training ? varianceOf(centered) : node_.inputs[4],
                                          node_.attribute<float>(attr::epsilon));
    const Port normalized = op("normalized", op::Mul, centered, spread(inverse));
    const Port weighted = op("weighted", op::Mul, dy, normalized);
    Port rest = dy;
    if (training) {
      rest = op("less_mean", op::Sub, rest, spread(reduce("mean_gradient", op::Mean, dy)));
      rest = op("less_trend", op::Sub, rest,
                op("trend", op::Mul, normalized, spread(reduce("slope", op::Mean, weighted))));
    }
    const Port dx =
        op("dx", op::Mul, rest, spread(op("factor", op::Mul, inverse, node_.inputs[2])));
    finish({narrow(dx), reduce("dscale", op::Sum, weighted), reduce("doffset", op::Sum, dy)},
           kLowerGradient, "the sums over the batch and the products that define it");
  }

 private:
  Port op(const std::string& name, OpName op, Port a, Port b) {
    return draft_.add(name, op, {a, b}, {{attr::T, DType::Float32}});
  }
  Port number(const std::string& name, double value) {
    return draft_.constant(name, Constant::of(Tensor::filled(DType::Float32, {}, value)));
  }
  Port cast(Port port, DType to) {
    const DType from = draft_.graph().typeOf(port).dtype;
    return from == to || from == DType::Unknown
               ? port
               : draft_.add("cast", op::Cast, {port}, {{attr::DstT, to}});
  }
  Port widen(Port port) { return cast(port, DType::Float32); }
  Port narrow(Port port) { return cast(port, node_.output().dtype); }

  Port spread(Port vector) {
    if (axis_ == rank_ - 1) return vector;
    Dims dims(rank_, 1);
    dims[axis_] = -1;
    return op("channels", op::Reshape, vector, draft_.integers("channel_shape", dims));
  }

  Port reduce(const std::string& name, OpName reduction, Port data) {
    Dims axes;
    for (int axis = 0; axis < rank_; ++axis)
      if (axis != axis_) axes.push_back(axis);
    return op(name, reduction, data, draft_.integers(name + "_axes", axes));
  }

  Port varianceOf(Port centered) {
    return reduce("variance", op::Mean, draft_.add("squares", op::Square, {centered}));
  }

  Port inverseDeviation(Port variance, double epsilon) {
    return draft_.add("inverse", op::Rsqrt,
                      {op("padded", op::AddV2, variance, number("epsilon", epsilon))});
  }

  // Bessel's correction.
  Port corrected(Port variance, Port x) {
    const auto sizeOf = [&](Port port) {
      return widen(draft_.add("size", op::Size, {port}, {{attr::out_type, DType::Int64}}));
    };
    const Port count = op("count", op::RealDiv, sizeOf(x), sizeOf(variance));
    const Port one = number("one", 1);
    const Port freedom = op("freedom", op::Maximum, op("count_less_one", op::Sub, count, one), one);
    return op("corrected", op::Mul, variance, op("correction", op::RealDiv, count, freedom));
  }

  Port running(const std::string& name, Port old, Port batch) {
    const double share = node_.attribute<float>(attr::exponential_avg_factor);
    if (share == 1) return batch;
    return op("running_" + name, op::AddV2,
              op("old_" + name, op::Mul, old, number("momentum", 1 - share)),
              op("new_" + name, op::Mul, batch, number("share", share)));
  }

  // Outputs that nothing reads are swept away again.
  void finish(std::vector<Port> results, const Rule& rule, std::string_view parts) {
    const std::size_t count = node_.outputs.size();
    if (results.size() < count)
      results.resize(count, draft_.constant("nothing", Constant::of(Tensor(DType::Float32, {0}))));
    results.resize(count);
    for (int port = 1; port < std::ssize(results); ++port)
      draft_.redirect({node_.id, port}, results[port]);
    const Node last = draft_.graph()[results[0].node];
    if (context_.keeps(node_, 1)) {
      draft_.become(node_.id, op::IdentityN, results);
    } else {
      draft_.become(node_.id, last.op->name, last.inputs, last.attributes);
    }
    draft_.commit(rule, fmt::format("{} is spelled out as {}.", node_, parts));
  }

  Context& context_;
  const Node& node_;
  Draft draft_;
  int rank_;
  int axis_;
};

Match<bool> matchLowerable(const Context& context, const Node& node) {
  if (auto obstacle = firstOf(context.isElsewhere(node), context.isMalformed(node)))
    return *obstacle;
  if (node.dataFormat() == Layout::Unknown || node.output().dtype == DType::Unknown ||
      node.output().dtype == DType::Float64)
    return decline("{} is not a float32, float16 or bfloat16 op in a known layout", node);
  for (const Use& use : context.graph.uses(node.id))
    if (use.output >= 3 && context.graph[use.consumer].op->category == Category::Normalization)
      return decline("{} reads the reserve space of {}, which only the fused op can fill",
                     context.graph[use.consumer], node);
  return true;
}

}  // namespace

void decompose(Context& context) {
  const std::vector<NodeId> nodes = context.graph.ids();
  context.visit(kLowerGradient, nodes, [&](const Node& node) {
    if (isNormGradient(node) && context.accept(kLowerGradient, node, matchLowerable(context, node)))
      Lowering(context, node).gradient();
  });
  context.visit(kLower, nodes, [&](const Node& node) {
    const std::optional<Norm> norm = normOp(node);
    if (norm && context.accept(kLower, node, matchLowerable(context, node)))
      Lowering(context, node).forward(*norm);
  });
}

}  // namespace grapnel::norms
