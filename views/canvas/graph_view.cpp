#include "views/canvas/graph_view.h"

#include <QBoxLayout>

#include "views/canvas/spotlight.h"
#include "views/panels/page.h"
#include "views/text.h"
#include "views/theme.h"

namespace grapnel {
namespace {

struct ChoreSwitch {
  Chore chore;
  const char* label;
  const char* work;
};

constexpr ChoreSwitch kSwitches[] = {
    {Chore::OtherSignatures, "Other signatures", "only the model's other signatures need"},
    {Chore::Initializers, "Initializers", "give variables and tables their first values"},
    {Chore::Savers, "Savers", "write and read checkpoints"},
    {Chore::Summaries, "Summaries", "log for TensorBoard"},
    {Chore::Gradients, "Gradients", "compute gradients and update variables"},
    {Chore::Upkeep, "Queues", "feed the training, or measure it"}};

// Lies over a canvas, and lets the mouse through.
class Shade : public QWidget {
 public:
  Shade(Canvas& canvas, const Overlay& overlay)
      : QWidget(&canvas), canvas_(canvas), overlay_(overlay) {
    setObjectName("spotlight");
    setAttribute(Qt::WA_TransparentForMouseEvents);
    auto* filling = new QVBoxLayout(&canvas);
    filling->setContentsMargins({});
    filling->setSizeConstraint(QLayout::SetNoConstraint);
    filling->addWidget(this);
    lower();
    hide();
    connect(&canvas, &Canvas::cameraMoved, this,
            [this](const Camera& camera) { gliding_ = camera; });
  }

 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    if (!canvas_.scene().diagram) return;
    const Camera camera = canvas_.isMoving() ? gliding_ : canvas_.camera();
    QPainter painter(this);
    painter.setTransform(camera.toView(canvas_.size()));
    paintSpotlight(painter, canvas_.scene(), overlay_.selection, camera.area(canvas_.size()));
  }

 private:
  const Canvas& canvas_;
  const Overlay& overlay_;
  Camera gliding_;
};

}  // namespace

GraphView::GraphView(const Overlay& overlay, QWidget* parent)
    : QWidget(parent),
      bar_(new QWidget),
      trail_(new QLabel),
      functions_(new QComboBox),
      before_(new Canvas(overlay)),
      after_(new Canvas(overlay)) {
  trail_->setObjectName("trail");
  trail_->setTextFormat(Qt::RichText);
  trail_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  functions_->setObjectName("functions");
  functions_->setAccessibleName("Function");
  functions_->setPlaceholderText("Go to function");
  functions_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  functions_->setMinimumContentsLength(18);
  before_->setObjectName("before");
  before_->hide();
  after_->setObjectName("canvas");

  // In a narrow window the switches are cut short, and do not widen it.
  bar_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
  auto* bar = new QHBoxLayout(bar_);
  bar->setContentsMargins(10, 4, 6, 4);
  bar->addWidget(trail_, 1);
  for (const ChoreSwitch& row : kSwitches) {
    auto* box = switches_[row.chore] = new QCheckBox(row.label);
    box->setObjectName(row.label);
    box->setToolTip(QString("Show the nodes that ") + row.work);
    box->setFocusPolicy(Qt::TabFocus);
    bar->addWidget(box);
    connect(box, &QCheckBox::clicked, this,
            [this, chore = row.chore](bool shown) { emit choreToggled(chore, shown); });
  }
  bar->addWidget(functions_);
  auto* pair = new QHBoxLayout;
  pair->setSpacing(3);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(0);
  column->addWidget(bar_);
  column->addLayout(pair, 1);
  for (const auto& [canvas, twin] : {std::pair(before_, after_), std::pair(after_, before_)}) {
    pair->addWidget(canvas, 1);
    shades_.push_back(new Shade(*canvas, overlay));
    connect(canvas, &Canvas::cameraMoved, twin, &Canvas::mirror);
    connect(canvas, &Canvas::selectionRequested, this, &GraphView::selectionRequested);
    connect(canvas, &Canvas::nodeActivated, this, &GraphView::nodeActivated);
    connect(canvas, &Canvas::groupToggled, this, &GraphView::groupToggled);
    connect(canvas, &Canvas::edgeFollowed, this, &GraphView::edgeFollowed);
    connect(canvas, &Canvas::edgeClicked, this, &GraphView::edgeClicked);
    connect(canvas, &Canvas::menuRequested, this, &GraphView::menuRequested);
  }
  connect(functions_, &QComboBox::activated, this, &GraphView::functionRequested);
  connect(trail_, &QLabel::linkActivated, this, [this](const QString& link) {
    const auto [request, value] = Page::parseLink(link);
    request == Request::ShowFunction ? emit functionRequested(value.toInt())
                                     : emit
                                       wholeGraphRequested();
  });
}

void GraphView::setScene(const Scene& scene, bool keepPlace) {
  const bool sameDiagram = scene.diagram == scene_.diagram;
  scene_ = scene;
  Scene half = scene;
  half.side = Scene::Side::Before;
  if (!before_->isHidden()) {
    const QSignalBlocker laterSideLeads(before_);
    before_->setScene(half, keepPlace);
  }
  half.side = before_->isHidden() ? Scene::Side::Both : Scene::Side::After;
  after_->setScene(std::move(half), keepPlace);
  if (!sameDiagram) updateBar();
}

void GraphView::setFunctions(const Model& model, const std::vector<int>& trail) {
  constexpr int kWidestName = 220;
  const auto nameOf = [&](int function) {
    return function == 0 ? "Main graph" : oneLine(model.functions[function].name);
  };
  functions_->clear();
  for (int function = 0; function < std::ssize(model.functions); ++function)
    functions_->addItem(nameOf(function));
  functions_->setCurrentIndex(-1);
  functions_->setVisible(model.functions.size() > 1);
  crumbs_.clear();
  for (const int function : trail)
    crumbs_.emplace_back(
        function,
        fontMetrics().elidedText(nameOf(function), Qt::ElideMiddle, kWidestName).toHtmlEscaped());
  updateBar();
}

void GraphView::updateBar() {
  const bool partial = scene_.diagram && !scene_.diagram->folding().only.empty();
  QStringList parts;
  for (const auto& [function, name] : crumbs_) {
    const bool last = function == crumbs_.back().first;
    const Request request = last ? Request::ShowWholeGraph : Request::ShowFunction;
    parts << (last && !partial ? "<b>" + name + "</b>"
                               : Page::link(request, QString::number(function), name));
  }
  if (partial) parts << "<b>Neighbourhood</b>";
  trail_->setText(parts.join(Page::muted(" › ")));
  bool hasChores = false;
  for (const auto& [chore, box] : switches_) {
    const bool present = scene_.diagram && !partial && scene_.diagram->chores().contains(chore);
    box->setVisible(present);
    box->setChecked(present && !scene_.diagram->hides(chore));
    hasChores |= present;
  }
  bar_->setVisible(partial || hasChores || functions_->count() > 1);
}

void GraphView::setSideBySide(bool on) {
  const QSignalBlocker laterSideLeads(before_);
  before_->setVisible(on);
  if (!scene_.diagram) return;
  setScene(Scene(scene_), true);
  before_->mirror(after_->camera());
}

void GraphView::setSpotlight(bool on) {
  for (QWidget* shade : shades_) shade->setVisible(on);
}

void GraphView::redraw() {
  for (Canvas* canvas : {before_, after_}) canvas->update();
}

}  // namespace grapnel
