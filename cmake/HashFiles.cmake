# cmake -DFILES=LIST -DSALT=TEXT -DOUTPUT=FILE -P HashFiles.cmake: one hash of the files' contents and the salt.

set(hashes "${SALT}")
foreach(file ${FILES})
  file(SHA256 ${file} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
file(WRITE ${OUTPUT} ${hash})
