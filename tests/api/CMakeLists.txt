lanewise_test(api_test USES lanewise_api)
