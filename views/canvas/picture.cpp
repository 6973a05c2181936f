#include "views/canvas/picture.h"

#include <QBuffer>
#include <QPdfWriter>
#include <QSvgGenerator>
#include <cmath>

#include "core/analysis/layouts.h"
#include "core/analysis/summary.h"
#include "core/files/output_file.h"
#include "kernels/error.h"
#include "views/canvas/captions.h"
#include "views/canvas/scene_painter.h"
#include "views/canvas/spotlight.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr double kPictureMargin = 32;
// What image viewers and PDF readers open.
constexpr double kLongestPngSide = 32000;
constexpr double kMostPngPixels = 100e6;
constexpr double kLongestPdfSide = 14400;

Viewpoint wholeDrawing(const Scene& scene, double longestSide, double mostPixels) {
  const QRectF area = scene.diagram->bounds().adjusted(-kPictureMargin, -kPictureMargin,
                                                       kPictureMargin, kPictureMargin);
  const double zoom = std::min({1.0, longestSide / std::max(area.width(), area.height()),
                                std::sqrt(mostPixels / (area.width() * area.height()))});
  return {(area.size() * zoom).toSize().expandedTo({1, 1}), {area.center(), zoom}};
}

// A vector picture can be enlarged, so it keeps every detail at any zoom.
void paint(QPaintDevice& device, const Shot& shot, const Viewpoint& viewpoint, bool allDetails) {
  const QRectF area = viewpoint.camera.area(viewpoint.size);
  QPainter painter(&device);
  painter.fillRect(QRect({}, viewpoint.size), theme().canvas);
  painter.setTransform(viewpoint.camera.toView(viewpoint.size));
  paintScene(
      painter, shot.scene,
      {.overlay = shot.overlay, .area = area, .zoom = allDetails ? 1 : viewpoint.camera.zoom});
  if (shot.hasSpotlight) paintSpotlight(painter, shot.scene, shot.overlay.selection, area);
}

void writeSvg(QIODevice& out, const Shot& shot) {
  const Viewpoint viewpoint = shot.viewpoint.value_or(wholeDrawing(shot.scene, INT_MAX, HUGE_VAL));
  constexpr int kPointsPerInch = 72;
  QSvgGenerator svg;
  svg.setOutputDevice(&out);
  svg.setTitle("Graph");
  svg.setDescription("Drawn by Grapnel");
  svg.setResolution(kPointsPerInch);
  svg.setSize(viewpoint.size);
  svg.setViewBox(QRect({}, viewpoint.size));
  paint(svg, shot, viewpoint, !shot.viewpoint);
}

void writePdf(QIODevice& out, const Shot& shot) {
  const Viewpoint viewpoint =
      shot.viewpoint.value_or(wholeDrawing(shot.scene, kLongestPdfSide, HUGE_VAL));
  constexpr int kPointsPerInch = 72;
  QPdfWriter pdf(&out);
  pdf.setCreator("Grapnel");
  pdf.setResolution(kPointsPerInch);
  pdf.setPageLayout(
      {QPageSize(viewpoint.size, {}, QPageSize::ExactMatch), QPageLayout::Portrait, {}});
  paint(pdf, shot, viewpoint, !shot.viewpoint);
}

