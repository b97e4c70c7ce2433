# Applies LANEWISE_SANITIZE to every target that uses lanewise_options, but for those that hold or only drive LLVM.

# Inline code in LLVM's headers changes under a sanitizer, and would then disagree with its prebuilt archives.
set_target_properties(lanewise_backend lanewise_precompile PROPERTIES LANEWISE_UNINSTRUMENTED ON)

set(sanitize_flags -fsanitize=${LANEWISE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer -g1)
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  # This check reads a signature in front of each function that is called, and a kernel has none.
  list(APPEND sanitize_flags -fno-sanitize=function)
endif()

set(instrumented "$<NOT:$<BOOL:$<TARGET_PROPERTY:LANEWISE_UNINSTRUMENTED>>>")
target_compile_options(lanewise_options INTERFACE "$<${instrumented}:${sanitize_flags}>")
target_link_options(lanewise_options INTERFACE "$<${instrumented}:${sanitize_flags}>")
