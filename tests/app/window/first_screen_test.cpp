#include <QPainter>
#include <QStandardItemModel>
#include <QTreeView>

#include "app/gallery/gallery.h"
#include "core/formats/model_file.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_suite.h"
#include "tests/support/data.h"
#include "tests/support/net.h"
#include "views/canvas/figure_painter.h"

namespace grapnel::test {

class FirstScreenTest : public WindowSuite {
  Q_OBJECT

  const Diagram& diagram() const { return *user_->canvas().scene().diagram; }
  bool showsAll() const {
    const Camera& camera = user_->canvas().camera();
    return camera.zoom >= kZoomForDetails &&
           camera.area(user_->canvas().size()).contains(diagram().bounds());
  }
  void open(const char* example) {
    user_->open({.example = example}, findExample(example).pipeline);
  }

  void turnWheel(QPoint point, int notches) {
    QWheelEvent wheel(point, user_->canvas().mapToGlobal(point), {}, {0, 120 * notches},
                      Qt::NoButton, Qt::ControlModifier, Qt::NoScrollPhase, false);
    QApplication::sendEvent(&user_->canvas(), &wheel);
    user_->settle();
  }

 public:
  FirstScreenTest() : WindowSuite(kLaptop) {}

 private slots:
  void showsTheWholeArchitecture() {
    for (const char* example :
         {"residual", "onnx", "uneven", "transformer", "resnet50", "resnet50-training"}) {
      open(example);
      QVERIFY2(diagram().boxes().size() > 3 && showsAll(), example);
      QVERIFY(user_->child<Sheet>("modelPage").isVisible());
    }
  }

  void wrapsTheOverviewAnewAboveAnOpenPanel() {
    for (const char* example : {"residual", "transformer", "resnet50"}) {
      open(example);
      const QRectF usual = diagram().bounds();
      user_->run(Command::ShowWhyNot);
      QTRY_VERIFY2(diagram().bounds().height() < usual.height(), example);
      QVERIFY2(showsAll(), example);
      user_->parts().drawer->shut();
      QTRY_COMPARE(diagram().bounds(), usual);
      QVERIFY2(showsAll(), example);
    }
  }

  void opensGroupsOnZoomingInAndClosesThemOnZoomingOut() {
    open("resnet50");
    const std::size_t atFirst = diagram().boxes().size();
    const NodeId conv = std::ranges::max(diagram().boxes(), {}, [&](const Box& box) {
                          return box.group > 0 ? diagram().groups()[box.group].nodes : 0;
                        }).id;
    const std::string name = user_->canvas().scene().after[conv].name;
    for (int turns = 0; turns < 12 && !user_->shows(name); ++turns)
      turnWheel(user_->rectOf(name).center(), 3);
    QVERIFY(user_->shows(name));
    for (int turns = 0; turns < 20; ++turns) turnWheel(user_->canvas().rect().center(), -3);
    QCOMPARE(diagram().boxes().size(), atFirst);
  }

  void fitsByReturningToTheOverview() {
    open("resnet50");
    user_->press(Qt::Key_Right);
    QCOMPARE(diagram().folding().mode, Folding::Mode::Flat);
    QVERIFY(!showsAll());
    user_->press(Qt::Key_F);
    QVERIFY(showsAll());
  }

  void summarizesASavedModelByItsSignature() {
    user_->open({.path = dataFile("saved_model")});
    const QString summary = user_->textOf("modelPage");
    QVERIFY2(summary.contains(QRegularExpression("Parameters\\s+[1-9]")), qPrintable(summary));
    QVERIFY2(summary.contains(QRegularExpression("INPUTS\\s+x\\s")), qPrintable(summary));
    QCOMPARE(summary.count("→ "), 3);
    user_->follow("modelPage", "Step through");
    QVERIFY(user_->counter().startsWith("1 / "));
    QVERIFY(user_->child<Sheet>("stepPage").isVisible());
  }

  void passesOverALongRunOfConstantFolds() {
    Net net;
    std::string last = net.image();
    for (int i = 0; i < 20; ++i) {
      const std::string name = std::to_string(i);
      last = net.add("sum" + name, "AddV2",
                     {last, net.add("root" + name, "Sqrt", {net.weights("c" + name, {4}, 1, 2)})});
    }
    writeModel(net.finish(), folder_->path("model.pb"));
    user_->open({.path = folder_->path("model.pb")}, {.passes = Names{"fold-constants"}});
    user_->press(Qt::Key_Space);
    QCOMPARE(user_->counter(), "20 / 20");
    const QTreeView& tree = *user_->parts().timeline->findChild<QTreeView*>();
    QCOMPARE(tree.currentIndex().data(), "fold-constants");
    QVERIFY(!tree.isExpanded(tree.currentIndex()));
  }

  void listsOnlyThePassesThatDidSomething() {
    user_->open({.example = "residual"}, {.passes = Names{"prune", "fold-batch-norm", "inline"}});
    const QAbstractItemModel& rows = *user_->parts().timeline->findChild<QTreeView*>()->model();
    QStringList names;
    for (int row = 0; row < rows.rowCount(); ++row) names << rows.index(row, 0).data().toString();
    QCOMPARE(names, (QStringList{"Input", "fold-batch-norm", "Result", "2 idle passes"}));
  }

  void shortensARepeatedStepOnlyWhereItsPlaceHasNoRoom() {
    open("residual");
    QStandardItemModel rows;
    for (const char* step :
         {"Fold a batch norm", "Fold a batch norm", "Drop", "Fold a batch norm"}) {
      auto* row = new QStandardItem(step);
      row->setData("encoder/layer.3", TimelineModel::kPlaceRole);
      rows.appendRow(row);
    }
    const QTreeView& tree = *user_->parts().timeline->findChild<QTreeView*>();
    const auto picture = [&](int row, int width) {
      QImage image(width, 24, QImage::Format_RGB32);
      image.fill(Qt::gray);
      QPainter painter(&image);
      QStyleOptionViewItem cell;
      cell.rect = image.rect();
      tree.itemDelegate()->paint(&painter, cell, rows.index(row, 0));
      painter.end();
      return image;
    };
    QCOMPARE(picture(1, 600), picture(0, 600));
    QVERIFY(picture(1, 130) != picture(0, 130));
    QCOMPARE(picture(3, 130), picture(0, 130));
  }
};

std::unique_ptr<QObject> firstScreenSuite() { return std::make_unique<FirstScreenTest>(); }

}  // namespace grapnel::test

#include "first_screen_test.moc"
