#include "views/text.h"

namespace grapnel {

QString oneLine(std::string_view text) {
  constexpr char16_t kControlPictures = 0x2400;
  QString line = qt(text);
  for (QChar& letter : line)
    if (letter < u' ') letter = QChar(kControlPictures + letter.unicode());
  return line;
}

QString html(std::string_view text) { return oneLine(text).toHtmlEscaped(); }

QString tooltip(std::string_view text) { return "<qt>" + html(text) + "</qt>"; }

}  // namespace grapnel
