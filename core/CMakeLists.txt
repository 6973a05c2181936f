find_package(leveldb REQUIRED)
find_package(Protobuf REQUIRED)
pkg_check_modules(Isal REQUIRED IMPORTED_TARGET libisal)

file(GLOB schemas CONFIGURE_DEPENDS tensorflow/files/proto/*.proto)
set(generated ${PROJECT_BINARY_DIR}/generated)
list(TRANSFORM schemas REPLACE "^.*/(.*)\\.proto$" "${generated}/core/tensorflow/files/proto/\\1.pb.cc" OUTPUT_VARIABLE messages)
list(TRANSFORM messages REPLACE "cc$" "h" OUTPUT_VARIABLE message_headers)
add_custom_command(
  OUTPUT ${messages} ${message_headers}
  COMMAND protobuf::protoc --cpp_out=${generated} -I ${PROJECT_SOURCE_DIR} ${schemas}
  DEPENDS ${schemas})

set(signatures_file ${PROJECT_SOURCE_DIR}/resources/ops/signatures.txt)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${signatures_file})
file(READ ${signatures_file} signatures)
file(CONFIGURE OUTPUT ${generated}/signatures.cpp CONTENT [[
#include <string_view>
namespace grapnel {
using namespace std::string_view_literals;
extern const std::string_view kOpSignatures = R"ops(@signatures@)ops"sv;
}
]] @ONLY)

add_library(grapnel_generated STATIC ${messages} ${generated}/signatures.cpp)
target_compile_options(grapnel_generated PRIVATE -w)
target_include_directories(grapnel_generated SYSTEM PUBLIC ${generated})
target_link_libraries(grapnel_generated PUBLIC protobuf::libprotobuf)

grapnel_layer(grapnel_core)
grapnel_precompile(grapnel_core)
# Qt Core decodes text, writes files atomically and matches expressions. No header of core shows it.
target_link_libraries(grapnel_core PUBLIC grapnel_kernels PRIVATE grapnel_generated leveldb::leveldb nlohmann_json::nlohmann_json PkgConfig::Isal Qt6::Core)
