#include <QCryptographicHash>
#include <QFile>
#include <QRegularExpression>

#include "views/icons.h"
#include "views/slides/slide.h"
#include "views/theme.h"

// Resources in a static library load only when named, and from outside any namespace.
static void loadSlideParts() { Q_INIT_RESOURCE(slides); }

namespace grapnel {
namespace {

QByteArray partOfPage(const QString& name) {
  loadSlideParts();
  QFile file(":/slides/" + name);
  return file.open(QFile::ReadOnly) ? file.readAll() : QByteArray();
}

QString imageElement(const QImage& image, const QString& kind, const QString& description) {
  if (image.isNull()) return {};
  return "<img class=\"" + kind + "\" alt=\"" + description + "\" src=\"data:image/png;base64," +
         toPng(image).toBase64() + "\">\n";
}

QString svgElement(const Shot& shot, QSize size) {
  static const QRegularExpression kOpening("<svg [^>]*>");
  // Qt writes a group for each change of pen or brush, and most stay empty.
  static const QRegularExpression kEmptyGroup("<g [^<>]*>\\s*</g>\\s*");
  static const QRegularExpression kTooltip("<title>[^<]*</title>");
  // A browser's window may have any shape, so there is more around what must show.
  const QSize bleed = size / 4;
  QString svg = QString::fromUtf8(toSvg(resized(shot, size, bleed)));
  return QString("<svg viewBox=\"%1 %2 %3 %4\">")
             .arg(bleed.width())
             .arg(bleed.height())
             .arg(size.width())
             .arg(size.height()) +
         svg.remove(0, kOpening.match(svg).capturedEnd()).remove(kEmptyGroup).remove(kTooltip);
}

QString sectionOf(const ShownPage& slide) {
  constexpr int kPictureWidth = 800;
  const SlideLayout layout(slide);
  QString markup =
      "<section>\n<article>\n<h2>" + slide.story.title.toHtmlEscaped() + "</h2>\n" +
      textAsHtml(slide.story) +
      imageElement(drawPicture(slide.story.picture, theme().text, kPictureWidth), "picture", "") +
      "</article>\n<figure>\n" + (slide.drawings.size() > 1 ? "<div class=\"pair\">\n" : "<div>\n");
  for (std::size_t index = 0; index < slide.drawings.size(); ++index)
    markup += svgElement(slide.drawings[index], layout.drawings[index].size());
  return markup + "</div>\n" + imageElement(slide.below, "below", "The panel") + "</figure>\n" +
         (slide.beside.isNull()
              ? ""
              : "<aside>" + imageElement(slide.beside, "beside", "The inspector") + "</aside>\n") +
         "</section>\n";
}

QString colorsOfTheme() {
  const Theme& colors = theme();
  return QString(
             ":root { color-scheme: %1; --window: %2; --surface: %3; --canvas: %4; --border: %5; "
             "--text: %6; --muted: %7; --accent: %8; }\n")
      .arg(colors.dark ? "dark" : "light", colors.window.name(), colors.surface.name(),
           colors.canvas.name(), colors.border.name(), colors.text.name(), colors.muted.name(),
           colors.accent.name());
}

}  // namespace

std::string toWebPage(const QString& title, const std::vector<ShownPage>& slides,
                      const Progress& progress) {
  const QByteArray script = partOfPage("slides.js");
  // Whatever a model's names hold, the browser loads nothing, and runs no script but this one.
  const QString policy =
      "default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'sha256-" +
      QCryptographicHash::hash(script, QCryptographicHash::Sha256).toBase64() + "'";
  QString page =
      "<!DOCTYPE html>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"" +
      policy + "\">\n<title>" + title.toHtmlEscaped() + "</title>\n<style>\n" + colorsOfTheme() +
      partOfPage("slides.css") + "</style>\n<main>\n";
  for (std::size_t index = 0; index < slides.size(); ++index) {
    progress.report("pages", static_cast<double>(index) / static_cast<double>(slides.size()));
    page += sectionOf(slides[index]);
  }
  page += "</main>\n<nav hidden>\n<h1>" + title.toHtmlEscaped() + "</h1>\n" +
          partOfPage("controls.html") + "</nav>\n<script>" + script + "</script>\n";
  return page.toStdString();
}

}  // namespace grapnel
