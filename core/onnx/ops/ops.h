#pragma once

#include "core/graph/graph.h"
#include "core/graph/op.h"
#include "core/graph/op_reader.h"

namespace grapnel::onnx {

// The last opset whose ops are known, and the first whose broadcasting is NumPy's.
constexpr int kLatestOpset = 29;
constexpr int kOldestOpset = 7;

// The version of the op that this opset of its domain has. There is one for any name.
const Op& findOp(std::string_view domain, std::string_view name, int opset);
// The same op, as one that no rule rewrites and no kernel runs, since a node may mean more by it
// than is known.
const Op& inert(const Op& op);
// A call of one of the model's own functions.
const Op& callOp(std::string_view domain, std::string_view name);

// Nodes of these stand for what a graph lists apart from its ops.
const Op& inputOp();
const Op& argumentOp();
const Op& outputOp();
const Op& initializerOp();
// An initializer that callers may replace, as passes see it: no rule takes it for a constant.
const Op& overridableOp();
const Op& sparseInitializerOp();

// Attributes that no file has.
constexpr std::string_view kCallee = "(function)";
// For a function that is written for other opsets than the model's, and so must stay apart.
constexpr std::string_view kForeignCallee = "(function of other opsets)";
constexpr std::string_view kOverload = "(overload)";
constexpr std::string_view kListed = "(listed as an input)";

std::vector<std::string_view> opsInTable();

const OpReader& reader();

// Between ONNX's numbers for types and Grapnel's. Unknown is 0.
DType typeNumbered(std::int64_t number);
int numberOf(DType dtype);

// A sentence on how the node breaks the schema of its op; empty if it does not.
std::string breachAt(const Graph& graph, const Node& node);

struct Schema {
  int version = 0;
  Signature signature;
};

// From the schemas that are compiled in.
std::optional<Schema> findSchema(std::string_view domain, std::string_view name, int opset);
// In the default domain, at any version.
bool hasSchema(std::string_view name);

}  // namespace grapnel::onnx
