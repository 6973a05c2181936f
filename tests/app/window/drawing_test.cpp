#include <QCheckBox>
#include <QTreeWidget>

#include "core/formats/model_file.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_suite.h"
#include "tests/support/data.h"
#include "tests/views/scenes.h"
#include "tests/views/training_graph.h"
#include "views/panels/times_table.h"

namespace grapnel::test {

class DrawingTest : public WindowSuite {
  Q_OBJECT

  WindowDriver& with(const Model& model, const Pipeline& pipeline = {.passes = Names()}) {
    writeModel(model, folder_->path("model.pb"));
    user_->open({.path = folder_->path("model.pb")}, pipeline);
    return *user_;
  }

  void clickRow(QTreeWidget& tree, const QTreeWidgetItem* row) {
    QVERIFY(QTest::qWaitFor([&] { return tree.viewport()->height() > 100; }));
    QTest::mouseClick(tree.viewport(), Qt::LeftButton, {}, tree.visualItemRect(row).center());
    user_->settle();
  }

  bool hides(const std::string& name) const {
    return user_->canvas().scene().hides(user_->idOf(name));
  }

 private slots:
  void opensASavedModelOnItsNetworkAndFollowsItThroughTheSteps() {
    WindowDriver& user = *user_;
    user.open({.path = dataFile("saved_model")});
    const int network = user.parts().navigator.function();
    QVERIFY(network != 0);
    QVERIFY(user.shows("mul"));
    user.press(Qt::Key_End);
    QCOMPARE(user.parts().navigator.function(), 0);
    user.press(Qt::Key_Home);
    QCOMPARE(user.parts().navigator.function(), network);
  }

  void showsChoresByTheirSwitchesAndBySearch() {
    WindowDriver& user = with(trainingGraph());
    auto& savers = user.child<QCheckBox>("Savers");
    QVERIFY(hides("save/write") && savers.isVisible() && !savers.isChecked());
    QVERIFY(!user.child<QCheckBox>("Other signatures").isVisible());
    savers.click();
    user.child<QCheckBox>("Gradients").click();
    user.settle();
    QVERIFY(!hides("save/write") && hides("train/apply") && hides("log/scalar"));
    user.press(Qt::Key_G, 2);
    QVERIFY(!hides("save/write") && hides("train/apply"));

    QTest::keyClicks(user.parts().search, "log/scalar");
    QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
    user.settle();
    QVERIFY(user.shows("log/scalar") && user.child<QCheckBox>("Summaries").isChecked());
  }

  void groupsEqualReasonsAndFollowsTheSelectionAndTheSearch() {
    Net net;
    std::string last = net.image();
    for (const std::string scope : {"one", "two", "three"}) {
      const std::string norm = net.norm(scope + "/norm", last);
      last = net.add(scope + "/mix", "Mul", {net.add(scope + "/relu", "Relu", {norm}), norm});
    }
    WindowDriver& user = with(net.finish(), pipelineOf({"fuse"}, "onednn"));
    user.run(Command::ShowWhyNot);
    WhyNot& list = *user.parts().whyNot;
    const Node& first = *user.parts().document.optimization()->history.skipped().front().node;
    QCOMPARE(list.topLevelItemCount(), 1);
    QCOMPARE(list.topLevelItem(0)->text(1), "3 × " + QString::fromStdString(first.op->name));
    QVERIFY(list.topLevelItem(0)->text(2).contains("…"));
    clickRow(list, list.topLevelItem(0));
    QCOMPARE(user.parts().navigator.selection().size(), 3U);
    list.topLevelItem(0)->setExpanded(true);
    clickRow(list, list.topLevelItem(0)->child(0));
    QCOMPARE(user.parts().navigator.selection(), Selection{first.id});
    QCOMPARE(list.topLevelItem(0)->childCount(), 3);

    user.parts().selection.reveal(user.idOf("x"));
    user.settle();
    QCOMPARE(list.topLevelItemCount(), 0);
    user.parts().selection.reveal(first.id);
    user.settle();
    QCOMPARE(list.topLevelItem(0)->text(1), QString::fromStdString(first.name));
    QTest::keyClicks(user.parts().search, "three");
    QVERIFY(list.topLevelItem(0)->text(1).startsWith("three/"));
  }

  void tiesTheTimesToTheCanvas() {
    WindowDriver& user = with(blocks({"net/a", "net/b", "head"}));
    user.press(Qt::Key_G);
    const Model model = user.parts().navigator.shownModel();
    auto profile = std::make_shared<Profile>();
    for (const auto& [name, milliseconds] : {std::pair("net/a/conv", 2.0),
                                             {"net/a/relu", 1},
                                             {"net/b/conv", 9},
                                             {"net/b/relu", 1},
                                             {"head/conv", 7}})
      profile->nodes.push_back({0, user.idOf(name), name, "Op", milliseconds});
    TimesTable table;
    connect(&table, &TimesTable::chosen, &user.parts().navigator, &Navigator::reveal);
    table.setProfile(profile, model);
    table.show();

    auto& tree = *table.findChild<QTreeWidget*>();
    const QTreeWidgetItem* slowest = tree.topLevelItem(0)->child(0);
    QCOMPARE(slowest->text(0) + " " + slowest->text(2) + " " + slowest->text(3), "b 10 ms 50%");
    clickRow(tree, slowest);
    const Diagram& diagram = *user.canvas().scene().diagram;
    QCOMPARE(diagram.groups()[diagram.boxOf(user.idOf("net/b/conv"))->group].key, "net/b/");
    table.setSelection({user.idOf("net/a/conv"), user.idOf("net/a/relu")});
    QCOMPARE(tree.currentItem()->text(0), "a");

    table.findChild<QComboBox*>()->setCurrentText("By node");
    QCOMPARE(tree.topLevelItem(0)->text(0), "net/b/conv");
    tree.sortByColumn(0, Qt::AscendingOrder);
    QCOMPARE(tree.topLevelItem(0)->text(0), "head/conv");
    clickRow(tree, tree.topLevelItem(0));
    QVERIFY(user.shows("head/conv"));
  }

  void showsABinaryAttributeAsBytes() {
    Net net;
    net.add("relu", "Relu", {net.image()},
            {{std::string("_options"), std::string("\x08\x01\xff")}});
    with(net.finish()).click("relu");
    QVERIFY(user_->textOf("nodePage").contains("3 bytes: 08 01 ff"));
  }
};

std::unique_ptr<QObject> drawingSuite() { return std::make_unique<DrawingTest>(); }

}  // namespace grapnel::test

#include "drawing_test.moc"
