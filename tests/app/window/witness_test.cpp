// The window with the real ONNX Runtime and LiteRT.

#include <QCheckBox>
#include <QTreeWidget>

#include "app/gallery/gallery.h"
#include "app/window/engine_dialog.h"
#include "core/formats/model_file.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_driver.h"
#include "tests/support/engines.h"

namespace grapnel::test {

class WitnessTest : public QObject {
  Q_OBJECT

  std::unique_ptr<WindowScratch> folder_;
  std::unique_ptr<WindowDriver> user_;

  QTreeWidgetItem* rowOf(const QString& engine) const {
    return user_->child<QTreeWidget>("engines").findItems(engine, Qt::MatchStartsWith).value(0);
  }
  void chooseOnnxRuntime() const {
    user_->push("engine");
    user_->child<QTreeWidget>("engines").setCurrentItem(rowOf("ONNX Runtime"));
    user_->child<EngineDialog>().accept();
    user_->settle();
  }
  // A Python that leaves a file behind when it is started.
  std::string telltalePython() const {
    const std::string path =
        folder_->write("python", "#!/bin/sh\ntouch " + folder_->path("started") + "\nexec " +
                                     testPython() + " \"$@\"\n");
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
    return path;
  }

 private slots:
  void initTestCase() {
    QVERIFY2(std::filesystem::exists(testPython()), "./dev test installs the engines");
  }
  void init() {
    folder_ = std::make_unique<WindowScratch>();
    storePythonInSettings(testPython());
    user_ = std::make_unique<WindowDriver>();
    writeModel(findExample("onnx").build(), folder_->path("model.onnx"));
    user_->open({.path = folder_->path("model.onnx")});
  }
  void cleanup() { user_.reset(); }

  void listsWhatThePythonHas() {
    user_->push("engine");
    QVERIFY(rowOf("Grapnel")->isSelected());
    QVERIFY(!rowOf("ONNX Runtime 1.")->isDisabled());
    QVERIFY(rowOf("LiteRT 2.")->isDisabled());
    QVERIFY(rowOf("TensorFlow")->text(1).contains("pip install tensorflow"));
    QCOMPARE(user_->child<QTreeWidget>("engines").findItems("CPU", Qt::MatchExactly, 1).size(), 1);

    const std::string other = telltalePython();
    user_->push("python");
    user_->saveAs(other);
    QCOMPARE(QString::fromStdString(pythonOfSettings()), QString::fromStdString(other));
    QVERIFY(std::filesystem::exists(folder_->path("started")));
  }

  void verifiesAndTimesInTheChosenEngine() {
    chooseOnnxRuntime();
    user_->run(Command::Verify);
    QVERIFY2(user_->notices().contains(QRegularExpression("Verified.*ONNX Runtime")),
             qPrintable(user_->notices()));
    QCOMPARE(user_->parts().status->colorBy(), ColorBy::Error);

    user_->run(Command::TimeModel);
    QCOMPARE(user_->parts().status->colorBy(), ColorBy::Time);
    const auto& note = user_->child<QLabel>("timesNote");
    QVERIFY(note.text().contains("ONNX Runtime"));
    QVERIFY(note.heightForWidth(200) > note.heightForWidth(2000));

    user_->run(Command::CompareLayouts);
    QVERIFY(user_->parts().lab.results().reports.at(0).verdict.find("ONNX Runtime") !=
            std::string::npos);
  }

  void keepsTheEngineForTheNextModelButNotForALesson() {
    chooseOnnxRuntime();
    user_->open({.example = "transformer"});
    QCOMPARE(user_->parts().document.engine().spelling(), "onnxruntime");
    user_->open({.path = ":/lessons/6-to-tflite.lesson"});
    QVERIFY(!user_->parts().document.engine());
  }

  void checksAnExportInTheEngines() {
    user_->run(Command::ExportResult);
    QVERIFY(!user_->child<QCheckBox>("checkFile").isChecked());
    user_->child<QCheckBox>("checkFile").click();
    user_->saveAs(folder_->path("converted.tflite"));
    QVERIFY2(user_->notices().contains(
                 QRegularExpression("Verified in converted.tflite.*ONNX Runtime.*LiteRT")),
             qPrintable(user_->notices()));
  }

  void startsNoEngineForAWorkspace() {
    user_->parts().document.setPipeline({.passes = {{"onnxruntime"}}, .python = testPython()});
    user_->settle();
    const int steps = user_->parts().document.optimization()->history.size();
    QVERIFY(steps > 0);
    user_->run(Command::Save);
    user_->saveAs(folder_->path("work"));

    storePythonInSettings(telltalePython());
    user_->open({.path = folder_->path("work.grapnel")});
    QCOMPARE(user_->counter(), "0 / 0");
    QVERIFY(!std::filesystem::exists(folder_->path("started")));
    user_->accept("Run it");
    QVERIFY(std::filesystem::exists(folder_->path("started")));
    QCOMPARE(user_->parts().document.optimization()->history.size(), steps);
  }

  void outlivesAnEngineThatDies() {
    chooseOnnxRuntime();
    const std::string dying = folder_->write("dying", "#!/bin/sh\necho out of luck >&2\nexit 3\n");
    std::filesystem::permissions(dying, std::filesystem::perms::owner_all);
    storePythonInSettings(dying);
    user_->run(Command::Verify);
    QVERIFY(user_->dismissMessage().contains("out of luck"));
    storePythonInSettings(testPython());
    user_->run(Command::Verify);
    QVERIFY(user_->notices().contains("Verified"));
  }
};

std::unique_ptr<QObject> witnessSuite() { return std::make_unique<WitnessTest>(); }

}  // namespace grapnel::test

#include "witness_test.moc"
