// Whole pieces of work in the real window: findings, the lab, comparisons and workspaces.

#include <QComboBox>
#include <QMenuBar>
#include <QPushButton>
#include <QSemaphore>
#include <QSignalSpy>
#include <QSpinBox>
#include <QTreeView>
#include <filesystem>

#include "app/gallery/gallery.h"
#include "app/workspace.h"
#include "core/files/npy.h"
#include "names/tensorflow.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_suite.h"
#include "tests/support/data.h"
#include "tests/support/net.h"
#include "tests/support/scratch.h"

namespace grapnel::test {

class WorkTest : public WindowSuite {
  Q_OBJECT

  WindowDriver& withExample(const char* name) {
    user_->open({.example = name}, findExample(name).pipeline);
    return *user_;
  }
  std::string write(const std::string& name, const char* example) {
    writeModel(findExample(example).build(), folder_->path(name));
    return folder_->path(name);
  }
  void selectStem() {
    user_->click("stem/conv");
    user_->click("stem/norm", Qt::ShiftModifier);
    user_->click("stem/relu", Qt::ShiftModifier);
  }
  void note(const std::string& node, const QString& text) {
    user_->click(node);
    QTest::keyClicks(&user_->child<QLineEdit>("note"), text);
  }

 private slots:
  void findsFixesVerifiesAndExports() {
    WindowDriver& user = withExample("trained-on-gpu");
    QVERIFY(user.notices().contains("Cannot run on a stock CPU"));
    user.press(Qt::Key_P);
    user.follow("findings", "2 nodes");
    QCOMPARE(user.parts().navigator.selection(),
             (Selection{user.idOf("stem/conv"), user.idOf("block/conv")}));
    user.follow("findings", "Fix it");
    QVERIFY(!user.textOf("findings").contains("error"));
    user.press(Qt::Key_V);
    QVERIFY(user.notices().startsWith("Verified"));
    user.press(Qt::CTRL | Qt::Key_E);
    user.saveAs(folder_->path("fixed"));
    QCOMPARE(readModel(folder_->path("fixed.pb"))
                 .graph()
                 .findByName("stem/conv")
                 ->text(attr::data_format),
             "NHWC");
  }

  void verifiesTheResultFromTheInput() {
    WindowDriver& user = withExample("residual");
    user.press(Qt::Key_V);
    QVERIFY(user.notices().startsWith("Verified up to step 18"));
    QCOMPARE(user.counter(), "18 / 18");
  }

  void asksBeforeAFixThatChangesTheNumbersAndThenFindsTheStep() {
    Net net;
    net.output(net.norm("norm", net.image(), true));
    writeModel(net.finish(), folder_->path("model.pb"));
    WindowDriver& user = *user_;
    user.open({.path = folder_->path("model.pb")}, {.passes = Names()});
    user.press(Qt::Key_P);
    user.follow("findings", "Fix it");
    QCOMPARE(user.counter(), "0 / 0");
    user.answer("Fix It");
    user.press(Qt::Key_Home);
    user.press(Qt::Key_V);
    QVERIFY(user.notices().contains("first differs after step 1"));
    QCOMPARE(user.counter(), "1 / 1");
    QCOMPARE(user.parts().navigator.selection(), Selection{user.idOf("norm")});
  }

  void comparesVariantsAndAppliesOne() {
    WindowDriver& user = *user_;
    user.open({.example = "residual"});
    selectStem();
    user.child<QSpinBox>("labBatch").setValue(2);
    user.press(Qt::Key_L);
    QVERIFY(user.child<QLabel>("verdict").text().contains("with Grapnel's kernels"));
    QCOMPARE(user.parts().status->colorBy(), ColorBy::Time);
    user.parts().selection.reveal(user.idOf("stem/relu"));
    user.settle();
    user.follow("nodePage", "save");
    user.saveAs(folder_->path("relu.npy"));
    QCOMPARE(readNpy(folder_->path("relu.npy")).dims(), (Dims{2, 48, 48, 32}));

    auto& table = user.child<QTreeView>("variants");
    table.setCurrentIndex(
        table.model()
            ->match(table.model()->index(0, 0), Qt::DisplayRole, "folded and fused")
            .front());
    QCOMPARE(user.child<QTreeView>("breakdown").model()->index(0, 0).data(), "_FusedConv2D");
    user.child<QPushButton>("apply").click();
    user.settle();
    QCOMPARE(user.counter(), "2 / 2");
    QCOMPARE(user.markOf("stem/relu"), Mark::Changed);
    QCOMPARE(user.markOf("block/conv"), Mark::None);
  }

