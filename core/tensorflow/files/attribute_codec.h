#pragma once

#include "core/graph/attributes.h"
#include "core/tensorflow/files/proto/graph.pb.h"

namespace grapnel {

// Moves a tensor's bytes out of `value`. Fails on a tensor that does not fit its shape.
Attribute decodeAttribute(const std::string& name, tf::Value& value);
Attributes decodeAttributes(google::protobuf::RepeatedPtrField<tf::Attribute>& attributes);
// Its failure names the node.
Attributes decodeAttributes(tf::Node& node);
void encodeAttribute(const Attribute& attribute, tf::Value& value);

Shape decodeShape(const tf::Shape& shape);
void encodeShape(const Shape& shape, tf::Shape& out);

}  // namespace grapnel
