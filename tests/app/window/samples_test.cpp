#include <QMimeData>
#include <QToolButton>
#include <QTreeWidget>

#include "app/workspace.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_suite.h"
#include "views/panels/tensor_view.h"

namespace grapnel::test {

class SamplesTest : public WindowSuite {
  Q_OBJECT

 private slots:
  void quantizesOnDroppedPicturesAndRemembersThem() {
    WindowDriver& user = *user_;
    QDir().mkdir(folder_->path("pictures").c_str());
    for (int index = 0; index < 3; ++index) {
      QImage picture(64, 64, QImage::Format_RGB32);
      picture.fill(qRgb(200, 80 * index, 30));
      picture.setPixel(9, 9, qRgb(255, 255, 255));
      picture.save(QString("%1/%2.png").arg(folder_->path("pictures").c_str()).arg(index));
    }
    user.open({.example = "onnx"});
    const auto choose = [&](const QString& start) {
      QMenu& menu = *user.child<QToolButton>("precision").menu();
      emit menu.aboutToShow();
      for (QAction* action : menu.actions())
        if (action->text().startsWith(start)) action->trigger();
      user.settle();
    };
    choose("int8:");
    QVERIFY(user.child<QLabel>("samplesStatus").text().startsWith("Choose real inputs"));
    user.child<QDialog>().reject();
    user.settle();
    QCOMPARE(user.parts().document.pipeline().precision, "");

    QMimeData dropped;
    dropped.setUrls({QUrl::fromLocalFile(folder_->path("pictures").c_str())});
    QDragEnterEvent entry({}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
    QDropEvent drop({}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
    QApplication::sendEvent(&user.window, &entry);
    QApplication::sendEvent(&user.window, &drop);
    user.child<QComboBox>("pixels").setCurrentIndex(1);
    QVERIFY(user.child<QLabel>("samplesStatus").text().startsWith("3 samples"));
    user.push("useSamples");
    choose("int8:");
    QVERIFY(
        user.child<QLabel>("accuracyNote").text().contains("On 3 samples, the error of logits"));
    QVERIFY(user.child<QTreeWidget>("accuracy").topLevelItemCount() > 3);
    user.choose("/stem/conv/Conv", {"Keep This Layer Wide"});
    QCOMPARE(user.parts().document.pipeline().skip,
             std::vector<std::string>{"narrow-layer@/stem/conv/Conv"});
    user.push("comparePrecisions");
    QVERIFY(user.child<QWidget>("precisions").toolTip().contains("int8-weights: an error of"));
    user.press(Qt::Key_V);
    QVERIFY2(user.notices().startsWith("Verified"), qPrintable(user.notices()));

    const Pipeline before = user.parts().document.pipeline();
    user.run(Command::Save);
    user.saveAs(folder_->path("work.grapnel"));
    const Pipeline stored = readWorkspace(folder_->path("work.grapnel")).pipeline;
    QVERIFY(stored.samples == before.samples && stored.samples.pixels == "imagenet");
    QCOMPARE(stored.precision, "int8");
  }

  void showsATensorAndScramblesItInTheOtherLayout() {
    WindowDriver& user = *user_;
    user.open({.example = "uneven"});
    user.click((user.rectOf("image").center() + QPoint(0, user.rectOf("image").height() / 2 + 12)));
    QCOMPARE(user.child<QLabel>("valuesNote").text(), "image, 1×3×48×48, on sample 1");
    const auto& view = static_cast<TensorView&>(user.child<QWidget>("valuesAfter"));
    // In colour, and then each channel.
    QCOMPARE(view.pictures().size(), 4);
    const QImage picture = view.pictures()[0];
    user.push("otherLayout");
    QVERIFY(view.pictures()[0] != picture);
    user.push("findNan");
    QVERIFY(user.child<QLabel>("valuesNote").text().contains("no tensor has a NaN"));
  }
};

std::unique_ptr<QObject> samplesSuite() { return std::make_unique<SamplesTest>(); }

}  // namespace grapnel::test

#include "samples_test.moc"
