find_package(GTest REQUIRED)

if(LANEWISE_PRECOMPILE_GTEST)
  # One precompiled header serves every lanewise_test(), so it is built as they are: for a program, at -O0.
  file(CONFIGURE OUTPUT gtest_headers.cpp CONTENT "")
  add_executable(lanewise_gtest_headers ${CMAKE_CURRENT_BINARY_DIR}/gtest_headers.cpp)
  target_link_libraries(lanewise_gtest_headers PRIVATE lanewise_options GTest::gmock GTest::gtest_main)
  target_compile_options(lanewise_gtest_headers PRIVATE -O0)
  target_precompile_headers(lanewise_gtest_headers PRIVATE <gmock/gmock.h> <filesystem> <fstream> <random> <thread>)
  set_target_properties(lanewise_gtest_headers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
endif()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  cmake_path(GET suite PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
