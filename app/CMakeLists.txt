find_package(CLI11 REQUIRED)

grapnel_layer(grapnel_app EXCLUDE main.cpp UNITS window)
grapnel_precompile(grapnel_app QBoxLayout QLabel QMainWindow QPainter)
# It only hands work to the layers below, and compiles a quarter faster so.
target_compile_options(grapnel_app PRIVATE -O1)
set_target_properties(grapnel_app PROPERTIES AUTOMOC ON)
target_link_libraries(grapnel_app PUBLIC grapnel_views PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

file(GLOB_RECURSE lessons CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/lessons/*)
qt_add_resources(grapnel_app lessons PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources FILES ${lessons})

if(GRAPNEL_SANITIZE)
  return()
endif()
add_executable(grapnel main.cpp)
target_compile_definitions(grapnel PRIVATE GRAPNEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(grapnel PRIVATE mimalloc grapnel_app)
