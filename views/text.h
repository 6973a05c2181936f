#pragma once

#include <QString>
#include <span>
#include <string>
#include <string_view>

namespace grapnel {

inline QString qt(std::string_view text) { return QString::fromUtf8(QByteArrayView(text)); }

// For one line of a label or a table: a line break or a tab shows as its symbol.
QString oneLine(std::string_view text);

// Escaped, so that markup in a model's names stays text.
QString html(std::string_view text);

// The same, but a long name in it may be wrapped after its separators, and so not in mid-word.
QString breakable(std::string_view text);
constexpr QChar kBreakPoint(0x200B);

// Escaped, and cut to so many letters with "…".
QString shortenedHtml(const QString& text, qsizetype longest);

// As it is if it is text; else as bytes: "3 bytes: 0a ff 00".
std::string textOrBytes(std::string_view data);

// "14%", "2.5%", "<0.1%".
std::string formatShare(double part, double whole);

// Qt takes a tooltip for markup if it looks like any, so this one always is, and is escaped.
QString tooltip(std::string_view text);

// "a, b or c", of two words or more.
std::string alternatives(std::span<const std::string_view> words);

}  // namespace grapnel
