/* Loads, launches and unloads kernels on a GPU, without disturbing any stream capture. */
#include "lib/device/gpu_kernel.h"
#include "lib/device/gpu.h"

#include <pthread.h>
#include <stdlib.h>

/* These have the same values in both drivers. */
enum { PER_THREAD_STREAM = 2, RELAXED_CAPTURE_MODE = 2, NOT_READY = 600 };
enum { FIRST_CAPTURE_ERROR = 900, LAST_CAPTURE_ERROR = 908 };

enum { MAX_TRACKED_STREAMS = 32 };

/* The event after a kernel's last launch on one stream. */
typedef struct {
    ckj_stream stream;
    pthread_t thread; /* tells per-thread streams apart, which share one handle */
    void *event;
} marker;

typedef struct {
    void *module, *function;
    pthread_mutex_t lock; /* of the markers */
    int marker_count;
    marker markers[MAX_TRACKED_STREAMS];
} loaded;

/* In a thread's default mode, a module call during any thread's capture invalidates that capture.
 * Returns the previous mode. */
static int set_capture_mode(const ckj_gpu *gpu, int mode)
{
    CKJ_GPU_FUNCTION(gpu, CKJ_GPU_EXCHANGE_CAPTURE_MODE, int *)(&mode);
    return mode;
}

/* One at a time: two loads at once can hang HIP 6.3 on AMD's emulator. */
static ckj_status load_module(const ckj_gpu *gpu, const void *image, void **module,
                              ckj_error *error)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    const ckj_status status =
        CKJ_CALL_GPU(CKJ_GPU_LOAD_MODULE, (void **, const void *), module, image);
    pthread_mutex_unlock(&lock);
    return status;
}

static ckj_status load_function(const ckj_gpu *gpu, const ckj_signature *signature,
                                const void *image, loaded *kernel, ckj_error *error)
{
    CKJ_TRY(load_module(gpu, image, &kernel->module, error));
    ckj_status status = CKJ_CALL_GPU(CKJ_GPU_GET_FUNCTION, (void **, void *, const char *),
                                     &kernel->function, kernel->module, signature->name);
    if (status == CKJ_OK && gpu->driver->prepare)
        status = gpu->driver->prepare(gpu, kernel->function, signature, error);
    if (status != CKJ_OK)
        CKJ_GPU_FUNCTION(gpu, CKJ_GPU_UNLOAD_MODULE, void *)(kernel->module);
    return status;
}

ckj_status ckj_load_gpu_kernel(ckj_device *device, const ckj_signature *signature,
                               const void *image, size_t size, void **function, ckj_error *error)
{
    (void)size;
    const ckj_gpu *gpu = (ckj_gpu *)device;
    intptr_t previous;
    CKJ_TRY(ckj_enter_gpu(gpu, &previous, error));
    const int capture_mode = set_capture_mode(gpu, RELAXED_CAPTURE_MODE);
    loaded *kernel = calloc(1, sizeof *kernel);
    const ckj_status status = kernel ? load_function(gpu, signature, image, kernel, error)
                                     : ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    set_capture_mode(gpu, capture_mode);
    if (status == CKJ_OK) {
        pthread_mutex_init(&kernel->lock, NULL);
        *function = kernel;
    } else {
        free(kernel);
    }
    return ckj_leave_gpu(gpu, previous, status);
}

void ckj_unload_gpu_kernel(ckj_device *device, void *function)
{
    const ckj_gpu *gpu = (ckj_gpu *)device;
    loaded *kernel = function;
    intptr_t previous;
    if (!gpu->may_be_running && ckj_enter_gpu(gpu, &previous, NULL) == CKJ_OK) {
        const int capture_mode = set_capture_mode(gpu, RELAXED_CAPTURE_MODE);
        for (int i = 0; i < kernel->marker_count; i++)
            CKJ_GPU_FUNCTION(gpu, CKJ_GPU_DESTROY_EVENT, void *)(kernel->markers[i].event);
        CKJ_GPU_FUNCTION(gpu, CKJ_GPU_UNLOAD_MODULE, void *)(kernel->module);
        set_capture_mode(gpu, capture_mode);
        (void)ckj_leave_gpu(gpu, previous, CKJ_OK);
    }
    pthread_mutex_destroy(&kernel->lock);
    free(kernel);
}

