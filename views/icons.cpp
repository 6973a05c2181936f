#include "views/icons.h"

#include <QFile>
#include <QPainter>
#include <QSvgRenderer>

#include "views/theme.h"

// Resources in a static library load only when named, and from outside any namespace.
static void loadIcons() { Q_INIT_RESOURCE(icons); }

namespace grapnel {

namespace {

QIcon render(const QString& name, const QColor& color, int pixels) {
  loadIcons();
  return {QPixmap::fromImage(drawSvg(":/icons/" + name + ".svg", color, pixels))};
}

}  // namespace

QImage drawSvg(const QString& path, const QColor& color, int width) {
  QFile file(path);
  if (!file.open(QFile::ReadOnly)) return {};
  QSvgRenderer svg(file.readAll().replace("currentColor", color.name().toLatin1()));
  if (!svg.isValid()) return {};
  QImage image(svg.defaultSize().scaled(width, 2 * width, Qt::KeepAspectRatio),
               QImage::Format_ARGB32_Premultiplied);
  image.fill(Qt::transparent);
  QPainter painter(&image);
  svg.render(&painter);
  return image;
}

QIcon icon(const QString& name) {
  constexpr int kPixels = 48;
  return render(name, theme().text, kPixels);
}

QIcon logo() {
  constexpr int kPixels = 192;
  return render("grapnel", theme().accent, kPixels);
}

}  // namespace grapnel
