include(StaticLLVM)
add_subdirectory(backend)

add_executable(lanewise_precompile tools/precompile.cpp)
target_link_libraries(lanewise_precompile PRIVATE lanewise_options lanewise_backend)
set_target_properties(lanewise_precompile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# For each x86-64 level: vec/ as a precompiled header, and its common instances and its math as bitcode.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/vec/*.h)
list(APPEND headers jit/instances.h)
list(TRANSFORM headers PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE header_paths)
set(math_source ${PROJECT_SOURCE_DIR}/vec/math/definitions.cpp)
set(math_flags -std=c++20 -O2 -fPIC -fwrapv -ffp-contract=off -fno-math-errno -fno-strict-aliasing -fno-exceptions
               -fno-rtti -fno-asynchronous-unwind-tables -fno-stack-protector -fno-vectorize -fno-slp-vectorize
               -mprefer-vector-width=512 -I${PROJECT_SOURCE_DIR}
               "-I$<JOIN:$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
# Never built: it gives clang-tidy and editors a command for the file.
add_library(lanewise_math_source OBJECT EXCLUDE_FROM_ALL ${math_source})
target_link_libraries(lanewise_math_source PRIVATE lanewise_options xsimd)
target_compile_options(lanewise_math_source PRIVATE -march=x86-64-v3)
set(preludes)
foreach(level 2 3 4)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/v${level})
  math(EXPR isa_number "${level} - 2")
  add_custom_command(OUTPUT ${stem}.pch ${stem}-instances.bc
    COMMAND lanewise_precompile ${isa_number} ${stem} ${headers}
    DEPENDS lanewise_precompile ${header_paths}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Precompiling vec/ for x86-64-v${level}" VERBATIM)
  add_custom_command(OUTPUT ${stem}-math.bc
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${LANEWISE_CLANG} ${math_flags} -march=x86-64-v${level} -emit-llvm
            -MD -MF ${stem}.d -o ${stem}-math.bc -c ${math_source}
    DEPENDS ${math_source} DEPFILE ${stem}.d
    COMMENT "Compiling vec/math to bitcode for x86-64-v${level}" VERBATIM COMMAND_EXPAND_LISTS)
  list(APPEND preludes ${stem}.pch ${stem}-instances.bc ${stem}-math.bc)
endforeach()

# The build's identity, for the cache: all that stands between a kernel's text and its machine code.
set(identity_files)
foreach(folder ir heuristics codegen jit api)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.h ${PROJECT_SOURCE_DIR}/${folder}/*.cpp)
  list(APPEND identity_files ${files})
endforeach()
list(APPEND identity_files ${preludes})
add_custom_command(OUTPUT embedded.o BYPRODUCTS identity.txt
  COMMAND ${CMAKE_COMMAND} "-DFILES=${identity_files}" "-DSALT=${PROJECT_VERSION} ${LLVM_PACKAGE_VERSION}"
          -DOUTPUT=identity.txt -P ${PROJECT_SOURCE_DIR}/cmake/HashFiles.cmake
  COMMAND ${LANEWISE_CLANG} -c ${CMAKE_CURRENT_SOURCE_DIR}/embedded.S -o embedded.o
  DEPENDS embedded.S ${identity_files}
  COMMENT "Embedding vec/" VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lanewise_jit STATIC ${sources} embedded.o)
target_link_libraries(lanewise_jit PUBLIC lanewise_options PRIVATE lanewise_backend)
