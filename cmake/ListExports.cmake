# cmake -DNM=PROGRAM -DARCHIVES=LIST -DOUTPUT=FILE -P ListExports.cmake: the version script of the shared library.
#
# Public are the C functions lw_*, and what stands directly in namespace lanewise. Every nested namespace is internal,
# and so is the State behind each handle. A linker's wildcards cannot say that, so the symbols are listed one by one.

execute_process(COMMAND ${NM} --defined-only --extern-only ${ARCHIVES} OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)

# Inline functions are weak symbols, and are left out: a program has its own copies.
string(REGEX MATCHALL " [TDBR] (lw_|_ZN[KRO]*8lanewise)[A-Za-z0-9_]+| [VDR] _ZT[ISV]N8lanewise[A-Za-z0-9_]+" symbols
       "${table}")
list(TRANSFORM symbols REPLACE "^ . " "")
list(REMOVE_DUPLICATES symbols)
list(SORT symbols)

set(script "{\n  global:\n")
foreach(symbol IN LISTS symbols)
  # A mangled name gives each part as its length and its text. Only a function's name is followed by E, or by a tag.
  if(symbol MATCHES "^_Z[A-Z]+8lanewise([0-9]+)(.*)$")
    string(SUBSTRING ${CMAKE_MATCH_2} 0 ${CMAKE_MATCH_1} first_part)
    string(SUBSTRING ${CMAKE_MATCH_2} ${CMAKE_MATCH_1} -1 rest)
    if((first_part MATCHES "^[a-z]" AND NOT rest MATCHES "^[EB]") OR rest MATCHES "^5State")
      continue()
    endif()
  endif()
  string(APPEND script "    ${symbol};\n")
endforeach()
file(WRITE ${OUTPUT} "${script}  local: *;\n};\n")
