#include <gif_lib.h>

#include <QAbstractTextDocumentLayout>
#include <QHash>
#include <QPainter>
#include <QTextDocument>
#include <algorithm>

#include "kernels/error.h"
#include "views/slides/slide.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr int kGifColors = 256;

void paintStory(QPainter& painter, const Story& story, const QRect& rect) {
  constexpr int kLargestText = 18;
  constexpr int kSmallestText = 11;
  QTextDocument document;
  QTextOption wrapping;
  wrapping.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
  document.setDefaultTextOption(wrapping);
  // Nobody can scroll a slide.
  for (int size = kLargestText; size >= kSmallestText; --size) {
    typeset(document, story, size, rect.width() * size / kLargestText, 1);
    document.setDocumentMargin(0);
    document.setTextWidth(rect.width());
    if (document.size().height() <= rect.height()) break;
  }
  QAbstractTextDocumentLayout::PaintContext context;
  context.palette.setColor(QPalette::Text, theme().text);
  painter.translate(rect.topLeft());
  document.documentLayout()->draw(&painter, context);
  painter.resetTransform();
}

QImage frameOf(const QString& title, const std::vector<ShownPage>& slides, int index) {
  constexpr QMargins kAroundStory(26, 28, 22, 56);
  const ShownPage& slide = slides[index];
  const SlideLayout layout(slide);
  QImage frame(SlideLayout::kFrame, QImage::Format_RGB32);
  frame.fill(theme().surface);
  QPainter painter(&frame);
  const QRect room = layout.story - kAroundStory;
  paintStory(painter, slide.story, room);
  for (std::size_t side = 0; side < slide.drawings.size(); ++side)
    painter.drawImage(layout.drawings[side],
                      toImage(resized(slide.drawings[side], layout.drawings[side].size())));
  for (const auto& [image, rect] :
       {std::pair(slide.beside, layout.beside), {slide.below, layout.below}})
    if (!image.isNull())
      painter.drawImage(rect,
                        image.scaled(rect.size(), Qt::IgnoreAspectRatio, Qt::SmoothTransformation));
  painter.setPen(theme().border);
  for (const QRect& rect : layout.drawings) painter.drawRect(rect.adjusted(0, -1, 0, 0));

  const auto count = static_cast<int>(slides.size());
  painter.setPen(theme().muted);
  painter.setFont(uiFont(13));
  for (std::size_t side = 0; side < 2 && layout.drawings.size() == 2; ++side) {
    const QRect label(layout.drawings[side].topLeft() + QPoint(1, 0), QSize(70, 26));
    painter.fillRect(label, theme().surface);
    painter.drawText(label, Qt::AlignCenter, side == 0 ? "Before" : "After");
  }
  painter.drawText(
      room.left(), frame.height() - 22,
      painter.fontMetrics().elidedText(QString("%1 of %2 · ").arg(index + 1).arg(count) + title,
                                       Qt::ElideRight, room.width()));
  painter.fillRect(0, frame.height() - 4, layout.story.width() * (index + 1) / count, 4,
                   theme().accent);
  return frame;
}

// A drawing is mostly flat, so its commonest colours leave all but the edges of letters exact.
QImage withCommonestColors(const QImage& image) {
  QHash<QRgb, int> counts;
  for (int y = 0; y < image.height(); ++y)
    for (const QRgb color :
         std::span(reinterpret_cast<const QRgb*>(image.constScanLine(y)), image.width()))
      ++counts[color];
  QList<QRgb> colors = counts.keys();
  std::ranges::sort(colors, std::greater(),
                    [&](QRgb color) { return std::pair(counts.value(color), color); });
  // Half of the palette is for colours that differ from all that it has, such as a photograph's.
  QList<QRgb> palette = colors.mid(0, kGifColors / 2);
  for (const QRgb color : colors.mid(palette.size())) {
    const auto isNear = [color](QRgb other) {
      constexpr int kNear = 28;
      return std::abs(qRed(color) - qRed(other)) + std::abs(qGreen(color) - qGreen(other)) +
                 std::abs(qBlue(color) - qBlue(other)) <
             kNear;
    };
    if (palette.size() < kGifColors && std::ranges::none_of(palette, isNear)) palette << color;
  }
  return image.convertToFormat(QImage::Format_Indexed8, palette);
}

int hundredthsToRead(const Story& story) {
  constexpr int kToLook = 120;
  constexpr int kForEachWord = 20;
  constexpr int kLongest = 1200;
  return std::min<int>(kToLook + kForEachWord * story.text.count(' '), kLongest);
}

class GifWriter {
 public:
  explicit GifWriter(QSize size) : file_(EGifOpen(&bytes_, append, nullptr)) {
    if (!file_) throw std::bad_alloc();
    EGifSetGifVersion(file_.get(), true);
    check(EGifPutScreenDesc(file_.get(), size.width(), size.height(), 8, 0, nullptr));
    // How a GIF asks to be repeated without end.
    constexpr std::string_view kApplication = "NETSCAPE2.0";
    constexpr std::array<GifByteType, 3> kForever{1, 0, 0};
    check(EGifPutExtensionLeader(file_.get(), APPLICATION_EXT_FUNC_CODE));
    check(EGifPutExtensionBlock(file_.get(), kApplication.size(), kApplication.data()));
    check(EGifPutExtensionBlock(file_.get(), kForever.size(), kForever.data()));
    check(EGifPutExtensionTrailer(file_.get()));
  }

  void add(QImage indexed, int hundredths) {
    const GraphicsControlBlock control{DISPOSE_DO_NOT, false, hundredths, NO_TRANSPARENT_COLOR};
    std::array<GifByteType, 4> block{};
    EGifGCBToExtension(&control, block.data());
    check(EGifPutExtension(file_.get(), GRAPHICS_EXT_FUNC_CODE, block.size(), block.data()));
    std::array<GifColorType, kGifColors> colors{};
    std::ranges::transform(indexed.colorTable(), colors.begin(), [](QRgb color) {
      return GifColorType{static_cast<GifByteType>(qRed(color)),
                          static_cast<GifByteType>(qGreen(color)),
                          static_cast<GifByteType>(qBlue(color))};
    });
    const ColorMapObject palette{kGifColors, 8, false, colors.data()};
    check(EGifPutImageDesc(file_.get(), 0, 0, indexed.width(), indexed.height(), false, &palette));
    for (int y = 0; y < indexed.height(); ++y)
      check(EGifPutLine(file_.get(), indexed.scanLine(y), indexed.width()));
  }

  std::string finish() {
    file_.reset();
    return std::move(bytes_);
  }

 private:
  struct Closer {
    void operator()(GifFileType* file) const { EGifCloseFile(file, nullptr); }
  };

  static int append(GifFileType* file, const GifByteType* data, int size) {
    static_cast<std::string*>(file->UserData)->append(reinterpret_cast<const char*>(data), size);
    return size;
  }
  void check(int status) const {
    if (status == GIF_ERROR) fail("the GIF cannot be made: {}", GifErrorString(file_->Error));
  }

  std::string bytes_;
  std::unique_ptr<GifFileType, Closer> file_;
};

}  // namespace

std::string toAnimation(const QString& title, const std::vector<ShownPage>& slides,
                        const Progress& progress) {
  GifWriter gif(SlideLayout::kFrame);
  for (int index = 0; index < std::ssize(slides); ++index) {
    progress.report("frames", static_cast<double>(index) / static_cast<double>(slides.size()));
    gif.add(withCommonestColors(frameOf(title, slides, index)),
            hundredthsToRead(slides[index].story));
  }
  return gif.finish();
}

}  // namespace grapnel
