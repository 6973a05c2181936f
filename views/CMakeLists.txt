pkg_check_modules(Graphviz REQUIRED IMPORTED_TARGET libgvc libcgraph)
# Linked directly: letting Graphviz find its plugins would also load its font machinery.
find_library(GRAPHVIZ_DOT gvplugin_dot_layout REQUIRED HINTS ${Graphviz_libgvc_LIBDIR} PATH_SUFFIXES graphviz)

find_package(GIF REQUIRED)

grapnel_layer(grapnel_views)
grapnel_precompile(grapnel_views QBoxLayout QLabel QPainter QWidget)
set_target_properties(grapnel_views PROPERTIES AUTOMOC ON)
target_link_libraries(grapnel_views PUBLIC grapnel_passes Qt6::Widgets PRIVATE GIF::GIF Qt6::Svg PkgConfig::Graphviz ${GRAPHVIZ_DOT})

file(GLOB icons CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/icons/*.svg)
qt_add_resources(grapnel_views icons PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources FILES ${icons})
file(GLOB slides CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/resources/slides/*)
qt_add_resources(grapnel_views slides PREFIX / BASE ${PROJECT_SOURCE_DIR}/resources FILES ${slides})
