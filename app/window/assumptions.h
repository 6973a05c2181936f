#pragma once

#include <QString>

#include "views/panels/page.h"

namespace grapnel {

class Document;
struct Pipeline;

// What the user says about a model's inputs and outputs.

// Lists them, and the model's other signatures and tag sets, as markup for a Sheet.
QString assumptionsPage(const Document& document);
// Links that make the node an input or an output.
QString markingLinks(const Node& node, const Pipeline& pipeline);
// Replaces what `assignments` say about the same name. Each is NAME=VALUE.
void assign(std::vector<std::string>& assignments, const std::string& name,
            const std::string& value);
// Carries out KeepOutput, CutAt and DropAssumption.
void assume(Document& document, Request request, const std::string& text);

}  // namespace grapnel
