# cmake -DSOURCES=list -DOUTPUT=file.c -P BuildId.cmake
# Writes a hash of the sources' contents, which is part of every disk cache key.
foreach(source ${SOURCES})
    file(SHA256 ${source} hash)
    string(APPEND hashes ${hash})
endforeach()
string(SHA256 id "${hashes}")
string(SUBSTRING ${id} 0 31 id)
file(WRITE ${OUTPUT} "const char ckj_build_id[] = \"${id}\";\n")
