#pragma once

#include "core/formats/proto/graph.pb.h"
#include "core/graph/attributes.h"

namespace grapnel {

// Moves a tensor's bytes out of `value`. Fails on a tensor that does not fit its shape.
Attribute decodeAttribute(std::string name, tf::Value& value);
Attributes decodeAttributes(google::protobuf::RepeatedPtrField<tf::Attribute>& attributes);
void encodeAttribute(const Attribute& attribute, tf::Value& value);

Shape decodeShape(const tf::Shape& shape);
void encodeShape(const Shape& shape, tf::Shape& out);

}  // namespace grapnel
