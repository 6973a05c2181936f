#pragma once

// The pages of the panels, as markup for a Sheet.

#include <QString>

#include "passes/tools/findings/findings.h"
#include "views/canvas/scene.h"
#include "views/step_range.h"

namespace grapnel {

// The selected node's attributes, edges, weights, life story, and why rules passed it over.
QString nodePage(const History& history, const Scene& scene, const Overlay& overlay);

// One step's reason and changes; for any other range, what the passes did.
QString stepPage(const Optimization& optimization, StepRange range, const Scene& scene,
                 const Breakpoints& breakpoints);

// Totals and op counts of one function: in the input, beside those at `position`.
QString modelPage(const History& history, int function, int position, const QString& assumptions);

QString breakpointsPage(const Breakpoints& breakpoints);

QString findingsPage(std::span<const Finding> findings, const Target& target, int position);
QString fixButton(const FindingGroup& group);

}  // namespace grapnel
