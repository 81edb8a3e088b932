#include "tests/mocks/driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ALSO(function, name) extern typeof(function)(name) __attribute__((alias(#function)))

enum {
    INVALID_VALUE = 1,
    WRONG_DEVICE = 400,
    NOT_READY = 600,
    NOT_WHILE_CAPTURING = 900,
    RELAXED_MODE = 2,
    FREE_SHARED_BYTES = 48 << 10
};

mock_state mock = {
    .device_count = 2, .chips = {"gfx942:sramecc+:xnack-", "gfx1100"}, .capability = 90};

/* A HIP device's number; or a CUDA context, which is one more than that, and 0 for none. */
static thread_local intptr_t current;

typedef struct {
    intptr_t owner;
    unsigned shared_bytes;
    int last_launch;
    bool is_in_graph;
} module;

static thread_local int capture_mode;

static int may_work(void)
{
    if (!mock.capturing)
        return mock.failure;
    mock.is_capture_invalid = true;
    return NOT_WHILE_CAPTURING;
}

static int may_use_modules(void)
{
    return capture_mode == RELAXED_MODE ? mock.failure : may_work();
}

int hipThreadExchangeStreamCaptureMode(int *mode)
{
    const int previous = capture_mode;
    capture_mode = *mode;
    *mode = previous;
    return 0;
}

int hipStreamIsCapturing(void *stream, int *status)
{
    *status = mock.capturing && stream;
    return 0;
}

int hipInit(unsigned flags)
{
    return mock.device_count ? mock.init_failure : MOCK_NO_DEVICE;
}

int hipGetDeviceCount(int *count)
{
    *count = mock.device_count;
    return 0;
}

int hipGetDevicePropertiesR0600(char *properties, int device)
{
    memset(properties, 0, 1472);
    memcpy(properties + 388, &(int){100 + device}, sizeof(int));
    snprintf(properties + 1160, 256, "%s", mock.chips[device]);
    return 0;
}

int hipGetDevice(int *device)
{
    *device = (int)current;
    return 0;
}

int hipSetDevice(int device)
{
    current = device;
    return 0;
}

const char *hipGetErrorName(int code)
{
    switch (code) {
    case MOCK_OUT_OF_MEMORY:
        return "hipErrorOutOfMemory";
    case MOCK_NO_DEVICE:
        return "hipErrorNoDevice";
    case MOCK_BAD_IMAGE:
        return "hipErrorInvalidImage";
    case MOCK_LAUNCH_FAILED:
        return "hipErrorLaunchFailure";
    default:
        return "hipErrorUnknown";
    }
}

int hipModuleLoadData(module **loaded, const char *image)
{
    if (may_use_modules())
        return may_use_modules();
    if (strncmp(image, "\177ELF", 4) != 0 && !strstr(image, ".entry"))
        return MOCK_BAD_IMAGE;
    *loaded = malloc(sizeof **loaded);
    **loaded = (module){current, .shared_bytes = FREE_SHARED_BYTES};
    mock.modules++;
    return 0;
}

int hipModuleUnload(module *loaded)
{
    if (may_use_modules() == NOT_WHILE_CAPTURING)
        return NOT_WHILE_CAPTURING;
    mock.unsafe_unloads += loaded->is_in_graph || loaded->last_launch > mock.finished_launches;
    free(loaded);
    mock.modules--;
    return 0;
}

int hipModuleGetFunction(module **function, module *loaded, const char *name)
{
    *function = loaded;
    return 0;
}

static int launch(module *function, const unsigned grid[3], unsigned threads, unsigned shared_bytes,
                  void *stream, void **extra, uintptr_t end)
{
    if (function->owner != current)
        return WRONG_DEVICE;
    if (!grid[0] || !grid[1] || !grid[2] || shared_bytes > function->shared_bytes ||
        (uintptr_t)extra[0] != 1 || (uintptr_t)extra[2] != 2 || (uintptr_t)extra[4] != end)
        return INVALID_VALUE;
    if ((uint64_t)grid[0] * threads > UINT32_MAX || grid[1] > UINT16_MAX || grid[2] > UINT16_MAX)
        return INVALID_VALUE;
    function->last_launch = ++mock.launches;
    function->is_in_graph |= mock.capturing && stream;
    mock.blocks += (uint64_t)grid[0] * grid[1] * grid[2];
    mock.last.device = (int)current;
    memcpy(mock.last.grid, grid, sizeof mock.last.grid);
    mock.last.threads = threads;
    mock.last.shared_bytes = shared_bytes;
    mock.last.stream = stream;
    mock.last.size = *(size_t *)extra[3];
    memcpy(mock.last.args, extra[1], mock.last.size);
    return mock.failure;
}

