# Here too, so that clang-tidy finds its generated header.
add_executable(ahead_of_time client/ahead_of_time.c)
lanewise_add_kernels(ahead_of_time FILES client/scale.loop)
set_target_properties(ahead_of_time PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# The programs are built with plain gcc and g++, which cannot link an instrumented library.
if(NOT LANEWISE_INSTALL OR LANEWISE_SANITIZE)
  return()
endif()

add_test(NAME install_test COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run ${PROJECT_BINARY_DIR} ${PROJECT_VERSION})
set_tests_properties(install_test PROPERTIES ENVIRONMENT "CMAKE=${CMAKE_COMMAND};NM=${CMAKE_NM}")
