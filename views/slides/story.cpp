#include "views/slides/story.h"

#include <QRegularExpression>
#include <QTextBlock>
#include <QTextDocument>
#include <QTextList>

#include "views/icons.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

QString fragmentAsHtml(const QTextFragment& fragment) {
  const QTextCharFormat format = fragment.charFormat();
  if (format.isImageFormat()) return {};
  QString text = fragment.text().toHtmlEscaped();
  if (format.fontFixedPitch()) text = "<code>" + text + "</code>";
  if (format.fontItalic()) text = "<em>" + text + "</em>";
  if (format.fontWeight() > QFont::Medium) text = "<strong>" + text + "</strong>";
  if (const QString link = format.anchorHref();
      link.startsWith("https://") || link.startsWith("http://"))
    text = "<a href=\"" + link.toHtmlEscaped() + "\">" + text + "</a>";
  return text;
}

}  // namespace

QString markdown(std::string_view text) {
  // An underscore inside a word means nothing, and names are full of them.
  static const QRegularExpression kMarks(
      R"(([\\`*\[\]<&]|(?<![[:alnum:]])_|_(?![[:alnum:]])|^[-+#>~]))");
  return oneLine(text).trimmed().replace(kMarks, R"(\\1)");
}

void typeset(QTextDocument& document, const Story& story, int textPixels, int pictureWidth,
             double ratio) {
  document.setDefaultFont(uiFont(textPixels));
  document.setMarkdown("## " + markdown(story.title.toStdString()) + "\n\n" + story.text,
                       QTextDocument::MarkdownNoHTML);
  QTextCursor cursor(&document);
  cursor.select(QTextCursor::Document);
  QTextBlockFormat airy;
  airy.setBottomMargin(textPixels * 0.8);
  airy.setLineHeight(115, QTextBlockFormat::ProportionalHeight);
  cursor.mergeBlockFormat(airy);
  QImage image = drawPicture(story.picture, theme().text, qRound(pictureWidth * ratio));
  if (image.isNull()) return;
  image.setDevicePixelRatio(ratio);
  cursor.movePosition(QTextCursor::End);
  cursor.insertBlock({});
  cursor.insertImage(image);
}

QString textAsHtml(const Story& story) {
  QTextDocument document;
  document.setMarkdown(story.text, QTextDocument::MarkdownNoHTML);
  QString markup;
  for (QTextBlock block = document.begin(); block.isValid(); block = block.next()) {
    QString line;
    for (auto part = block.begin(); !part.atEnd(); ++part) line += fragmentAsHtml(part.fragment());
    if (const QTextList* list = block.textList()) {
      markup +=
          list->format().style() == QTextListFormat::ListDecimal
              ? QString("<ol start=\"%1\"><li>").arg(list->itemNumber(block) + 1) + line + "</ol>\n"
              : "<ul><li>" + line + "</ul>\n";
    } else if (!line.isEmpty()) {
      markup += "<p>" + line + "</p>\n";
    }
  }
  return markup;
}

}  // namespace grapnel
