find_package(rapidcheck REQUIRED)

# One program tests every stage from the analyses to the C++ printer, since they share their helpers.
lanewise_test(stages_test USES lanewise_api lanewise_bench lanewise_process lanewise_test_support rapidcheck)
file(GLOB earlier_stages CONFIGURE_DEPENDS ../analysis/*.cpp ../transform/*.cpp ../heuristics/*.cpp)
target_sources(stages_test PRIVATE ${earlier_stages} ../differential/trial.cpp)
target_compile_definitions(stages_test PRIVATE LANEWISE_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                               LANEWISE_CLANG="${LANEWISE_CLANG}"
  LANEWISE_XSIMD_DIR="$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>")
