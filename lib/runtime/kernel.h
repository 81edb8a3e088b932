/* A loaded kernel, as kernel.c makes it and launch.c launches it. */
#ifndef CKJ_RUNTIME_KERNEL_H
#define CKJ_RUNTIME_KERNEL_H

#include "lib/cache/entry.h"
#include "lib/runtime/runtime.h"

/* What is known of a kernel's launches on a GPU, which decides when it may be unloaded. */
typedef enum : uint8_t {
    CKJ_NEVER_LAUNCHED,
    CKJ_TRACKED,  /* the device can tell when they have finished */
    CKJ_RESIDENT, /* it stays loaded until its context is destroyed */
} ckj_residency;

struct ckj_kernel {
    ckj_item item;
    ckj_context *context;
    ckj_entry *entry;
    void *function; /* the device's */
    _Atomic ckj_residency residency;
    char *llvm_ir;
    ckj_origin origin;
    ckj_phases phases;
};

/* The memory cache's is_busy. */
bool ckj_is_kernel_busy(ckj_item *item);

#endif
