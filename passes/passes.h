/* From a builder's kernel to LLVM IR text. */
#ifndef CKJ_PASSES_PASSES_H
#define CKJ_PASSES_PASSES_H

#include "ir/signature.h"

#include <ckjit/inspect.h>

typedef struct {
    char *text; /* LLVM IR, ended by a NUL; the caller frees it */
    size_t size;
    ckj_signature signature;
} ckj_lowered;

/* Runs every pass that the kernel has not been through, and writes its LLVM IR. */
ckj_status ckj_lower(ckj_builder *builder, ckj_lowered *lowered, ckj_error *error);

/* Runs just the one pass, and verifies the result. */
ckj_status ckj_run_pass(ckj_builder *builder, const char *name, ckj_error *error);

#endif
