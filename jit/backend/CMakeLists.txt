# Clang and LLVM, linked once into a shared library that shows only backend.h.

add_library(lanewise_backend SHARED analyze.cpp code_passes.cpp compile.cpp contraction.cpp huge.cpp inline_math.cpp
                                    lines.cpp load.cpp optimize.cpp shields.cpp structures.cpp support.cpp targets.cpp
                                    translate.cpp widen_masks.cpp)
target_link_libraries(lanewise_backend PRIVATE lanewise_options lanewise_static_llvm)
# fail.h says why the stages have no exceptions.
get_target_property(stages lanewise_backend SOURCES)
list(REMOVE_ITEM stages load.cpp support.cpp targets.cpp)
set_property(SOURCE ${stages} APPEND PROPERTY COMPILE_OPTIONS -fno-exceptions -funwind-tables)
foreach(architecture ${LANEWISE_ARCHITECTURES})
  string(TOUPPER LANEWISE_LLVM_${architecture} macro)
  set_property(SOURCE targets.cpp APPEND PROPERTY COMPILE_DEFINITIONS ${macro})
  target_link_libraries(lanewise_backend PRIVATE LLVM${architecture}CodeGen LLVM${architecture}AsmParser)
endforeach()
target_link_options(lanewise_backend PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map
                                             LINKER:--gc-sections LINKER:--as-needed
                                             $<$<CONFIG:Release>:LINKER:--strip-debug>)
# See support.cpp.
target_link_options(lanewise_backend PRIVATE LINKER:--wrap=__cxa_atexit)
# LLVM has empty functions. lld lets their unwind entries hide those of the functions after them, and an exception that
# reaches one of these ends the process.
include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=bfd LANEWISE_HAS_GNU_LINKER)
if(LANEWISE_HAS_GNU_LINKER)
  target_link_options(lanewise_backend PRIVATE -fuse-ld=bfd)
endif()
set_target_properties(lanewise_backend PROPERTIES CXX_VISIBILITY_PRESET hidden
                                                  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
# It shares the types of its interface with jit/.
lanewise_check_includes(lanewise_backend jit)

if(SKBUILD)
  install(TARGETS lanewise_backend LIBRARY DESTINATION lanewise COMPONENT python)
endif()
