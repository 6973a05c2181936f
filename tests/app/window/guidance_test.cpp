// The window leads on: it offers only what applies, leaves the canvas its room, and has no dead
// ends.

#include <nlohmann/json.hpp>

#include <QComboBox>
#include <QTreeWidget>

#include "app/gallery/gallery.h"
#include "app/window/dialogs.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_suite.h"
#include "tests/support/data.h"
#include "tests/support/net.h"
#include "views/panels/card.h"
#include "views/panels/pages.h"
#include "views/text.h"

namespace grapnel::test {

class GuidanceTest : public WindowSuite {
  Q_OBJECT

  WindowParts& parts() const { return user_->parts(); }
  WindowDriver& withFile(const std::string& name, const char* example,
                         const Pipeline& pipeline = {}) {
    writeModel(findExample(example).build(), folder_->path(name));
    user_->open({.path = folder_->path(name)}, pipeline);
    return *user_;
  }
  QString targets() const {
    QStringList all;
    for (const auto& box = user_->child<QComboBox>("target"); all.size() < box.count();)
      all << box.itemText(static_cast<int>(all.size()));
    return all.join(' ');
  }
  QStringList passes() const {
    QMenu& menu = *user_->child<QToolButton>("passes").menu();
    emit menu.aboutToShow();
    QStringList all;
    for (const QAction* action : menu.actions()) all << action->text();
    return all;
  }
  void chooseFileType(const QString& ending) const {
    auto& types = user_->child<QComboBox>("fileTypeCombo");
    types.setCurrentIndex(types.findText(ending, Qt::MatchContains));
    types.setFocus();
    emit types.activated(types.currentIndex());
    emit types.textActivated(types.currentText());
    user_->settle();
  }
  double shareOfCanvas() const {
    QTest::qWait(1);
    user_->settle();
    return 1.0 * user_->canvas().width() * user_->canvas().height() / (1366 * 768);
  }

 public:
  GuidanceTest() : WindowSuite(kLaptop) {}

 private slots:
  void offersOnlyWhatAppliesToTheFormat() {
    user_->open({.example = "onnx"});
    QCOMPARE(targets(), "cpu gpu:9.0 tflite tflite-gpu");
    QVERIFY(passes().contains("ONNX Opset") && passes().contains("onnxruntime"));
    QVERIFY(!passes().contains("layout") && !passes().contains("grappler") &&
            !passes().contains("fit-gpu"));
    QVERIFY(user_->child<QWidget>("precision").isVisible() &&
            !user_->child<QWidget>("layout").isVisible());
    user_->child<QComboBox>("target").setCurrentText("tflite");
    user_->settle();
    QVERIFY(passes().contains("fit-gpu") && !passes().contains("ONNX Opset"));

    user_->open({.example = "residual"});
    QVERIFY(targets().contains("onednn") && passes().contains("layout") &&
            !passes().contains("int8"));
    QVERIFY(!user_->child<QWidget>("precision").isVisible() &&
            user_->child<QWidget>("layout").isVisible());
    user_->open({.path = dataFile("tflite/classifier.tflite")});
    QCOMPARE(targets(), "cpu onnx tflite-gpu");
  }

  void leavesHalfOfASmallWindowToTheCanvas() {
    WindowDriver& user = withFile("net.pb", "residual");
    QVERIFY2(shareOfCanvas() >= 0.5, qPrintable(QString::number(shareOfCanvas())));
    user.run(Command::ShowWhyNot);
    QVERIFY2(shareOfCanvas() >= 0.5, qPrintable(QString::number(shareOfCanvas())));
    QVERIFY(parts().whyNot->viewport()->height() >= 7 * (user.window.fontMetrics().height() + 4));
    user.push("inspectorPanelButton");
    QVERIFY(parts().inspector->isVisible() && !parts().timeline->isVisible());
    parts().drawer->shut();
    QVERIFY(parts().inspector->isVisible() && parts().timeline->isVisible());

    // What has only stepped aside is not remembered as closed.
    user.run(Command::ShowWhyNot);
    user.open({.example = "conv"});
    QVERIFY(parts().inspector->isVisible() && parts().timeline->isVisible());
  }

