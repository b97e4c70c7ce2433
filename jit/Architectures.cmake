# Chooses the processors that the compiler makes code for: the machine's own, and the other if its C++ headers are
# installed, which vec/math needs. It sets:
#   LANEWISE_HOST_ARCHITECTURE  X86 or AArch64, as LLVM names them
#   LANEWISE_ARCHITECTURES      a list of those
#   LANEWISE_CLANG_FOR_<name>   the flags that make LANEWISE_CLANG compile for each

option(LANEWISE_CROSS_TARGETS "Also make code for the other of x86-64 and AArch64, where its C++ headers are found" ON)

function(lanewise_choose_architectures)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
    set(host X86)
    set(other AArch64)
    set(triple aarch64-linux-gnu)
  elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(host AArch64)
    set(other X86)
    set(triple x86_64-linux-gnu)
  else()
    message(FATAL_ERROR "lanewise runs on x86-64 and AArch64, not on ${CMAKE_SYSTEM_PROCESSOR}.")
  endif()

  set(chosen ${host})
  if(LANEWISE_CROSS_TARGETS AND other IN_LIST LLVM_TARGETS_TO_BUILD)
    execute_process(COMMAND ${LANEWISE_CLANG} --target=${triple} -x c++ -include cstdint -E /dev/null
                    RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      message(STATUS "Building without the targets of ${triple}: its C++ headers were not found")
    else()
      list(APPEND chosen ${other})
    endif()
  endif()

  set(LANEWISE_HOST_ARCHITECTURE ${host} CACHE INTERNAL "")
  set(LANEWISE_ARCHITECTURES ${chosen} CACHE INTERNAL "")
  set(LANEWISE_CLANG_FOR_${host} "" CACHE INTERNAL "")
  set(LANEWISE_CLANG_FOR_${other} --target=${triple} CACHE INTERNAL "")
endfunction()

lanewise_choose_architectures()
