#include "core/runtime/executor.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <unordered_map>

#include "core/analysis/state.h"
#include "core/analysis/weights.h"
#include "core/files/npy.h"
#include "core/graph/op_reader.h"
#include "core/ops/shapes.h"
#include "core/runtime/feeds.h"
#include "core/runtime/routine.h"
#include "kernels/arrays.h"
#include "kernels/buffers.h"
#include "kernels/cuda/cuda.h"
#include "kernels/error.h"
#include "kernels/view.h"

namespace grapnel {
namespace {

// Empty on a branch that is not taken.
using Values = std::vector<std::optional<Tensor>>;

Tensor conformFeed(const Graph& graph, Port port, const Tensor& feed) {
  const TensorType& type = graph.typeOf(port);
  if (!compatible(type.shape, feed.dims()))
    fail("the feed for {} has the shape {}, but it takes {}", graph.nameOf(port),
         toString(feed.dims()), toString(type.shape));
  if (type.dtype == DType::Unknown) return feed;
  if (feed.dtype() != type.dtype && feed.dtype() != npyType(type.dtype))
    fail("the feed for {} is {}, but it takes {}", graph.nameOf(port), toString(feed.dtype()),
         toString(type.dtype));
  return feed.cast(type.dtype);
}

bool isTrue(const Tensor& condition) {
  return condition.rank() == 0 ? condition.toDoubles()[0] != 0 : condition.size() > 0;
}

Tensor asDeclared(const Tensor& tensor, DType declared, DType narrowTo = DType::Unknown) {
  if (declared == DType::Float32 && narrowTo != DType::Unknown && tensor.rank() >= 4)
    return tensor.cast(narrowTo);
  return isNumeric(declared) ? tensor.cast(declared) : tensor;
}

}  // namespace

class Program::Machine {
 public:
  Machine(Model model, const Feeds& feeds, const std::vector<Port>& fetches,
          const RunOptions& options)
      : model_(std::move(model)), options_(options) {
    if (const auto reason = options.device == Device::Cuda ? cuda::unavailable() : std::nullopt)
      fail("{}", *reason);
    feed(feeds);
    main_ = planRoutine(model_, keysOf(feeds), fetches, options);
    checkMemory(main_, model_.graph(), feeds);
  }

  void feed(const Feeds& feeds) {
    feeds_.clear();
    for (const auto& [port, value] : feeds) {
      const Tensor conformed = conformFeed(model_.graph(), port, value);
      feeds_.push_back(asDeclared(conformed, conformed.dtype(), options_.narrowTo));
    }
  }

  Tensors run(const Progress& progress, const Observer& observer) {
    const BufferPool::Use use(buffers_);
    variables_.clear();
    return run(main_, feeds_, progress, observer);
  }

 private:
  Tensors run(Routine& routine, std::span<const Tensor> given, const Progress& progress,
              const Observer& observer) {
    using Clock = std::chrono::steady_clock;
    Values slots(given.begin(), given.end());
    slots.resize(routine.slots);
    std::vector<bool> ran;
    for (Instruction& instruction : routine.instructions) {
      progress.report("run", static_cast<double>(ran.size()) /
                                 static_cast<double>(routine.instructions.size()));
      const auto start = Clock::now();
      const auto isLive = [&](int slot) { return slots[slot].has_value(); };
      ran.push_back(instruction.kind == Instruction::Kind::Merge
                        ? std::ranges::any_of(instruction.inputs, isLive)
                        : std::ranges::all_of(instruction.inputs, isLive) &&
                              std::ranges::all_of(instruction.controls,
                                                  [&](int other) { return ran[other]; }));
      Values outputs = ran.back() ? perform(instruction, slots, progress, observer) : Values();
      outputs.resize(instruction.outputs.size());
      if (routine.runsOnce) instruction.memo.reset();
      const std::chrono::duration<double, std::milli> time = Clock::now() - start;
      const bool isCounted = options_.observesCalls && instruction.kind == Instruction::Kind::Call;
      if (observer && ran.back())
        observer(*instruction.node, outputs, isCounted ? 0 : time.count());
      for (const int slot : instruction.released) slots[slot].reset();
      for (std::size_t port = 0; port < outputs.size(); ++port)
        if (instruction.outputs[port] >= 0)
          slots[instruction.outputs[port]] = std::move(outputs[port]);
    }
    Tensors results;
    for (const int slot : routine.results) {
      const std::optional<Tensor>& result = slots[slot];
      if (!result) fail("a fetched tensor lies on a branch that was not taken");
      results.push_back(*result);
    }
    return results;
  }