  void flattensASavedModelAndChoosesASignature() {
    WindowDriver& user = *user_;
    user.open({.path = dataFile("saved_model")});
    QVERIFY(user.notices().contains("one flat graph"));
    user.parts().inspector->setCurrentIndex(Inspector::ModelTab);
    user.follow("modelPage", "count");
    QCOMPARE(user.parts().document.optimization()->history.input().signatures.size(), 1U);
    user.run(Command::Flatten);
    QVERIFY(std::ranges::any_of(user.canvas().scene().after.nodes(),
                                [](const Node* node) { return node->is(op::Mul); }));
  }

  void marksOutputsAndFixesAFlag() {
    WindowDriver& user = *user_;
    user.open({.path = dataFile("checkpoint")});
    user.click("y");
    user.follow("nodePage", "Keep it as an output");
    user.parts().selection.reveal(user.idOf("is_training"));
    user.settle();
    QTest::keyClicks(&user.child<QLineEdit>("inputValue"), "false\r");
    user.settle();
    QVERIFY(user.parts().exports.command().endsWith(
        "--set is_training=false -o optimized.pb --keep y"));
    QVERIFY(
        !user.parts().document.optimization()->history.result().graph().findByName("cond/Merge"));
  }

  void bringsTheOutputsBackWhenNoneIsKept() {
    WindowDriver& user = withExample("onnx");
    const Document& document = user.parts().document;
    const Names outputs = keptOutputs(document.input(), {});
    const Graph graph = document.input().graph();
    const auto nodes = graph.nodes();
    const Node* first = *std::ranges::find_if(nodes, &Node::isOperation);
    user.parts().selection.reveal(first->id);
    user.settle();
    user.follow("nodePage", "Keep it as an output");
    QVERIFY(keptOutputs(document.optimization()->history.result(), {}) != outputs);
    user.follow("nodePage", "No longer an output");
    QCOMPARE(keptOutputs(document.optimization()->history.result(), {}), outputs);
  }

  void exportsNoResultOfPassesThatFailed() {
    WindowDriver& user = *user_;
    user.open({.example = "residual"}, {.keep = {"absent"}});
    QVERIFY(user.dismissMessage().contains("absent"));
    user.run(Command::ExportResult);
    QVERIFY(user.notices().contains("There is no result"));
    QVERIFY(!user.window.findChild<QFileDialog*>());
  }

  void comparesTwoModelsSideBySide() {
    WindowDriver& user = *user_;
    user.open({.path = write("first.pb", "residual")});
    user.run(Command::Compare);
    user.saveAs(write("second.pb", "trained-on-gpu"));
    QCOMPARE(user.markOf("stem/relu"), Mark::Changed);
    QVERIFY(user.child<Canvas>("before").isVisible() &&
            !user.parts().commands[Command::ExportResult]->isEnabled());
    user.press(Qt::Key_V);
    QVERIFY2(user.notices().contains("between the two models"), qPrintable(user.notices()));
    user.run(Command::IgnoreDevices);
    QCOMPARE(user.markOf("stem/relu"), Mark::None);
    QCOMPARE(user.markOf("stem/conv"), Mark::Changed);
  }

  void verifiesTwoModelsThatAreCompared() {
    const std::string first = write("first.pb", "residual");
    writeModel(runPipeline(readModel(first), {}).result(), folder_->path("same.pb"));
    user_->open({.path = first, .other = folder_->path("same.pb")});
    user_->press(Qt::Key_V);
    QVERIFY(user_->notices().startsWith("Verified between the two models"));
    for (const char* op : {"Relu", "Tanh"}) {
      Net net;
      net.output(net.add("y", op, {net.image()}));
      writeModel(net.finish(), folder_->path(op + std::string(".pb")));
    }
    user_->open({.path = folder_->path("Relu.pb"), .other = folder_->path("Tanh.pb")});
    user_->press(Qt::Key_V);
    QVERIFY(user_->notices().startsWith("Different between the two models"));
  }

