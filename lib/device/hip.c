/* AMD's GPUs, through HIP 6 or 7. */
#include "lib/device/gpu.h"
#include "lib/runtime/locate.h"

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

/* The device file of AMD's kernel driver, and that of any vendor's GPU under WSL. */
#define KFD_PATH "/dev/kfd"
#define WSL_GPU_PATH "/dev/dxg"

enum { GET_PROPERTIES = CKJ_GPU_OWN };

/* The parts that matter of hipDeviceProp_tR0600. */
typedef struct {
    alignas(8) char before_units[388];
    int units;
    char before_name[768];
    char name[256];
    char rest[56];
} properties;

static_assert(offsetof(properties, name) == 1160 && sizeof(properties) == 1472, "HIP's layout");

static const char *const libraries[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so"};

static const char *error_name(const ckj_gpu *gpu, int code)
{
    return ((const char *(*)(int))gpu->calls[CKJ_GPU_ERROR_NAME])(code);
}

static ckj_status attach(ckj_gpu *gpu, ckj_error *error)
{
    properties chip = {0};
    const int code = CKJ_GPU_FUNCTION(gpu, GET_PROPERTIES, properties *, int)(&chip, gpu->index);
    CKJ_TRY(ckj_gpu_check(gpu, GET_PROPERTIES, code, error));
    snprintf(gpu->head.target, sizeof gpu->head.target, "%.63s", chip.name);
    gpu->head.units = chip.units;
    gpu->self = gpu->index;
    return CKJ_OK;
}

static int get_current(const ckj_gpu *gpu, intptr_t *current)
{
    int index = 0;
    const int code = CKJ_GPU_FUNCTION(gpu, CKJ_GPU_GET_CURRENT, int *)(&index);
    *current = index;
    return code;
}

static int set_current(const ckj_gpu *gpu, intptr_t current)
{
    return CKJ_GPU_FUNCTION(gpu, CKJ_GPU_SET_CURRENT, int)((int)current);
}

static const ckj_gpu_driver hip = {
    .name = "HIP",
    .symbols =
        {
            [CKJ_GPU_INIT] = "hipInit",
            [CKJ_GPU_COUNT_DEVICES] = "hipGetDeviceCount",
            [CKJ_GPU_LOAD_MODULE] = "hipModuleLoadData",
            [CKJ_GPU_UNLOAD_MODULE] = "hipModuleUnload",
            [CKJ_GPU_GET_FUNCTION] = "hipModuleGetFunction",
            [CKJ_GPU_LAUNCH] = "hipModuleLaunchKernel",
            [CKJ_GPU_ALLOC] = "hipMalloc",
            [CKJ_GPU_FREE] = "hipFree",
            [CKJ_GPU_UPLOAD] = "hipMemcpyHtoD",
            [CKJ_GPU_DOWNLOAD] = "hipMemcpyDtoH",
            [CKJ_GPU_SYNC_STREAM] = "hipStreamSynchronize",
            [CKJ_GPU_SYNC_DEVICE] = "hipDeviceSynchronize",
            [CKJ_GPU_CREATE_EVENT] = "hipEventCreateWithFlags",
            [CKJ_GPU_DESTROY_EVENT] = "hipEventDestroy",
            [CKJ_GPU_RECORD_EVENT] = "hipEventRecord",
            [CKJ_GPU_SYNC_EVENT] = "hipEventSynchronize",
            [CKJ_GPU_ELAPSED] = "hipEventElapsedTime",
            [CKJ_GPU_IS_CAPTURING] = "hipStreamIsCapturing",
            [CKJ_GPU_EXCHANGE_CAPTURE_MODE] = "hipThreadExchangeStreamCaptureMode",
            [CKJ_GPU_GET_CURRENT] = "hipGetDevice",
            [CKJ_GPU_SET_CURRENT] = "hipSetDevice",
            [CKJ_GPU_ERROR_NAME] = "hipGetErrorName",
            [GET_PROPERTIES] = "hipGetDevicePropertiesR0600",
        },
    .end_of_extra = (void *)3,
    .error_name = error_name,
    .attach = attach,
    .get_current = get_current,
    .set_current = set_current,
};

static void *open_by_name(int flags)
{
    void *library = NULL;
    for (size_t i = 0; !library && i < COUNT_OF(libraries); i++)
        library = dlopen(libraries[i], RTLD_LAZY | flags);
    return library;
}

/* The caller's streams and pointers belong to the HIP that it has loaded, so that comes first. */
static void *open_library(void)
{
    const char *named = ckj_setting("CKJ_HIP");
    if (named)
        return dlopen(named, RTLD_LAZY);
    void *library = open_by_name(RTLD_NOLOAD);
    char path[PATH_MAX];
    for (size_t i = 0; !library && i < COUNT_OF(libraries); i++)
        if (ckj_locate_library(libraries[i], path))
            return dlopen(path, RTLD_LAZY);
    return library ? library : open_by_name(0);
}

bool ckj_hip_is_likely(void)
{
    return ckj_setting("CKJ_HIP") || open_by_name(RTLD_NOLOAD) || access(KFD_PATH, F_OK) == 0 ||
           access(WSL_GPU_PATH, F_OK) == 0;
}

ckj_status ckj_hip_open(int index, ckj_device **device, bool *is_absent, ckj_error *error)
{
    const bool has_driver = access(KFD_PATH, F_OK) == 0, is_named = ckj_setting("CKJ_HIP");
    void *library = open_library();
    *is_absent = !has_driver && !is_named;
    if (!library)
        return ckj_fail(error, CKJ_UNAVAILABLE,
                        "no AMD GPU can be used without HIP; install ROCm, or %s (%s)",
                        is_named ? "correct CKJ_HIP" : "set ROCM_PATH", dlerror());
    const ckj_status status = ckj_gpu_open(&hip, library, index, device, is_absent, error);
    if (!*is_absent || !has_driver || eaccess(KFD_PATH, R_OK | W_OK) == 0)
        return status;
    *is_absent = false;
    return ckj_fail(error, CKJ_UNAVAILABLE,
                    "the AMD GPU cannot be used without read and write access to " KFD_PATH);
}
