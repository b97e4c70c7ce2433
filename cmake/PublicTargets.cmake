# The targets for users. An install has lanewise::lanewise, lanewise::vec and lanewise::cli too.

# The interface as static libraries, without tuning.
add_library(lanewise_api INTERFACE)
target_link_libraries(lanewise_api INTERFACE lanewise_core lanewise_explain lanewise_aot lanewise_program)

set(public_archives lanewise_runtime lanewise_core lanewise_explain lanewise_aot lanewise_program lanewise_tune)
list(TRANSFORM public_archives REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE public_objects)
list(TRANSFORM public_archives REPLACE ".+" "$<TARGET_FILE:\\0>" OUTPUT_VARIABLE public_files)

set(exports ${PROJECT_BINARY_DIR}/exports.map)
add_custom_command(OUTPUT ${exports}
  COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} "-DARCHIVES=${public_files}" -DOUTPUT=${exports}
          -P ${CMAKE_CURRENT_LIST_DIR}/ListExports.cmake
  DEPENDS ${public_archives} ${CMAKE_CURRENT_LIST_DIR}/ListExports.cmake
  COMMENT "Listing the public symbols" VERBATIM)

add_library(lanewise_shared SHARED ${public_objects} ${exports})
target_link_libraries(lanewise_shared PRIVATE ${public_archives})
target_link_options(lanewise_shared PRIVATE LINKER:--version-script=${exports} LINKER:--as-needed)
if(LANEWISE_SANITIZE)
  target_link_options(lanewise_shared INTERFACE -fsanitize=${LANEWISE_SANITIZE})
else()
  target_link_options(lanewise_shared PRIVATE LINKER:--no-undefined)
endif()
# The threads of the built-in pool outlive a dlclose.
target_link_options(lanewise_shared PRIVATE LINKER:-z,nodelete)
target_include_directories(lanewise_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/api/include>)
target_compile_features(lanewise_shared INTERFACE cxx_std_20)
set_target_properties(lanewise_shared PROPERTIES
  OUTPUT_NAME lanewise EXPORT_NAME lanewise VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${exports} LINKER_LANGUAGE CXX)

# Without these flags, emitted code does not mean what its kernel says. Its vectors may be wider than a register, which
# compilers warn of although only inline functions pass them.
set(LANEWISE_VEC_FLAGS -fwrapv -ffp-contract=off -fno-math-errno -fno-strict-aliasing -Wno-psabi)
add_library(lanewise_vec INTERFACE)
target_include_directories(lanewise_vec INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR};${LANEWISE_XSIMD_INCLUDE_DIR}>")
target_compile_features(lanewise_vec INTERFACE cxx_std_20)
target_compile_options(lanewise_vec INTERFACE ${LANEWISE_VEC_FLAGS})
set_target_properties(lanewise_vec PROPERTIES EXPORT_NAME vec)

set_target_properties(lanewise PROPERTIES EXPORT_NAME cli)

# One process may hold two versions of lanewise, such as a wheel and an install, and each needs its own Clang and LLVM.
set_target_properties(lanewise_backend PROPERTIES OUTPUT_NAME lanewise_backend-${PROJECT_VERSION})

add_library(lanewise::lanewise ALIAS lanewise_shared)
add_library(lanewise::vec ALIAS lanewise_vec)
add_executable(lanewise::cli ALIAS lanewise)