// Graphviz gives meaning to backslashes and to entities, even within quotes.
QString dotText(std::string_view text) {
  return oneLine(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
}

// Every node but the weights, for other tools to place.
void writeDot(QIODevice& out, const Scene& scene) {
  const Graph& graph = scene.after;
  const Roles& roles = scene.diagram->roles();
  const Selection& only = scene.diagram->folding().only;
  const auto isDrawn = [&](NodeId id) {
    return roles[id] != Role::Folded &&
           (only.empty() ? !scene.diagram->hides(roles.choreOf(id)) : only.contains(id));
  };
  QString dot =
      "digraph {\n  node [shape=box, style=\"filled,rounded\", fontcolor=white, "
      "fontname=\"sans-serif\"];\n"
      "  edge [fontname=\"sans-serif\"];\n";
  for (const Node* node : graph.nodes()) {
    if (!isDrawn(node->id)) continue;
    const QString id = QString::number(node->id);
    dot += "  n" + id + " [label=\"" + dotText(node->op->name) + "\\n" + dotText(node->name) +
           "\", fillcolor=\"" + Theme::of(node->op->category).name() + "\"];\n";
    for (const Port input : node->inputs)
      if (isDrawn(input.node))
        dot += QString("  n%1 -> n%2 [label=\" %3\"];\n")
                   .arg(QString::number(input.node), id, qt(edgeCaption(graph, input)));
  }
  out.write((dot + "}\n").toUtf8());
}

}  // namespace

Shot shoot(const Optimization& optimization, StepRange range, const Folding& folding,
           std::optional<QSize> size, const Progress& progress) {
  const History& history = optimization.history;
  const Step* step = range.steps() == 1 ? &history.step(range.to) : nullptr;
  const bool showsAll = folding.hidden && folding.hidden->empty();
  const int function =
      step ? step->function : (showsAll ? 0 : networkFunction(history.at(range.to)));
  const auto sceneWith = [&](const Folding& wanted) {
    return Scene(history, function, range,
                 std::make_shared<const Diagram>(
                     history, function, placedTogether(optimization, range), wanted, progress));
  };
  Scene scene = sceneWith(folding);
  if (!size) return {scene};
  if (step && scene.hides(step->node->id))
    scene = sceneWith(
        {.mode = Folding::Mode::Flat, .hidden = std::set<Chore>(), .boxesComposites = false});
  Camera camera = Camera::firstView(scene, *size);
  if (const auto focus = step ? focusOn(scene, *step) : std::nullopt)
    camera = camera.following(*focus, scene.diagram->bounds(), *size);
  return {scene, Viewpoint{*size, camera}};
}

Shot resized(Shot shot, QSize size, QSize bleed) {
  Viewpoint viewpoint = shot.viewpoint.value_or(wholeDrawing(shot.scene, INT_MAX, HUGE_VAL));
  viewpoint.camera.zoom *= std::min(static_cast<double>(size.width()) / viewpoint.size.width(),
                                    static_cast<double>(size.height()) / viewpoint.size.height());
  shot.viewpoint = {size + 2 * bleed, viewpoint.camera};
  return shot;
}

QImage toImage(const Shot& shot) {
  const Viewpoint viewpoint =
      shot.viewpoint.value_or(wholeDrawing(shot.scene, kLongestPngSide, kMostPngPixels));
  QImage image(viewpoint.size, QImage::Format_RGB32);
  if (image.isNull()) fail("there is not enough memory for a picture of this size");
  paint(image, shot, viewpoint, false);
  return image;
}

QByteArray toSvg(const Shot& shot) {
  QBuffer buffer;
  writeSvg(buffer, shot);
  return buffer.data();
}

QByteArray toPng(const QImage& image) {
  QBuffer buffer;
  image.save(&buffer, "PNG");
  return buffer.data();
}

void writePicture(const Shot& shot, const std::filesystem::path& path) {
  const QString ending = qt(path.extension().string()).toLower();
  QBuffer buffer;
  buffer.open(QBuffer::WriteOnly);
  if (ending == ".png") {
    buffer.write(toPng(toImage(shot)));
  } else if (ending == ".svg") {
    writeSvg(buffer, shot);
  } else if (ending == ".pdf") {
    writePdf(buffer, shot);
  } else if (ending == ".dot") {
    writeDot(buffer, shot.scene);
  } else {
    fail("{}: the name must end in .png, .svg, .pdf or .dot, which picks the format",
         path.string());
  }
  writeFile(path, {{buffer.data().data(), static_cast<std::size_t>(buffer.size())}});
}

}  // namespace grapnel
