/* What a context needs of a device. HIP, CUDA and the host each fill in one table. */
#ifndef CKJ_DEVICE_DEVICE_H
#define CKJ_DEVICE_DEVICE_H

#include "ir/signature.h"

typedef struct ckj_device ckj_device;

typedef struct {
    void (*close)(ckj_device *device);

    /* `image` is a code object, PTX, or for the host LLVM IR. A NUL follows its `size` bytes.
     * It and the signature outlive the function. */
    ckj_status (*load)(ckj_device *device, const ckj_signature *signature, const void *image,
                       size_t size, void **function, ckj_error *error);
    void (*unload)(ckj_device *device, void *function); /* of one that is not running */
    ckj_status (*launch)(ckj_device *device, void *function, const ckj_signature *signature,
                         const ckj_launch *launch, ckj_stream stream, ckj_error *error);

    /* NULL where a launch has finished when it returns. `track_launch` follows a launch, and gives
     * false if its end cannot be known, as in a graph capture. `is_running` asks about the tracked
     * launches. Neither waits, nor disturbs a capture; `drain` waits for the whole device. */
    bool (*track_launch)(ckj_device *device, void *function, ckj_stream stream);
    bool (*is_running)(ckj_device *device, void *function);
    void (*drain)(ckj_device *device);

    /* May be NULL. Creates the static objects that the first load otherwise would. */
    void (*warm_up)(ckj_device *device);

    ckj_status (*alloc)(ckj_device *device, size_t bytes, void **memory, ckj_error *error);
    void (*free)(ckj_device *device, void *memory);
    ckj_status (*upload)(ckj_device *device, void *to, const void *from, size_t bytes,
                         ckj_error *error);
    ckj_status (*download)(ckj_device *device, void *to, const void *from, size_t bytes,
                           ckj_error *error);
    ckj_status (*synchronize)(ckj_device *device, ckj_stream stream, ckj_error *error);
    ckj_status (*time)(ckj_device *device, ckj_stream stream,
                       ckj_status (*enqueue)(void *user, ckj_error *error), void *user,
                       double *microseconds, ckj_error *error);
} ckj_device_ops;

/* The head of each device's own struct. All operations are thread-safe. */
struct ckj_device {
    const ckj_device_ops *ops;
    char target[64];
    int units; /* compute units, or 0 if the device has none of its own */
};

/* On failure, `is_absent` says whether the cause is that the machine has no such GPU. */
ckj_status ckj_hip_open(int index, ckj_device **device, bool *is_absent, ckj_error *error);
ckj_status ckj_cuda_open(int index, ckj_device **device, bool *is_absent, ckj_error *error);

/* `target` is a plain name. A launch on the host has finished when it returns. */
ckj_status ckj_host_open(const char *target, bool sanitize, ckj_device **device, ckj_error *error);

#endif
