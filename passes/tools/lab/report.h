#pragma once

#include <span>
#include <string>

#include "passes/tools/lab/lab.h"

namespace grapnel {

// One report, or one for each batch size of a sweep.
std::string toJson(std::span<const LabReport> reports);
std::string toCsv(std::span<const LabReport> reports);
// What `toJson` wrote, less the tensors. Throws on anything else.
std::vector<LabReport> labReportsFromJson(std::string_view text);

// "fastest", "tie", or why the variant has no time or does not fit the target.
std::string remarkOn(const LabReport& report, const VariantResult& result);

}  // namespace grapnel