int hipModuleLaunchKernel(module *function, unsigned x, unsigned y, unsigned z, unsigned threads,
                          unsigned threads_y, unsigned threads_z, unsigned shared_bytes,
                          void *stream, void **params, void **extra)
{
    return launch(function, (unsigned[]){x, y, z}, threads * threads_y * threads_z, shared_bytes,
                  stream, extra, 3);
}

int cuLaunchKernel(module *function, unsigned x, unsigned y, unsigned z, unsigned threads,
                   unsigned threads_y, unsigned threads_z, unsigned shared_bytes, void *stream,
                   void **params, void **extra)
{
    return launch(function, (unsigned[]){x, y, z}, threads * threads_y * threads_z, shared_bytes,
                  stream, extra, 0);
}

int hipMalloc(void **memory, size_t bytes)
{
    *memory = may_work() ? NULL : malloc(bytes);
    return may_work();
}

int hipFree(void *memory)
{
    free(memory);
    return may_work();
}

int hipMemcpyHtoD(void *to, const void *from, size_t bytes)
{
    memcpy(to, from, bytes);
    return may_work();
}

int hipStreamSynchronize(void *stream)
{
    return may_work();
}

int hipEventSynchronize(const int *event)
{
    if (!mock.capturing && *event > mock.finished_launches)
        mock.finished_launches = *event;
    return may_work();
}

int hipDeviceSynchronize(void)
{
    mock.device_syncs++;
    if (!mock.capturing)
        mock.finished_launches = mock.launches;
    return may_work();
}

/* An event holds the number of launches before it, and each launch takes a millisecond. */
int hipEventCreateWithFlags(int **event, unsigned flags)
{
    *event = malloc(sizeof **event);
    mock.events++;
    return 0;
}

int hipEventDestroy(int *event)
{
    free(event);
    mock.events--;
    return 0;
}

int hipEventRecord(int *event, void *stream)
{
    *event = mock.launches;
    mock.event_records++;
    return 0;
}

int hipEventElapsedTime(float *milliseconds, const int *start, const int *stop)
{
    *milliseconds = (float)(*stop - *start);
    return *stop > mock.finished_launches ? NOT_READY : 0;
}

int cuGetErrorName(int code, const char **name)
{
    *name = code == MOCK_LAUNCH_FAILED ? "CUDA_ERROR_LAUNCH_FAILED" : NULL;
    return !*name;
}

int cuDeviceGet(int *device, int index)
{
    *device = index;
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int device)
{
    *value = attribute == 16 ? 132 : attribute == 75 ? mock.capability / 10 : mock.capability % 10;
    return attribute != 16 && attribute != 75 && attribute != 76;
}

int cuDevicePrimaryCtxRetain(intptr_t *context, int device)
{
    *context = device + 1;
    mock.retained++;
    return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
    mock.retained--;
    return 0;
}

int cuCtxGetCurrent(intptr_t *context)
{
    *context = current;
    return 0;
}

int cuCtxSetCurrent(intptr_t context)
{
    current = context;
    return 0;
}

int cuFuncSetAttribute(module *function, int attribute, int value)
{
    function->shared_bytes = (unsigned)value;
    return attribute != 8;
}

ALSO(hipMemcpyHtoD, hipMemcpyDtoH);
ALSO(hipThreadExchangeStreamCaptureMode, cuThreadExchangeStreamCaptureMode);
ALSO(hipStreamIsCapturing, cuStreamIsCapturing);
ALSO(hipInit, cuInit);
ALSO(hipGetDeviceCount, cuDeviceGetCount);
ALSO(hipModuleLoadData, cuModuleLoadData);
ALSO(hipModuleUnload, cuModuleUnload);
ALSO(hipModuleGetFunction, cuModuleGetFunction);
ALSO(hipMalloc, cuMemAlloc_v2);
ALSO(hipFree, cuMemFree_v2);
ALSO(hipMemcpyHtoD, cuMemcpyHtoD_v2);
ALSO(hipMemcpyHtoD, cuMemcpyDtoH_v2);
ALSO(hipStreamSynchronize, cuStreamSynchronize);
ALSO(hipDeviceSynchronize, cuCtxSynchronize);
ALSO(hipEventCreateWithFlags, cuEventCreate);
ALSO(hipEventDestroy, cuEventDestroy_v2);
ALSO(hipEventRecord, cuEventRecord);
ALSO(hipEventSynchronize, cuEventSynchronize);
ALSO(hipEventElapsedTime, cuEventElapsedTime);
