#pragma once

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QAbstractItemView>
#include <QAction>
#include <QFileDialog>
#include <QMenu>
#include <QMessageBox>
#include <QSettings>
#include <QTest>
#include <QTextDocumentFragment>

#include "app/window/main_window.h"
#include "app/window/window_parts.h"
#include "tests/support/scratch.h"
#include "views/text.h"

namespace grapnel::test {

// A folder for one test, which also gets the window's settings.
struct WindowScratch : Scratch {
  WindowScratch() {
    QSettings::setPath(QSettings::NativeFormat, QSettings::UserScope, path("settings").c_str());
  }
};

// The real window, worked as a user works it. Each call waits for the jobs that it starts.
class WindowDriver {
 public:
  WindowDriver() {
    // The model of a QTreeWidget or a QListWidget is Qt's own, and upsets the tester as it dies.
    for (QAbstractItemView* view : window.findChildren<QAbstractItemView*>())
      if (!view->model()->inherits("QTreeModel") && !view->model()->inherits("QListModel"))
        new QAbstractItemModelTester(view->model(), view);
    window.showNormal();
    window.resize(1366, 860);
    if (!QTest::qWaitForWindowActive(&window)) qFatal("The window does not show.");
  }

  template <class T>
  T& child(const QString& name = {}) const {
    T* found = window.current().findChild<T*>(name);
    if (!found) found = window.findChild<T*>(name);
    if (!found)
      qFatal("The window has no %s %s.", T::staticMetaObject.className(), qPrintable(name));
    return *found;
  }

  void settle() const {
    constexpr int kPatienceMs = 60'000;
    const auto isAtRest = [this] {
      // What a dialog or a job has queued may start more work, or show a widget.
      QApplication::sendPostedEvents();
      QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
      return !parts().jobs.busyJob() && !parts().arePanelsDue() && !canvas().isMoving();
    };
    if (!QTest::qWaitFor(isAtRest, kPatienceMs)) qFatal("The window stays busy.");
  }

  void open(const ModelRequest& request, const Pipeline& pipeline = {}) {
    window.open(request, pipeline);
    settle();
  }

