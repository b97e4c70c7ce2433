lanewise_library(lanewise_ir USES fmt::fmt)
