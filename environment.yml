# For distributions that lack LLVM 22: `conda env create -f environment.yml`, activate it, then use scripts/ as usual.
name: lanewise
channels:
  - conda-forge
  - nodefaults
dependencies:
  - benchmark
  - clang-tools=22.1
  - clangdev=22.1
  - cli11
  - cmake>=3.25
  - cxx-compiler
  - fmt
  - git
  - gmock
  - gtest
  - llvmdev=22.1
  - ninja
  - nlohmann_json
  - pkg-config
  - python>=3.11
  - rapidcheck
  - tbb-devel
  - xsimd=14
  - zlib
  - zstd
