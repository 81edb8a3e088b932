/* A GPU behind either driver. Each operation makes it the thread's current one, and then puts back
 * the caller's. */
#include "lib/device/gpu.h"
#include "lib/device/gpu_kernel.h"

#include <dlfcn.h>
#include <stdlib.h>

ckj_status ckj_describe_gpu_error(const ckj_gpu *gpu, int call, int code, ckj_error *error)
{
    enum { OUT_OF_MEMORY = 2 }; /* in both drivers */
    return ckj_fail(error, code == OUT_OF_MEMORY ? CKJ_NO_MEMORY : CKJ_DEVICE_FAILED,
                    "%s failed: %s (%d)", gpu->driver->symbols[call],
                    gpu->driver->error_name(gpu, code), code);
}

static ckj_status alloc(ckj_device *device, size_t bytes, void **memory, ckj_error *error)
{
    const ckj_gpu *gpu = (ckj_gpu *)device;
    intptr_t previous;
    CKJ_TRY(ckj_enter_gpu(gpu, &previous, error));
    return ckj_leave_gpu(gpu, previous,
                         CKJ_CALL_GPU(CKJ_GPU_ALLOC, (void **, size_t), memory, bytes ? bytes : 1));
}

static void free_memory(ckj_device *device, void *memory)
{
    const ckj_gpu *gpu = (ckj_gpu *)device;
    intptr_t previous;
    if (ckj_enter_gpu(gpu, &previous, NULL) != CKJ_OK)
        return;
    CKJ_GPU_FUNCTION(gpu, CKJ_GPU_FREE, void *)(memory);
    (void)ckj_leave_gpu(gpu, previous, CKJ_OK);
}

/* A copy from pageable memory may return before it has landed, where other streams would miss it.
 */
static ckj_status copy(const ckj_gpu *gpu, ckj_gpu_call call, void *to, const void *from,
                       size_t bytes, ckj_error *error)
{
    intptr_t previous;
    CKJ_TRY(ckj_enter_gpu(gpu, &previous, error));
    const ckj_status status = CKJ_CALL_GPU(call, (void *, const void *, size_t), to, from, bytes);
    return ckj_leave_gpu(gpu, previous,
                         status ? status : CKJ_CALL_GPU(CKJ_GPU_SYNC_STREAM, (void *), NULL));
}

static ckj_status upload(ckj_device *device, void *to, const void *from, size_t bytes,
                         ckj_error *error)
{
    return copy((ckj_gpu *)device, CKJ_GPU_UPLOAD, to, from, bytes, error);
}

static ckj_status download(ckj_device *device, void *to, const void *from, size_t bytes,
                           ckj_error *error)
{
    return copy((ckj_gpu *)device, CKJ_GPU_DOWNLOAD, to, from, bytes, error);
}

static ckj_status synchronize(ckj_device *device, ckj_stream stream, ckj_error *error)
{
    const ckj_gpu *gpu = (ckj_gpu *)device;
    intptr_t previous;
    CKJ_TRY(ckj_enter_gpu(gpu, &previous, error));
    return ckj_leave_gpu(gpu, previous, CKJ_CALL_GPU(CKJ_GPU_SYNC_STREAM, (void *), stream));
}

static ckj_status time_between(const ckj_gpu *gpu, void *events[2], ckj_stream stream,
                               ckj_status (*enqueue)(void *user, ckj_error *error), void *user,
                               float *milliseconds, ckj_error *error)
{
    for (int i = 0; i < 2; i++)
        CKJ_TRY(CKJ_CALL_GPU(CKJ_GPU_CREATE_EVENT, (void **, unsigned), &events[i], 0));
    CKJ_TRY(CKJ_CALL_GPU(CKJ_GPU_RECORD_EVENT, (void *, void *), events[0], stream));
    CKJ_TRY(enqueue(user, error));
    CKJ_TRY(CKJ_CALL_GPU(CKJ_GPU_RECORD_EVENT, (void *, void *), events[1], stream));
    CKJ_TRY(CKJ_CALL_GPU(CKJ_GPU_SYNC_EVENT, (void *), events[1]));
    return CKJ_CALL_GPU(CKJ_GPU_ELAPSED, (float *, void *, void *), milliseconds, events[0],
                        events[1]);
}

