#include "app/window/exports.h"

#include <QFileDialog>
#include <QRegularExpression>

#include "core/analysis/weights.h"
#include "core/formats/model_file.h"
#include "core/formats/npy.h"
#include "core/formats/output_file.h"
#include "passes/trace.h"
#include "views/canvas/picture.h"
#include "views/text.h"

namespace grapnel {
namespace {

QString endingOf(const QString& filter) { return filter.section("*.", 1).chopped(1); }

QString quotedForShell(const std::string& word) {
  static const QRegularExpression kPlain("\\A[\\w@%+=:,./-]+\\z");
  return kPlain.match(qt(word)).hasMatch() ? qt(word) : "'" + qt(word).replace('\'', "'\\''") + "'";
}

}  // namespace

void Exports::ask(const QString& title, const QString& suffix, const QStringList& filters,
                  const Writer& write) {
  const QFileInfo model(
      qt(document_.request().path.empty() ? "example" : document_.request().path));
  auto* dialog = new QFileDialog(&window_, title, model.absolutePath());
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setAcceptMode(QFileDialog::AcceptSave);
  dialog->setNameFilters(filters);
  dialog->setDefaultSuffix(endingOf(filters.front()));
  dialog->selectFile(model.baseName() + "-" + suffix);
  QObject::connect(dialog, &QFileDialog::filterSelected, dialog,
                   [dialog](const QString& filter) { dialog->setDefaultSuffix(endingOf(filter)); });
  QObject::connect(
      dialog, &QFileDialog::fileSelected, &document_, [this, write](const QString& path) {
        document_.save([write, file = path.toStdString()] { write(file); }, "Wrote " + path);
      });
  dialog->open();
}

void Exports::graph() {
  const int position = stage_.stretch().to;
  ask("Export the Graph at This Step", QString("step%1").arg(position),
      {"GraphDef (*.pb)", "GraphDef as text (*.pbtxt)", "MetaGraphDef (*.meta)"},
      [model = document_.optimization()->history.at(position)](const std::string& path) {
        writeModel(model, path);
      });
}

void Exports::picture() {
  if (!stage_.isSettled()) return;
  ask("Export the Drawing", QString("step%1").arg(stage_.stretch().to),
      {"PNG image (*.png)", "SVG image (*.svg)", "PDF document (*.pdf)", "Graphviz source (*.dot)"},
      [scene = stage_.scene()](const std::string& path) { writePicture(scene, path); });
}

void Exports::trace() {
  ask("Export the Trace", "trace", {"JSON (*.json)"},
      [optimization = document_.optimization()](const std::string& path) {
        writeFile(path, {toTrace(*optimization, optimization->history.size())});
      });
}

void Exports::timings() {
  ask("Export the Timings", "timings", {"CSV (*.csv)", "JSON (*.json)"},
      [report = document_.timings()](const std::string& path) {
        writeFile(path, {path.ends_with(".json") ? toJson(*report) : toCsv(*report)});
      });
}

void Exports::weight(NodeId holder) {
  static const QRegularExpression kUnsafe("[^\\w-]+");
  constexpr int kLongestName = 80;
  const Graph* graph = stage_.scene().graphOf(holder);
  if (!graph) return;
  ask("Save the Weight", qt((*graph)[holder].name).replace(kUnsafe, "_").right(kLongestName),
      {"NumPy array (*.npy)"},
      [constant = weightBehind(*graph, {holder, 0})](const std::string& path) {
        writeNpy(constant->dense(), path);
      });
}

QString Exports::command() const {
  std::vector<std::string> words{"grapnel", "optimize"};
  for (const std::string& flag : toFlags(document_.request())) words.push_back(flag);
  words.insert(words.end(), {"-o", "optimized.pb"});
  for (const std::string& flag : toFlags(document_.pipeline())) words.push_back(flag);
  const int position = stage_.stretch().to;
  if (position > 0 && position < document_.optimization()->history.size())
    words.insert(words.end(), {"--until-step", std::to_string(position)});
  QStringList quoted;
  for (const std::string& word : words) quoted << quotedForShell(word);
  return quoted.join(' ');
}

}  // namespace grapnel
