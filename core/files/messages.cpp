#include "core/files/messages.h"

#include <google/protobuf/message_lite.h>
#include <google/protobuf/stubs/common.h>

#include <mutex>

#include "kernels/error.h"

#if GOOGLE_PROTOBUF_VERSION >= 4022000
#include <absl/log/globals.h>
#endif

namespace grapnel {

void silenceProtobuf() {
  static std::once_flag once;
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  std::call_once(once, absl::SetMinLogLevel, absl::LogSeverityAtLeast::kFatal);
#else
  std::call_once(once, google::protobuf::SetLogHandler, nullptr);
#endif
}

void parseInto(google::protobuf::MessageLite& message, const std::string& bytes) {
  if (!message.ParseFromString(bytes)) fail("a stored {} is damaged", message.GetTypeName());
}

}  // namespace grapnel