  void showsBothGraphsAtAConversionsFirstWrongOp() {
    const auto withActivation = [](const char* op) {
      Net net;
      net.output(
          net.add("y", "Neg", {net.add("middle", op, {net.add("first", "Exp", {net.image()})})}));
      return net.finish();
    };
    writeModel(withActivation("Sigmoid"), folder_->path("source.pb"));
    writeModel(runPipeline(withActivation("Tanh"), {.target = {Target::Kind::TfLite}}).result(),
               folder_->path("theirs.tflite"));
    user_->open({.path = folder_->path("source.pb"), .other = folder_->path("theirs.tflite")});
    user_->press(Qt::Key_V);
    QVERIFY2(user_->notices().contains("The first op that is wrong is middle (TANH)"),
             qPrintable(user_->notices()));
    QVERIFY(!user_->parts().commands[Command::SideBySide]->isChecked());
    QVERIFY(!user_->parts().navigator.foldings().at(0).only.empty());
  }

  void opensAStoredWorkspaceOfEachVersion() {
    for (int version = 1; version <= Workspace::kVersion; ++version) {
      WindowDriver& user = *user_;
      user.open({.path = dataFile("version-" + std::to_string(version) + ".grapnel")});
      const int edits = version >= 2 ? 1 : 0;
      QCOMPARE(user.parts().document.optimization()->history.edits(), edits);
      QCOMPARE(user.counter(), QString("1 / %1").arg(17 + edits));
      QCOMPARE(user.parts().overlay.notes.at("stem/conv"), "Halves the image");
      QVERIFY(user.parts().overlay.breakpoints.has({Breakpoint::Kind::Rule, "cancel"}));
      QVERIFY(user.shows("stem/conv") && user.canvas().scene().hides(user.idOf("block/conv")));
      QCOMPARE(user.child<QLabel>("verdict").text(), "At batch 8. Fastest: as it is.");
    }
    user_->open(
        {.path = folder_->write("later.grapnel", R"({"grapnel": "workspace", "version": 99})")});
    QVERIFY(user_->dismissMessage().contains("needs a newer Grapnel"));
  }

  void asksBeforeDroppingWorkAndForAModelThatMovedOrChanged() {
    WindowDriver& user = *user_;
    user.open({.path = write("model.pb", "residual")});
    note("stem/conv", "slow");
    QVERIFY(!user.window.close());
    user.answer("Cancel");
    user.run(Command::CloseTab);
    user.answer("Save");
    user.saveAs(folder_->path("work"));
    QCOMPARE(user.window.windowTitle(), "Grapnel");

    std::filesystem::rename(folder_->path("model.pb"), folder_->path("moved.pb"));
    user.open({.path = folder_->path("work.grapnel")});
    user.answer("Find the Model…");
    user.saveAs(folder_->path("moved.pb"));
    QCOMPARE(user.parts().overlay.notes.at("stem/conv"), "slow");

    write("model.pb", "trained-on-gpu");
    user.open({.path = folder_->path("work.grapnel")});
    QVERIFY(user.dismissMessage().contains("has changed since"));
  }

  void offersToReloadAndKeepsTheNotes() {
    WindowDriver& user = *user_;
    user.open({.path = write("model.pb", "residual")});
    note("stem/conv", "slow");
    write("model.pb", "trained-on-gpu");
    QTRY_VERIFY(user.notices().contains("model.pb has changed"));
    user.run(Command::Reload);
    QCOMPARE(user.canvas().scene().find(user.idOf("stem/conv"))->text(attr::data_format), "NCHW");
    QCOMPARE(user.parts().overlay.notes.size(), 1U);
  }

  void exportsNothingOverTheModelThatIsOpen() {
    WindowDriver& user = *user_;
    user.open({.path = write("model.pb", "residual")});
    const std::string before = folder_->read("model.pb");
    std::filesystem::create_symlink("model.pb", folder_->path("steps.json"));
    user.run(Command::ExportTrace);
    user.child<QFileDialog>().setOption(QFileDialog::DontConfirmOverwrite);
    user.saveAs(folder_->path("steps.json"));
    QVERIFY(user.dismissMessage().contains("would replace the input"));
    QVERIFY(folder_->read("model.pb") == before);
  }

