#pragma once

#include <QObject>

#include "views/step_range.h"

namespace grapnel {

class Document;
class Inspector;
class Navigator;
class Timeline;
class Transport;

// Gives the document's steps to the transport, the timeline and the navigator, and moves through
// them as the user asks.
class StepController : public QObject {
 public:
  StepController(const Document& document, Navigator& navigator, Transport& transport,
                 Timeline& timeline, Inspector& inspector);

  // Also turns the inspector to these steps.
  void explain(StepRange range);

 private:
  void stepTo(int position);

  void leaveSummary();

  Navigator& navigator_;
  Inspector& inspector_;
  bool wasAtInput_ = true;
};

}  // namespace grapnel
