#pragma once

#include "app/window/job.h"
#include "views/panels/serving_panel.h"

class QMenu;

namespace grapnel {

class Document;
class Drawer;
class Navigator;
class Notices;

// Offers to make an inference model of a training graph, and keeps the plan for it.
class ServingController : public QObject {
  Q_OBJECT

 public:
  ServingController(JobScheduler& jobs, Document& document, Navigator& navigator, Drawer& drawer,
                    Notices& notices);

  // To be called once the notices of a new model have been posted.
  void offer();
  void showPlan();
  // While the plan is on show, switches that put this tensor of the main graph into its lists.
  void addChoices(QMenu& menu, Port tensor);

 signals:
  // `news` is markup.
  void made(const QString& news);
  // What the plan says of each node, while it is on show.
  void tagged(const std::map<grapnel::NodeId, std::string>& tags);

 private:
  using List = ServingPanel::List;

  bool isOnShow() const;
  void tagNodes();
  void showOnCanvas();
  void reveal(const std::string& tensor);
  void addSelection(List list);
  void setListed(List list, const std::string& tensor, bool listed);
  void proposeForOutputs();
  void carryOut();
  void assume(const ServingSettings& settings, const std::function<void()>& then);

  Document& document_;
  Navigator& navigator_;
  Drawer& drawer_;
  Notices& notices_;
  ServingPanel* panel_;
  // With no assumptions. Empty until there is a plan.
  Model model_;
  // The last proposal, which tells whether the user has changed the rest of the plan.
  ServingPlan proposal_;
  Job job_;
};

}  // namespace grapnel
