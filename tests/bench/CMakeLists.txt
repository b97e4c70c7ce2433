if(NOT TARGET lanewise_api)
  return()
endif()

lanewise_test(bench_test USES lanewise_bench)
