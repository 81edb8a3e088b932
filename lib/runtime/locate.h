/* Finds files that are needed at run time, wherever the library was built, installed or moved. */
#ifndef CKJ_RUNTIME_LOCATE_H
#define CKJ_RUNTIME_LOCATE_H

#include "ir/base.h"

#include <limits.h>

/* Finds one of ck-jit's private parts, such as its helper program. They lie in $CKJ_PARTS_DIR if
 * that is set; else in a folder "ckjit" beside libckjit.so or along the program's run path. */
ckj_status ckj_locate_part(const char *name, char path[PATH_MAX], ckj_error *error);

/* Finds another project's library, without loading it: in $ROCM_PATH/lib, along the loader's search
 * path, or in /opt/rocm/lib. */
bool ckj_locate_library(const char *name, char path[PATH_MAX]);

/* An environment variable; NULL if it is unset or empty, or the program is setuid. */
const char *ckj_setting(const char *name);

/* Writes a path. False if it is too long. */
bool ckj_path(char path[PATH_MAX], const char *format, ...) CKJ_PRINTF(2, 3);

#endif
