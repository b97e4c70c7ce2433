if(NOT TARGET lanewise_api)
  return()
endif()

lanewise_test(api_test USES lanewise_api)
