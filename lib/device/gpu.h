/* What HIP and CUDA's driver have in common, which is nearly everything: the same calls under other
 * names, each returning 0 for success. Neither's header is needed. */
#ifndef CKJ_DEVICE_GPU_H
#define CKJ_DEVICE_GPU_H

#include "lib/device/device.h"

typedef enum {
    CKJ_GPU_INIT,
    CKJ_GPU_COUNT_DEVICES,
    CKJ_GPU_LOAD_MODULE,
    CKJ_GPU_UNLOAD_MODULE,
    CKJ_GPU_GET_FUNCTION,
    CKJ_GPU_LAUNCH,
    CKJ_GPU_ALLOC,
    CKJ_GPU_FREE,
    CKJ_GPU_UPLOAD,
    CKJ_GPU_DOWNLOAD,
    CKJ_GPU_SYNC_STREAM,
    CKJ_GPU_SYNC_DEVICE,
    CKJ_GPU_CREATE_EVENT,
    CKJ_GPU_DESTROY_EVENT,
    CKJ_GPU_RECORD_EVENT,
    CKJ_GPU_SYNC_EVENT,
    CKJ_GPU_ELAPSED,
    CKJ_GPU_IS_CAPTURING,
    CKJ_GPU_EXCHANGE_CAPTURE_MODE,
    CKJ_GPU_GET_CURRENT, /* the thread's device for HIP, and its context for CUDA */
    CKJ_GPU_SET_CURRENT,
    CKJ_GPU_ERROR_NAME,
    CKJ_GPU_OWN, /* each driver's further calls start here */
} ckj_gpu_call;

enum { CKJ_GPU_CALLS = CKJ_GPU_OWN + 8 };

typedef struct ckj_gpu ckj_gpu;

typedef struct {
    const char *name;
    const char *symbols[CKJ_GPU_CALLS + 1]; /* ended by NULL */
    void *end_of_extra;                     /* ends the list that carries a launch's arguments */

    const char *(*error_name)(const ckj_gpu *gpu, int code);

    /* Sets `self` and the head's target and units. */
    ckj_status (*attach)(ckj_gpu *gpu, ckj_error *error);
    int (*get_current)(const ckj_gpu *gpu, intptr_t *current);
    int (*set_current)(const ckj_gpu *gpu, intptr_t current);

    /* These may be NULL. */
    void (*detach)(const ckj_gpu *gpu);
    ckj_status (*prepare)(const ckj_gpu *gpu, void *function, const ckj_signature *signature,
                          ckj_error *error);
} ckj_gpu_driver;

struct ckj_gpu {
    ckj_device head;
    const ckj_gpu_driver *driver;
    int index;
    intptr_t self;       /* what has to be current for calls to reach this GPU */
    bool may_be_running; /* draining it has failed, so no kernel may be unloaded */
    void *calls[CKJ_GPU_CALLS];
};

/* A call, as a function with these parameter types. */
#define CKJ_GPU_FUNCTION(gpu, call, ...) ((int (*)(__VA_ARGS__))(gpu)->calls[call])

ckj_status ckj_describe_gpu_error(const ckj_gpu *gpu, int call, int code, ckj_error *error);

/* Turns a call's result into a status, and a message with the names of both. */
static inline ckj_status ckj_gpu_check(const ckj_gpu *gpu, int call, int code, ckj_error *error)
{
    return code ? ckj_describe_gpu_error(gpu, call, code, error) : CKJ_OK;
}

/* CKJ_CALL_GPU(id, (parameter types), arguments...), where `gpu` and `error` are in scope. */
#define CKJ_GPU_TYPES(...) __VA_ARGS__
#define CKJ_CALL_GPU(call, types, ...) \
    ckj_gpu_check(gpu, call, CKJ_GPU_FUNCTION(gpu, call, CKJ_GPU_TYPES types)(__VA_ARGS__), error)

/* Makes the GPU the thread's current one. */
static inline ckj_status ckj_enter_gpu(const ckj_gpu *gpu, intptr_t *previous, ckj_error *error)
{
    CKJ_TRY(
        ckj_gpu_check(gpu, CKJ_GPU_GET_CURRENT, gpu->driver->get_current(gpu, previous), error));
    return *previous == gpu->self ? CKJ_OK
                                  : ckj_gpu_check(gpu, CKJ_GPU_SET_CURRENT,
                                                  gpu->driver->set_current(gpu, gpu->self), error);
}

/* Restores the caller's, and passes `status` on. */
static inline ckj_status ckj_leave_gpu(const ckj_gpu *gpu, intptr_t previous, ckj_status status)
{
    if (previous != gpu->self)
        gpu->driver->set_current(gpu, previous);
    return status;
}

/* `library` stays loaded for good, as both drivers expect. */
ckj_status ckj_gpu_open(const ckj_gpu_driver *driver, void *library, int index, ckj_device **device,
                        bool *is_absent, ckj_error *error);

/* Whether the process has HIP, or the machine an AMD GPU: loading HIP to find out is slow. */
bool ckj_hip_is_likely(void);

#endif
