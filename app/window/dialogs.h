#pragma once

#include <QStringList>
#include <functional>
#include <vector>

class QFileDialog;
class QWidget;

namespace grapnel {

// None of these waits: each calls back once the user has answered.

using PathChosen = std::function<void(const QString& path)>;

// Each filter is as "NumPy array (*.npy)". With none, it asks for a folder.
void askToOpen(QWidget& window, const QString& title, const QString& start,
               const QStringList& filters, const PathChosen& chosen);
void askToOpenSeveral(QWidget& window, const QString& title, const QStringList& filters,
                      const std::function<void(const QStringList&)>& chosen);
// `proposal` has no ending, and the chosen filter adds its own, unless it is "(*)".
QFileDialog& askToSave(QWidget& window, const QString& title, const QString& proposal,
                       const QStringList& filters, const PathChosen& chosen,
                       QWidget* extra = nullptr);
// `extra` goes below the name, and the dialog owns it.
void addToDialog(QFileDialog& dialog, QWidget* extra);

struct Answer {
  QString label;
  std::function<void()> action;
};

// There is also a button to cancel.
void askQuestion(QWidget& window, const QString& text, const std::vector<Answer>& answers);
// Of a long message, it shows the start, and has a button for the rest.
void showError(QWidget& window, const QString& message);

class Sheet;
// Shows a page in a window of its own.
Sheet& showSheet(QWidget& window, const QString& title, const QString& markup);

QStringList modelFilters();

}  // namespace grapnel
