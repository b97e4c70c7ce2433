# Included while a wheel is put together, so that it needs no library that a Linux system may lack.

# bundle_libraries(PATCHELF FOLDER): copies into FOLDER each shared library that those in it load. A copy's name holds
# a hash of its contents, so that the loader never takes it for the host's own TBB, say, or the host's for it.
function(bundle_libraries patchelf folder)
  file(GLOB ours ${folder}/*.so)
  file(GET_RUNTIME_DEPENDENCIES MODULES ${ours} RESOLVED_DEPENDENCIES_VAR needed
       PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+)\\.so" "^liblanewise")

  set(copies)
  set(renamings)
  foreach(library IN LISTS needed)
    cmake_path(GET library FILENAME name)
    cmake_path(GET library STEM stem)
    file(SHA256 ${library} hash)
    string(SUBSTRING ${hash} 0 8 hash)
    set(private_name ${stem}-${hash}.so)
    message(STATUS "Bundling ${library} as ${private_name}")

    file(REAL_PATH ${library} library)
    file(COPY_FILE ${library} ${folder}/${private_name})
    file(CHMOD ${folder}/${private_name} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
    execute_process(COMMAND ${patchelf} --set-soname ${private_name} ${folder}/${private_name}
                    COMMAND_ERROR_IS_FATAL ANY)
    list(APPEND copies ${folder}/${private_name})
    list(APPEND renamings --replace-needed ${name} ${private_name})
  endforeach()

  foreach(library IN LISTS ours copies)
    execute_process(COMMAND ${patchelf} --set-rpath "$ORIGIN" ${library} COMMAND_ERROR_IS_FATAL ANY)
    if(renamings)
      execute_process(COMMAND ${patchelf} ${renamings} ${library} COMMAND_ERROR_IS_FATAL ANY)
    endif()
  endforeach()
endfunction()
