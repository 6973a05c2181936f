#include <QClipboard>
#include <QDockWidget>
#include <QInputDialog>
#include <QMimeData>
#include <QScreen>
#include <QTreeView>

#include "app/commands/render.h"
#include "app/gallery/gallery.h"
#include "core/files/npy.h"
#include "core/formats/model_file.h"
#include "core/tensorflow/dialect.h"
#include "names/tensorflow.h"
#include "passes/pipelines/registry.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_suite.h"
#include "tests/support/data.h"
#include "tests/support/function_model.h"
#include "tests/support/random_graph.h"
#include "tests/support/scratch.h"
#include "views/panels/timing_panel.h"
#include "views/theme.h"

namespace grapnel::test {

class WindowTest : public WindowSuite {
  Q_OBJECT

  ModelRequest fileOf(const Model& model) {
    writeModel(model, folder_->path("model.pb"));
    return {.path = folder_->path("model.pb")};
  }

  WindowDriver& withExample() {
    user_->open({.example = "residual"}, findExample(kFirstExample).pipeline);
    return *user_;
  }

 private slots:
  void opensADroppedFile() {
    QMimeData data;
    data.setUrls({QUrl::fromLocalFile(fileOf(findExample(kFirstExample).build()).path.c_str())});
    QDragEnterEvent enter({}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QDropEvent drop({}, Qt::CopyAction, &data, Qt::LeftButton, {});
    QApplication::sendEvent(&user_->window, &enter);
    QApplication::sendEvent(&user_->window, &drop);
    user_->settle();
    QVERIFY(user_->window.windowTitle().contains("model.pb"));
    QVERIFY(user_->shows("image"));
    const QPoint header = user_->rectOf("stem/conv").topLeft() + QPoint(120, 4);
    QCOMPARE(user_->canvas().grab().toImage().pixelColor(header), Theme::of(Category::Convolution));
  }

  void keepsWhatIsOpenWhenAFileIsRefused() {
    WindowDriver& user = withExample();
    user.press(Qt::Key_Right);
    user.open({.path = folder_->write("empty.pb", "")});
    QVERIFY(user.dismissMessage().endsWith("empty.pb: the file is empty"));
    QCOMPARE(user.counter(), "1 / 18");
  }

  void enablesEachCommandOnceItsNeedIsMet() {
    const auto enabled = [this] {
      std::vector<Command> commands{Command::Open, Command::Fit, Command::Verify,
                                    Command::StepForward, Command::EndPresentation};
      std::erase_if(commands, [&](Command command) {
        return !user_->parts().commands[command]->isEnabled();
      });
      return commands;
    };
    QCOMPARE(enabled(), std::vector{Command::Open});
    user_->open({.example = "residual"}, {.passes = Names()});
    QCOMPARE(enabled(), (std::vector{Command::Open, Command::Fit, Command::Verify}));
    withExample();
    QCOMPARE(enabled().back(), Command::StepForward);
    user_->run(Command::Present);
    QCOMPARE(enabled().back(), Command::EndPresentation);
  }

  void keepsAPanelsSwitchInStepWithThePanel() {
    WindowDriver& user = withExample();
    const QAction& steps = *user.parts().commands[Command::StepsPanel];
    QVERIFY(steps.isChecked());
    user.child<QDockWidget>("Steps").close();
    QVERIFY(!steps.isChecked());
    user.press(Qt::CTRL | Qt::Key_1);
    QVERIFY(steps.isChecked() && user.child<QDockWidget>("Steps").isVisible());
  }

  void stepsWithMarksAndReasons() {
    WindowDriver& user = withExample();
    const QRect before = user.rectOf("stem/conv");
    user.press(Qt::Key_Right);
    QCOMPARE(user.rectOf("stem/conv"), before);
    QCOMPARE(user.markOf("stem/conv"), Mark::Changed);
    QCOMPARE(user.markOf("stem/conv-0-TransposeNHWCToNCHW-LayoutOptimizer"), Mark::Added);
    QVERIFY(user.textOf("stepPage").contains("stem/conv depends on the layout"));
    QVERIFY(user.textOf("stepPage").contains("− [1, 2, 2, 1]\n+ [1, 1, 2, 2]"));
    user.press(Qt::Key_End);
    QCOMPARE(user.markOf("block/add"), Mark::Removed);
    QVERIFY(user.shows("block/norm"));
    user.press(Qt::SHIFT | Qt::Key_Left, 2);
    QCOMPARE(user.counter(), "8 / 18");
    user.press(Qt::Key_Left);
    QCOMPARE(user.counter(), "7 / 18");
    auto& slider = user.child<StepChart>();
    QTest::mouseClick(&slider, Qt::LeftButton, {}, slider.rect().center());
    QCOMPARE(user.counter(), "9 / 18");
  }

  void playsAndRunsToBreakpoints() {
    WindowDriver& user = withExample();
    user.click("stem/relu");
    user.press(Qt::Key_N);
    QCOMPARE(user.counter(), "2 / 18");
    QVERIFY(user.textOf("nodePage").contains("changed by extend"));
    user.follow("nodePage", "every Relu");
    user.press(Qt::Key_F5);
    QCOMPARE(user.counter(), "5 / 18");
    user.parts().transport->findChild<QComboBox*>()->setCurrentText("20/s");
    user.press(Qt::Key_Home);
    user.press(Qt::Key_Space);
    QTRY_COMPARE(user.parts().commands[Command::Play]->text(), "Play");
    QCOMPARE(user.counter(), "2 / 18");
  }

  void showsTheCombinedChangesOfAPhaseOrARange() {
    WindowDriver& user = withExample();
    auto& tree = *user.parts().timeline->findChild<QTreeView*>();
    const QModelIndex wrap = tree.model()->index(0, 0, tree.model()->index(1, 0));
    const auto clickRow = [&](const QModelIndex& row, Qt::KeyboardModifiers modifiers) {
      QTest::mouseClick(tree.viewport(), Qt::LeftButton, modifiers, tree.visualRect(row).center());
      user.settle();
    };
    clickRow(wrap, {});
    QVERIFY(user.textOf("stepPage").startsWith("Steps 1 to 4"));
    QCOMPARE(user.markOf("block/norm"), Mark::Changed);
    clickRow(tree.model()->index(1, 0, wrap), {});
    clickRow(tree.model()->index(2, 0, wrap), Qt::ShiftModifier);
    QVERIFY(user.textOf("stepPage").startsWith("Steps 2 to 3"));
    QTest::keyClicks(user.parts().timeline->findChild<QLineEdit*>(), "Conv2D");
    QCOMPARE(tree.model()->rowCount(tree.model()->index(0, 0, tree.model()->index(1, 0))), 2);
  }

  void recomputesWhenThePipelineChanges() {
    WindowDriver& user = withExample();
    user.child<QComboBox>("layout").setCurrentText("NHWC");
    user.settle();
    QCOMPARE(user.counter(), "0 / 2");
    user.follow("stepPage", "Try it with");
    QCOMPARE(user.child<QComboBox>("layout").currentText(), "NCHW");
    user.press(Qt::Key_End);
    user.follow("stepPage", "Switch this rewrite off");
    QCOMPARE(user.counter(), "17 / 17");
    QCOMPARE(user.child<WhyNot>().model()->index(0, 0).data(), "norm-add-relu");
    user.press(Qt::CTRL | Qt::SHIFT | Qt::Key_C);
    QCOMPARE(
        QApplication::clipboard()->text(),
        "grapnel optimize --example=residual -o optimized.pb --passes layout,fuse --target gpu:7.5 "
        "--layout NCHW --skip norm-add-relu@block/norm");
  }

  void boxesAnAttentionAndFusesItOnceTheOpsetIsRaised() {
    WindowDriver& user = *user_;
    user.open({.example = "transformer"});
    const NodeId softmax = user.idOf("/attention/Softmax");
    user.press(Qt::Key_G);
    QVERIFY(user.canvas().scene().hides(softmax));
    user.press(Qt::SHIFT | Qt::Key_G);
    QVERIFY(!user.canvas().scene().hides(softmax));

    const auto isFused = [&] {
      return !user.parts().document.optimization()->history.result().graph().find(softmax);
    };
    QVERIFY(!isFused());
    for (QPushButton* button : user.child<WhyNot>().findChildren<QPushButton*>("raiseOpset"))
      if (button->text().endsWith("23")) button->click();
    user.settle();
    QVERIFY(isFused());
  }

  void followsALineOfPythonIntoAConversion() {
    WindowDriver& user = *user_;
    user.open({.path = dataFile("pytorch/pictures.pt2")});
    user.search("blocks.1.conv");
    for (const char* part :
         {"Conv2d", "return x + self.norm(self.conv(x)).relu_()", "channels_last"})
      QVERIFY2(user.textOf("nodePage").contains(part), part);
    user.run(Command::ExportResult);
    user.saveAs(folder_->path("pictures.onnx"));
    user.open({.path = folder_->path("pictures.onnx")});
    user.search("LayerNorm write_pytorch_programs.py:52");
    QVERIFY(user.textOf("nodePage").contains("free = self.norm("));
  }

  void inspectsANodeAndSavesItsWeight() {
    WindowDriver& user = withExample();
    user.click("stem/conv");
    for (const char* part : {"Conv2D", "SAME", "float32 NHWC 8×96×96×3", "→ stem/norm", "mean"})
      QVERIFY2(user.textOf("nodePage").contains(part), part);
    user.follow("nodePage", "save");
    user.saveAs(folder_->path("filter.npy"));
    QCOMPARE(readNpy(folder_->path("filter.npy")).dims(), (Dims{3, 3, 3, 32}));
  }

  void exportsTheGraphAtTheStep() {
    WindowDriver& user = withExample();
    user.press(Qt::Key_Right);
    user.run(Command::ExportShownStep);
    user.saveAs(folder_->path("step"));
    QVERIFY(user.notices().contains("Wrote the unfinished graph at step 1 of 18"));
    const Graph graph = readModel(folder_->path("step.pb")).graph();
    QCOMPARE(graph.findByName("stem/conv")->text(attr::data_format), "NCHW");
    QCOMPARE(graph.findByName("stem/norm")->text(attr::data_format), "NHWC");
  }

  void exportsTheResultWhateverIsOnShowAndNotBesideTheModel() {
    WindowDriver& user = *user_;
    user.open(fileOf(findExample("residual").build()), findExample("residual").pipeline);
    user.press(Qt::Key_Right);
    // The second time too, when the last export went there.
    for (const char* name : {"first", "second"}) {
      QTest::keySequence(user.parts().search, Qt::CTRL | Qt::Key_F);
      QTest::keySequence(user.parts().search, Qt::CTRL | Qt::Key_E);
      QVERIFY(!user.child<QFileDialog>().directory().exists("model.pb"));
      user.saveAs(folder_->path(name));
      user.press(Qt::Key_Escape);
    }
    QVERIFY(user.notices().contains("Wrote the result, after 18 steps"));
    QVERIFY(!readModel(folder_->path("first.pb")).graph().findByName("block/add"));
  }

  void leavesAFieldItsOwnKeys() {
    WindowDriver& user = withExample();
    user.click("stem/conv");
    auto& note = user.child<QLineEdit>("note");
    note.setFocus();
    QTest::keyClicks(&note, "fuse");
    QTest::keySequence(&note, Qt::CTRL | Qt::Key_A);
    QCOMPARE(note.selectedText(), "fuse");
  }

  void opensEachModelInATabWithOnlyTheTargetCarriedOver() {
    WindowDriver& user = *user_;
    const ModelRequest file = fileOf(findExample("residual").build());
    user.open(file, {.passes = Names{"use-moving-statistics", "layout"},
                     .target = Target::parse("gpu:7.5"),
                     .layout = Layout::ChannelsFirst,
                     .fixes = {"training-batch-norm"}});
    user.press(Qt::Key_Right);
    user.run(Command::Open);
    user.saveAs(file.path);
    QCOMPARE(user.tabs(), 2);
    QVERIFY(user.parts().document.pipeline() ==
            (Pipeline{.target = Target::parse("gpu:7.5"),
                      .layout = Layout::ChannelsFirst,
                      .format = &passesOf(tensorflowDialect().format())}));
    user.press(Qt::Key_Right, 2);
    QCOMPARE(user.parts().navigator.range().to, 2);
    user.press(Qt::CTRL | Qt::Key_PageUp);
    QCOMPARE(user.counter(), "1 / 16");
    user.press(Qt::CTRL | Qt::Key_W);
    QCOMPARE(user.tabs(), 1);
    QCOMPARE(user.parts().navigator.range().to, 2);
    user.press(Qt::CTRL | Qt::Key_W);
    QVERIFY(!user.window.current().hasModel());
  }

  void fitsTheScreenAtFirst() {
    const MainWindow window;
    QVERIFY(window.screen()->availableGeometry().contains(window.rect()));
  }

  void startsOnAModelThatLoadsMeanwhileOrSaysWhyNot() {
    Net net;
    net.output(net.add("relu", "Relu", {net.image("x", {-1, 8, 8, 16})}));
    ModelRequest request = fileOf(net.finish());
    request.inputShapes = {"x=5,8,8,16"};
    const MainWindow window(request, {});
    QTRY_VERIFY(window.current().hasModel());
    const Node* relu = window.parts().document.input().graph().findByName("relu");
    QCOMPARE(toString(relu->output().shape), "5×8×8×16");

    const MainWindow failing({.path = "absent.pb"}, {});
    QTRY_VERIFY(failing.findChild<QMessageBox*>());
    QVERIFY(failing.findChild<QMessageBox*>()->text().contains("absent.pb"));
  }

  void timesTheBatchNormsInARubberBand() {
    Net net;
    net.output(net.norm(
        "second", net.add("relu", "Relu", {net.norm("first", net.image("x", {-1, 8, 8, 16}))})));
    WindowDriver& user = *user_;
    user.open(fileOf(net.finish()));
    user.drag(user.rectOf("first").topLeft() - QPoint(20, 5), user.rectOf("relu").center(),
              Qt::ShiftModifier);
    QCOMPARE(user.child<QPushButton>("runTiming").text(), "Time 1 selected norm");
    user.press(Qt::Key_T);
    auto& question = user.child<QInputDialog>();
    QCOMPARE(question.intValue(), 1);
    question.setIntValue(3);
    question.accept();
    user.settle();

    const QAbstractItemModel& table = *user.child<TimingPanel>().findChild<QTreeView*>()->model();
    const auto cell = [&](int row, int column) {
      return table.index(row, column).data().toString();
    };
    QCOMPARE(table.rowCount(), 4);
    QCOMPARE(cell(0, 0) + " " + cell(0, 1), "first 3×8×8×16 float32");
    QCOMPARE(cell(2, 2), "training");
    QVERIFY(cell(1, 3).startsWith("oneDNN"));
    // On a busy machine, a question mark stands for the spread.
    const QRegularExpression time("\\d [µm]s (±\\d+%|\\?)$");
    QVERIFY(cell(0, 4).contains(time) && cell(0, 6).contains(time));
    QVERIFY(cell(2, 8).toDouble() > 0 && cell(2, 8).toDouble() < 1e-5);
    user.child<QComboBox>("colorBy").setCurrentIndex(static_cast<int>(ColorBy::Time));
    const Coloring& coloring = user.parts().overlay.coloring;
    QCOMPARE(
        coloring.of(user.canvas().scene().after, *user.canvas().scene().find(user.idOf("first"))),
        coloring.legend().front().color);
    QCOMPARE(
        coloring.of(user.canvas().scene().after, *user.canvas().scene().find(user.idOf("second"))),
        coloring.legend().back().color);
  }

  void countsTheColoursThatItsLegendHasNoRoomFor() {
    WindowDriver& user = *user_;
    user.open({.example = "residual"});
    auto& legend = user.child<QLabel>("legend");
    legend.setFixedWidth(250);
    QVERIFY(legend.text().contains(QRegularExpression("■.*\\+\\d+ more")));
    QVERIFY(legend.sizeHint().width() <= legend.width());
    legend.setFixedWidth(2000);
    QCOMPARE(legend.text().count("■"), std::ssize(user.parts().overlay.coloring.legend()));
  }

  void fixesAnInputsShape() {
    Net net;
    net.output(net.input("x", {}));
    user_->open(fileOf(net.finish()));
    user_->click("x");
    auto& field = user_->child<QLineEdit>("inputShape");
    QTest::keyClicks(&field, "1, 7x7,3\r");
    user_->settle();
    QVERIFY(user_->canvas().scene().find(user_->idOf("out"))->output().shape ==
            (Shape{1, 7, 7, 3}));
  }

  void pansZoomsAndFits() {
    WindowDriver& user = withExample();
    const QRect before = user.rectOf("image");
    user.drag({20, 300}, {20, 200});
    QCOMPARE(user.rectOf("image"), before.translated(0, -100));
    user.press(Qt::Key_Plus);
    QVERIFY(user.rectOf("image").width() > before.width());
    QVERIFY(!user.shows("image"));
    user.press(Qt::Key_F);
    QVERIFY(user.shows("image") && user.shows("probabilities"));
  }

  void followsEdgesAndRetracesItsWay() {
    WindowDriver& user = withExample();
    user.click("image");
    user.click(user.rectOf("stem/conv").center() + QPoint(0, 36));
    QCOMPARE(user.parts().navigator.selection(), Selection{user.idOf("stem/norm")});
    user.press(Qt::ALT | Qt::Key_Left);
    QCOMPARE(user.parts().navigator.selection(), Selection{user.idOf("image")});
    user.press(Qt::ALT | Qt::Key_Right);
    user.press(Qt::Key_Down);
    QCOMPARE(user.parts().navigator.selection(), Selection{user.idOf("stem/relu")});
    user.press(Qt::Key_I);
    QVERIFY(user.canvas().scene().hides(user.idOf("probabilities")) &&
            !user.canvas().scene().hides(user.idOf("image")));
    user.press(Qt::Key_I);
    user.press(Qt::Key_D);
    QCOMPARE(user.parts().navigator.selection().size(), 8U);
  }

  void selectsFromTheModelPage() {
    WindowDriver& user = withExample();
    user.parts().inspector->setCurrentIndex(Inspector::ModelTab);
    user.follow("modelPage", "Conv2D");
    QCOMPARE(user.parts().navigator.selection(),
             (Selection{user.idOf("stem/conv"), user.idOf("block/conv")}));
  }

  void opensGroupsByHandBySearchAndByStep() {
    WindowDriver& user = *user_;
    user.open(fileOf(randomGraph(1, 500, Layout::ChannelsLast)),
              findExample(kFirstExample).pipeline);
    QVERIFY(!user.shows("block0/layer0"));
    // A section of the blocks, and then the block.
    for (int level = 0; level < 2; ++level) {
      QTest::mouseDClick(&user.canvas(), Qt::LeftButton, {}, user.rectOf("block0/layer0").center());
      user.settle();
    }
    QVERIFY(!user.canvas().scene().hides(user.idOf("block0/layer0")));

    QTest::keyClicks(user.parts().search, "/layer400$/");
    QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
    user.settle();
    QVERIFY(user.shows("block50/layer400"));
    user.press(Qt::Key_Backspace);
    QVERIFY(!user.shows("block50/layer400"));
    user.press(Qt::Key_End);
    QVERIFY(user.shows(user.parts().document.optimization()->history.steps().back().node->name));
  }

  void entersFunctions() {
    WindowDriver& user = *user_;
    user.open(fileOf(parseModel(textWithFunction(textCall("call", "image")))),
              findExample(kFirstExample).pipeline);
    user.click("call");
    user.press(Qt::Key_Return);
    QVERIFY(user.shows("pool"));
    QVERIFY(user.child<QLabel>("trail").text().endsWith("<b>f</b>"));
    user.press(Qt::ALT | Qt::Key_Left);
    QVERIFY(user.shows("call"));
    user.press(Qt::Key_Right);
    QCOMPARE(user.markOf("pool"), Mark::Changed);
  }

  void linksTheTwoSides() {
    WindowDriver& user = withExample();
    user.press(Qt::Key_S);
    user.press(Qt::Key_End);
    const auto& before = user.child<Canvas>("before");
    QVERIFY(before.scene().find(user.idOf("block/add")) &&
            !user.canvas().scene().find(user.idOf("block/add")));
    user.drag({10, 300}, {10, 340});
    QCOMPARE(before.camera().centre, user.canvas().camera().centre);
  }

  void showsNamesAsTheyAre() {
    const std::string name = "<img src=a>&amp;\"名\n%1";
    Net net;
    net.output(net.conv(name, net.image()));
    user_->open(fileOf(net.finish()), findExample(kFirstExample).pipeline);
    user_->press(Qt::Key_Right);
    QVERIFY(user_->textOf("stepPage").contains("<img src=a>&amp;\"名␊%1 depends"));
    user_->click(name);
    QVERIFY(user_->textOf("nodePage").startsWith("Conv2D\n<img src=a>&amp;\"名␊%1"));
  }

  void rendersWhatItShowsFirst() {
    WindowDriver& user = withExample();
    commands::draw(*user.parts().document.optimization(),
                   {.path = folder_->path("view.png"), .size = user.canvas().size()});
    QImage shown(user.canvas().size(), QImage::Format_RGB32);
    user.canvas().render(&shown, {}, {}, {});
    QCOMPARE(QImage(folder_->path("view.png").c_str()), shown);
  }

  void survivesANewFileAndAClosedWindowInMidJob() {
    const ModelRequest large = fileOf(randomGraph(1, 3000, Layout::ChannelsLast));
    user_->window.open(large, findExample(kFirstExample).pipeline);
    WindowDriver& user = withExample();
    QCOMPARE(user.counter(), "0 / 18");
    user.window.open(large, findExample(kFirstExample).pipeline);
    user.child<QToolButton>("cancel").click();
    user.run(Command::CloseTab);
    QCOMPARE(user.counter(), "0 / 18");
    user.parts().timing.timeSelection();
    user.window.open(large, findExample(kFirstExample).pipeline);
  }

  void remembersThemePanelsAndFiles() {
    const ModelRequest file = fileOf(findExample(kFirstExample).build());
    user_->open(file);
    user_->press(Qt::CTRL | Qt::Key_D);
    user_->press(Qt::CTRL | Qt::Key_1);
    user_->window.close();
    user_.reset();
    setDarkTheme(false);
    user_ = std::make_unique<WindowDriver>();
    QVERIFY(theme().dark);
    QCOMPARE(Settings::load().recentFiles, QStringList(file.path.c_str()));
    withExample();
    QVERIFY(user_->child<QDockWidget>("Steps").isHidden() &&
            user_->child<QDockWidget>("Inspector").isVisible());
  }
};

std::unique_ptr<QObject> windowSuite() { return std::make_unique<WindowTest>(); }

}  // namespace grapnel::test

#include "window_test.moc"
