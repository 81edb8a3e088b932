/* The seam between libckjit's host device and the plugin that runs its kernels. The plugin is
 * what links LLVM, and exports this table as `ckj_executor`. */
#ifndef CKJ_HOST_EXECUTOR_H
#define CKJ_HOST_EXECUTOR_H

#include "ir/signature.h"

/* An allocation of the device. The margin on either side of it belongs to nobody else. */
typedef struct {
    uintptr_t start;
    size_t bytes;
} ckj_host_block;

enum { CKJ_HOST_MARGIN = 64 * 1024 };

typedef struct {
    const ckj_host_block *blocks;
    size_t count;
} ckj_host_heap;

typedef struct ckj_host_program ckj_host_program;

typedef struct {
    const char *version; /* of ck-jit; first, so that any release can read it */

    /* `text` ends in a NUL. It and the signature must outlive the program. */
    ckj_status (*load)(const char *target, const ckj_signature *signature, const char *text,
                       ckj_host_program **program, ckj_error *error);
    void (*unload)(ckj_host_program *program);

    /* Sanitizes if it is given a heap. */
    ckj_status (*run)(const ckj_host_program *program, const ckj_launch *launch,
                      const ckj_host_heap *heap, ckj_error *error);
} ckj_host_executor;

#endif
