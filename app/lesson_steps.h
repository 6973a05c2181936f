#pragma once

#include "app/lesson.h"

namespace grapnel {

// The steps that a page shows. Fails where the history has no such step.
StepRange rangeOf(const LessonPage& page, const History& history);
// Has the page show these.
void nameSteps(LessonPage& page, StepRange range, const History& history);
// A first title and text for a page on these steps, or on one node if it is given.
Story draftStory(const History& history, StepRange range, const Node* node,
                 const QString& modelName);

}  // namespace grapnel
