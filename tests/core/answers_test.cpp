// The runtime against TensorFlow's recorded answers: see tests/data/record_answers.py.

#include "core/formats/model_file.h"
#include "core/graph/tensor_name.h"
#include "core/tensorflow/dialect.h"
#include "core/tensorflow/kernels/kernels.h"
#include "core/tensorflow/ops/ops.h"
#include "core/verify/agreement.h"
#include "names/tensorflow.h"
#include "passes/pipelines/driver.h"
#include "tests/support/data.h"
#include "tests/support/errors.h"
#include "tests/support/numbers.h"

namespace grapnel::test {
namespace {

const Model& answers() {
  static const Model kModel = readModel(dataFile("answers.pb"));
  return kModel;
}

// A few units in the last place.
double toleranceOf(DType dtype) {
  if (dtype == DType::Float64) return 1e-12;
  return dtype == DType::Float32 ? 2e-5 : toleranceFor(dtype) / 8;
}

void expectTheAnswers(const Model& model) {
  const NameIndex names(model.graph());
  const NameIndex recorded(answers().graph());
  std::vector<Port> fetches;
  while (const auto got = names.find(fmt::format("got/{}", fetches.size())))
    fetches.push_back(*got);
  ASSERT_GT(fetches.size(), 900);
  const Tensors results = Program(model, {}, fetches, {.inventsVariables = true}).run();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Graph& graph = answers().graph();
    const ConstantPtr want =
        graph[recorded.get(fmt::format("want/{}", i)).node].attribute<ConstantPtr>(attr::value);
    const Verdict verdict = judge(results[i], want->dense(), toleranceOf(want->dtype));
    EXPECT_NE(verdict.outcome, Agreement::Different)
        << graph.producer(graph[recorded.get(fmt::format("got/{}", i)).node], 0).name << ", "
        << toString(want->dtype) << ": " << previewValues(*Constant::of(results[i]), 12) << " for "
        << previewValues(*want, 12);
  }
}

TEST(Answers, AreWhatTheRuntimeComputes) { expectTheAnswers(answers()); }

TEST(Answers, AreWhatConstantsFoldTo) {
  const History history = runPipeline(answers(), {.passes = Names{"fold-constants"}});
  EXPECT_GT(history.size(), 800);
  expectTheAnswers(history.result());
}

TEST(Answers, CoverEveryOpThatRuns) {
  // TensorFlow 2.19 cannot run these on a CPU, or not twice alike. Other tests have them.
  std::set<std::string> covered{"BatchNormWithGlobalNormalization",
                                "QuantizedBatchNormWithGlobalNormalization",
                                "RandomStandardNormal",
                                "RandomUniform",
                                "RefIdentity",
                                "TopK",
                                "TruncatedNormal",
                                "_FusedBatchNormGradEx",
                                "_MklToTf"};
  for (const Function& function : answers().functions)
    for (const Node* node : function.graph.nodes()) covered.insert(node->op->name);
  Names missing = opsWithOwnKernels();
  for (const std::string_view op : opsInTable())
    if (tensorflowOp(op).kernel) missing.emplace_back(op);
  missing.insert(missing.end(), {"StatelessIf", "StatelessWhile", "StatelessCase",
                                 "PartitionedCall", "Switch", "Merge"});
  std::erase_if(missing, [&](const std::string& op) { return covered.contains(op); });
  EXPECT_THAT(missing, IsEmpty());
}

}  // namespace

}  // namespace grapnel::test