ckj_status ckj_launch_gpu_kernel(ckj_device *device, void *function, const ckj_signature *signature,
                                 const ckj_launch *bound, ckj_stream stream, ckj_error *error)
{
    const ckj_gpu *gpu = (ckj_gpu *)device;
    size_t size = bound->count * sizeof bound->args[0];
    void *extra[] = {(void *)1, (void *)bound->args, (void *)2, &size, gpu->driver->end_of_extra};
    intptr_t previous;
    CKJ_TRY(ckj_enter_gpu(gpu, &previous, error));
    return ckj_leave_gpu(gpu, previous,
                         CKJ_CALL_GPU(CKJ_GPU_LAUNCH,
                                      (void *, unsigned, unsigned, unsigned, int, int, int, int,
                                       void *, void **, void **),
                                      ((loaded *)function)->function, bound->grid[0],
                                      bound->grid[1], bound->grid[2], signature->threads, 1, 1,
                                      signature->launch_lds_bytes, stream, NULL,
                                      size ? extra : NULL));
}

/* hipEventQuery reads the event's stream, which may be destroyed, and in several releases
 * invalidates captures even in the relaxed mode. Asking for the elapsed time does neither. */
static bool is_pending(const ckj_gpu *gpu, const marker *m)
{
    float milliseconds;
    const int capture_mode = set_capture_mode(gpu, RELAXED_CAPTURE_MODE);
    const int code = CKJ_GPU_FUNCTION(gpu, CKJ_GPU_ELAPSED, float *, void *,
                                      void *)(&milliseconds, m->event, m->event);
    set_capture_mode(gpu, capture_mode);
    return code == NOT_READY || (code >= FIRST_CAPTURE_ERROR && code <= LAST_CAPTURE_ERROR);
}

/* The stream's own marker, else a new one, else one that has passed; NULL if there is none. */
static marker *find_marker(const ckj_gpu *gpu, loaded *kernel, ckj_stream stream)
{
    marker *const end = kernel->markers + kernel->marker_count;
    for (marker *m = kernel->markers; m < end; m++)
        if (m->stream == stream &&
            ((uintptr_t)stream != PER_THREAD_STREAM || pthread_equal(m->thread, pthread_self())))
            return m;
    if (kernel->marker_count < MAX_TRACKED_STREAMS &&
        CKJ_GPU_FUNCTION(gpu, CKJ_GPU_CREATE_EVENT, void **, unsigned)(&end->event, 0) == 0)
        return &kernel->markers[kernel->marker_count++];
    for (marker *m = kernel->markers; m < end; m++)
        if (!is_pending(gpu, m))
            return m;
    return NULL;
}

static bool record_marker(const ckj_gpu *gpu, loaded *kernel, ckj_stream stream)
{
    int capture_status = 0;
    if (CKJ_GPU_FUNCTION(gpu, CKJ_GPU_IS_CAPTURING, void *, int *)(stream, &capture_status) ||
        capture_status)
        return false;
    marker *m = find_marker(gpu, kernel, stream);
    if (!m)
        return false;
    m->stream = stream;
    m->thread = pthread_self();
    return CKJ_GPU_FUNCTION(gpu, CKJ_GPU_RECORD_EVENT, void *, void *)(m->event, stream) == 0;
}

bool ckj_track_gpu_launch(ckj_device *device, void *function, ckj_stream stream)
{
    const ckj_gpu *gpu = (ckj_gpu *)device;
    loaded *kernel = function;
    intptr_t previous;
    if (ckj_enter_gpu(gpu, &previous, NULL) != CKJ_OK)
        return false;
    pthread_mutex_lock(&kernel->lock);
    const bool is_tracked = record_marker(gpu, kernel, stream);
    pthread_mutex_unlock(&kernel->lock);
    (void)ckj_leave_gpu(gpu, previous, CKJ_OK);
    return is_tracked;
}

/* Nobody holds the kernel, so no launch changes its markers meanwhile. */
bool ckj_is_gpu_kernel_running(ckj_device *device, void *function)
{
    const ckj_gpu *gpu = (ckj_gpu *)device;
    const loaded *kernel = function;
    intptr_t previous;
    if (ckj_enter_gpu(gpu, &previous, NULL) != CKJ_OK)
        return true;
    bool is_running = false;
    for (int i = 0; !is_running && i < kernel->marker_count; i++)
        is_running = is_pending(gpu, &kernel->markers[i]);
    (void)ckj_leave_gpu(gpu, previous, CKJ_OK);
    return is_running;
}

/* During a capture the drivers return without waiting. After any other error nothing runs. */
void ckj_drain_gpu(ckj_device *device)
{
    ckj_gpu *gpu = (ckj_gpu *)device;
    intptr_t previous;
    if (ckj_enter_gpu(gpu, &previous, NULL) != CKJ_OK)
        return;
    const int code = CKJ_GPU_FUNCTION(gpu, CKJ_GPU_SYNC_DEVICE, void)();
    gpu->may_be_running = code >= FIRST_CAPTURE_ERROR && code <= LAST_CAPTURE_ERROR;
    (void)ckj_leave_gpu(gpu, previous, CKJ_OK);
}
