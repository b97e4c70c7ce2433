include(StaticLLVM)
include(${CMAKE_CURRENT_SOURCE_DIR}/Architectures.cmake)
add_subdirectory(backend)

add_executable(lanewise_precompile tools/precompile.cpp)
target_link_libraries(lanewise_precompile PRIVATE lanewise_options lanewise_backend)
set_target_properties(lanewise_precompile PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

# For each ISA: vec/ as a precompiled header, and its common instances and its math as bitcode.
file(GLOB_RECURSE headers CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/vec/*.h)
list(APPEND headers jit/instances.h)
list(TRANSFORM headers PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE header_paths)
set(math_source ${PROJECT_SOURCE_DIR}/vec/math/definitions.cpp)
set(math_flags -std=c++20 -O2 -fPIC -fwrapv -ffp-contract=off -fno-math-errno -fno-strict-aliasing -fno-exceptions
               -fno-rtti -fno-asynchronous-unwind-tables -fno-stack-protector -fno-vectorize -fno-slp-vectorize
               -I${PROJECT_SOURCE_DIR}
               "-I$<JOIN:$<TARGET_PROPERTY:xsimd,INTERFACE_INCLUDE_DIRECTORIES>,$<SEMICOLON>-I>")
# Never built: it gives clang-tidy and editors a command for the file.
add_library(lanewise_math_source OBJECT EXCLUDE_FROM_ALL ${math_source})
target_link_libraries(lanewise_math_source PRIVATE lanewise_options xsimd)
if(LANEWISE_HOST_ARCHITECTURE STREQUAL X86)
  target_compile_options(lanewise_math_source PRIVATE -march=x86-64-v3)
endif()

set(stems)
set(preludes)
# add_prelude(NAME ARCHITECTURE FLAG...), once for each of `kIsas`, in order.
function(add_prelude name architecture)
  if(NOT architecture IN_LIST LANEWISE_ARCHITECTURES)
    set(stems ${stems} none PARENT_SCOPE)
    return()
  endif()
  list(LENGTH stems isa_number)
  set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name})
  add_custom_command(OUTPUT ${stem}.pch ${stem}-instances.bc
    COMMAND lanewise_precompile ${isa_number} ${stem} ${headers}
    DEPENDS lanewise_precompile ${header_paths}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMENT "Precompiling vec/ for ${name}" VERBATIM)
  add_custom_command(OUTPUT ${stem}-math.bc
    COMMAND ${CMAKE_CXX_COMPILER_LAUNCHER} ${LANEWISE_CLANG} ${LANEWISE_CLANG_FOR_${architecture}} ${math_flags} ${ARGN}
            -emit-llvm -MD -MF ${stem}.d -o ${stem}-math.bc -c ${math_source}
    DEPENDS ${math_source} DEPFILE ${stem}.d
    COMMENT "Compiling vec/math to bitcode for ${name}" VERBATIM COMMAND_EXPAND_LISTS)
  set(stems ${stems} ${name} PARENT_SCOPE)
  set(preludes ${preludes} ${stem}.pch ${stem}-instances.bc ${stem}-math.bc PARENT_SCOPE)
endfunction()
add_prelude(sse42 X86 -march=x86-64-v2 -mprefer-vector-width=512)
add_prelude(avx2 X86 -march=x86-64-v3 -mprefer-vector-width=512)
add_prelude(avx512 X86 -march=x86-64-v4 -mprefer-vector-width=512)
add_prelude(neon AArch64 -march=armv8-a)
list(JOIN stems "," stems)

# The build's identity, for the cache: all that stands between a kernel's text and its machine code.
set(identity_files)
foreach(folder ir heuristics vectorize codegen jit runtime api aot)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${folder}/*.h ${PROJECT_SOURCE_DIR}/${folder}/*.[ch]pp)
  list(APPEND identity_files ${files})
endforeach()
list(APPEND identity_files ${preludes})
add_custom_command(OUTPUT embedded.o BYPRODUCTS identity.txt
  COMMAND ${CMAKE_COMMAND} "-DFILES=${identity_files}" "-DSALT=${PROJECT_VERSION} ${LLVM_PACKAGE_VERSION}"
          -DOUTPUT=identity.txt -P ${PROJECT_SOURCE_DIR}/cmake/HashFiles.cmake
  COMMAND ${LANEWISE_CLANG} -DSTEMS=${stems} -c ${CMAKE_CURRENT_SOURCE_DIR}/embedded.S -o embedded.o
  DEPENDS embedded.S ${identity_files}
  COMMENT "Embedding vec/" VERBATIM)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(lanewise_jit STATIC ${sources} embedded.o)
target_link_libraries(lanewise_jit PUBLIC lanewise_options PRIVATE lanewise_backend)
lanewise_check_includes(lanewise_jit vec)
