# Provides the target xsimd, of version 14 or later: an installed one, else conda-forge's, else the pinned release.

set(xsimd_pinned 14.2.0)
set(xsimd_prefix ${PROJECT_SOURCE_DIR}/.deps/xsimd)

find_package(xsimd 14 CONFIG QUIET HINTS ${xsimd_prefix})

if(NOT xsimd_FOUND)
  find_program(LANEWISE_CONDA NAMES micromamba mamba conda)
  if(LANEWISE_CONDA)
    message(STATUS "Installing xsimd ${xsimd_pinned} into ${xsimd_prefix}")
    execute_process(COMMAND ${LANEWISE_CONDA} create --yes --quiet --prefix ${xsimd_prefix} --no-deps
                            --override-channels --channel conda-forge xsimd=${xsimd_pinned})
    find_package(xsimd 14 CONFIG QUIET HINTS ${xsimd_prefix})
  endif()
endif()

if(NOT xsimd_FOUND)
  include(FetchContent)
  # Only the headers are wanted: a SOURCE_SUBDIR without a CMakeLists.txt keeps xsimd's install rules out of ours.
  FetchContent_Declare(xsimd GIT_REPOSITORY https://github.com/xtensor-stack/xsimd.git GIT_TAG ${xsimd_pinned}
                             GIT_SHALLOW TRUE SOURCE_SUBDIR include)
  FetchContent_MakeAvailable(xsimd)
  add_library(xsimd INTERFACE IMPORTED)
  target_include_directories(xsimd INTERFACE ${xsimd_SOURCE_DIR}/include)
endif()

get_target_property(LANEWISE_XSIMD_INCLUDE_DIR xsimd INTERFACE_INCLUDE_DIRECTORIES)
list(GET LANEWISE_XSIMD_INCLUDE_DIR 0 LANEWISE_XSIMD_INCLUDE_DIR)