  void takesTheRoomForANoticeAndForTabsFromThePanel() {
    withFile("first.pb", "conv");
    WindowDriver& user = withFile("second.pb", "residual");
    user.run(Command::ShowWhyNot);
    parts().notices->post(Notices::Topic::Verify, Notices::Tone::Good, "answer");
    QTRY_VERIFY2(shareOfCanvas() >= 0.5, qPrintable(QString::number(shareOfCanvas())));
    const int height = parts().whyNot->viewport()->height();
    QVERIFY(height >= 5 * (user.window.fontMetrics().height() + 4));
    parts().notices->clear();
    QTRY_VERIFY(parts().whyNot->viewport()->height() > height);
  }

  void bringsAHiddenPanelBackWithItsKey() {
    WindowDriver& user = withFile("net.pb", "residual");
    for (const QKeySequence& keys :
         {QKeySequence(Qt::Key_P), QKeySequence(Qt::Key_R), QKeySequence(Qt::SHIFT | Qt::Key_T)}) {
      user.press(Qt::CTRL | Qt::Key_3);
      QVERIFY(!parts().drawer->isVisible());
      user.press(keys);
      QVERIFY(parts().drawer->currentWidget()->isVisible());
    }
  }

  void showsOneNoticeAtATime() {
    using enum Notices::Topic;
    withFile("net.pb", "conv");
    Notices& notices = *parts().notices;
    notices.post(Findings, Notices::Tone::Bad, "fault");
    notices.post(Flat, Notices::Tone::Plain, "remark");
    QCOMPARE(user_->notices(), "fault");
    notices.post(Verify, Notices::Tone::Good, "answer");
    QCOMPARE(user_->notices(), "answer");
    for (const char* next : {"fault", "remark", "answer"}) {
      user_->push("otherNotices");
      QCOMPARE(user_->notices(), next);
    }
    notices.withdraw(Verify);
    QCOMPARE(user_->notices(), "fault");
  }

  void startsWithCardsAndASearchableGallery() {
    WindowDriver& user = withFile("recent.pb", "conv");
    user.run(Command::CloseTab);
    QVERIFY(user.window.current().findChildren<CardButton*>().size() >= 13);
    user.window.close();
    QVERIFY(Settings::load()
                .pictures.value(qt(folder_->path("recent.pb")))
                .toByteArray()
                .startsWith("\x89PNG"));
    user.window.show();

    user.push("showGallery");
    QTest::keyClicks(&user.child<QLineEdit>("gallerySearch"), "rms NORM");
    QVERIFY(user.textOf("gallery").contains("RMS norm") &&
            !user.textOf("gallery").contains("Layer norm"));
    user.follow("gallery", "RMS norm");
    QVERIFY(parts().document.request().example.starts_with("rms"));
    user.run(Command::ShowGallery);
    user.push("recent.pb");
    QCOMPARE(parts().document.request().path, folder_->path("recent.pb"));
  }

  void tellsOfARefusedConversionBeforeAFileIsNamed() {
    WindowDriver& user = *user_;
    user.open({.path = dataFile("tflite/flex.tflite")});
    user.run(Command::ExportResult);
    chooseFileType("*.onnx");
    QVERIFY(user.child<QLabel>("conversion").text().contains("cannot be converted to ONNX"));
    for (const char* ending : {".tflite", ".onnx"}) {
      user.child<QLineEdit>("fileNameEdit").setText(QString("typed") + ending);
      user.settle();
      QCOMPARE(user.child<QLabel>("conversion").isVisible(), ending == QString(".onnx"));
    }
    QVERIFY(user.child<QLabel>("conversion").text().contains("cannot be converted to ONNX"));
    user.child<QFileDialog>().reject();

    user.child<QComboBox>("target").setCurrentText("onnx");
    user.settle();
    QVERIFY2(user.notices().startsWith("It cannot be converted to ONNX, because of 1 node: Flex"),
             qPrintable(user.notices()));
    user.run(Command::ExportResult);
    QVERIFY(!user.window.findChild<QFileDialog*>() && user.notices().size() < 160);
    user.accept("Show me");
    QCOMPARE(parts().navigator.selection().size(), 1);
    user.accept("Details");
    QVERIFY(user.child<QDialog>().findChild<Sheet*>()->toPlainText().contains(
        "1 node cannot be converted"));
  }

