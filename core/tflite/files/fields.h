#pragma once

#include <string>
#include <vector>

#include "core/graph/node.h"
#include "core/tflite/files/record.h"

// Between the records of a file, and types and attributes.
namespace grapnel::tflite {

// Where `isComputed`, an empty shape may stand for one that is not known.
TensorType typeOf(const Record& tensor, bool isComputed);
// Each changes only what differs.
void setType(Record& tensor, const TensorType& type, const Shape& stored);

// `functions` has the name of each subgraph.
std::vector<Attribute> attributesOf(const Record& options,
                                    const std::vector<std::string>& functions);
Record optionsOf(const Node& node, const Table& table, const std::vector<std::string>& functions);

}  // namespace grapnel::tflite
