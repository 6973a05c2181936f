grapnel_layer(grapnel_passes)
grapnel_precompile(grapnel_passes core/ops/ports.h passes/driver/edit.h passes/driver/match.h)
target_link_libraries(grapnel_passes PUBLIC grapnel_core PRIVATE nlohmann_json::nlohmann_json)
