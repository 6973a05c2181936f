#pragma once

#include "core/graph/dialect.h"

namespace grapnel {

const Dialect& tensorflowDialect();

// There is one for each name, known or not.
const Op& tensorflowOp(OpName name);
// A PlaceholderWithDefault that no file holds. See `Node::isFeedPoint`.
const Op& feedPointOp();
// A Const with no name yet.
Node constantNode(const ConstantPtr& value);

}  // namespace grapnel
