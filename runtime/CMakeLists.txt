find_package(TBB REQUIRED)

lanewise_library(lanewise_runtime USES lanewise_jit fmt::fmt INCLUDES vec)
# For `ThreadPool` and the errors, which the public headers define in full.
target_include_directories(lanewise_runtime PUBLIC ${PROJECT_SOURCE_DIR}/api/include)
target_link_libraries(lanewise_runtime PRIVATE TBB::tbb)
