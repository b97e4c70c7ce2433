lanewise_test(jit_test USES lanewise_jit)
