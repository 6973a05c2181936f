#include "views/icons.h"

#include <QBuffer>
#include <QFile>
#include <QFileInfo>
#include <QImageReader>
#include <QPainter>
#include <QSvgRenderer>

#include "views/theme.h"

// Resources in a static library load only when named, and from outside any namespace.
static void loadIcons() { Q_INIT_RESOURCE(icons); }

namespace grapnel {

namespace {

QByteArray bytesOf(const QString& path) {
  constexpr qint64 kLargest = 16'000'000;
  QFile file(path);
  return QFileInfo(path).isFile() && file.size() <= kLargest && file.open(QFile::ReadOnly)
             ? file.readAll()
             : QByteArray();
}

const char* rasterFormatOf(const QByteArray& bytes) {
  if (bytes.startsWith("\x89PNG")) return "PNG";
  return bytes.startsWith("\xff\xd8") ? "JPEG" : nullptr;
}

QIcon render(const QString& name, const QColor& color, int pixels) {
  loadIcons();
  return {QPixmap::fromImage(drawPicture(bytesOf(":/icons/" + name + ".svg"), color, pixels))};
}

}  // namespace

QByteArray readPicture(const QString& path) {
  QByteArray bytes = bytesOf(path);
  constexpr int kTrialWidth = 16;
  return drawPicture(bytes, {}, kTrialWidth).isNull() ? QByteArray() : bytes;
}

QImage drawPicture(const QByteArray& bytes, const QColor& color, int width) {
  if (bytes.isEmpty() || width < 1) return {};
  if (const char* format = rasterFormatOf(bytes)) {
    QBuffer buffer;
    buffer.setData(bytes);
    QImageReader reader(&buffer, format);
    reader.setAutoTransform(true);
    const QImage image = reader.read();
    return image.isNull()
               ? image
               : image.scaled(width, 2 * width, Qt::KeepAspectRatio, Qt::SmoothTransformation);
  }
  QSvgRenderer svg(QByteArray(bytes).replace("currentColor", color.name().toLatin1()));
  if (!svg.isValid()) return {};
  QImage image(svg.defaultSize().scaled(width, 2 * width, Qt::KeepAspectRatio),
               QImage::Format_ARGB32_Premultiplied);
  if (image.isNull()) return {};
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
