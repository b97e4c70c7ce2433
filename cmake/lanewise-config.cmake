# find_package(lanewise): the targets lanewise::lanewise, lanewise::vec and lanewise::cli, and lanewise_add_kernels().

include(${CMAKE_CURRENT_LIST_DIR}/lanewise-targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/LanewiseAddKernels.cmake)
