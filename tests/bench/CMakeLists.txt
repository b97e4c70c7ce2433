lanewise_test(bench_test USES lanewise_suite)
