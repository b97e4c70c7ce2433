# lanewise_add_kernels(target FILES file.loop... [TARGET isa] [PREFIX prefix] [OPTIONS option...])
#
# Compiles each file ahead of time and links it into the target, which can then include "file.h". Dependents of the
# target can too. The keywords stand for the options of `lanewise emit`.
function(lanewise_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET;PREFIX" "FILES;OPTIONS")
  if(NOT arg_FILES OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "usage: lanewise_add_kernels(${target} FILES file.loop... [TARGET isa] [PREFIX prefix] "
                        "[OPTIONS option...])")
  endif()
  if(NOT TARGET ${target})
    message(FATAL_ERROR "lanewise_add_kernels: there is no target '${target}'")
  endif()
  get_target_property(type ${target} TYPE)
  if(type MATCHES "^(OBJECT|INTERFACE)_LIBRARY$")
    message(FATAL_ERROR "lanewise_add_kernels: '${target}' is never linked or archived; make it a STATIC library")
  endif()

  if(NOT arg_TARGET AND CMAKE_SYSTEM_PROCESSOR MATCHES "^(aarch64|arm64)$")
    set(arg_TARGET neon)
  elseif(NOT arg_TARGET)
    set(arg_TARGET native)
  endif()
  set(options --target ${arg_TARGET} ${arg_OPTIONS})
  set(name_start "")
  if(arg_PREFIX)
    list(APPEND options --prefix ${arg_PREFIX})
    set(name_start ${arg_PREFIX})
  endif()
  set(record "")
  if(";${arg_OPTIONS}" MATCHES ";--plan[;=]([^;]+)")
    get_filename_component(record ${CMAKE_MATCH_1} ABSOLUTE)
  endif()

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}_kernels)
  file(MAKE_DIRECTORY ${folder})
  set(products)
  foreach(file IN LISTS arg_FILES)
    get_filename_component(source ${file} ABSOLUTE)
    get_filename_component(stem ${file} NAME_WLE)
    set(name ${name_start}${stem})
    get_property(taken TARGET ${target} PROPERTY LANEWISE_KERNEL_FILES)
    if(name IN_LIST taken)
      message(FATAL_ERROR "lanewise_add_kernels: '${target}' already has a ${name}.h; give ${file} another PREFIX")
    endif()
    set_property(TARGET ${target} APPEND PROPERTY LANEWISE_KERNEL_FILES ${name})
    add_custom_command(OUTPUT ${folder}/${name}.h ${folder}/${name}.o
      COMMAND lanewise::cli emit ${source} --format object ${options} -o ${folder}/${name}.o
      COMMAND lanewise::cli emit ${source} --format header ${options} -o ${folder}/${name}.h
      DEPENDS ${source} ${record} $<TARGET_FILE:lanewise::cli>
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
      COMMENT "Compiling the kernels of ${file} for ${arg_TARGET}" VERBATIM)
    list(APPEND products ${folder}/${name}.h ${folder}/${name}.o)
  endforeach()

  # A library of kernels alone has no source that would tell CMake how to link it, so it is given an empty one.
  set(anchor ${folder}/anchor.cpp)
  if(CMAKE_C_COMPILER_LOADED)
    set(anchor ${folder}/anchor.c)
  endif()
  file(CONFIGURE OUTPUT ${anchor} CONTENT "typedef int lanewise_anchor;\n")

  # The commands belong to a target of their own, so that `target` may be from another folder.
  string(SHA1 digest "${products}")
  string(SUBSTRING ${digest} 0 8 digest)
  add_custom_target(${target}_kernels_${digest} DEPENDS ${products})
  add_dependencies(${target} ${target}_kernels_${digest})
  set_source_files_properties(${products} TARGET_DIRECTORY ${target} PROPERTIES GENERATED TRUE)

  target_sources(${target} PRIVATE ${products} ${anchor})
  target_include_directories(${target} PUBLIC $<BUILD_INTERFACE:${folder}>)
  # Unlike target_link_libraries, these go with either of its signatures in the caller's code.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES m)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES m)
endfunction()
