#pragma once

#include <string>
#include <string_view>

#include "core/graph/node.h"

namespace grapnel {

// A finding that only one dialect can make.
struct Remark {
  // Of a FindingKind.
  std::string_view code;
  const Node* node = nullptr;
  std::string message;
  double bytes = 0;
  bool fixable = false;
};

}  // namespace grapnel
