// The five jobs that people come to the window for, each from the first click to the last.

#include <QClipboard>
#include <QPushButton>
#include <QSpinBox>
#include <QTreeWidget>

#include "app/gallery/gallery.h"
#include "app/lesson.h"
#include "core/analysis/summary.h"
#include "core/files/npy.h"
#include "names/tensorflow.h"
#include "passes/pipelines/edits.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_suite.h"
#include "tests/support/data.h"
#include "tests/support/net.h"

namespace grapnel::test {
namespace {

// A queue feeds a network whose batch norm trains, and whose logits go into a loss.
Model smallTrainingStep() {
  Net net;
  const Attribute types{attr::component_types, std::vector{DType::Float32, DType::Float32}};
  net.add("queue", "FIFOQueueV2", {},
          {types, {attr::shapes, std::vector{Shape{6, 8, 4}, Shape{4}}}});
  net.add("batch", "QueueDequeueManyV2", {"queue", net.integers("size", {8}, Shape::scalar())},
          {types, {attr::_output_shapes, std::vector{Shape{8, 6, 8, 4}, Shape{8, 4}}}});
  net.add("relu", "Relu", {net.norm("norm", net.conv("conv", "batch"), true)});
  net.add("logits", "Mean", {"relu", net.integers("axes", {1, 2})});
  net.add("loss", "SoftmaxCrossEntropyWithLogits", {"logits", "batch:1"});
  return net.finish();
}

const Node* firstNodeOf(const Graph& graph, std::string_view op) {
  for (const Node* node : graph.nodes())
    if (node->is(op)) return node;
  return nullptr;
}

}  // namespace

class FiveJobsTest : public WindowSuite {
  Q_OBJECT

  std::string write(const std::string& name, const Model& model) {
    writeModel(model, folder_->path(name));
    return folder_->path(name);
  }
  WindowDriver& withResidual() {
    user_->open({.path = write("model.pb", findExample("residual").build())}, {.passes = Names()});
    return *user_;
  }
  const History& history() const { return user_->parts().document.optimization()->history; }

 private slots:
  void learnsWhatANetworkIs() {
    WindowDriver& user = *user_;
    user.open({.path = folder_->write("net.h5", "\x89HDF\r\n\x1a\n")});
    user.answer("Copy the Command");
    QVERIFY(QApplication::clipboard()->text().startsWith("python -c"));

    user.open({.path = dataFile("saved_model"), .choice = {.signature = "serving_default"}});
    QVERIFY(!firstNodeOf(user.canvas().scene().after, "StringJoin"));
    QVERIFY(firstNodeOf(user.canvas().scene().after, "Mul"));

    user.open({.example = "resnet50-training"}, {.passes = Names()});
    QCOMPARE(user.tabs(), 2);
    user.search("head/dense");
    QCOMPARE(user.parts().navigator.selection(), Selection{user.idOf("head/dense")});
    QVERIFY(user.shows("head/dense"));
    user.press(Qt::CTRL | Qt::Key_PageUp);
    QVERIFY(user.window.windowTitle().contains("saved_model"));
  }

  void makesAnInferenceModel() {
    WindowDriver& user = *user_;
    user.open({.path = write("training.pb", smallTrainingStep())});
    user.accept("Make an inference model");
    const ServingPlan& plan = user.child<ServingPanel>().plan();
    QCOMPARE(plan.inputs.at(0).tensor, "batch");
    QCOMPARE(plan.outputs.at(0).tensor, "logits");
    QCOMPARE(plan.fixes, Names{"training-batch-norm"});

    user.choose("relu", {"An Output of the Inference Model"});
    user.choose("logits", {"An Output of the Inference Model"});
    user.child<QSpinBox>("servingBatch").setValue(2);
    user.push("serve");
    user.accept("Verify the result");
    user.accept("Verify the steps after the fixes");
    QVERIFY2(user.notices().startsWith("Verified from step"), qPrintable(user.notices()));
    user.accept("Export");
    user.saveAs(folder_->path("served"));

    const Model served = readModel(folder_->path("served.pb"));
    QCOMPARE(modelInputs(served).size(), 1U);
    QCOMPARE(keptOutputs(served, {}), Names{"relu"});
    QVERIFY(served.graph().findByName("relu")->output().shape == (Shape{2, 6, 8, 4}));
    QCOMPARE(signOfTraining(served), "");

    user.run(Command::MakeInferenceModel);
    user.push("unserve");
    QVERIFY(history().input().graph().findByName("queue"));
    QVERIFY(user.parts().document.pipeline().fixes.empty());
  }

