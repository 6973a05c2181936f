#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace grapnel {

using OrderedJson = nlohmann::ordered_json;

// As a file or a report holds it. Names from a model may be any bytes, so those that are not UTF-8
// are replaced. An `indent` of -1 gives one line.
template <class Json>
std::string toDocument(const Json& json, int indent = 1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace) + "\n";
}

}  // namespace grapnel