  void press(const QKeySequence& keys, int times = 1) {
    window.activateWindow();
    if (!QTest::qWaitForWindowActive(&window)) qFatal("The window is not active.");
    for (int i = 0; i < times; ++i) {
      QTest::keySequence(&canvas(), keys);
      while (parts().jobs.busyJob()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    }
    settle();
  }

  NodeId idOf(const std::string& name) const {
    const Scene& scene = canvas().scene();
    const Node* node =
        scene.after.findByName(name) ? scene.after.findByName(name) : scene.before.findByName(name);
    if (!node) qFatal("The scene has no node %s.", name.c_str());
    return node->id;
  }

  Mark markOf(const std::string& name) const { return canvas().scene().markOf(idOf(name)); }
  // In the canvas.
  QRect rectOf(const std::string& name) const {
    return canvas()
        .camera()
        .toView(canvas().size())
        .mapRect(canvas().scene().rectOf(idOf(name)).value_or(QRectF()))
        .toRect();
  }
  bool shows(const std::string& name) const {
    return canvas().rect().contains(rectOf(name)) && !canvas().scene().hides(idOf(name));
  }

  void click(QPoint point, Qt::KeyboardModifiers modifiers = {}) const {
    QTest::mouseClick(&canvas(), Qt::LeftButton, modifiers, point);
    settle();
  }
  void click(const std::string& name, Qt::KeyboardModifiers modifiers = {}) const {
    click(rectOf(name).center(), modifiers);
  }

  void drag(QPoint from, QPoint to, Qt::KeyboardModifiers modifiers = {}) const {
    QTest::mousePress(&canvas(), Qt::LeftButton, modifiers, from);
    QMouseEvent move(QEvent::MouseMove, to, canvas().mapToGlobal(to), Qt::NoButton, Qt::LeftButton,
                     modifiers);
    QApplication::sendEvent(&canvas(), &move);
    QTest::mouseRelease(&canvas(), Qt::LeftButton, modifiers, to);
  }

  void search(const QString& query) const {
    parts().search->clear();
    QTest::keyClicks(parts().search, query);
    QTest::keyClick(QApplication::activePopupWidget(), Qt::Key_Return);
    settle();
  }

  // From the node's context menu: each entry is known by how it starts.
  void choose(const std::string& name, const QStringList& entries) const {
    parts().navigator.reveal({idOf(name)});
    settle();
    QTest::mouseClick(&canvas(), Qt::RightButton, {}, rectOf(name).center());
    auto* const popup = qobject_cast<QMenu*>(QApplication::activePopupWidget());
    QAction* chosen = popup ? popup->menuAction() : nullptr;
    for (const QString& entry : entries) {
      const QList<QAction*> all =
          chosen && chosen->menu() ? chosen->menu()->actions() : QList<QAction*>();
      const auto found = std::ranges::find_if(
          all, [&](const QAction* one) { return one->text().startsWith(entry); });
      if (found == all.end() || !(*found)->isEnabled())
        qFatal("The menu of %s does not offer %s.", name.c_str(), qPrintable(entry));
      chosen = *found;
    }
    popup->close();
    chosen->trigger();
    settle();
  }

  void enter(const QString& value) const {
    auto& field = *child<ValueDialog>().findChild<QComboBox*>();
    field.setCurrentText(value);
    QTest::keyClick(&field, Qt::Key_Return);
    settle();
  }

  void push(const QString& name) const {
    auto& button = child<QAbstractButton>(name);
    if (!QTest::qWaitFor([&] { return !button.visibleRegion().isEmpty(); }))
      qFatal("The button %s is out of sight.", qPrintable(name));
    QTest::mouseClick(&button, Qt::LeftButton);
    settle();
  }

  // The summary that a model opens with gives way to the page that is asked for.
  Sheet& sheetOf(const QString& page) const {
    if (page == "stepPage" && parts().inspector->currentIndex() == Inspector::ModelTab)
      parts().inspector->setCurrentIndex(Inspector::StepTab);
    return child<Sheet>(page);
  }
  QString textOf(const QString& page) const {
    return sheetOf(page).toPlainText().remove(kBreakPoint);
  }
  int tabs() const { return child<QTabWidget>("models").count(); }
  QString counter() const { return child<QLabel>("counter").text(); }

  void follow(const QString& page, const QString& link) const {
    Sheet& sheet = sheetOf(page);
    const QString target = sheet.document()->find(link).charFormat().anchorHref();
    if (target.isEmpty()) qFatal("The page has no link %s.", qPrintable(link));
    emit sheet.anchorClicked(QUrl(target));
    settle();
  }

  void saveAs(const std::string& path) const {
    auto& dialog = child<QFileDialog>();
    dialog.setDirectory(QFileInfo(QString::fromStdString(path)).path());
    dialog.findChild<QLineEdit*>("fileNameEdit")->setText(QString::fromStdString(path));
    static_cast<QDialog&>(dialog).accept();
    settle();
  }

  void run(Command command) const {
    parts().commands.run(command);
    settle();
  }

  QString notices() const {
    QStringList lines;
    for (const QLabel* label : window.findChildren<QLabel*>("notice"))
      if (label->isVisible()) lines << QTextDocumentFragment::fromHtml(label->text()).toPlainText();
    return lines.join('\n');
  }

  // Clicks the link in a notice that has this text.
  void accept(const QString& link) const {
    for (QLabel* label : window.findChildren<QLabel*>("notice")) {
      QTextDocument notice;
      notice.setHtml(label->text());
      const QString target = notice.find(link).charFormat().anchorHref();
      if (!label->isVisible() || target.isEmpty()) continue;
      emit label->linkActivated(target);
      return settle();
    }
    qFatal("No notice has a link %s:\n%s", qPrintable(link), qPrintable(notices()));
  }

  void answer(const QString& label) const {
    const QList<QAbstractButton*> buttons = child<QMessageBox>().buttons();
    const auto button = std::ranges::find(
        buttons, label, [](const QAbstractButton* one) { return one->text().remove('&'); });
    if (button == buttons.end()) qFatal("The question has no answer %s.", qPrintable(label));
    (*button)->click();
    settle();
  }

  // Closes the message that is showing, and returns it.
  QString dismissMessage() const {
    const std::unique_ptr<QMessageBox> box(&child<QMessageBox>());
    return box->text();
  }

  // Of the tab in front.
  WindowParts& parts() const { return window.parts(); }
  Canvas& canvas() const { return parts().graph->canvas(); }

  MainWindow window;
};

}  // namespace grapnel::test
