lanewise_test(program_test USES lanewise_api)

# A C client of an exported model needs that model's header. This one comes from the signature alone, and lets the
# compiler and clang-tidy check the client.
function(check_client name source parameters)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${name})
  file(CONFIGURE OUTPUT ${folder}/program.lw CONTENT "version 1\nprogram ${name}(size b, size n, ${parameters}) {}\n")
  add_custom_command(OUTPUT ${folder}/program.h COMMAND lanewise emit ${folder} --format header -o ${folder}/program.h
                     DEPENDS lanewise ${folder}/program.lw VERBATIM)
  add_library(${name}_client OBJECT ${PROJECT_SOURCE_DIR}/${source} ${folder}/program.h)
  target_include_directories(${name}_client PRIVATE ${folder})
  target_compile_options(${name}_client PRIVATE -Wall -Wextra -Werror)
endfunction()

check_client(minilm examples/minilm/embed.c "in ids: i64[b, n], in mask: i64[b, n], out output: f32[b, 384]")
check_client(encoder tests/python/torch_backend/export_client.c
             "in ids: i64[b, n], in weights: f32[b, n], out output: f32[b, 8]")
