#include "app/window/dialogs.h"

#include <fmt/ranges.h>

#include <QBoxLayout>
#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMessageBox>
#include <QPushButton>

#include "core/formats/formats.h"
#include "views/panels/page.h"
#include "views/text.h"

namespace grapnel {

namespace {

QFileDialog& fileDialog(QWidget& window, const QString& title, const QString& folder,
                        const PathChosen& chosen) {
  auto* dialog = new QFileDialog(&window, title, folder);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  // A virtual environment's Python is known by the place of its link.
  dialog->setOption(QFileDialog::DontResolveSymlinks);
  QObject::connect(dialog, &QFileDialog::fileSelected, &window, chosen);
  return *dialog;
}

QMessageBox& messageBox(QWidget& window, QMessageBox::Icon icon, const QString& text,
                        QMessageBox::StandardButton button) {
  auto* box = new QMessageBox(icon, "Grapnel", text, button, &window);
  box->setTextFormat(Qt::PlainText);
  box->setAttribute(Qt::WA_DeleteOnClose);
  return *box;
}

// Without its dot.
QString endingIn(const QString& filter) {
  return filter.contains("*.") ? filter.section("*.", 1).chopped(1) : "";
}

}  // namespace

void askToOpen(QWidget& window, const QString& title, const QString& start,
               const QStringList& filters, const PathChosen& chosen) {
  QFileDialog& dialog = fileDialog(window, title, QFileInfo(start).path(), chosen);
  dialog.setFileMode(filters.isEmpty() ? QFileDialog::Directory : QFileDialog::ExistingFile);
  if (!filters.isEmpty()) dialog.setNameFilters(filters);
  dialog.open();
}

void askToOpenSeveral(QWidget& window, const QString& title, const QStringList& filters,
                      const std::function<void(const QStringList&)>& chosen) {
  QFileDialog& dialog = fileDialog(window, title, {}, [](const QString&) {});
  dialog.setFileMode(QFileDialog::ExistingFiles);
  dialog.setNameFilters(filters);
  QObject::connect(&dialog, &QFileDialog::filesSelected, &window, chosen);
  dialog.open();
}

void addToDialog(QFileDialog& dialog, QWidget* extra) {
  // The desktop's own dialog has no room for it.
  dialog.setOption(QFileDialog::DontUseNativeDialog);
  auto& grid = static_cast<QGridLayout&>(*dialog.layout());
  grid.addWidget(extra, grid.rowCount(), 1, 1, -1);
}

QFileDialog& askToSave(QWidget& window, const QString& title, const QString& proposal,
                       const QStringList& filters, const PathChosen& chosen, QWidget* extra) {
  QFileDialog& dialog = fileDialog(window, title, QFileInfo(proposal).absolutePath(), chosen);
  if (extra) addToDialog(dialog, extra);
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setNameFilters(filters);
  // Qt takes all after the last dot of "yolo-v8.1-optimized" for an ending, and would add none.
  const auto follow = [&dialog, name = QFileInfo(proposal).fileName()](const QString& filter) {
    const QString ending = endingIn(filter);
    const QFileInfo typed(dialog.selectedFiles().value(0));
    dialog.setDefaultSuffix(ending);
    if (!dialog.isVisible() || typed.completeBaseName() == name ||
        typed.completeBaseName() == QFileInfo(name).completeBaseName())
      dialog.selectFile(ending.isEmpty() ? name : name + "." + ending);
  };
  follow(filters.front());
  QObject::connect(&dialog, &QFileDialog::filterSelected, &dialog, follow);
  dialog.open();
  return dialog;
}

void askQuestion(QWidget& window, const QString& text, const std::vector<Answer>& answers) {
  QMessageBox& box = messageBox(window, QMessageBox::Question, text, QMessageBox::Cancel);
  for (const Answer& answer : answers)
    QObject::connect(box.addButton(answer.label, QMessageBox::AcceptRole), &QPushButton::clicked,
                     &window, answer.action, Qt::QueuedConnection);
  box.open();
}

void showError(QWidget& window, const QString& message) {
  constexpr int kMostLines = 4;
  constexpr int kLongest = 700;
  const QStringList lines = message.split('\n');
  const bool isLong = lines.size() > kMostLines || message.size() > kLongest;
  QMessageBox& box = messageBox(
      window, QMessageBox::Warning,
      isLong ? lines.mid(0, 2).join('\n').left(kLongest / 2) + " …" : message, QMessageBox::Ok);
  if (isLong) box.setDetailedText(message);
  // A command that the message advises has an indented line of its own, and is no sentence.
  if (const QString command = message.section("\n  ", 1);
      !command.isEmpty() && !command.endsWith('.'))
    QObject::connect(box.addButton("Copy the Command", QMessageBox::ActionRole),
                     &QPushButton::clicked, &window,
                     [command] { QGuiApplication::clipboard()->setText(command); });
  box.open();
}

Sheet& showSheet(QWidget& window, const QString& title, const QString& markup) {
  constexpr int kWidth = 620;
  auto* dialog = new QDialog(&window);
  auto* sheet = new Sheet;
  sheet->setHtml(markup);
  (new QVBoxLayout(dialog))->addWidget(sheet);
  dialog->layout()->setContentsMargins({});
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle(title);
  sheet->document()->setTextWidth(kWidth);
  dialog->resize(
      kWidth, std::min(qRound(sheet->document()->size().height()) + 24, window.height() * 4 / 5));
  dialog->show();
  return *sheet;
}

QStringList modelFilters() {
  return {qt(fmt::format("Models, workspaces and lessons (*{} *.grapnel *.lesson)",
                         fmt::join(modelExtensions(), " *"))),
          "All files (*)"};
}

}  // namespace grapnel
