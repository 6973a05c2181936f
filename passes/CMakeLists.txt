find_package(nlohmann_json REQUIRED)

grapnel_layer(grapnel_passes)
target_link_libraries(grapnel_passes PUBLIC grapnel_core PRIVATE nlohmann_json::nlohmann_json)
