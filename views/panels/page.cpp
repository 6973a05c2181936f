#include "views/panels/page.h"

#include <QMimeData>
#include <QRegularExpression>
#include <QTextDocumentFragment>
#include <utility>

#include "views/command.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {

void Page::title(const QString& text, const QString& subtitle) {
  markup_ += "<div style='font-size:large; font-weight:600'>" + text + "</div>";
  if (!subtitle.isEmpty()) markup_ += "<div style='margin-top:2px'>" + muted(subtitle) + "</div>";
}

void Page::section(const QString& text) {
  setTableOpen(false);
  markup_ += "<div style='margin-top:16px; margin-bottom:3px; font-size:small; font-weight:600'>" +
             muted(text.toUpper()) + "</div>";
}

void Page::paragraph(const QString& text) {
  setTableOpen(false);
  markup_ += "<div style='margin-top:8px'>" + text + "</div>";
}

void Page::row(const QString& key, const QString& value) {
  setTableOpen(true);
  // A key of one word, such as an op, widens its column rather than break.
  constexpr int kLongestWord = 26;
  static const QRegularExpression kTag("<[^>]*>");
  const QString plain = QString(key).remove(kTag);
  const QString wrap = plain.size() <= kLongestWord ? "; white-space:nowrap" : "";
  markup_ += "<tr><td width='32%' style='padding-right:6px" + wrap + "'>" + muted(key) +
             "</td><td width='68%'>" + value + "</td></tr>";
}

void Page::wideRow(const QString& key, const QString& value) {
  setTableOpen(true);
  markup_ += "<tr><td colspan='2'>" + muted(key) + "<br>" + value + "</td></tr>";
}

void Page::numbers(const QString& key, const QStringList& values) {
  setTableOpen(true);
  markup_ += "<tr><td>" + key + "</td>";
  for (const QString& value : values)
    markup_ += "<td align='right' width='68' style='white-space:nowrap'>" + value + "</td>";
  markup_ += "</tr>";
}

void Page::columns(const QString& left, const QString& right) {
  setTableOpen(true);
  markup_ += "<tr><td width='48%'>" + left + "</td><td>" + right + "&nbsp;</td></tr>";
}

QString Page::finish() {
  setTableOpen(false);
  return markup_;
}

void Page::setTableOpen(bool open) {
  if (std::exchange(tableOpen_, open) != open)
    markup_ += open ? "<table width='100%' cellspacing='0' cellpadding='2'>" : "</table>";
}

QString Page::link(Request request, const QString& value, const QString& text) {
  return QString("<a style='text-decoration:none; color:%1' href='request:%2/%3'>%4</a>")
      .arg(theme().accent.name(), QString::number(static_cast<int>(request)),
           value.toUtf8().toHex(), text);
}

QString Page::link(const Node& node) {
  return link(Request::ShowNode, QString::number(node.id), breakable(node.name));
}

QString Page::link(Command command, const QString& text) {
  return link(Request::RunCommand, qt(infoOf(command).name), text);
}

QString Page::button(Request request, const QString& value, const QString& text) {
  const QString style = QString("background-color:%1; color:%2; font-weight:600")
                            .arg(theme().accent.name(), theme().surface.name());
  const QString unbroken = QString("  " + text + "  ").replace(' ', "&nbsp;");
  return link(request, value, "<span style='" + style + "'>" + unbroken + "</span>");
}

QString Page::button(Command command, const QString& text) {
  return button(Request::RunCommand, qt(infoOf(command).name), text);
}

QString Page::link(const Breakpoint& breakpoint, const Breakpoints& set) {
  using enum Breakpoint::Kind;
  const Request request = breakpoint.kind == Node
                              ? Request::BreakOnNode
                              : (breakpoint.kind == Op ? Request::BreakOnOp : Request::BreakOnRule);
  const QString what = (breakpoint.kind == Node ? "" : "every ") + breakable(breakpoint.name);
  return colored(theme().removed, set.has(breakpoint) ? "● " : "○ ") +
         link(request, qt(breakpoint.name), what);
}

std::pair<Request, QString> Page::parseLink(const QUrl& link) {
  return {static_cast<Request>(link.path().section('/', 0, 0).toInt()),
          QString::fromUtf8(QByteArray::fromHex(link.path().section('/', 1).toLatin1()))};
}

QString Page::colored(const QColor& color, const QString& text) {
  return "<span style='color:" + color.name() + "'>" + text + "</span>";
}

QString Page::muted(const QString& text) { return colored(theme().muted, text); }

Sheet::Sheet(QWidget* parent) : QTextBrowser(parent) {
  setOpenLinks(false);
  setWordWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  document()->setDocumentMargin(14);
  connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& url) {
    const auto [request, value] = Page::parseLink(url);
    emit requested(request, value);
  });
}

void Sheet::setPage(std::function<QString()> make) {
  pending_ = std::move(make);
  if (isVisible()) setHtml(std::exchange(pending_, nullptr)());
}

// A copied name must still be that name.
QMimeData* Sheet::createMimeDataFromSelection() const {
  auto* copied = new QMimeData;
  copied->setText(textCursor().selection().toPlainText().remove(kBreakPoint));
  return copied;
}

void Sheet::showEvent(QShowEvent* event) {
  QTextBrowser::showEvent(event);
  if (pending_) setHtml(std::exchange(pending_, nullptr)());
}

}  // namespace grapnel
