// Changed bytes seldom leave a graph that parses, so most mutations change its nodes instead.

#include <cstring>
#include <random>

#include "core/formats/model_file.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/ops/ops.h"
#include "kernels/error.h"
#include "names/tensorflow.h"
#include "tests/support/scratch.h"

namespace grapnel::test {

namespace {

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void mutate(Graph& graph) {
    const std::vector<NodeId> ids = graph.ids();
    if (ids.empty()) return;
    auto node = std::make_shared<Node>(graph[pick(ids)]);
    // In a file, these are part of the function's signature.
    if (node->is(op::_Arg) || node->is(op::_Retval)) return;
    const Port other{pick(ids), random_() % 4 == 0 ? static_cast<int>(random_() % 7) : 0};
    const auto& attributes = node->op->signature.attributes;
    switch (random_() % 8) {
      case 0: node->op = &tensorflowOp(pick(ops_)); break;
      case 1: node->inputs.push_back(other); break;
      case 2: node->inputs.resize(std::max(node->inputCount() - 1, 0)); break;
      case 3: node->controls.push_back(other.node); break;
      case 4:
        if (!node->inputs.empty()) node->inputs[random_() % node->inputs.size()] = other;
        break;
      case 5:
        node->op = &tensorflowOp(op::Const);
        node->inputs.clear();
        node->attributes = constant();
        break;
      default:
        if (!attributes.empty()) change(*node, pick(attributes).name);
    }
    node->source = nullptr;
    graph.put(node->id, node);
  }

 private:
  using Names = std::vector<std::string>;

  template <class T>
  T pick(const std::vector<T>& items) {
    return items[random_() % items.size()];
  }

  Dim number() {
    return random_() % 8 == 0
               ? pick<Dim>({-9, 64, INT_MAX, INT_MIN, Dim{1} << 40, INT64_MAX, INT64_MIN})
               : static_cast<Dim>(random_() % 7) - 1;
  }

  Dims numbers() {
    Dims values(random_() % 2 == 0 ? 4 : random_() % 9);
    std::ranges::generate(values, [this] { return number(); });
    return values;
  }

  DType dtype() { return static_cast<DType>(random_() % 24); }

  Attributes constant() {
    const Dims values = numbers();
    const auto count = std::ssize(values);
    const auto shape =
        pick<Shape>({{count}, {count}, {count, 2}, Shape::scalar(), {2, 6, 8, 4}, {3, 3, 4, 4}});
    Tensor tensor =
        Constant::ofInts(values, {count}, DType::Int64)
            ->dense()
            .cast(pick<DType>({DType::Int32, DType::Int64, DType::Float32, DType::Bool}));
    auto value = std::make_shared<Constant>(*Constant::of(tensor));
    value->shape = shape;
    std::string bytes(value->bytes.view());
    bytes.resize(shape.elements() * byteSize(value->dtype));
    value->bytes = std::move(bytes);
    return {{attr::dtype, value->dtype}, {attr::value, ConstantPtr(value)}};
  }

  void change(Node& node, const std::string& name) {
    const std::vector<AttributeValue> values{
        number(),
        numbers(),
        dtype(),
        Shape(numbers()),
        random_() % 2 == 0,
        pick<std::string>({"NHWC", "NCHW", "NCDHW", "NDHWC", "SAME", "VALID", "EXPLICIT", ""})};
    const AttributeValue* old = node.findAttribute(name);
    const auto alike = std::ranges::find(values, old ? old->index() : 0, &AttributeValue::index);
    node.attributes.set(name, alike == values.end() ? pick(values) : *alike);
  }

  std::mt19937 random_;
  std::vector<std::string_view> ops_ = opsInTable();
};

// Empty where the bytes are no model.
std::string withOtherNodes(std::string_view bytes, unsigned seed) try {
  static const Scratch kFolder;
  Model model = readModel(kFolder.write("in.pb", bytes));
  Mutator mutator(seed);
  for (unsigned i = 0; i <= seed % 3; ++i)
    mutator.mutate(model.functions[seed / 3 % model.functions.size()].graph);
  writeModel(model, kFolder.path("out.pb"));
  return kFolder.read("out.pb");
} catch (const Error&) {
  return {};
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): libFuzzer's names.
extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t room,
                                               unsigned seed) {
  const std::string changed = seed % 5 == 0 ? "" : withOtherNodes({data, size}, seed);
  if (changed.empty() || changed.size() > room) return LLVMFuzzerMutate(data, size, room);
  return changed.copy(data, room);
}
// NOLINTEND(readability-identifier-naming)

}  // namespace grapnel::test
