find_package(CLI11 REQUIRED)
find_package(mimalloc REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(Qt6 REQUIRED COMPONENTS Concurrent Widgets)

grapnel_layer(grapnel_app EXCLUDE main.cpp)
set_target_properties(grapnel_app PROPERTIES AUTOMOC ON)
target_link_libraries(grapnel_app PUBLIC grapnel_passes Qt6::Widgets Qt6::Concurrent PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)

add_executable(grapnel main.cpp)
target_compile_definitions(grapnel PRIVATE GRAPNEL_VERSION="${PROJECT_VERSION}")
target_link_libraries(grapnel PRIVATE mimalloc grapnel_app)
