#include "views/canvas/picture.h"

#include <QBuffer>
#include <QPdfWriter>
#include <QSvgGenerator>
#include <cmath>

#include "core/analysis/layouts.h"
#include "core/formats/output_file.h"
#include "kernels/error.h"
#include "views/canvas/captions.h"
#include "views/canvas/scene_painter.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

constexpr double kMargin = 32;
// What image viewers and PDF readers open.
constexpr double kLongestPngSide = 32000;
constexpr double kMostPngPixels = 100e6;
constexpr double kLongestPdfSide = 14400;

Viewpoint wholeDrawing(const Scene& scene, double longestSide, double mostPixels) {
  const QRectF area = scene.diagram->bounds().adjusted(-kMargin, -kMargin, kMargin, kMargin);
  const double zoom = std::min({1.0, longestSide / std::max(area.width(), area.height()),
                                std::sqrt(mostPixels / (area.width() * area.height()))});
  return {(area.size() * zoom).toSize().expandedTo({1, 1}), {area.center(), zoom}};
}

// A vector picture can be enlarged, so it keeps every detail at any zoom.
void paint(QPaintDevice& device, const Scene& scene, const Viewpoint& viewpoint, bool allDetails) {
  QPainter painter(&device);
  painter.fillRect(QRect({}, viewpoint.size), theme().canvas);
  painter.setTransform(viewpoint.camera.toView(viewpoint.size));
  paintScene(painter, scene,
             {.overlay = {},
              .area = viewpoint.camera.area(viewpoint.size),
              .zoom = allDetails ? 1 : viewpoint.camera.zoom});
}

void writePng(QIODevice& out, const Scene& scene, const Viewpoint& viewpoint) {
  QImage image(viewpoint.size, QImage::Format_RGB32);
  if (image.isNull()) fail("there is not enough memory for a picture of this size");
  paint(image, scene, viewpoint, false);
  image.save(&out, "PNG");
}

void writeSvg(QIODevice& out, const Scene& scene, const Viewpoint& viewpoint, bool allDetails) {
  constexpr int kPointsPerInch = 72;
  QSvgGenerator svg;
  svg.setOutputDevice(&out);
  svg.setTitle("Graph");
  svg.setDescription("Drawn by Grapnel");
  svg.setResolution(kPointsPerInch);
  svg.setSize(viewpoint.size);
  svg.setViewBox(QRect({}, viewpoint.size));
  paint(svg, scene, viewpoint, allDetails);
}

void writePdf(QIODevice& out, const Scene& scene, const Viewpoint& viewpoint, bool allDetails) {
  constexpr int kPointsPerInch = 72;
  QPdfWriter pdf(&out);
  pdf.setCreator("Grapnel");
  pdf.setResolution(kPointsPerInch);
  pdf.setPageLayout(
      {QPageSize(viewpoint.size, {}, QPageSize::ExactMatch), QPageLayout::Portrait, {}});
  paint(pdf, scene, viewpoint, allDetails);
}

// Graphviz gives meaning to backslashes and to entities, even within quotes.
QString dotText(std::string_view text) {
  return oneLine(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
}

// Every node but the weights, for other tools to place.
void writeDot(QIODevice& out, const Scene& scene) {
  const Graph& graph = scene.after;
  const Roles& roles = scene.diagram->roles();
  QString dot =
      "digraph {\n  node [shape=box, style=\"filled,rounded\", fontcolor=white, "
      "fontname=\"sans-serif\"];\n"
      "  edge [fontname=\"sans-serif\"];\n";
  for (const Node* node : graph.nodes()) {
    if (roles[node->id] == Role::Folded) continue;
    const QString id = QString::number(node->id);
    dot += "  n" + id + " [label=\"" + dotText(node->op->name) + "\\n" + dotText(node->name) +
           "\", fillcolor=\"" + Theme::of(node->op->category).name() + "\"];\n";
    for (const Port input : node->inputs)
      if (roles[input.node] != Role::Folded)
        dot += QString("  n%1 -> n%2 [label=\" %3\"];\n")
                   .arg(QString::number(input.node), id,
                        qt(edgeCaption(graph.typeOf(input), layoutOf(graph, input))));
  }
  out.write((dot + "}\n").toUtf8());
}

}  // namespace

void writePicture(const Scene& scene, const std::filesystem::path& path,
                  const std::optional<Viewpoint>& viewpoint) {
  const QString ending = qt(path.extension().string()).toLower();
  QBuffer buffer;
  buffer.open(QBuffer::WriteOnly);
  if (ending == ".png") {
    writePng(buffer, scene,
             viewpoint.value_or(wholeDrawing(scene, kLongestPngSide, kMostPngPixels)));
  } else if (ending == ".svg") {
    writeSvg(buffer, scene, viewpoint.value_or(wholeDrawing(scene, INT_MAX, HUGE_VAL)), !viewpoint);
  } else if (ending == ".pdf") {
    writePdf(buffer, scene, viewpoint.value_or(wholeDrawing(scene, kLongestPdfSide, HUGE_VAL)),
             !viewpoint);
  } else if (ending == ".dot") {
    writeDot(buffer, scene);
  } else {
    fail("{}: the name must end in .png, .svg, .pdf or .dot, which picks the format",
         path.string());
  }
  writeFile(path, {{buffer.data().data(), static_cast<std::size_t>(buffer.size())}});
}

}  // namespace grapnel
