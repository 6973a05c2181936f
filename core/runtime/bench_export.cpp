#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/files/json.h"
#include "core/files/quoting.h"
#include "core/runtime/bench.h"

namespace grapnel {
namespace {

OrderedJson describe(const BenchRow& row) {
  const Trial& trial = row.trial;
  const Measurement& measured = row.measurement;
  const int rank = static_cast<int>(trial.dims.size());
  const bool moved = trial.layout == Layout::ChannelsFirst && rank > 0;
  return {{"node", row.node},
          {"op", row.op},
          {"backend", measured.backend},
          {"mode", toString(trial.mode)},
          {"layout", toString(trial.layout, rank)},
          {"dtype", toString(trial.dtype)},
          {"shape", moved ? permuted(trial.dims, permutationInto(trial.layout, rank)) : trial.dims},
          {"as_in_graph", row.asInGraph},
          {"median_ms", measured.timing.medianMs},
          {"spread_ms", measured.timing.spreadMs},
          {"samples", measured.timing.samples},
          {"gb_per_s", measured.gigabytesPerSecond},
          {"share_of_copy", measured.shareOfCopy},
          {"error", measured.error},
          {"transfer_ms", measured.transferMs},
          {"share_of_floor", measured.shareOfFloor},
          {"low_ms", measured.timing.lowMs},
          {"high_ms", measured.timing.highMs},
          {"trusted", measured.trusted}};
}

std::string csvField(const OrderedJson& value) {
  if (!value.is_string() && !value.is_array()) return value.dump();
  return csvText(value.is_string() ? value.get<std::string>() : value.dump());
}

}  // namespace

std::string toJson(const BenchReport& report) {
  OrderedJson json{{"machine", report.machine},   {"peer", report.peer},
                   {"cold", report.options.cold}, {"results", OrderedJson::array()},
                   {"untimed", report.untimed},   {"warning", warningOn(report)}};
  for (const BenchRow& row : report.rows) json["results"].push_back(describe(row));
  return toDocument(json);
}

std::string toCsv(const BenchReport& report) {
  const OrderedJson blank = describe({});
  std::vector<std::string> fields;
  for (const auto& column : blank.items()) fields.push_back(column.key());
  std::string csv = fmt::format("{}\n", fmt::join(fields, ","));
  for (const BenchRow& row : report.rows) {
    fields.clear();
    for (const OrderedJson& value : describe(row)) fields.push_back(csvField(value));
    csv += fmt::format("{}\n", fmt::join(fields, ","));
  }
  return csv;
}

}  // namespace grapnel