  void changesAModelByHand() {
    WindowDriver& user = withResidual();
    user.choose("stem/relu", {"Bypass It"});
    QCOMPARE(user.counter(), "1 / 1");
    QCOMPARE(user.markOf("stem/relu"), Mark::Removed);
    user.press(Qt::CTRL | Qt::Key_Z);
    QCOMPARE(user.counter(), "0 / 0");
    user.press(Qt::CTRL | Qt::SHIFT | Qt::Key_Z);
    QCOMPARE(user.markOf("stem/relu"), Mark::Removed);

    user.choose("block/conv", {"Edit an Attribute", "strides"});
    user.enter("1, 2, 2, 1");
    QVERIFY2(user.notices().contains("The edits leave 1 defect"), qPrintable(user.notices()));
    user.accept("Undo");
    QVERIFY(!user.notices().contains("defect"));

    user.choose("block/add", {"Rewire an Input", "y"});
    user.search("block/conv");
    QCOMPARE(user.markOf("block/add"), Mark::Changed);
    user.choose("block/relu", {"Insert a Node After It", "Sigmoid"});
    user.choose("image", {"Set the Shape"});
    user.enter("1, 32, 32, 3");
    user.choose("image", {"Rename"});
    user.enter("stem/conv");
    QVERIFY(user.child<QLabel>("refusal").isVisible());
    user.enter("pixels");
    writeNpy(Tensor::filled(DType::Float32, {3, 3, 3, 32}, 0.5), folder_->path("filter.npy"));
    user.choose("stem/conv", {"Replace a Weight", "filter"});
    user.saveAs(folder_->path("filter.npy"));
    user.choose("head/dense", {"Delete It"});
    QCOMPARE(user.counter(), "7 / 7");

    user.run(Command::CloseTab);
    user.answer("Save");
    user.saveAs(folder_->path("work"));
    QCOMPARE(readEdits(folder_->path("work.grapnel")).size(), 7U);
    user.open({.path = folder_->path("work.grapnel")});
    user.press(Qt::CTRL | Qt::Key_E);
    user.saveAs(folder_->path("edited"));

    const Model edited = readModel(folder_->path("edited.pb"));
    const Graph& graph = edited.graph();
    QCOMPARE(keptOutputs(edited, {}), Names{"head/pool"});
    QCOMPARE(graph.producer(*graph.findByName("stem/conv"), 0).name, "pixels");
    QCOMPARE(graph.producer(*graph.findByName("block/add"), 1).name, "block/conv");
    QVERIFY(firstNodeOf(graph, "Sigmoid")->output().shape == (Shape{1, 16, 16, 32}));
    QCOMPARE(graph.findByName("stem/filter")->constant()->dense().toDoubles().front(), 0.5);
  }

  void cutsOutAPartInEachFormat() {
    for (const std::string& path :
         {write("model.pb", findExample("residual").build()),
          write("model.onnx", findExample("onnx").build()), dataFile("tflite/classifier.tflite")}) {
      WindowDriver& user = *user_;
      user.open({.path = path}, {.passes = Names()});
      const std::vector<const Node*> nodes = history().input().graph().nodes();
      const Node conv = **std::ranges::find(nodes, Category::Convolution,
                                            [](const Node* node) { return node->op->category; });
      const std::string ending = std::filesystem::path(path).extension();
      user.choose(conv.name, {"Extract the Selection"});
      user.saveAs(folder_->path("part" + ending));
      QCOMPARE(summarize(readModel(folder_->path("part" + ending))).nodesByOp.at(conv.op->name), 1);

      user.choose(conv.name, {"Make It an Output"});
      QCOMPARE(keptOutputs(history().result(), {}).size(), 2U);
      user.choose(conv.name, {"Make It an Input"});
      user.run(Command::ExportEdits);
      user.saveAs(folder_->path("edits" + ending + ".json"));
      QVERIFY(readEdits(folder_->path("edits" + ending + ".json")) ==
              user.parts().document.pipeline().edits);
      QVERIFY(user.parts().exports.command().endsWith(
          QString::fromStdString("edits" + ending + ".json")));
    }
  }

