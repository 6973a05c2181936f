#include "views/icons.h"

#include <QFile>
#include <QPainter>
#include <QSvgRenderer>

#include "views/theme.h"

// Resources in a static library load only when named, and from outside any namespace.
static void loadIcons() { Q_INIT_RESOURCE(icons); }

namespace grapnel {
namespace {

QPixmap render(const QString& name, const QColor& color, int pixels) {
  loadIcons();
  QFile file(":/icons/" + name + ".svg");
  QPixmap pixmap(pixels, pixels);
  pixmap.fill(Qt::transparent);
  if (!file.open(QFile::ReadOnly)) return pixmap;
  QPainter painter(&pixmap);
  QSvgRenderer(file.readAll().replace("currentColor", color.name().toLatin1())).render(&painter);
  return pixmap;
}

}  // namespace

QIcon icon(const QString& name) {
  constexpr int kPixels = 48;
  return {render(name, theme().text, kPixels)};
}

QIcon logo() {
  constexpr int kPixels = 192;
  return {render("grapnel", theme().accent, kPixels)};
}

}  // namespace grapnel