  Values perform(Instruction& instruction, const Values& slots, const Progress& progress,
                 const Observer& observer) {
    const Node& node = *instruction.node;
    try {
      if (instruction.kind == Instruction::Kind::Merge) {
        const auto live = std::ranges::find_if(instruction.inputs,
                                               [&](int slot) { return slots[slot].has_value(); });
        return {slots[*live],
                Tensor::filled(DType::Int32, {},
                               static_cast<double>(live - instruction.inputs.begin()))};
      }
      const Tensors inputs = inputsOf(instruction, slots);
      if (instruction.kind == Instruction::Kind::Switch)
        return isTrue(inputs[1]) ? Values{std::nullopt, inputs[0]}
                                 : Values{inputs[0], std::nullopt};
      Tensors results = instruction.kind == Instruction::Kind::Call
                            ? call(instruction, inputs, {progress.stop},
                                   options_.observesCalls ? observer : nullptr)
                            : compute(instruction, inputs);
      results.resize(node.outputs.size());
      Values outputs;
      for (int port = 0; port < std::ssize(results); ++port) {
        Tensor result = asDeclared(results[port], node.output(port).dtype, options_.narrowTo);
        if (options_.alter) options_.alter({node.id, port}, result);
        outputs.emplace_back(std::move(result));
      }
      return outputs;
    } catch (const Error& error) {
      fail("node {} ({}): {}", node.name, node.op->name, error.what());
    }
  }

  // Nodes with the same shared name stand for one variable.
  NodeId slotOf(const Node& variable) {
    return storages_.try_emplace(storageOf(variable), variable.id).first->second;
  }
  Tensor handleOf(const Node& variable) {
    return Tensor::filled(DType::Int64, {}, slotOf(variable));
  }

  // An op that writes to a reference gets a handle; any other sees the value as it is by now.
  Tensors inputsOf(const Instruction& instruction, const Values& slots) {
    const Op& op = *instruction.node->op;
    const auto isWritten = [&](std::size_t input) {
      return op.category == Category::Training && input < op.signature.inputs.size() &&
             op.signature.inputs[input].isReference;
    };
    Tensors inputs;
    for (std::size_t i = 0; i < instruction.inputs.size(); ++i) {
      const Node* variable = instruction.references[i];
      if (variable && variables_.contains(slotOf(*variable))) {
        inputs.push_back(isWritten(i) ? handleOf(*variable) : variables_[slotOf(*variable)]);
      } else {
        inputs.push_back(slots[instruction.inputs[i]].value_or(Tensor()));
      }
    }
    return inputs;
  }

  Tensors compute(Instruction& instruction, const Tensors& inputs) {
    using enum Instruction::Kind;
    const Node& node = *instruction.node;
    if (instruction.kind == Kernel)
      return node.op->kernel(
          {node, inputs, instruction.memo, variables_, options_.device, instruction.seed});
    if (!instruction.memo.has_value()) {
      const grapnel::Constant* stored =
          instruction.kind == Constant ? node.constant() : node.stored.get();
      const Tensor value =
          stored ? stored->dense()
                 : randomWeight(heldBy(node).dtype, heldBy(node).shape.dims(), instruction.seed);
      instruction.memo = asDeclared(value, value.dtype(), options_.narrowTo);
    }
    const auto& value = std::any_cast<const Tensor&>(instruction.memo);
    if (instruction.kind == Variable) variables_.try_emplace(slotOf(node), value);
    return {isVariable(node) && !node.has(Trait::Reference) ? handleOf(node) : value};
  }

  Tensors loop(Instruction& instruction, Tensors arguments, const Progress& progress,
               const Observer& observer) {
    const auto isGiven = [](const Tensor& operand) { return isNumeric(operand.dtype()); };
    const auto numberIn = [](const Tensor& operand) { return operand.reshaped({}).toDoubles()[0]; };
    const double count = isGiven(arguments[0]) ? numberIn(arguments[0]) : HUGE_VAL;
    if (!isGiven(arguments[1])) arguments[1] = Tensor::filled(DType::Bool, {}, 1);
    const int carried = instruction.carried;
    std::vector<Tensors> stacks(instruction.node->outputs.size() - carried);
    for (Dim round = 0; static_cast<double>(round) < count && numberIn(arguments[1]) != 0;
         ++round) {
      progress.check();
      arguments[0] = Tensor::filled(DType::Int64, {}, static_cast<double>(round));
      const Tensors results = run(instruction.callees[0], arguments, progress, observer);
      std::copy_n(results.begin(), carried + 1, arguments.begin() + 1);
      for (auto item = results.begin() + carried + 1; Tensors & stack : stacks) {
        stack.push_back(item->reshaped(shapes::joined({1}, item->dims()).dims()));
        ++item;
      }
    }
    Tensors outputs(arguments.begin() + 2, arguments.begin() + 2 + carried);
    for (const Tensors& stack : stacks) {
      if (stack.empty()) fail("it runs no round, so the shape of what it stacks is not known");
      outputs.push_back(join(stack, 0));
    }
    return outputs;
  }

