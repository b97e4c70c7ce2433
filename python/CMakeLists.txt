option(LANEWISE_BUILD_PYTHON "Build the extension for Python_EXECUTABLE, which must have nanobind" OFF)
if(NOT LANEWISE_BUILD_PYTHON)
  return()
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(lanewise_python NB_DOMAIN lanewise NB_SUPPRESS_WARNINGS ${sources})
target_link_libraries(lanewise_python PRIVATE lanewise_cli lanewise_tune lanewise_bench lanewise_explain lanewise_aot
                                              lanewise_program lanewise_core lanewise_runtime)
# The Python builder wraps that of ir/.
target_link_libraries(lanewise_python PRIVATE lanewise_ir)
lanewise_check_includes(lanewise_python)
# The process may hold another LLVM, so the module's entry point is all that it exports.
target_link_options(lanewise_python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(lanewise_python PROPERTIES OUTPUT_NAME _native)

if(SKBUILD)
  include(Wheel)
else()
  # Beside the sources, where `pip install --editable . -C wheel.cmake=false` finds it without a second build.
  set_target_properties(lanewise_python PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/lanewise)
endif()
