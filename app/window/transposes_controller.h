#pragma once

#include "app/window/job.h"
#include "passes/tools/pinned_transposes.h"
#include "views/panels/page.h"

namespace grapnel {

class Document;
class Drawer;
class Navigator;

// Lists the transposes that the result still has, and applies what frees one.
class TransposesController : public QObject {
  Q_OBJECT

 public:
  TransposesController(JobScheduler& jobs, Document& document, Navigator& navigator,
                       Drawer& drawer);

  void showTransposes();

 signals:
  void nodeChosen(grapnel::NodeId node);
  // `news` is markup.
  void applied(const QString& news);

 private:
  void reset();
  // Only while the list is on show, since it runs the passes several times.
  void examine();
  void follow(Request request, const QString& value);
  void apply(const PinnedTranspose& transpose);
  void showResult();

  Document& document_;
  Navigator& navigator_;
  Drawer& drawer_;
  Sheet* sheet_;
  std::optional<std::vector<PinnedTranspose>> transposes_;
  Job job_;
};

}  // namespace grapnel
