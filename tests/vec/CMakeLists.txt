# The library is compiled into one module of probes for each target and lane count, and the tests load those that this
# CPU can run. `portable` has no x86 code, as on other processors. One lane is the scalar form.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(usual_probes neon_1 neon_2 neon_4 neon_16)
else()
  set(usual_probes portable_2 sse42_1 sse42_4 sse42_16 avx2_1 avx2_8 avx2_32 avx512_8 avx512_16)
endif()
set(LANEWISE_VEC_PROBES "${usual_probes}" CACHE STRING "The TARGET_LANES for which the vector library is tested")

include(${CMAKE_CURRENT_SOURCE_DIR}/avx512/Emulate.cmake)
set(flags_portable "")
set(flags_neon -march=armv8-a)
set(flags_sse42 -march=x86-64-v2)
set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4 -mprefer-vector-width=512)

file(GLOB test_sources CONFIGURE_DEPENDS *.cpp)
add_executable(vec_test ${test_sources})
target_link_libraries(vec_test PRIVATE lanewise_options GTest::gtest_main ${CMAKE_DL_LIBS})
target_compile_options(vec_test PRIVATE -O0)
set_source_files_properties(reference.cpp PROPERTIES COMPILE_OPTIONS -O1)
add_test(NAME vec_test COMMAND vec_test)

foreach(name ${LANEWISE_VEC_PROBES})
  string(REGEX MATCH "^(.+)_([0-9]+)$" parts ${name})
  add_library(vec_probes_${name} MODULE probes/module.cpp)
  target_link_libraries(vec_probes_${name} PRIVATE lanewise_options)
  target_compile_definitions(vec_probes_${name} PRIVATE LANEWISE_LANES=${CMAKE_MATCH_2})
  target_compile_options(vec_probes_${name} PRIVATE -O1 -fwrapv -fno-math-errno -fno-strict-aliasing -fno-exceptions
                                                    -Wno-psabi ${flags_${CMAKE_MATCH_1}})
  set_target_properties(vec_probes_${name} PROPERTIES PREFIX "" OUTPUT_NAME ${name})
  # Linting the one source once is enough.
  if(NOT name STREQUAL avx2_8)
    set_target_properties(vec_probes_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  if(name MATCHES ^avx512)
    lanewise_may_emulate_avx512(vec_probes_${name} vec_test)
  endif()
  add_dependencies(vec_test vec_probes_${name})
endforeach()

list(JOIN LANEWISE_VEC_PROBES "\",\"" quoted_names)
set_source_files_properties(harness.cpp PROPERTIES COMPILE_DEFINITIONS
  "LANEWISE_PROBE_NAMES=\"${quoted_names}\";LANEWISE_PROBE_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"")
