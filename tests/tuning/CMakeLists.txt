lanewise_test(tuning_test USES lanewise_cli)