  Tensors scan(Instruction& instruction, const Scanning& ways, const Tensors& inputs,
               const Progress& progress, const Observer& observer) {
    const int carried = instruction.carried;
    const auto axisOf = [&](int i) {
      return checkedAxis(ways.inputs.axis(i), inputs[carried + i].rank());
    };
    const Dim count = inputs[carried].dims()[axisOf(0)];
    if (count == 0) fail("it runs no round, so the shape of what it stacks is not known");
    Tensors arguments = inputs;
    std::vector<Tensors> stacks(instruction.node->outputs.size() - carried);
    for (Dim round = 0; round < count; ++round) {
      progress.check();
      for (int i = 0; i < ways.count; ++i) {
        const Tensor& whole = inputs[carried + i];
        arguments[carried + i] =
            take(whole, axisOf(i), {ways.inputs.goesBack(i) ? count - 1 - round : round})
                .reshaped(shapes::reduced(whole.dims(), Dims{axisOf(i)}, false).dims());
      }
      const Tensors results = run(instruction.callees[0], arguments, progress, observer);
      std::copy_n(results.begin(), carried, arguments.begin());
      for (int i = 0; i < std::ssize(stacks); ++i)
        stacks[i].push_back(unsqueezed(results[carried + i], ways.outputs.axis(i)));
    }
    arguments.resize(carried);
    for (int i = 0; i < std::ssize(stacks); ++i) {
      if (ways.outputs.goesBack(i)) std::ranges::reverse(stacks[i]);
      arguments.push_back(join(stacks[i], ways.outputs.axis(i)));
    }
    return arguments;
  }

  Tensors call(Instruction& instruction, Tensors inputs, const Progress& progress,
               const Observer& observer) {
    const Node& node = *instruction.node;
    std::vector<Routine>& callees = instruction.callees;
    if (node.is(Kind::Loop)) return loop(instruction, std::move(inputs), progress, observer);
    if (const std::optional<Scanning> ways = node.reader().scanning(node))
      return scan(instruction, *ways, inputs, progress, observer);
    if (node.is(Kind::While)) {
      if (callees.size() != 2 || callees[0].results.size() != 1 ||
          callees[1].results.size() != inputs.size())
        fail("its functions do not fit it");
      while (isTrue(run(callees[0], inputs, progress, observer)[0])) {
        progress.check();
        inputs = run(callees[1], inputs, progress, observer);
      }
      return inputs;
    }
    if (!isBranch(node)) return run(callees[0], inputs, progress, observer);
    // A Case takes its last branch for an index that is out of range; an If lists `then` first.
    const auto index = static_cast<std::size_t>(
        inputs[0].size() == 1 ? inputs[0].cast(DType::Int64).data<Dim>()[0] : -1);
    if (node.has(Trait::TestsElement)) inputs[0] = inputs[0].reshaped({});
    const std::size_t taken = node.is(grapnel::Kind::Case) ? index : (isTrue(inputs[0]) ? 0 : 1);
    return run(callees[std::min(taken, callees.size() - 1)], std::span(inputs).subspan(1), progress,
               observer);
  }

  Model model_;
  RunOptions options_;
  Tensors feeds_;
  Routine main_;
  std::unordered_map<std::string, NodeId> storages_;
  Variables variables_;
  BufferPool buffers_;
};

Program::Program(const Model& model, const Feeds& feeds, const std::vector<Port>& fetches,
                 const RunOptions& options)
    : machine_(std::make_shared<Machine>(model, feeds, fetches, options)) {}

void Program::feed(const Feeds& feeds) { machine_->feed(feeds); }

Tensors Program::run(const Progress& progress, const Observer& observer) const {
  return machine_->run(progress, observer);
}

Tensors evaluate(const Node& node, const Tensors& inputs) {
  const Kernel kernel = node.op->kernel;
  if (!kernel || !whyNotRunnable(node).empty()) fail("Grapnel has no kernel for it");
  std::any memo;
  Variables none;
  Tensors outputs = kernel({node, inputs, memo, none});
  outputs.resize(node.outputs.size());
  for (int port = 0; port < std::ssize(outputs); ++port)
    outputs[port] = asDeclared(outputs[port], node.output(port).dtype);
  return outputs;
}

}  // namespace grapnel
