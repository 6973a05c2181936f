#pragma once

#include <string>

namespace google::protobuf {
class MessageLite;
}

namespace grapnel {

// Protobuf prints its own complaints, which Grapnel gives as errors instead.
void silenceProtobuf();

// For bytes that were kept from a file. Fails if they are no such message.
void parseInto(google::protobuf::MessageLite& message, const std::string& bytes);

}  // namespace grapnel
