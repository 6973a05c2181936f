#include "views/panels/pipeline_bar.h"

#include <QHBoxLayout>
#include <QLabel>
#include <algorithm>

#include "passes/pipelines/registry.h"
#include "views/text.h"

namespace grapnel {
namespace {

// Switches a pass on or off. One that is switched on goes where it is listed among all passes.
void togglePass(Pipeline& pipeline, const Pass& pass) {
  std::vector<std::string> names = pipeline.passNames();
  if (std::erase(names, pass.name) == 0)
    names.emplace(std::ranges::find_if(
                      names, [&](const std::string& name) { return &findPass(name) > &pass; }),
                  pass.name);
  pipeline.passes = std::move(names);
}

const Format* sourceOf(const Pipeline& pipeline) {
  return pipeline.format ? pipeline.format->format : nullptr;
}

const Format* resultOf(const Pipeline& pipeline) {
  if (pipeline.converts())
    for (const FormatPasses* other : conversionsFrom(*sourceOf(pipeline)))
      if (other->format->name == pipeline.target.format()) return other->format;
  return sourceOf(pipeline);
}

bool runsFor(std::string_view pass, const Format* format) {
  return format && findPass(pass).runFor(*format);
}

// Whether its ops can work in either layout, so that the kind of machine decides much.
bool hasLayouts(const Format* format) { return runsFor("layout", format); }

bool applies(const Pass& pass, const Pipeline& pipeline) {
  const Format* source = sourceOf(pipeline);
  if (std::ranges::count(pipeline.passNames(), pass.name) > 0) return true;
  if (!source) return false;
  if (pass.replay)
    return pass.name == "grappler" ? hasLayouts(source) : pass.name == source->engine.name;
  if (pass.name == kConvertPass) return pipeline.converts();
  return runsFor(pass.name, source) || runsFor(pass.name, resultOf(pipeline));
}

QStringList targetsFor(const Format* format) {
  QStringList targets{"cpu"};
  if (!format) return targets;
  if (hasLayouts(format)) {
    targets << "portable" << "onednn" << "gpu:6.0" << "gpu:7.0" << "gpu:7.5" << "gpu:8.0"
            << "gpu:9.0";
  } else if (!format->isKeptSmall) {
    targets << "gpu:9.0";
  }
  const std::vector<const FormatPasses*> others = conversionsFrom(*format);
  for (const char* name : {"onnx", "tflite", "tflite-gpu"}) {
    const Target target = Target::parse(name);
    const bool converts = std::ranges::any_of(
        others, [&](const FormatPasses* other) { return other->format->name == target.format(); });
    if (converts || (target.format() == format->name && !target.lastPasses().empty()))
      targets << name;
  }
  return targets;
}

// A workspace of an earlier release lists the recommended passes one by one.
Pipeline withRecommendedUnlisted(const Pipeline& pipeline) {
  Pipeline unlisted = pipeline;
  unlisted.passes.reset();
  return pipeline.passes == unlisted.passNames() ? unlisted : pipeline;
}

bool canBeNarrowed(const Pipeline& pipeline) {
  return pipeline.converts() || (pipeline.format && pipeline.format->narrower);
}

void choosePrecision(Pipeline& pipeline, std::string_view precision) {
  pipeline.precision = precision;
  if (precision != "int8") pipeline.integerBorders = false;
  if (precision.empty()) pipeline.maxError = 0;
}

void toggleSkip(Pipeline& pipeline, const std::string& skipped) {
  if (std::erase(pipeline.skip, skipped) == 0) pipeline.skip.push_back(skipped);
}

}  // namespace

PipelineBar::PipelineBar(QWidget* parent)
    : QWidget(parent),
      target_(new QComboBox),
      layout_(new QComboBox),
      passes_(new QToolButton),
      precision_(new QToolButton) {
  target_->setObjectName("target");
  target_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
  target_->setToolTip("What to optimize for. It need not be this machine.");
  layout_->setObjectName("layout");
  layout_->addItems({"auto", "NHWC", "NCHW"});
  passes_->setObjectName("passes");
  passes_->setMenu(&menu_);
  passes_->setPopupMode(QToolButton::InstantPopup);
  menu_.setToolTipsVisible(true);
  precision_->setObjectName("precision");
  precision_->setMenu(&precisions_);
  precision_->setPopupMode(QToolButton::InstantPopup);
  connect(&precisions_, &QMenu::aboutToShow, this, &PipelineBar::fillPrecisions);

  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  for (const auto& [text, widget] : {std::pair<const char*, QWidget*>{"Target", target_},
                                     {"Layout", layout_},
                                     {"Precision", precision_},
                                     {"Passes", passes_}}) {
    auto* label = new QLabel(text);
    label->setProperty("muted", true);
    label->setIndent(8);
    labels_[widget] = label;
    widget->setAccessibleName(text);
    row->addWidget(label);
    row->addWidget(widget);
  }

  connect(target_, &QComboBox::currentTextChanged, this, [this](const QString& text) {
    request([&](Pipeline& pipeline) {
      pipeline.target = Target::parse(text.toStdString());
      if (!canBeNarrowed(pipeline)) choosePrecision(pipeline, "");
    });
  });
  connect(layout_, &QComboBox::currentTextChanged, this, [this](const QString& text) {
    request([&](Pipeline& pipeline) { pipeline.layout = parseLayout(text.toStdString()); });
  });
  connect(&menu_, &QMenu::aboutToShow, this, &PipelineBar::fillMenu);
  setPipeline({});
}

void PipelineBar::request(const std::function<void(Pipeline&)>& edit) {
  Pipeline wanted = pipeline_;
  edit(wanted);
  emit pipelineRequested(wanted);
}

void PipelineBar::fillTargets() {
  const QSignalBlocker quiet(target_);
  const QString chosen = qt(toString(pipeline_.target));
  QStringList targets = targetsFor(sourceOf(pipeline_));
  if (!targets.contains(chosen)) targets << chosen;
  target_->clear();
  target_->addItems(targets);
  target_->setCurrentText(chosen);
}

void PipelineBar::setPipeline(const Pipeline& pipeline) {
  pipeline_ = withRecommendedUnlisted(pipeline);
  fillTargets();
  const QSignalBlocker quiet(layout_);
  layout_->setCurrentIndex(static_cast<int>(pipeline.layout));
  for (const auto& [widget, shown] :
       {std::pair<QWidget*, bool>{layout_, hasLayouts(resultOf(pipeline))},
        {precision_, canBeNarrowed(pipeline)}}) {
    widget->setVisible(shown);
    labels_[widget]->setVisible(shown);
  }
  precision_->setText(
      (pipeline.precision.empty() ? "as it is" : qt(pipeline.precision)) +
      (pipeline.maxError > 0 ? QString(", within %1%").arg(100 * pipeline.maxError) : "") + " ▾");
  constexpr int kWidest = 170;
  QStringList names;
  for (const PassRun& run : pipeline.stages()) names << qt(run.pass);
  QString text = names.isEmpty() ? "none" : names.join(", ");
  if (!pipeline.format) text = "recommended";
  passes_->setToolTip(text);
  if (fontMetrics().horizontalAdvance(text) > kWidest)
    text = pipeline_.passes ? QString("%1 chosen").arg(names.size()) : "recommended";
  if (!pipeline_.passes && text == "recommended" &&
      !(pipeline.fixes.empty() && pipeline.then.empty()))
    text += QString(" + %1").arg(pipeline.fixes.size() + pipeline.then.size());
  if (pipeline.opset != 0) text += QString(", opset %1").arg(pipeline.opset);
  passes_->setText(
      text + (pipeline.skip.empty() ? "" : QString(" (%1 off)").arg(pipeline.skip.size())) + " ▾");
}

void PipelineBar::fillPrecisions() {
  precisions_.clear();
  const auto addChoice = [this](const QString& text, bool on, bool enabled,
                                const std::function<void(Pipeline&)>& choose) {
    QAction* action = precisions_.addAction(text, this, [this, choose] {
      Pipeline wanted = pipeline_;
      choose(wanted);
      emit precisionRequested(wanted);
    });
    action->setCheckable(true);
    action->setChecked(on);
    action->setEnabled(enabled);
  };
  for (const auto& [precision, text] : {std::pair{"", "As It Is"},
                                        {"float16", "float16: Half the Size"},
                                        {"int8-weights", "int8-weights: A Quarter of the Size"},
                                        {"int8", "int8: A Quarter, on Integer Ops"}})
    addChoice(text, pipeline_.precision == precision, true,
              [chosen = precision](Pipeline& p) { choosePrecision(p, chosen); });
  precisions_.addSeparator();
  for (const double error : {0.0, 0.1, 0.03, 0.01, 0.003})
    addChoice(error == 0 ? "All Layers"
                         : QString("Only as Far as the Error Stays Within %1%").arg(100 * error),
              pipeline_.maxError == error, !pipeline_.precision.empty(),
              [error](Pipeline& p) { p.maxError = error; });
  precisions_.addSeparator();
  addChoice("Inputs and Outputs in int8 Too", pipeline_.integerBorders,
            pipeline_.precision == "int8",
            [](Pipeline& p) { p.integerBorders = !p.integerBorders; });
  precisions_.addAction("Samples…", this, &PipelineBar::samplesRequested);
}

QAction* PipelineBar::addSwitch(QMenu& menu, const QString& text, bool on,
                                const std::function<void(Pipeline&)>& toggle) {
  QAction* action = menu.addAction(text, this, [this, toggle] { request(toggle); });
  action->setCheckable(true);
  action->setChecked(on);
  return action;
}

void PipelineBar::addPassSwitches() {
  const std::vector<std::string> names = pipeline_.passNames();
  for (const Pass& pass : allPasses())
    if (applies(pass, pipeline_))
      addSwitch(menu_, qt(pass.name), std::ranges::count(names, pass.name) > 0,
                [&pass](Pipeline& p) { togglePass(p, pass); })
          ->setToolTip(qt(pass.summary));
  menu_.addSeparator();
  QMenu& order = *menu_.addMenu("Order");
  for (std::size_t i = 1; i < names.size(); ++i) {
    std::vector<std::string> swapped = names;
    std::swap(swapped[i - 1], swapped[i]);
    order.addAction(qt("Run " + names[i] + " Before " + names[i - 1]), this,
                    [this, swapped] { request([&](Pipeline& p) { p.passes = swapped; }); });
  }
  order.setEnabled(!order.isEmpty());
  QMenu& rules = *menu_.addMenu("Rules");
  for (const Pass& pass : allPasses()) {
    if (pass.rules.empty() || !applies(pass, pipeline_)) continue;
    QMenu& ofPass = *rules.addMenu(qt(pass.name));
    for (const Rule& rule : pass.rules)
      addSwitch(ofPass, qt(rule.name), std::ranges::count(pipeline_.skip, rule.name) == 0,
                [&rule](Pipeline& p) { toggleSkip(p, std::string(rule.name)); });
  }
}

void PipelineBar::addOptions() {
  const Format* result = resultOf(pipeline_);
  if (hasLayouts(result))
    addSwitch(menu_, "Fuse GPU Training Ops", pipeline_.fuseTraining,
              [](Pipeline& p) { p.fuseTraining = !p.fuseTraining; });
  if (hasLayouts(result) || runsFor("free-io", result) || pipeline_.freeBorders)
    addSwitch(menu_, "Let Inputs and Outputs Change Layout", pipeline_.freeBorders,
              [](Pipeline& p) { p.freeBorders = !p.freeBorders; });
  addSwitch(menu_, "Leave Lines of Python out of the Result", pipeline_.stripsOrigins,
            [](Pipeline& p) { p.stripsOrigins = !p.stripsOrigins; });
  if (!runsFor(kOpsetPass, result) && pipeline_.opset == 0) return;
  QMenu& opsets = *menu_.addMenu("ONNX Opset");
  addSwitch(opsets, "As It Is", pipeline_.opset == 0, [](Pipeline& p) { p.opset = 0; });
  for (int opset = kLowestOpset; opset <= kHighestOpset; ++opset)
    addSwitch(opsets, QString::number(opset), pipeline_.opset == opset,
              [opset](Pipeline& p) { p.opset = opset; });
}

void PipelineBar::fillMenu() {
  menu_.clear();
  qDeleteAll(menu_.findChildren<QMenu*>(Qt::FindDirectChildrenOnly));
  using Passes = std::optional<std::vector<std::string>>;
  const auto addChoice = [this](const QString& text, const Passes& passes) {
    menu_.addAction(text, this,
                    [this, passes] { request([&](Pipeline& p) { p.passes = passes; }); });
  };
  addChoice("The Recommended Passes", std::nullopt);
  if (hasLayouts(sourceOf(pipeline_)))
    addChoice("As Grappler: layout, fuse", std::vector<std::string>{"layout", "fuse"});
  addChoice("None", std::vector<std::string>());
  menu_.addSeparator();
  addPassSwitches();
  addOptions();
  for (const std::string& code : pipeline_.fixes)
    addSwitch(menu_, "First, Fix " + qt(code), true,
              [code](Pipeline& p) { std::erase(p.fixes, code); });
  for (const std::string& run : pipeline_.then)
    addSwitch(menu_, "Then " + qt(PassRun::parse(run).pass), true,
              [run](Pipeline& p) { std::erase(p.then, run); });
  for (const std::string& skipped : pipeline_.skip)
    if (skipped.find('@') != std::string::npos)
      addSwitch(menu_, oneLine(skipped).replace('&', "&&"), false,
                [skipped](Pipeline& p) { toggleSkip(p, skipped); });
}

}  // namespace grapnel