  void offersTheEditsThatStillFitAChangedModel() {
    WindowDriver& user = withResidual();
    user.choose("stem/relu", {"Bypass It"});
    user.choose("image", {"Rename"});
    user.enter("pixels");
    write("model.pb", findExample("converted").build());
    user.run(Command::Reload);
    QVERIFY(user.dismissMessage().contains("does not fit"));
    user.accept("Make those that fit");
    QVERIFY(user.notices().contains("Left out: Bypass stem/relu"));
    QVERIFY(history().result().graph().findByName("pixels"));
  }

  void findsWhatPinsATransposeAndWhatIsSlow() {
    WindowDriver& user = *user_;
    user.open({.example = "converted"});
    user.press(Qt::Key_R);
    QVERIFY2(user.textOf("transposes").contains("The result has 1 transpose,"),
             qPrintable(user.textOf("transposes")));
    user.follow("transposes", "Show");
    QCOMPARE(user.parts().navigator.selection(), Selection{user.idOf("image")});
    user.follow("transposes", "Free it with --free-io");
    QVERIFY(user.textOf("transposes").contains("no transposes"));

    user.run(Command::TimeModel);
    QCOMPARE(user.parts().status->colorBy(), ColorBy::Time);
    auto& table = user.child<QTreeWidget>("times");
    const auto rows = table.findItems("layer2", Qt::MatchStartsWith);
    QCOMPARE(rows.size(), 1);
    QVERIFY(rows.front()->text(3).endsWith('%'));
    QTest::mouseClick(table.viewport(), Qt::LeftButton, {},
                      table.visualItemRect(rows.front()).center());
    user.settle();
    QVERIFY(user.parts().navigator.selection().contains(user.idOf("layer2/conv")));
  }

  void showsALessonToARoom() {
    WindowDriver& user = *user_;
    const Lesson lesson = readLesson(":/lessons/4-why-not.lesson");
    user.open({.path = ":/lessons/4-why-not.lesson"});
    user.press(Qt::Key_F11);
    QVERIFY(user.window.isFullScreen());
    for (const LessonPage& page : lesson.pages) {
      QCOMPARE(user.parts().inspector->isVisible(), page.showsInspector);
      QCOMPARE(user.parts().whyNot->isVisible(),
               std::ranges::count(page.commands, Command::ShowWhyNot) > 0);
      user.press(Qt::Key_PageDown);
    }
    QVERIFY(!user.parts().inspector->isVisible() && !user.parts().drawer->isVisible());
    user.press(Qt::Key_Escape);
    user.push("lessonClose");
    QVERIFY(user.parts().inspector->isVisible() && user.parts().drawer->isVisible() &&
            user.parts().timeline->isVisible());
  }

  void fitsAScreenOf1366By768() {
    constexpr QSize kRoom(1366, 700);
    WindowDriver& user = *user_;
    user.window.resize(kRoom);
    user.open({.path = write("training.pb", smallTrainingStep())});
    user.run(Command::MakeInferenceModel);
    user.open({.example = "resnet50-training"}, {.passes = Names()});
    user.run(Command::ShowFindings);
    QCOMPARE(user.window.size(), kRoom);
    QVERIFY(user.parts().search->isVisible());
  }
};

std::unique_ptr<QObject> fiveJobsSuite() { return std::make_unique<FiveJobsTest>(); }

}  // namespace grapnel::test

#include "five_jobs_test.moc"
