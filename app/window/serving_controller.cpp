#include "app/window/serving_controller.h"

#include <QMenu>

#include "app/window/document.h"
#include "app/window/navigator.h"
#include "core/analysis/units.h"
#include "core/graph/tensor_name.h"
#include "views/command.h"
#include "views/panels/drawer.h"
#include "views/panels/notices.h"
#include "views/text.h"

namespace grapnel {
namespace {

using Choice = ServingPlan::Choice;

ModelRequest assuming(ModelRequest request, const ServingSettings& settings) {
  request.inputs = settings.inputs;
  request.inputShapes = settings.inputShapes;
  request.values = settings.values;
  return request;
}

bool areAlike(const std::vector<Choice>& a, const std::vector<Choice>& b) {
  return std::ranges::equal(a, b, [](const Choice& one, const Choice& other) {
    return one.tensor == other.tensor && one.value == other.value;
  });
}

}  // namespace

ServingController::ServingController(JobScheduler& jobs, Document& document, Navigator& navigator,
                                     Drawer& drawer, Notices& notices)
    : document_(document),
      navigator_(navigator),
      drawer_(drawer),
      notices_(notices),
      panel_(new ServingPanel),
      job_(jobs) {
  drawer.setTabVisible(drawer.addTab(panel_, "Inference model"), false);
  connect(&document, &Document::opened, this, [this] {
    job_.cancel();
    model_ = {};
    if (drawer_.currentWidget() == panel_) drawer_.setCurrentIndex(0);
    drawer_.setTabVisible(drawer_.indexOf(panel_), false);
  });
  connect(&document, &Document::pipelineChanged, this,
          [this] { panel_->setCarriedOut(!document_.pipeline().keep.empty()); });
  connect(panel_, &ServingPanel::planChanged, this, &ServingController::tagNodes);
  connect(&drawer, &Drawer::opened, this, &ServingController::tagNodes);
  connect(&drawer, &Drawer::currentChanged, this, &ServingController::tagNodes);
  connect(panel_, &ServingPanel::runRequested, this, &ServingController::carryOut);
  connect(panel_, &ServingPanel::undoRequested, this,
          [this] { assume({}, [this] { showOnCanvas(); }); });
  connect(panel_, &ServingPanel::tensorChosen, this, &ServingController::reveal);
  connect(panel_, &ServingPanel::selectionWanted, this, &ServingController::addSelection);
  connect(panel_, &ServingPanel::removalRequested, this,
          [this](List list, const std::string& tensor) { setListed(list, tensor, false); });
}

void ServingController::offer() {
  if (document_.isComparison() || !document_.pipeline().keep.empty()) return;
  if (const std::string sign = signOfTraining(document_.input()); !sign.empty())
    notices_.post(Notices::Topic::Training, Notices::Tone::Plain,
                  "<b>This is a training graph.</b> " + html(sign) + " &nbsp; " +
                      Page::button(Command::MakeInferenceModel, "Make an inference model…"));
}

void ServingController::showPlan() {
  if (model_.dialect) return drawer_.openAt(panel_);
  const ModelRequest bare = assuming(document_.request(), {});
  job_.start(
      "Looking for the inputs and outputs",
      [bare, isRead = bare == document_.request(),
       input = document_.input()](const Progress& progress) {
        const Model model = isRead ? input : loadModel(bare);
        return std::pair(model, proposeServing(model, progress));
      },
      [this](std::pair<Model, ServingPlan> found) {
        std::tie(model_, proposal_) = std::move(found);
        panel_->setPlan(proposal_);
        notices_.withdraw(Notices::Topic::Training);
        drawer_.setTabVisible(drawer_.indexOf(panel_), true);
        drawer_.openAt(panel_);
        showOnCanvas();
      });
}

bool ServingController::isOnShow() const {
  return model_.dialect && drawer_.isOpen() && drawer_.currentWidget() == panel_;
}

void ServingController::tagNodes() {
  std::map<NodeId, std::string> tags;
  if (!isOnShow()) return emit tagged(tags);
  const NameIndex names(model_.graph());
  for (const auto& [tag, list] : {std::pair("input", &ServingPlan::inputs),
                                  {"output", &ServingPlan::outputs},
                                  {"fixed", &ServingPlan::flags}})
    for (const Choice& choice : panel_->plan().*list)
      if (const auto tensor = names.find(choice.tensor)) tags[tensor->node] = tag;
  emit tagged(tags);
}

void ServingController::showOnCanvas() {
  navigator_.showRange({});
  if (!panel_->plan().outputs.empty()) reveal(panel_->plan().outputs.front().tensor);
}

void ServingController::reveal(const std::string& tensor) {
  if (const auto port = NameIndex(model_.graph()).find(tensor)) navigator_.reveal({port->node});
}

void ServingController::addChoices(QMenu& menu, Port tensor) {
  if (!isOnShow()) return;
  const NodePtr& node = model_.graph().find(tensor.node);
  if (!node || tensor.index >= std::ssize(node->outputs)) return;
  const std::string name = model_.graph().nameOf(tensor);
  for (const auto& [text, list] :
       {std::pair("An Input of the Inference Model", &ServingPlan::inputs),
        {"An Output of the Inference Model", &ServingPlan::outputs},
        {"Fixed to a Value for Inference", &ServingPlan::flags}}) {
    QAction* entry = menu.addAction(text);
    entry->setCheckable(true);
    entry->setChecked(std::ranges::count(panel_->plan().*list, name, &Choice::tensor) > 0);
    connect(entry, &QAction::triggered, this,
            [this, name, where = list](bool listed) { setListed(where, name, listed); });
  }
  menu.addSeparator();
}

void ServingController::addSelection(List list) {
  const Selection& selection = navigator_.selection();
  const Node* node =
      selection.size() == 1 ? model_.graph().find(*selection.begin()).get() : nullptr;
  if (node && !node->outputs.empty())
    return setListed(list, model_.graph().nameOf({node->id, 0}), true);
  notices_.post(Notices::Topic::Training, Notices::Tone::Plain,
                "First click one node that has an output. If a pass made it, press Home and choose "
                "one there.");
}

void ServingController::setListed(List list, const std::string& tensor, bool listed) {
  ServingPlan plan = panel_->plan();
  std::erase_if(plan.*list, [&](const Choice& choice) { return choice.tensor == tensor; });
  if (listed) {
    const bool isFlag =
        model_.graph().typeOf(NameIndex(model_.graph()).get(tensor)).dtype == DType::Bool;
    (plan.*list).push_back({tensor, "You chose it.", isFlag ? "false" : "0"});
  }
  job_.cancel();
  panel_->setPlan(plan);
  notices_.withdraw(Notices::Topic::Training);
  if (list == &ServingPlan::outputs && !plan.outputs.empty() &&
      areAlike(plan.inputs, proposal_.inputs) && areAlike(plan.flags, proposal_.flags))
    proposeForOutputs();
}

void ServingController::proposeForOutputs() {
  std::vector<std::string> outputs;
  for (const Choice& output : panel_->plan().outputs) outputs.push_back(output.tensor);
  job_.start(
      "Looking for the inputs",
      [model = model_, outputs](const Progress& progress) {
        return proposeServing(model, outputs, progress);
      },
      [this](ServingPlan plan) {
        plan.outputs = panel_->plan().outputs;
        plan.batch = panel_->plan().batch;
        proposal_ = plan;
        panel_->setPlan(std::move(plan));
      });
}

void ServingController::carryOut() {
  job_.start(
      "Checking the plan",
      [model = model_, plan = panel_->plan()](const Progress&) { return settingsFor(model, plan); },
      [this](const ServingSettings& settings) {
        assume(settings, [this] {
          const History& history = document_.optimization()->history;
          drawer_.shut();
          tagNodes();
          notices_.withdraw(Notices::Topic::Training);
          notices_.withdraw(Notices::Topic::Reading);
          navigator_.restore(0, {history.size(), history.size()}, {});
          emit made(QString("<b>This is the inference model:</b> %1, of the training graph's %L2.")
                        .arg(qt(counted(history.result().graph().size(), "node")))
                        .arg(model_.graph().size()));
        });
      });
}

void ServingController::assume(const ServingSettings& settings, const std::function<void()>& then) {
  Pipeline pipeline = document_.pipeline();
  pipeline.passes.reset();
  pipeline.keep = settings.keep;
  pipeline.fixes = settings.fixes;
  document_.revise(assuming(document_.request(), settings), pipeline, then);
}

}  // namespace grapnel
