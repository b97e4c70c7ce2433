lanewise_library(lanewise_test_support USES lanewise_ir)
# Quicker to build, and none of it is hot.
target_compile_options(lanewise_test_support PRIVATE -O1)
