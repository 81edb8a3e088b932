/* Choosing a context's device and target, and the public calls that go straight to the device. */
#include "lib/device/gpu.h"
#include "lib/runtime/runtime.h"

#include <string.h>

#define DEFAULT_TARGET "gfx942"

static const char *const device_names[] = {
    [CKJ_DEVICE_HOST] = "the host device",
    [CKJ_DEVICE_HIP] = "HIP",
    [CKJ_DEVICE_CUDA] = "CUDA",
    [CKJ_DEVICE_NONE] = "no device",
};

/* A code object is for one chip. PTX also runs on later ones, whose names have larger numbers. */
static bool can_run(const ckj_target *chip, const ckj_target *target)
{
    return chip == target ||
           (chip->family->isa == CKJ_ISA_PTX && target->family->isa == CKJ_ISA_PTX &&
            strverscmp(target->name, chip->name) < 0);
}

/* Unless the caller has named a target, the GPU's own is taken. */
static ckj_status match_target(ckj_context *context, const ckj_device *gpu, ckj_error *error)
{
    if (!context->target)
        return ckj_target_find(gpu->target, &context->target, error);
    const ckj_target *chip;
    if (ckj_target_find(gpu->target, &chip, NULL) == CKJ_OK && can_run(chip, context->target))
        return CKJ_OK;
    return ckj_fail(error, CKJ_UNAVAILABLE, "the GPU is a %s, and cannot run kernels for %s",
                    gpu->target, context->target->name);
}

static ckj_status open_gpu(ckj_context *context, ckj_device_kind kind, const ckj_options *options,
                           bool *is_absent, ckj_error *error)
{
    if (options->sanitize)
        return ckj_fail(error, CKJ_INVALID, "sanitize needs the host device, not a GPU");
    ckj_device *gpu;
    CKJ_TRY((kind == CKJ_DEVICE_HIP ? ckj_hip_open : ckj_cuda_open)(options->device_index, &gpu,
                                                                    is_absent, error));
    const ckj_status status = match_target(context, gpu, error);
    if (status != CKJ_OK) {
        gpu->ops->close(gpu);
        return status;
    }
    context->device = gpu;
    context->device_kind = kind;
    context->units = gpu->units;
    return CKJ_OK;
}

static ckj_status open_without_gpu(ckj_context *context, ckj_device_kind kind, bool sanitize,
                                   ckj_error *error)
{
    if (!context->target)
        CKJ_TRY(ckj_target_find(DEFAULT_TARGET, &context->target, error));
    context->device_kind = kind;
    return kind == CKJ_DEVICE_HOST
               ? ckj_host_open(context->target->name, sanitize, &context->device, error)
               : CKJ_OK;
}

/* Where there is a GPU the caller's pointers are probably its own, which the host cannot read. So a
 * GPU that cannot serve is an error, and that of the target's vendor is the one to report. */
static ckj_status open_any(ckj_context *context, const ckj_options *options, ckj_error *error)
{
    if (options->sanitize) /* which only the host device can */
        return open_without_gpu(context, CKJ_DEVICE_HOST, true, error);
    const bool prefers_cuda = context->target && context->target->family->isa == CKJ_ISA_PTX;
    ckj_error first_failure = {};
    for (int i = 0; i < 2; i++) {
        const ckj_device_kind kind = prefers_cuda == (i == 0) ? CKJ_DEVICE_CUDA : CKJ_DEVICE_HIP;
        if (kind == CKJ_DEVICE_HIP && !ckj_hip_is_likely())
            continue;
        ckj_error failure;
        bool is_absent = false;
        const ckj_status status = open_gpu(context, kind, options, &is_absent, &failure);
        if (status == CKJ_OK)
            return CKJ_OK;
        if (status != CKJ_UNAVAILABLE && !first_failure.status)
            return ckj_fail(error, status, "%s", failure.message);
        ckj_log(context, "%s", failure.message);
        if (!is_absent && !first_failure.status)
            first_failure = failure;
    }
    if (!first_failure.status)
        return open_without_gpu(context, CKJ_DEVICE_HOST, false, error);
    return ckj_fail(error, CKJ_UNAVAILABLE,
                    "%.800s; to run on the CPU, choose CKJ_DEVICE_HOST (--device host)",
                    first_failure.message);
}

ckj_status ckj_context_open_device(ckj_context *context, const ckj_options *options,
                                   ckj_error *error)
{
    if (options->target)
        CKJ_TRY(ckj_target_find(options->target, &context->target, error));
    if (options->device == CKJ_DEVICE_AUTO)
        CKJ_TRY(open_any(context, options, error));
    else if (options->device == CKJ_DEVICE_HIP || options->device == CKJ_DEVICE_CUDA)
        CKJ_TRY(open_gpu(context, options->device, options, &(bool){}, error));
    else
        CKJ_TRY(open_without_gpu(context, options->device, options->sanitize, error));
    ckj_log(context, "target %s, with %s", context->target->name,
            device_names[context->device_kind]);
    return CKJ_OK;
}

/* `complete` says that none of the call's other pointers is NULL. */
static ckj_status check_call(const ckj_context *context, bool complete, ckj_error *error)
{
    if (!context || !complete)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    return context->device ? CKJ_OK : ckj_fail(error, CKJ_UNAVAILABLE, "the context has no device");
}

ckj_status ckj_device_alloc(ckj_context *context, size_t bytes, void **memory, ckj_error *error)
{
    CKJ_TRY(check_call(context, memory, error));
    *memory = NULL;
    return context->device->ops->alloc(context->device, bytes, memory, error);
}

void ckj_device_free(ckj_context *context, void *memory)
{
    if (check_call(context, memory, NULL) == CKJ_OK)
        context->device->ops->free(context->device, memory);
}

ckj_status ckj_upload(ckj_context *context, void *device, const void *host, size_t bytes,
                      ckj_error *error)
{
    CKJ_TRY(check_call(context, !bytes || (device && host), error));
    return bytes ? context->device->ops->upload(context->device, device, host, bytes, error)
                 : CKJ_OK;
}

ckj_status ckj_download(ckj_context *context, void *host, const void *device, size_t bytes,
                        ckj_error *error)
{
    CKJ_TRY(check_call(context, !bytes || (device && host), error));
    return bytes ? context->device->ops->download(context->device, host, device, bytes, error)
                 : CKJ_OK;
}

ckj_status ckj_synchronize(ckj_context *context, ckj_stream stream, ckj_error *error)
{
    CKJ_TRY(check_call(context, true, error));
    return context->device->ops->synchronize(context->device, stream, error);
}

ckj_status ckj_time(ckj_context *context, ckj_stream stream,
                    ckj_status (*enqueue)(void *user, ckj_error *error), void *user,
                    double *microseconds, ckj_error *error)
{
    CKJ_TRY(check_call(context, enqueue && microseconds, error));
    return context->device->ops->time(context->device, stream, enqueue, user, microseconds, error);
}