  void keepsALongErrorOnTheScreen() {
    const QString message = "62 nodes cannot be converted:" + QString("\n  A cause.").repeated(62);
    showError(user_->window, message);
    const auto& box = user_->child<QMessageBox>();
    QVERIFY(box.height() < 300 && box.detailedText() == message);
    for (const QAbstractButton* button : box.buttons())
      QVERIFY(!button->text().contains("Command"));
  }

  void proposesAWholeNameAndCallsAGoodExportGood() {
    WindowDriver& user = withFile("net-v1.5.onnx", "onnx");
    user.run(Command::ExportResult);
    QCOMPARE(user.child<QLineEdit>("fileNameEdit").text(), "net-v1.5-optimized.onnx");
    chooseFileType("*.tflite");
    QCOMPARE(user.child<QLineEdit>("fileNameEdit").text(), "net-v1.5-optimized.tflite");
    QCOMPARE(user.child<QLabel>("conversion").text(), "Every op can be converted.");
    user.saveAs(folder_->path("good.tflite"));
    QCOMPARE(parts().notices->tone(), Notices::Tone::Good);
    QVERIFY2(user.notices().contains("Verified against") && !user.notices().contains("region"),
             qPrintable(user.notices()));

    withFile("pinned.pb", "trained-on-gpu", {.passes = Names()});
    user.run(Command::ExportResult);
    user.saveAs(folder_->path("bad.pb"));
    QCOMPARE(parts().notices->tone(), Notices::Tone::Doubtful);
  }

  void offersAFixOnlyWhereItMendsSomething() {
    const Model model = findExample("trained-on-gpu").build();
    std::vector<Finding> findings = lint(model, {});
    QVERIFY(findingsPage(findings, {}, 0).contains("Fix&nbsp;it"));
    for (Finding& finding : findings) finding.fixable = false;
    QVERIFY(!findingsPage(findings, {}, 0).contains("fix&nbsp;it", Qt::CaseInsensitive));
  }

  void takesARenameBack() {
    WindowDriver& user = withFile("net.pb", "conv", {.passes = Names()});
    user.choose("conv", {"Rename"});
    user.enter("other");
    user.follow("stepPage", "Take this edit back");
    QVERIFY(parts().document.pipeline().edits.empty());
  }

  void reopensAWorkspaceWithTheRecommendedPasses() {
    WindowDriver& user = withFile("net.onnx", "onnx");
    user.run(Command::Save);
    user.saveAs(folder_->path("work.grapnel"));
    auto earlier = nlohmann::json::parse(folder_->read("work.grapnel"));
    earlier["pipeline"].erase("recommended");
    for (const std::string& path :
         {folder_->path("work.grapnel"), folder_->write("earlier.grapnel", earlier.dump())}) {
      user.open({.path = path});
      QCOMPARE(user.child<QToolButton>("passes").text(), "recommended ▾");
      user.child<QComboBox>("target").setCurrentText("tflite");
      user.settle();
      QVERIFY(!parts().document.pipeline().passes);
    }
  }
};

std::unique_ptr<QObject> guidanceSuite() { return std::make_unique<GuidanceTest>(); }

}  // namespace grapnel::test

#include "guidance_test.moc"
