include(GNUInstallDirs)

# Graphviz keeps its layout plugin off the loader's path.
set_target_properties(grapnel PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
# The wheel takes only this component.
install(TARGETS grapnel COMPONENT program)
install(FILES resources/desktop/grapnel.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
install(FILES resources/desktop/grapnel.xml DESTINATION ${CMAKE_INSTALL_DATADIR}/mime/packages)
install(FILES resources/desktop/grapnel.svg DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/scalable/apps)
install(FILES resources/desktop/grapnel.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES resources/desktop/grapnel.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME grapnel)
# The program has its lessons built in. These copies are for teachers to start from.
install(DIRECTORY docs resources/lessons DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/grapnel)
install(FILES README.md LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/grapnel)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Grapnel project")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# These are loaded at run time, so the libraries do not name them.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "qt6-qpa-plugins, qt6-wayland, fonts-inter")
include(CPack)