  void keepsAWorkspaceOfAModelWhoseNameIsNotUtf8() {
    WindowDriver& user = *user_;
    const std::string model = write("mod\xe8le.pb", "residual");
    user.open({.path = model});
    user.run(Command::Save);
    user.saveAs(folder_->path("work.grapnel"));
    std::filesystem::rename(folder_->path("work.grapnel"), folder_->path("\xe9t\xe9.grapnel"));
    user.open({.path = folder_->path("\xe9t\xe9.grapnel")});
    QCOMPARE(user.tabs(), 2);
    QVERIFY(user.parts().document.request().path == std::filesystem::canonical(model));
  }

  void exportsASelectionAndAReportInWhichTextStaysText() {
    WindowDriver& user = withExample("residual");
    note("stem/conv", "<script>alert(1)</script>");
    selectStem();
    for (const auto& [command, file] : {std::pair(Command::ExportSelection, "part.pb"),
                                        {Command::ExportSelectionPicture, "part.dot"},
                                        {Command::ExportReport, "report.html"}}) {
      user.run(command);
      user.saveAs(folder_->path(file));
    }
    QCOMPARE(readModel(folder_->path("part.pb")).graph().size(), 9U);
    QCOMPARE(QString::fromStdString(folder_->read("part.dot")).count("fillcolor"), 3);
    const QString report = QString::fromStdString(folder_->read("report.html"));
    QVERIFY(report.contains("&lt;script&gt;") && !report.contains("<script>"));
    QVERIFY(report.contains("Batch norm that can be folded") &&
            report.contains("stem/conv depends on the layout"));
    QCOMPARE(report.count("src='data:image/png"), 6);
  }

  void presentsWithAClickersKeys() {
    WindowDriver& user = withExample("residual");
    user.press(Qt::Key_F11);
    QVERIFY(user.window.isFullScreen() && !user.parts().inspector->isVisible());
    user.press(Qt::Key_PageDown, 2);
    user.press(Qt::Key_PageUp);
    QVERIFY(user.child<QLabel>("caption").text().contains("stem/conv depends on the layout"));
    user.press(Qt::Key_Escape);
    QVERIFY(!user.window.isFullScreen() && user.parts().inspector->isVisible());
  }

  void queuesWritesAndWaitsForThemBeforeClosing() {
    WindowDriver& user = withExample("conv");
    QSemaphore gate;
    QStringList written;
    for (const QString name : {"export", "workspace"})
      user.parts().document.save(
          [&](const Progress& progress) {
            gate.acquire();
            progress.check();
            return Document::Remarks();
          },
          name, [&written, name](const Document::Remarks&) { written << name; });
    user.window.close();
    QVERIFY(user.window.isVisible());
    gate.release(2);
    QTRY_VERIFY(!user.window.isVisible());
    QCOMPARE(written, QStringList({"export", "workspace"}));
  }

  void holdsUpOtherJobsWhileItMeasures() {
    WindowDriver& user = withExample("residual");
    const WindowParts& parts = user.parts();
    Job other(user.parts().jobs);
    const auto isDoneBeforeALaterJob = [&](Command command, const std::function<bool()>& isDone) {
      bool wasDone = false;
      parts.commands.run(command);
      other.start("Waiting", [](const Progress&) { return 0; }, [&](int) { wasDone = isDone(); });
      user.settle();
      return wasDone;
    };
    QVERIFY(isDoneBeforeALaterJob(Command::TimeNorms,
                                  [&] { return parts.document.timings() != nullptr; }));
    QVERIFY(isDoneBeforeALaterJob(Command::CompareLayouts,
                                  [&] { return !parts.lab.results().reports.empty(); }));
  }

  void dropsAMeasurementThatAChangeWouldWaitFor() {
    WindowDriver& user = withExample("residual");
    const QSignalSpy measured(&user.parts().lab, &LabController::measured);
    user.parts().commands.run(Command::RunLab);
    user.parts().document.setPipeline({.passes = Names()});
    user.settle();
    QCOMPARE(measured.size(), 0);

    bool timed = false;
    const Document& document = user.parts().document;
    const QObject listener;
    connect(&document, &Document::timed, &listener,
            [&] { timed |= document.timings() != nullptr; });
    user.parts().commands.run(Command::TimeNorms);
    QCOMPARE(user.parts().jobs.busyJob()->activity(), "Timing");
    withExample("conv");
    QVERIFY(!timed);
  }
};

std::unique_ptr<QObject> workSuite() { return std::make_unique<WorkTest>(); }

}  // namespace grapnel::test

#include "work_test.moc"
