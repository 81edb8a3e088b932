/* NVIDIA's GPUs, through the driver alone. Work goes to a device's primary context, which is the
 * one that the CUDA runtime and the frameworks use. */
#include "lib/device/gpu.h"
#include "lib/runtime/locate.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

enum { GET_DEVICE = CKJ_GPU_OWN, GET_ATTRIBUTE, RETAIN_CONTEXT, RELEASE_CONTEXT, SET_ATTRIBUTE };
enum {
    MULTIPROCESSOR_COUNT = 16,
    CAPABILITY_MAJOR = 75,
    CAPABILITY_MINOR = 76,
    MAX_DYNAMIC_SHARED_BYTES = 8
};

static const char *error_name(const ckj_gpu *gpu, int code)
{
    const char *name = NULL;
    CKJ_GPU_FUNCTION(gpu, CKJ_GPU_ERROR_NAME, int, const char **)(code, &name);
    return name ? name : "an unknown error";
}

static ckj_status get_attribute(const ckj_gpu *gpu, int device, int attribute, int *value,
                                ckj_error *error)
{
    const int code =
        CKJ_GPU_FUNCTION(gpu, GET_ATTRIBUTE, int *, int, int)(value, attribute, device);
    return ckj_gpu_check(gpu, GET_ATTRIBUTE, code, error);
}

/* PTX runs on every later GPU, so each takes the latest target that has no more shared memory than
 * it: 163 KiB at 8.0 and 8.7, 227 KiB from 9.0 to 11.0, and otherwise 99 KiB. */
static int get_target_number(int capability)
{
    if (capability >= 120)
        return 120;
    if (capability >= 90)
        return 90;
    return capability == 87 ? 80 : capability == 88 ? 86 : capability;
}

static ckj_status attach(ckj_gpu *gpu, ckj_error *error)
{
    int device, major, minor;
    int code = CKJ_GPU_FUNCTION(gpu, GET_DEVICE, int *, int)(&device, gpu->index);
    CKJ_TRY(ckj_gpu_check(gpu, GET_DEVICE, code, error));
    CKJ_TRY(get_attribute(gpu, device, MULTIPROCESSOR_COUNT, &gpu->head.units, error));
    CKJ_TRY(get_attribute(gpu, device, CAPABILITY_MAJOR, &major, error));
    CKJ_TRY(get_attribute(gpu, device, CAPABILITY_MINOR, &minor, error));
    snprintf(gpu->head.target, sizeof gpu->head.target, "sm_%d",
             get_target_number(10 * major + minor));
    gpu->index = device;
    code = CKJ_GPU_FUNCTION(gpu, RETAIN_CONTEXT, intptr_t *, int)(&gpu->self, device);
    return ckj_gpu_check(gpu, RETAIN_CONTEXT, code, error);
}

static void detach(const ckj_gpu *gpu)
{
    CKJ_GPU_FUNCTION(gpu, RELEASE_CONTEXT, int)(gpu->index);
}

static int get_current(const ckj_gpu *gpu, intptr_t *current)
{
    return CKJ_GPU_FUNCTION(gpu, CKJ_GPU_GET_CURRENT, intptr_t *)(current);
}

static int set_current(const ckj_gpu *gpu, intptr_t current)
{
    return CKJ_GPU_FUNCTION(gpu, CKJ_GPU_SET_CURRENT, intptr_t)(current);
}

/* A launch may only ask for more than 48 KiB of shared memory once the function has opted in. */
static ckj_status allow_shared_memory(const ckj_gpu *gpu, void *function,
                                      const ckj_signature *signature, ckj_error *error)
{
    const int code = CKJ_GPU_FUNCTION(gpu, SET_ATTRIBUTE, void *, int, int)(
        function, MAX_DYNAMIC_SHARED_BYTES, signature->launch_lds_bytes);
    return code ? ckj_fail(error, CKJ_DEVICE_FAILED,
                           "the GPU refuses a block %d bytes of shared memory: %s",
                           signature->launch_lds_bytes, error_name(gpu, code))
                : CKJ_OK;
}

static const ckj_gpu_driver cuda = {
    .name = "CUDA",
    .symbols =
        {
            [CKJ_GPU_INIT] = "cuInit",
            [CKJ_GPU_COUNT_DEVICES] = "cuDeviceGetCount",
            [CKJ_GPU_LOAD_MODULE] = "cuModuleLoadData",
            [CKJ_GPU_UNLOAD_MODULE] = "cuModuleUnload",
            [CKJ_GPU_GET_FUNCTION] = "cuModuleGetFunction",
            [CKJ_GPU_LAUNCH] = "cuLaunchKernel",
            [CKJ_GPU_ALLOC] = "cuMemAlloc_v2",
            [CKJ_GPU_FREE] = "cuMemFree_v2",
            [CKJ_GPU_UPLOAD] = "cuMemcpyHtoD_v2",
            [CKJ_GPU_DOWNLOAD] = "cuMemcpyDtoH_v2",
            [CKJ_GPU_SYNC_STREAM] = "cuStreamSynchronize",
            [CKJ_GPU_SYNC_DEVICE] = "cuCtxSynchronize",
            [CKJ_GPU_CREATE_EVENT] = "cuEventCreate",
            [CKJ_GPU_DESTROY_EVENT] = "cuEventDestroy_v2",
            [CKJ_GPU_RECORD_EVENT] = "cuEventRecord",
            [CKJ_GPU_SYNC_EVENT] = "cuEventSynchronize",
            [CKJ_GPU_ELAPSED] = "cuEventElapsedTime",
            [CKJ_GPU_IS_CAPTURING] = "cuStreamIsCapturing",
            [CKJ_GPU_EXCHANGE_CAPTURE_MODE] = "cuThreadExchangeStreamCaptureMode",
            [CKJ_GPU_GET_CURRENT] = "cuCtxGetCurrent",
            [CKJ_GPU_SET_CURRENT] = "cuCtxSetCurrent",
            [CKJ_GPU_ERROR_NAME] = "cuGetErrorName",
            [GET_DEVICE] = "cuDeviceGet",
            [GET_ATTRIBUTE] = "cuDeviceGetAttribute",
            [RETAIN_CONTEXT] = "cuDevicePrimaryCtxRetain",
            [RELEASE_CONTEXT] = "cuDevicePrimaryCtxRelease_v2",
            [SET_ATTRIBUTE] = "cuFuncSetAttribute",
        },
    .end_of_extra = NULL,
    .error_name = error_name,
    .attach = attach,
    .get_current = get_current,
    .set_current = set_current,
    .detach = detach,
    .prepare = allow_shared_memory,
};

ckj_status ckj_cuda_open(int index, ckj_device **device, bool *is_absent, ckj_error *error)
{
    const char *named = ckj_setting("CKJ_CUDA");
    void *library = dlopen(named ? named : "libcuda.so.1", RTLD_LAZY);
    *is_absent = !named && access("/dev/nvidiactl", F_OK) != 0;
    if (!library)
        return ckj_fail(error, CKJ_UNAVAILABLE,
                        "no NVIDIA GPU can be used without CUDA's driver%s (%s)",
                        named ? "; correct CKJ_CUDA" : "", dlerror());
    return ckj_gpu_open(&cuda, library, index, device, is_absent, error);
}
