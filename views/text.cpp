#include "views/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <QStringList>
#include <algorithm>

#include "core/analysis/units.h"

namespace grapnel {

QString oneLine(std::string_view text) {
  constexpr char16_t kControlPictures = 0x2400;
  QString line = qt(text);
  for (QChar& letter : line)
    if (letter < u' ') letter = QChar(kControlPictures + letter.unicode());
  return line;
}

QString html(std::string_view text) { return oneLine(text).toHtmlEscaped(); }

QString breakable(std::string_view text) {
  constexpr qsizetype kAlwaysFits = 22;
  QStringList words = html(text).split(' ');
  for (QString& word : words)
    if (word.size() > kAlwaysFits)
      for (const QChar separator : {u'_', u'.', u'/', u':'})
        word.replace(separator, QString(separator) + kBreakPoint);
  return words.join(' ');
}

QString shortenedHtml(const QString& text, qsizetype longest) {
  return text.left(longest).toHtmlEscaped() + (text.size() > longest ? "…" : "");
}

std::string textOrBytes(std::string_view data) {
  constexpr std::size_t kMostShown = 48;
  const auto isControl = [](unsigned char byte) {
    return (byte < ' ' && byte != '\n' && byte != '\r' && byte != '\t') || byte == 0x7f;
  };
  if (QByteArrayView(data).isValidUtf8() && std::ranges::none_of(data, isControl))
    return std::string(data);
  return counted(data.size(), "byte") + ": " +
         QByteArrayView(data.substr(0, kMostShown)).toByteArray().toHex(' ').toStdString() +
         (data.size() > kMostShown ? " …" : "");
}

std::string formatShare(double part, double whole) {
  const double percent = whole > 0 ? 100 * part / whole : 0;
  if (percent < 0.1) return "<0.1%";
  return fmt::format("{:.{}f}%", percent, percent < 9.95 ? 1 : 0);
}

QString tooltip(std::string_view text) { return "<qt>" + html(text) + "</qt>"; }

std::string alternatives(std::span<const std::string_view> words) {
  return fmt::format("{} or {}", fmt::join(words.first(words.size() - 1), ", "), words.back());
}

}  // namespace grapnel
