// Lessons in the real window: playing, making, presenting and exporting them.

#include "app/lesson.h"

#include <QImageReader>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSignalSpy>
#include <QSpinBox>
#include <QToolBar>

#include "app/gallery/gallery.h"
#include "app/lesson_steps.h"
#include "tests/app/window/browser.h"
#include "tests/app/window/suites.h"
#include "tests/app/window/window_suite.h"
#include "tests/support/data.h"
#include "tests/support/net.h"
#include "views/canvas/captions.h"
#include "views/canvas/framing.h"
#include "views/text.h"

namespace grapnel::test {

class LessonTest : public WindowSuite {
  Q_OBJECT

  static constexpr const char* kShownHeading =
      "document.querySelector('section:not([hidden]) h2').textContent";

  WindowParts& parts() const { return user_->parts(); }
  const Lesson& lesson() const { return parts().lessonPlayer.lesson(); }
  QString exercise() const {
    return QTextDocumentFragment::fromHtml(user_->child<QLabel>("exercise").text()).toPlainText();
  }
  QRectF areaInView() const { return user_->canvas().camera().area(user_->canvas().size()); }
  QStringList titles() const {
    QStringList all;
    for (const LessonPage& page : lesson().pages) all << page.story.title;
    return all;
  }

  WindowDriver& withResidual() {
    user_->open({.example = "residual"}, findExample("residual").pipeline);
    return *user_;
  }
  void clickTool(Command command) const {
    QTest::mouseClick(parts().transport->widgetForAction(parts().commands[command]),
                      Qt::LeftButton);
    user_->settle();
  }
  void clickPage(int row) const {
    auto& list = user_->child<QListWidget>("pages");
    list.scrollToItem(list.item(row));
    QTest::mouseClick(list.viewport(), Qt::LeftButton, {},
                      list.visualItemRect(list.item(row)).center());
    user_->settle();
  }
  std::string exported(const std::string& name) const {
    user_->saveAs(folder_->path(name));
    if (!QTest::qWaitFor([this] { return !parts().slides.isRecording(); }, 60'000))
      qFatal("The export stalls.");
    user_->settle();
    return folder_->read(name);
  }

  // Empty if all that the page is about can be seen and read.
  QString whatIsOutOfView(const LessonPage& page) const {
    const Scene& scene = user_->canvas().scene();
    const StepRange range = parts().navigator.range();
    Names missing;
    Selection subject = nodesNamed(scene, page.view, &missing);
    if (!missing.empty()) return qt(missing.front()) + " is not there";
    subject.merge(nodesNamed(scene, page.selection));
    if (range.steps() == 1)
      subject.insert(parts().document.optimization()->history.step(range.to).node->id);
    for (const NodeId id : subject)
      if (const auto rect = scene.rectOf(id); rect && !areaInView().contains(*rect))
        return qt(scene.find(id)->name) + " is out of view";
    if (scene.boxesIn(areaInView()).empty()) return "the canvas is blank";
    const auto isOrange = [this](const Line& line) {
      return !line.ghost && layoutInMemory(*line.graph, line.tensor) == Layout::ChannelsFirst &&
             areaInView().contains(line.wire->route.points.boundingRect().center());
    };
    if (page.story.text.contains("orange") &&
        std::ranges::none_of(scene.linesIn(areaInView()), isOrange))
      return "no edge is orange";
    if (page.story.text.contains("panel on the right") && !parts().inspector->isVisible())
      return "the inspector is hidden";
    return user_->canvas().camera().zoom < 0.3 ? "the nodes are too small to read" : "";
  }

  void solveExercise() const {
    QVERIFY2(exercise().startsWith("Your turn"), qPrintable(exercise()));
    emit user_->child<QLabel>("exercise").linkActivated("solution");
    user_->settle();
    QVERIFY2(exercise().startsWith("Solved"), qPrintable(exercise()));
  }

 public:
  LessonTest() : WindowSuite(kLaptop) {}

 private slots:
  void showsWhatEachPageSays_data() {  // NOLINT(readability-identifier-naming): Qt Test's name.
    QTest::addColumn<QString>("path");
    for (const QString& path : lessonFiles())
      if (path.startsWith(":/")) QTest::newRow(qPrintable(path)) << path;
  }

  void showsWhatEachPageSays() {
    QFETCH(const QString, path);
    const Lesson played = readLesson(path);
    QVERIFY(!played.cover.isEmpty());
    const QSignalSpy failures(&user_->window.current(), &Workbench::failed);
    user_->push(played.title);
    for (const LessonPage& page : played.pages) {
      QVERIFY(user_->child<QTextBrowser>("lessonText").toPlainText().startsWith(page.story.title));
      QCOMPARE(parts().document.request(), page.model);
      QCOMPARE(parts().navigator.selection().size(), page.selection.size());
      QCOMPARE(parts().navigator.range().to == 0,
               page.show == "input" || user_->counter() == "0 / 0");
      QCOMPARE(page.story.title + ": " + whatIsOutOfView(page), page.story.title + ": ");
      QCOMPARE(user_->notices().contains("Verified"),
               std::ranges::count(page.commands, Command::Verify) > 0);
      QCOMPARE(user_->child<QLabel>("exercise").isVisible(), page.exercise.has_value());
      if (page.exercise) solveExercise();
      user_->push("lessonNext");
    }
    QVERIFY2(failures.isEmpty(), qPrintable(failures.value(0).value(0).toString()));
  }

  void opensALessonOfVersionOne() {
    const QString path = qt(dataFile("version-1.lesson"));
    const QSignalSpy failures(&user_->window.current(), &Workbench::failed);
    user_->open({.path = path.toStdString()});
    QCOMPARE(lesson().pages.size(), 6);
    QVERIFY(lesson().pages[1].story.picture.contains("<svg"));
    QCOMPARE(lesson().pages[5].story.text, "One.\n\nTwo.");
    const std::vector<StepRange> ranges{{}, {}, {}, {0, 1}, {}, {0, 4}};
    for (std::size_t page = 0; page < ranges.size(); ++page) {
      QCOMPARE(parts().navigator.range(), ranges[page]);
      QCOMPARE(whatIsOutOfView(lesson().pages[page]), "");
      QCOMPARE(parts().inspector->isVisible(), page == 0 || page == 2 || page == 3);
      user_->push("lessonNext");
    }
    QVERIFY2(failures.isEmpty(), qPrintable(failures.value(0).value(0).toString()));
    const std::string saved = toJson(lesson(), folder_->path(""));
    QCOMPARE(toJson(readLesson(qt(folder_->write("a.lesson", saved))), folder_->path("")), saved);
  }

  void opensALessonOfVersionTwo() {
    const QSignalSpy failures(&user_->window.current(), &Workbench::failed);
    user_->open({.path = dataFile("version-2.lesson")});
    QVERIFY(!lesson().picture().isEmpty() && parts().inspector->isVisible());
    QCOMPARE(parts().navigator.selection(), Selection{user_->idOf("stem/norm")});
    user_->push("lessonNext");
    QCOMPARE(parts().navigator.range(), StepRange::step(2));
    QVERIFY(parts().whyNot->isVisible() && parts().commands[Command::SideBySide]->isChecked());
    QCOMPARE(whatIsOutOfView(lesson().pages[1]), "");
    user_->push("lessonNext");
    solveExercise();
    QVERIFY2(failures.isEmpty(), qPrintable(failures.value(0).value(0).toString()));
  }

  void knowsEveryRangeOfStepsByName() {
    const History history =
        runPipeline(findExample("onnx").build(), {.target = Target::parse("tflite")});
    for (int to = 0; to <= history.size(); ++to)
      for (int from = 0; from <= to; ++from) {
        LessonPage page;
        nameSteps(page, {from, to}, history);
        QCOMPARE(rangeOf(page, history), (StepRange{from, to}));
      }
  }

  void bringsARecordedViewBackOnAnotherScreen() {
    WindowDriver& user = *user_;
    writeModel(findExample("resnet50").build(), folder_->path("net.pb"));
    user.open({.path = folder_->path("net.pb")}, {.passes = Names()});
    user.run(Command::GroupByScope);
    user.search("head/dense");
    user.run(Command::ShowFindings);
    parts().status->setColorBy(ColorBy::Layout);
    const Folding folding = user.canvas().scene().diagram->folding();
    const Selection seen = nodesSeenIn(user.canvas().scene(), areaInView());
    user.run(Command::AddPage);
    user.push("lessonSave");
    user.saveAs(folder_->path("talk.lesson"));
    QVERIFY(folder_->read("talk.lesson").find("\"net.pb\"") != std::string::npos);

    user_ = std::make_unique<WindowDriver>();
    user_->window.resize(1100, 700);
    user_->open({.path = folder_->path("talk.lesson")});
    QCOMPARE(user_->canvas().scene().diagram->folding(), folding);
    QCOMPARE(parts().navigator.selection(), Selection{user_->idOf("head/dense")});
    QVERIFY(areaInView().contains(areaOf(user_->canvas().scene(), seen).value_or(QRectF())));
    QCOMPARE(parts().status->colorBy(), ColorBy::Layout);
    QVERIFY(user_->child<Sheet>("findings").isVisible() && !parts().inspector->isVisible());
  }

  void editsReordersAndRestoresPages() {
    WindowDriver& user = withResidual();
    for (const char* title : {"a", "b", "c"}) {
      user.press(Qt::Key_Right);
      user.press(Qt::CTRL | Qt::Key_M);
      user.child<QLineEdit>("pageTitle").selectAll();
      QTest::keyClicks(&user.child<QLineEdit>("pageTitle"), title);
    }
    user.push("pageUp");
    QCOMPARE(titles(), QStringList({"a", "c", "b"}));
    user.child<QListWidget>("pages").model()->moveRow({}, 0, {}, 3);
    user.settle();
    QCOMPARE(titles(), QStringList({"c", "b", "a"}));
    clickPage(1);
    QCOMPARE(user.counter(), "2 / 18");
    user.push("pageRemove");
    QCOMPARE(titles(), QStringList({"c", "a"}));
    user.accept("Put it back");
    QCOMPARE(titles(), QStringList({"c", "b", "a"}));

    user.child<QPlainTextEdit>("pageText").setPlainText("One.\n\n**Two.**");
    user.push("pagePicture");
    user.saveAs(folder_->write("notes.png", "no picture"));
    QVERIFY(user.dismissMessage().contains("Choose a PNG, JPEG or SVG file"));
    user.canvas().grab().save(qt(folder_->path("real.png")));
    user.push("pagePicture");
    user.saveAs(folder_->path("real.png"));
    user.press(Qt::Key_End);
    user.push("pageRetake");

    user.run(Command::CloseTab);
    user.answer("Save");
    user.saveAs(folder_->path("talk.lesson"));
    QVERIFY(!user.window.current().hasModel());
    const LessonPage saved = readLesson(qt(folder_->path("talk.lesson"))).pages.at(1);
    QCOMPARE(saved.story, (Story{"b", "One.\n\n**Two.**",
                                 QByteArray::fromStdString(folder_->read("real.png"))}));
    QCOMPARE(saved.near, StepRange::step(18));
  }

  void asksForAModelThatHasMoved() {
    writeModel(findExample("conv").build(), folder_->path("here.pb"));
    user_->open(
        {.path = folder_->write("a.lesson", R"({"grapnel": "lesson", "version": 2, "title": "",
        "pages": [{"text": [], "model": {"path": "gone.pb"}, "select": ["conv"]}]})")});
    user_->answer("Find the Model…");
    user_->saveAs(folder_->path("here.pb"));
    QVERIFY(user_->shows("conv"));
  }

  void setsAnExerciseThatEditsDoNotSolve() {
    WindowDriver& user = withResidual();
    user.run(Command::AddExercise);
    QVERIFY(user.notices().contains("no exercise") && lesson().pages.empty());
    user.open({.example = "converted"}, findExample("converted").pipeline);
    user.run(Command::AddExercise);
    user.run(Command::EditLesson);
    parts().lessonPlayer.turnTo(0);
    user.settle();
    QVERIFY2(exercise().contains("At most 1 transpose (the result has"), qPrintable(exercise()));
    solveExercise();
    Pipeline cut = parts().document.pipeline();
    cut.keep = {parts().document.input().graph().nodes().front()->name};
    parts().document.setPipeline(cut);
    user.settle();
    QVERIFY2(exercise().startsWith("Your turn") && exercise().contains("stays whole"),
             qPrintable(exercise()));
  }

  void presentsLargeWithASpotlightAndStaysOnTheLastPage() {
    WindowDriver& user = withResidual();
    user.search("stem/norm");
    user.run(Command::AddPage);
    user.run(Command::ShowWhyNot);
    user.run(Command::AddPage);
    const auto typeOf = [](const QWidget& widget) { return widget.fontMetrics().height(); };
    const int usual = typeOf(user.child<Sheet>("nodePage"));
    const auto colorAt = [&](QPoint point) {
      return user.canvas().grab().toImage().pixelColor(point);
    };
    const auto isLit = [&] {
      const QImage node = user.canvas().grab(user.rectOf("stem/norm")).toImage();
      for (int y = 0; y < node.height(); ++y)
        if (node.pixelColor(node.width() / 2, y) == Theme::of(Category::Normalization)) return true;
      return false;
    };
    const QColor blank = colorAt({2, 2});

    user.push("lessonPresent");
    QVERIFY(parts().inspector->isVisible() && user.shows("stem/norm"));
    QVERIFY(typeOf(user.child<Sheet>("nodePage")) > usual * 1.2);
    QVERIFY(colorAt({2, 2}).lightness() < blank.lightness());
    QVERIFY(isLit());
    user.press(Qt::Key_O);
    QCOMPARE(colorAt({2, 2}), blank);

    user.press(Qt::Key_PageDown, 4);
    QCOMPARE(user.child<QLabel>("lessonCounter").text(), "2 of 2 · The end");
    QVERIFY(parts().whyNot->isVisible() && typeOf(*parts().whyNot) > usual * 1.2);
    user.press(Qt::Key_Escape);
    QCOMPARE(typeOf(user.child<Sheet>("nodePage")), usual);
    QVERIFY(user.child<QListWidget>("pages").isVisible());
  }

  // GRAPNEL_TALK_MODEL names another model for it, which must have two steps or more.
  void makesATalkWithTheMouseAloneAndStepsThroughItsWebPage() {
    WindowDriver& user = *user_;
    writeModel(findExample("onnx").build(), folder_->path("net.onnx"));
    user.open({.path = qEnvironmentVariable("GRAPNEL_TALK_MODEL", qt(folder_->path("net.onnx")))
                           .toStdString()});
    clickTool(Command::AddPage);
    const std::vector<Figure> boxes = user.canvas().scene().boxesIn(areaInView());
    const auto box = std::ranges::find_if(
        boxes, [&](const Figure& one) { return areaInView().contains(one.rect.center()); });
    user.click(
        user.canvas().camera().toView(user.canvas().size()).map(box->rect.center()).toPoint());
    user.push("addPage");
    for (const Command command : {Command::StepForward, Command::ToLastStep}) {
      clickTool(command);
      user.push("addPage");
    }
    clickTool(Command::ToInput);
    QTabBar& tabs = *parts().drawer->tabBar();
    QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(0).center());
    user.settle();
    user.push("addPage");
    user.push("pageUp");
    const QStringList headings = titles();
    QCOMPARE(headings.size(), 5);
    const QString step = oneLine(parts().document.optimization()->history.step(1).node->op->name);

    user.push("lessonExport");
    Browser browser(exported("talk.html"));
    QVERIFY2(user.notices().startsWith("Wrote 5 pages"), qPrintable(user.notices()));
    QVERIFY(parts().drawer->isOpen() && parts().navigator.range().to == 0);
    for (int page = 0; page < headings.size(); ++page) {
      QCOMPARE(browser.evaluate(kShownHeading), headings[page]);
      QCOMPARE(browser.evaluate("counter.textContent"), QString("%1 of 5").arg(page + 1));
      const QString drawn =
          browser.evaluate("document.querySelector('section:not([hidden]) svg').textContent");
      QVERIFY(page == 2 ? drawn.contains(step) : !drawn.trimmed().isEmpty());
      QCOMPARE(browser.evaluate("!!document.querySelector('section:not([hidden]) .below')"),
               page == 3 ? "true" : "false");
      browser.press("ArrowRight");
    }
    QCOMPARE(browser.evaluate("counter.textContent"), "5 of 5");
    QCOMPARE(browser.evaluate("back.click() || counter.textContent"), "4 of 5");
    QCOMPARE(browser.evaluate("[...document.images].every(image => image.naturalWidth > 0)"),
             "true");
    QCOMPARE(browser.evaluate("performance.getEntriesByType('resource').length"), "0");
  }

  void keepsAModelsTextAsTextInTheWebPage() {
    const std::string name = "<b>*a*&lt;_b_[c](d)";
    const std::string script = "</svg></script><script>document.title=1</script><img src=x>";
    Net net;
    net.add(script, "Relu", {net.conv(name, net.image())});
    writeModel(net.finish(), folder_->path("<i>.pb"));
    WindowDriver& user = *user_;
    user.open({.path = folder_->path("<i>.pb")}, {.passes = Names()});
    for (const std::string& node : {name, script}) {
      user.click(node);
      user.run(Command::AddPage);
    }
    user.child<QPlainTextEdit>("pageText")
        .appendPlainText("\n[a](javascript:alert(1)) ![b](b.png) <u>c</u> **d**");
    user.push("lessonExport");
    Browser browser(exported("talk.html"));
    QCOMPARE(browser.evaluate("document.title"), "A tour of <i>.pb");
    QCOMPARE(browser.evaluate(
                 "document.querySelectorAll('b, i, u, em, a, [src]:not([src^=data])').length"),
             "0");
    QCOMPARE(browser.evaluate(
                 "document.scripts.length + ' ' + document.querySelector('strong').textContent"),
             "1 d");
    QVERIFY(browser.evaluate("document.querySelector('svg').textContent").contains(qt(name)));
    for (const std::string& node : {name, script})
      QVERIFY2(browser.evaluate("[...document.querySelectorAll('p')].map(p => p.textContent)")
                   .contains(qt(node)),
               node.c_str());
  }

  void exportsARangeOfStepsAsAnAnimation() {
    WindowDriver& user = withResidual();
    parts().navigator.showRange({2, 8});
    user.settle();
    user.run(Command::ExportSteps);
    QCOMPARE(user.child<QSpinBox>("firstStep").value(), 3);
    user.child<QSpinBox>("lastStep").setValue(6);
    exported("steps.gif");
    QVERIFY(user.notices().startsWith("Wrote steps 3 to 6"));
    QCOMPARE(parts().navigator.range(), (StepRange{2, 8}));
    QVERIFY(parts().inspector->isVisible());
    QImageReader reader(qt(folder_->path("steps.gif")));
    QCOMPARE(reader.imageCount(), 4);
    QCOMPARE(reader.loopCount(), -1);
    const QImage first = reader.read();
    QCOMPARE(first.size(), QSize(1280, 720));
    QCOMPARE(first.pixelColor(1278, 2), theme().canvas);
    QVERIFY(reader.nextImageDelay() > 1000 && reader.read() != first);
  }
};

std::unique_ptr<QObject> lessonsSuite() { return std::make_unique<LessonTest>(); }

}  // namespace grapnel::test

#include "lesson_test.moc"
