#pragma once

#include <QColor>
#include <QString>
#include <QTextBrowser>

#include "core/graph/node.h"
#include "views/breakpoints.h"

namespace grapnel {

enum class Command : std::uint8_t;

// What a link on a page asks for.
enum class Request : std::uint8_t {
  ShowNode,
  ShowStep,
  ShowSource,
  SelectOp,
  SelectCategory,
  SaveWeight,
  TakeSuggestion,
  RaiseOpset,
  SkipStep,
  ShowFunction,
  ShowWholeGraph,
  BreakOnNode,
  BreakOnOp,
  BreakOnRule,
  SaveTensor,
  VerifyResult,
  ExportStep,
  KeepOutput,
  CutAt,
  DropAssumption,
  ChooseTags,
  ChooseSignature,
  Fix,
  SelectFindings,
  OpenFile,
  OpenExample,
  RunCommand
};

// Builds the rich text of a panel. Its arguments are markup: pass a model's text through `html`.
class Page {
 public:
  void title(const QString& text, const QString& subtitle = {});
  void section(const QString& text);
  void paragraph(const QString& text);
  // Rows that follow each other form one table.
  void row(const QString& key, const QString& value);
  // For a long value, which goes under its key.
  void wideRow(const QString& key, const QString& value);
  void numbers(const QString& key, const QStringList& values);
  void columns(const QString& left, const QString& right);
  // What another page has finished.
  void insert(const QString& markup) { markup_ = finish() + markup; }
  QString finish();

  static QString link(Request request, const QString& value, const QString& text);
  static QString link(const Node& node);
  static QString link(Command command, const QString& text);
  // A link that stands out.
  static QString button(Request request, const QString& value, const QString& text);
  static QString button(Command command, const QString& text);
  static std::pair<Request, QString> parseLink(const QUrl& link);
  // Sets the breakpoint, or takes it away if it is set.
  static QString link(const Breakpoint& breakpoint, const Breakpoints& set);
  static QString colored(const QColor& color, const QString& text);
  static QString muted(const QString& text);

 private:
  void setTableOpen(bool open);

  QString markup_;
  bool tableOpen_ = false;
};

// Shows a Page.
class Sheet : public QTextBrowser {
  Q_OBJECT

 public:
  explicit Sheet(QWidget* parent = nullptr);

  // The page is made only once the sheet can be seen.
  void setPage(std::function<QString()> make);

 signals:
  void requested(grapnel::Request request, const QString& value);

 protected:
  void showEvent(QShowEvent* event) override;
  QMimeData* createMimeDataFromSelection() const override;

 private:
  std::function<QString()> pending_;
};

}  // namespace grapnel
