#include "app/window/exports.h"

#include <QCheckBox>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpression>
#include <QStandardPaths>

#include "app/window/announcements.h"
#include "app/window/settings.h"
#include "app/window/unconverted.h"
#include "core/analysis/units.h"
#include "core/analysis/weights.h"
#include "core/files/npy.h"
#include "core/files/output_file.h"
#include "core/files/quoting.h"
#include "core/files/source_files.h"
#include "core/formats/model_file.h"
#include "core/graph/dialect.h"
#include "passes/pipelines/driver.h"
#include "passes/pipelines/edits.h"
#include "passes/pipelines/registry.h"
#include "passes/tools/export.h"
#include "passes/tools/findings/findings.h"
#include "passes/tools/lab/lab.h"
#include "views/canvas/picture.h"
#include "views/command.h"
#include "views/report.h"
#include "views/text.h"

namespace grapnel {
namespace {

QStringList graphFilters(const Format& format) {
  QStringList filters;
  if (format.isOnlyRead) return filters;
  for (const FileType& type : format.fileTypes)
    filters << qt(fmt::format("{} (*{})", type.title, type.extension));
  return filters;
}

QString describeModelAt(int position, int last) {
  if (position == 0) return "the input, before any step";
  if (position == last) return "the result, after " + qt(counted(last, "step"));
  return QString("the unfinished graph at step %L1 of %L2").arg(position).arg(last);
}

}  // namespace

QString nameOfModel(const ModelRequest& request) {
  return qt(request.example) + QFileInfo(QDir::cleanPath(qt(request.path))).fileName();
}

QString proposedPath(const ModelRequest& request, const QString& suffix) {
  const QFileInfo model(QDir::cleanPath(qt(request.path.empty() ? request.example : request.path)));
  return model.absoluteDir().filePath(
      (model.isDir() ? model.fileName() : model.completeBaseName()) + "-" + suffix);
}

Exports::Exports(QWidget& window, Settings& settings, JobScheduler& jobs, Document& document,
                 const Navigator& navigator, Notices& notices)
    : window_(window),
      settings_(settings),
      document_(document),
      navigator_(navigator),
      notices_(notices),
      trial_(jobs) {
  connect(&document, &Document::optimized, this, [this] {
    notices_.withdraw(Notices::Topic::Refusal);
    notices_.withdraw(Notices::Topic::Conversion);
    if (!document_.isComparison())
      announceUnconverted(document_.optimization()->history.size(), Notices::Topic::Conversion);
  });
}

// Never the model's own, where a second graph would break a SavedModel or a checkpoint, or be taken
// for the original.
QDir Exports::folder() const {
  const QFileInfo model(qt(document_.request().path));
  const QString own = model.isDir() ? model.canonicalFilePath() : model.canonicalPath();
  for (const QString& folder :
       {settings_.exportFolder, QStandardPaths::writableLocation(QStandardPaths::DocumentsLocation),
        QDir::homePath()})
    if (const QFileInfo info(folder); info.isDir() && info.canonicalFilePath() != own)
      return folder;
  return QDir::temp();
}

QString Exports::proposal(const QString& suffix) const {
  return folder().filePath(QFileInfo(proposedPath(document_.request(), suffix)).fileName());
}

void Exports::write(const QString& what, const QString& path, const Contents& contents,
                    const PathChosen& written) {
  settings_.exportFolder = QFileInfo(path).absolutePath();
  document_.save(
      [contents, file = std::filesystem::path(path.toStdString()),
       inputs = inputFilesOf(document_.optimization()->history.input(), document_.pipeline())](
          const Progress& progress) {
        checkSpares(file, inputs);
        writeFile(file, {contents(progress, file)});
        return Document::Remarks();
      },
      path,
      [this, what, path, written](const Document::Remarks& remarks) {
        announce(what, path, remarks);
        if (written) written(path);
      });
}

void Exports::announce(const QString& what, const QString& path, const Document::Remarks& remarks) {
  Document::Remarks ordered = remarks;
  const auto others = std::ranges::stable_partition(
      ordered, [](const std::string& remark) { return remark.starts_with(kErrorNoteStart); });
  postBriefly(notices_, Notices::Topic::Export,
              others.size() == ordered.size() ? Notices::Tone::Good : Notices::Tone::Doubtful,
              "<b>Wrote " + what + "</b> to " + path.toHtmlEscaped() + ".", ordered);
}

bool Exports::announceUnconverted(int position, Notices::Topic topic) {
  const auto left = unconvertedAt(document_.optimization()->history, position);
  if (!left) return false;
  notices_.withdraw(Notices::Topic::Conversion);
  notices_.post(topic, Notices::Tone::Bad,
                (topic == Notices::Topic::Refusal ? "Nothing can be exported. " : "") +
                    left->brief + " &nbsp; " +
                    Page::button(Request::ShowNode, QString::number(left->first), "Show me"),
                left->details);
  return true;
}

void Exports::watchConversions(QFileDialog& dialog) {
  auto* verdict = new QLabel;
  verdict->setObjectName("conversion");
  verdict->setTextFormat(Qt::RichText);
  verdict->setWordWrap(true);
  verdict->hide();
  addToDialog(dialog, verdict);
  connect(&dialog, &QDialog::finished, &trial_, &Job::cancel);
  const auto follow = [this, &dialog, verdict, tried = std::optional<Target>()]() mutable {
    Pipeline converting = document_.pipeline();
    const auto target =
        conversionFor(formatAt(document_.optimization()->history.size()),
                      dialog.selectedFiles().value(0).toStdString(), converting.target);
    if (std::exchange(tried, target) == target) return;
    trial_.cancel();
    verdict->setVisible(target.has_value());
    if (!target) return;
    converting.target = *target;
    verdict->setText(Page::muted("Checking whether it can be converted…"));
    trial_.start(
        "Trying the conversion",
        [model = document_.optimization()->history.input(), converting](const Progress& progress) {
          const History history = runPipeline(model, converting, progress);
          return unconvertedAt(history, history.size());
        },
        [verdict](const std::optional<Unconverted>& left) {
          verdict->setText(left ? left->brief + " " + Page::link(Request::ShowNode, {}, "Details")
                                : "Every op can be converted.");
          verdict->setProperty("details", left ? left->details : QString());
        });
  };
  // Choosing a type of file changes the name's ending too.
  connect(dialog.findChild<QLineEdit*>("fileNameEdit"), &QLineEdit::textChanged, verdict, follow);
  connect(verdict, &QLabel::linkActivated, &dialog, [&dialog, verdict] {
    showSheet(dialog, "Details", verdict->property("details").toString());
  });
}

template <class Write>
QFileDialog& Exports::askForAny(const QString& what, const QString& suffix,
                                const QStringList& filters, const Write& write,
                                const PathChosen& written, QWidget* extra) {
  return askToSave(
      window_, "Export " + what, proposal(suffix), filters,
      [this, what, write, written](const QString& path) {
        settings_.exportFolder = QFileInfo(path).absolutePath();
        document_.save(
            [write, file = path.toStdString()](const Progress& progress) -> Document::Remarks {
              if constexpr (std::is_void_v<decltype(write(file, progress))>) {
                write(file, progress);
                return {};
              } else {
                return write(file, progress);
              }
            },
            path,
            [this, what, path, written](const Document::Remarks& remarks) {
              announce(what, path, remarks);
              if (written) written(path);
            });
      },
      extra);
}

template <class Write>
void Exports::ask(const QString& what, const QString& suffix, const QStringList& filters,
                  const Write& write, const PathChosen& written) {
  askForAny(
      what, suffix, filters,
      [write,
       inputs = inputFilesOf(document_.optimization()->history.input(), document_.pipeline())](
          const std::string& path, const Progress& progress) {
        checkSpares(path, inputs);
        return write(path, progress);
      },
      written);
}

const Format& Exports::formatAt(int position) const {
  return document_.optimization()->history.at(position).dialect->format();
}

QWidget* Exports::makeCheckOffer(int position) {
  auto* box =
      new QCheckBox(QString("Then run the original and this file in %1, and compare their numbers")
                        .arg(qt(formatAt(position).engine.title)));
  box->setObjectName("checkFile");
  checksFile_ = static_cast<bool>(document_.engine());
  box->setChecked(checksFile_);
  connect(box, &QCheckBox::toggled, this, [this](bool on) { checksFile_ = on; });
  return box;
}

void Exports::result() {
  if (document_.hasResult() && !document_.isOptimizing())
    return graph(document_.optimization()->history.size());
  notices_.post(Notices::Topic::Export, Notices::Tone::Plain,
                document_.isOptimizing()
                    ? "The passes are still running. Export again once they have ended."
                    : "There is no result: the passes failed, or were cancelled. &nbsp; " +
                          Page::button(Command::Reload, "Run them again"));
}

void Exports::graph(int position) {
  const int last = document_.optimization()->history.size();
  QStringList filters = graphFilters(formatAt(position));
  // Only a finished graph is converted.
  if (position == last)
    for (const FormatPasses* other : conversionsFrom(formatAt(position)))
      filters += graphFilters(*other->format);
  if (filters.isEmpty()) return explainNotWritten();
  if (announceUnconverted(position, Notices::Topic::Refusal)) return;
  QFileDialog& dialog = askForAny(
      describeModelAt(position, last),
      position == last ? "optimized" : QString("step%1").arg(position), filters,
      [optimization = document_.optimization(), pipeline = document_.pipeline(), position, last,
       format = &formatAt(position)](const std::string& path, const Progress& progress) {
        const std::optional<Target> target = conversionFor(*format, path, pipeline.target);
        if (!target || position != last)
          return exportModel(optimization->history, position, pipeline, path, progress);
        Pipeline converting = pipeline;
        converting.target = *target;
        const History history = runPipeline(optimization->history.input(), converting, progress);
        return exportModel(history, history.size(), converting, path, progress);
      },
      [this](const QString& path) {
        if (checksFile_) emit checkRequested(path);
      },
      makeCheckOffer(position));
  watchConversions(dialog);
}

void Exports::explainNotWritten() {
  notices_.post(
      Notices::Topic::Export, Notices::Tone::Plain,
      "Grapnel does not write this format. Choose onnx or tflite as the Target in the toolbar, and "
      "then export the result, or any step after the conversion.");
}

void Exports::selection() {
  if (formatAt(navigator_.range().to).isOnlyRead) return explainNotWritten();
  ask("the selection", "selection", graphFilters(formatAt(navigator_.range().to)).mid(0, 2),
      [model = document_.optimization()->history.at(navigator_.range().to),
       function = navigator_.function(),
       nodes = navigator_.selection()](const std::string& path, const Progress&) {
        return exportSelection(model, function, nodes, path);
      });
}

void Exports::picture(bool onlySelection) {
  if (!navigator_.isSettled()) return;
  const StepRange range = navigator_.range();
  ask("the drawing", onlySelection ? "selection" : QString("step%1").arg(range.to),
      {"PNG image (*.png)", "SVG image (*.svg)", "PDF document (*.pdf)", "Graphviz source (*.dot)"},
      [=, scene = navigator_.scene(), optimization = document_.optimization(),
       function = navigator_.function(),
       nodes = navigator_.selection()](const std::string& path, const Progress& progress) {
        if (!onlySelection) return writePicture({scene}, path);
        const History& history = optimization->history;
        writePicture({Scene(history, function, range,
                            std::make_shared<const Diagram>(history, function, range,
                                                            Folding{.only = nodes}, progress))},
                     path);
      });
}

void Exports::report(const std::vector<LabReport>& lab, const Notes& notes) {
  const Report unlinted{.title = nameOfModel(document_.request()).toStdString(),
                        .optimization = document_.optimization(),
                        .target = document_.pipeline().target,
                        .timings = document_.timings(),
                        .lab = lab,
                        .notes = notes};
  ask("the report", "report", {"Web page (*.html)"},
      [unlinted](const std::string& path, const Progress& progress) {
        Report report = unlinted;
        report.findings = lint(report.optimization->history.input(), report.target, progress);
        writeFile(path, {toHtml(report, progress)});
      });
}

void Exports::trace() {
  ask("the trace", "trace", {"JSON (*.json)"},
      [optimization = document_.optimization()](const std::string& path, const Progress&) {
        writeFile(path, {toTrace(*optimization, optimization->history.size())});
      });
}

void Exports::edits() {
  const std::vector<HandEdit> edits = document_.pipeline().edits;
  ask(
      "the edits", "edits", {"JSON (*.json)"},
      [edits](const std::string& path, const Progress&) {
        writeFile(path, {editsToJson(edits, std::filesystem::absolute(path).parent_path())});
      },
      [this, edits](const QString& path) {
        editsFile_ = path.toStdString();
        editsInFile_ = edits;
      });
}

void Exports::timings() {
  ask("the timings", "timings", {"CSV (*.csv)", "JSON (*.json)"},
      [report = document_.timings()](const std::string& path, const Progress&) {
        writeFile(path, {path.ends_with(".json") ? toJson(*report) : toCsv(*report)});
      });
}

void Exports::lab(const std::vector<LabReport>& reports) {
  ask("the variants", "variants", {"CSV (*.csv)", "JSON (*.json)"},
      [reports](const std::string& path, const Progress&) {
        writeFile(path, {path.ends_with(".json") ? toJson(reports) : toCsv(reports)});
      });
}

void Exports::weight(NodeId holder) {
  if (const Graph* graph = navigator_.scene().graphOf(holder))
    tensor((*graph)[holder].name,
           [constant = weightBehind(*graph, {holder, 0})] { return constant->dense(); });
}

void Exports::tensor(const std::string& name, const std::function<Tensor()>& value) {
  static const QRegularExpression kUnsafe("[^\\w-]+");
  constexpr int kLongestName = 80;
  ask("the tensor", qt(name).replace(kUnsafe, "_").right(kLongestName), {"NumPy array (*.npy)"},
      [value, model = document_.optimization()->history.input()](const std::string& path,
                                                                 const Progress&) {
        const Tensor copy = value();
        checkWeights(model);
        writeNpy(copy, path);
      });
}

QString Exports::command() const {
  std::vector<std::string> words{"grapnel", "optimize"};
  for (const std::string& flag : toFlags(document_.request())) words.push_back(flag);
  const int last = document_.optimization()->history.size();
  const int position = navigator_.range().to > 0 ? navigator_.range().to : last;
  words.insert(words.end(), {"-o", "optimized" + std::string(extensionOf(formatAt(position)))});
  for (const std::string& flag : toFlags(document_.pipeline())) words.push_back(flag);
  if (const std::vector<HandEdit>& edits = document_.pipeline().edits; !edits.empty())
    words.insert(words.end(),
                 {"--edits", edits == editsInFile_ ? editsFile_ : "EXPORTED-EDITS.json"});
  if (position < last) words.insert(words.end(), {"--until-step", std::to_string(position)});
  QStringList quoted;
  for (const std::string& word : words) quoted << qt(shellWord(word));
  return quoted.join(' ');
}

}  // namespace grapnel
