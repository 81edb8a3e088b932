/* What the operators need of a context: its facts, its memory cache, and kernels on demand. */
#ifndef CKJ_RUNTIME_RUNTIME_H
#define CKJ_RUNTIME_RUNTIME_H

#include "ir/signature.h"
#include "ir/target.h"
#include "lib/cache/memory.h"
#include "lib/device/device.h"
#include "lib/runtime/task_queue.h"

/* Only its atomic members and its task queue change after it is created. */
struct ckj_context {
    const ckj_target *target;
    int units; /* compute units to plan for; 0 for those of the target's usual part */
    struct ckj_tuning *tuning; /* or NULL */
    ckj_memory_cache *memory;

    ckj_device_kind device_kind;
    ckj_device *device; /* NULL for CKJ_DEVICE_NONE */
    struct ckj_disk *disk;
    struct ckj_compilers *compilers;
    void (*log)(void *user, const char *line); /* NULL if nobody listens */
    void *log_user;
    atomic_uint_least64_t disk_hits, compiles, failed_writes;

    ckj_task_queue tasks;
    atomic_bool is_exit_guarded, has_loaded, has_launched;
    atomic_int_least64_t resident_budget; /* in bytes; see lib/runtime/launch.c */
};

/* Sets the context's target, units and device. */
ckj_status ckj_context_open_device(ckj_context *context, const ckj_options *options,
                                   ckj_error *error);

void ckj_log(const ckj_context *context, const char *format, ...) CKJ_PRINTF(2, 3);

/* ckj_memory_get on the context's cache, where a miss is served with a large stack. */
ckj_status ckj_get_cached_item(const ckj_context *context, ckj_key key, ckj_item_maker *make,
                               void *user, ckj_item **item, ckj_error *error);

/* Queues a task that may load kernels. */
ckj_status ckj_run_in_background(ckj_context *context, ckj_task *task, ckj_error *error);

/* How to make a kernel, should no cache hold it. */
typedef struct {
    ckj_key key;       /* of all that shapes it, but for the target, compiler and library build */
    const char *name;  /* its symbol */
    const char *label; /* one line, for logs and listings */
    void (*build)(ckj_builder *builder, const void *user); /* may run on another thread */
    const void *user;
} ckj_recipe;

/* Gets all the kernels or none, compiling in parallel. Each is ckj_kernel_release'd. */
ckj_status ckj_kernels_get(ckj_context *context, const ckj_recipe *recipes, size_t count,
                           ckj_kernel **kernels, ckj_error *error);

const ckj_signature *ckj_kernel_signature(const ckj_kernel *kernel);

/* Enqueues every dispatch of a launch that ckj_signature_bind has accepted. */
ckj_status ckj_enqueue_kernel(const ckj_kernel *kernel, ckj_launch *launch, ckj_stream stream,
                              ckj_error *error);

/* Calls `work` for each index below `count`, on up to `threads` threads of which the caller's is
 * one. Stops at a failure, and reports that of the lowest index. */
typedef ckj_status ckj_work(void *user, size_t index, ckj_error *error);
ckj_status ckj_parallel(size_t count, int threads, ckj_work *work, void *user, ckj_error *error);

#endif