static ckj_status time_work(ckj_device *device, ckj_stream stream,
                            ckj_status (*enqueue)(void *user, ckj_error *error), void *user,
                            double *microseconds, ckj_error *error)
{
    const ckj_gpu *gpu = (ckj_gpu *)device;
    intptr_t previous;
    CKJ_TRY(ckj_enter_gpu(gpu, &previous, error));
    void *events[2] = {0};
    float milliseconds = 0;
    const ckj_status status =
        time_between(gpu, events, stream, enqueue, user, &milliseconds, error);
    for (int i = 0; i < 2 && events[i]; i++)
        CKJ_GPU_FUNCTION(gpu, CKJ_GPU_DESTROY_EVENT, void *)(events[i]);
    *microseconds = milliseconds * 1e3;
    return ckj_leave_gpu(gpu, previous, status);
}

static void close_gpu(ckj_device *device)
{
    ckj_gpu *gpu = (ckj_gpu *)device;
    if (gpu->driver->detach)
        gpu->driver->detach(gpu);
    free(gpu);
}

static const ckj_device_ops operations = {
    .close = close_gpu,
    .load = ckj_load_gpu_kernel,
    .unload = ckj_unload_gpu_kernel,
    .launch = ckj_launch_gpu_kernel,
    .track_launch = ckj_track_gpu_launch,
    .is_running = ckj_is_gpu_kernel_running,
    .drain = ckj_drain_gpu,
    .alloc = alloc,
    .free = free_memory,
    .upload = upload,
    .download = download,
    .synchronize = synchronize,
    .time = time_work,
};

static ckj_status find_calls(ckj_gpu *gpu, void *library, ckj_error *error)
{
    const ckj_gpu_driver *driver = gpu->driver;
    for (int i = 0; i < CKJ_GPU_OWN || driver->symbols[i]; i++) {
        gpu->calls[i] = dlsym(library, driver->symbols[i]);
        if (!gpu->calls[i])
            return ckj_fail(error, CKJ_UNAVAILABLE, "this %s is too old: it lacks %s", driver->name,
                            driver->symbols[i]);
    }
    return CKJ_OK;
}

/* Besides "no device", HIP gives "invalid device" without its kernel driver, and the CUDA toolkit's
 * stub of a driver says that it is one. */
static bool means_no_gpu(int code)
{
    enum { STUB_LIBRARY = 34, NO_DEVICE = 100, INVALID_DEVICE = 101 };
    return code == 0 || code == STUB_LIBRARY || code == NO_DEVICE || code == INVALID_DEVICE;
}

static ckj_status start(ckj_gpu *gpu, void *library, bool *is_absent, ckj_error *error)
{
    const ckj_gpu_driver *driver = gpu->driver;
    CKJ_TRY(find_calls(gpu, library, error));
    int count = 0, code = CKJ_GPU_FUNCTION(gpu, CKJ_GPU_INIT, unsigned)(0);
    if (!code)
        code = CKJ_GPU_FUNCTION(gpu, CKJ_GPU_COUNT_DEVICES, int *)(&count);
    *is_absent = !count && means_no_gpu(code);
    if (code || !count)
        return ckj_fail(error, CKJ_UNAVAILABLE, "%s finds no GPU (%s)", driver->name,
                        driver->error_name(gpu, code));
    if (gpu->index >= count)
        return ckj_fail(error, CKJ_INVALID, "there is no device %d: %s finds %d", gpu->index,
                        driver->name, count);
    return driver->attach(gpu, error);
}

ckj_status ckj_gpu_open(const ckj_gpu_driver *driver, void *library, int index, ckj_device **device,
                        bool *is_absent, ckj_error *error)
{
    *is_absent = false;
    ckj_gpu *gpu = malloc(sizeof *gpu);
    if (!gpu)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    *gpu = (ckj_gpu){.head.ops = &operations, .driver = driver, .index = index};
    const ckj_status status = start(gpu, library, is_absent, error);
    if (status == CKJ_OK)
        *device = &gpu->head;
    else
        free(gpu);
    return status;
}
