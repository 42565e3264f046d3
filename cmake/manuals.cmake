# The manual page and the completions, which the program makes from its own tables; and the manual.
if(NOT CMAKE_CROSSCOMPILING)
  set(made "${PROJECT_BINARY_DIR}/manuals")
  add_custom_command(OUTPUT "${made}/truepeak.1" "${made}/truepeak" "${made}/_truepeak"
    DEPENDS truepeak VERBATIM
    COMMAND "${CMAKE_COMMAND}" -E make_directory "${made}"
    COMMAND truepeak internal-manual man "${made}/truepeak.1"
    COMMAND truepeak internal-manual bash "${made}/truepeak"
    COMMAND truepeak internal-manual zsh "${made}/_truepeak")
  add_custom_target(manuals ALL DEPENDS "${made}/truepeak.1")
  install(FILES "${made}/truepeak.1" DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
  install(FILES "${made}/truepeak" DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
  install(FILES "${made}/_truepeak" DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/site-functions")
endif()
install(FILES README.md CHANGELOG.md CONTRIBUTING.md LICENSE TYPE DOC)
install(DIRECTORY docs data contenders TYPE DOC PATTERN __pycache__ EXCLUDE)
