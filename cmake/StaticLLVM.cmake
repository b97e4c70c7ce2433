# Finds LLVM and Clang 22. Defines LANEWISE_CLANG, the compiler of that version, and the target lanewise_static_llvm,
# which has no code generator.

# LLVM's package accepts only its exact minor version, and 22.1 is the one that releases have.
find_package(LLVM 22.1 CONFIG QUIET HINTS $ENV{CONDA_PREFIX} /usr/lib/llvm-22 /usr/lib64/llvm22)
if(NOT LLVM_FOUND)
  message(FATAL_ERROR "LLVM 22 was not found. Run scripts/setup on Debian, create the conda environment of "
                      "environment.yml elsewhere, or add its prefix to CMAKE_PREFIX_PATH.")
endif()
find_program(LANEWISE_CLANG NAMES clang++ clang++-22 HINTS ${LLVM_TOOLS_BINARY_DIR} NO_DEFAULT_PATH REQUIRED)

# Clang's own CMake targets would bring in the shared LLVM, so its archives are named one by one.
set(clang_archives)
foreach(part CodeGen Frontend Driver Options Parse Serialization Sema APINotes Edit Analysis AnalysisLifetimeSafety
             ASTMatchers AST Support Lex Basic)
  find_library(LANEWISE_CLANG_${part} libclang${part}.a HINTS ${LLVM_LIBRARY_DIR} NO_DEFAULT_PATH REQUIRED)
  mark_as_advanced(LANEWISE_CLANG_${part})
  list(APPEND clang_archives ${LANEWISE_CLANG_${part}})
endforeach()
list(JOIN clang_archives "," clang_archives)

add_library(lanewise_static_llvm INTERFACE)
target_include_directories(lanewise_static_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(lanewise_static_llvm INTERFACE
  "$<LINK_GROUP:RESCAN,${clang_archives}>"
  LLVMOrcJIT LLVMOrcDebugging LLVMMCA LLVMPasses LLVMLinker LLVMCoverage LLVMOption LLVMWindowsDriver
  LLVMFrontendDriver LLVMFrontendHLSL LLVMFrontendOpenMP LLVMPlugins)
if(NOT LLVM_ENABLE_RTTI)
  target_compile_options(lanewise_static_llvm INTERFACE -fno-rtti)
endif()
