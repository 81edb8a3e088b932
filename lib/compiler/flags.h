/* The options that LLVM's back end is given, whether through comgr or directly. */
#ifndef CKJ_COMPILER_FLAGS_H
#define CKJ_COMPILER_FLAGS_H

#include "ir/base.h"

enum { CKJ_MAX_FLAGS = 16 };

/* Lists the options for a major version of LLVM, and returns their number. */
size_t ckj_compiler_flags(int llvm_version, bool pinned, const char *flags[CKJ_MAX_FLAGS]);

#endif
