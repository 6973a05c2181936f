#pragma once

#include <QByteArray>
#include <QString>
#include <string_view>

class QTextDocument;

namespace grapnel {

// What a page of a lesson says.
struct Story {
  QString title;
  // Markdown, in which HTML is only text.
  QString text;
  // The bytes of an SVG, PNG or JPEG file; empty for none.
  QByteArray picture;

  bool operator==(const Story&) const = default;
};

// Escaped, so that a model's names stay text.
QString markdown(std::string_view text);

// Replaces what the document holds. `ratio` is that of the device's pixels.
void typeset(QTextDocument& document, const Story& story, int textPixels, int pictureWidth,
             double ratio);
// The text, with no tags but those for paragraphs, lists, emphasis, code and links to the web.
QString textAsHtml(const Story& story);

}  // namespace grapnel
