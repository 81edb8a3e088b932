/* The host device as libckjit sees it: memory, a clock, and the executor plugin, which is loaded
 * with the first kernel and stays for the life of the process, as LLVM cannot be unloaded. */
#include "lib/device/device.h"
#include "lib/device/host/executor.h"
#include "lib/runtime/locate.h"
#include "lib/runtime/thread.h"

#include <dlfcn.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

/* The sanitizer poisons this much of a new block; the rest may be meant to stay sparse. */
enum { POISONED_BYTES = 64 << 20 };

typedef struct {
    ckj_device head;
    bool sanitize;
    const ckj_host_executor *_Atomic executor;
    pthread_rwlock_t heap_lock; /* a sanitized launch holds it for reading */
    ckj_host_block *blocks;
    size_t block_count;
} host_device;

static host_device *host_of(ckj_device *device)
{
    return (host_device *)device;
}

static ckj_status open_executor(host_device *host, ckj_error *error)
{
    char path[PATH_MAX];
    CKJ_TRY(ckj_locate_part("ckjit-host.so", path, error));
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    const ckj_host_executor *executor = plugin ? dlsym(plugin, "ckj_executor") : NULL;
    if (!executor)
        return ckj_fail(error, CKJ_UNAVAILABLE, "the host device cannot start: %s", dlerror());
    if (strcmp(executor->version, CKJ_VERSION) != 0)
        return ckj_fail(error, CKJ_UNAVAILABLE, "%s is from ck-jit %s, but the library is %s", path,
                        executor->version, CKJ_VERSION);
    host->executor = executor;
    return CKJ_OK;
}

static ckj_status host_load(ckj_device *device, const ckj_signature *signature, const void *image,
                            size_t size, void **function, ckj_error *error)
{
    (void)size;
    host_device *host = host_of(device);
    if (!host->executor)
        CKJ_TRY(open_executor(host, error));
    ckj_host_program *program;
    CKJ_TRY(host->executor->load(device->target, signature, image, &program, error));
    *function = program;
    return CKJ_OK;
}

/* LLVM creates many of its static objects at their first use. A failure here recurs at the first
 * real load, which reports it. */
static void host_warm_up(ckj_device *device)
{
    static const ckj_signature signature = {.name = "warm_up", .threads = 1, .param_count = 1};
    static const char text[] = "define void @warm_up(ptr addrspace(1) %p) {\n"
                               "  %x = load half, ptr addrspace(1) %p\n"
                               "  %y = fmul half %x, %x\n"
                               "  store half %y, ptr addrspace(1) %p\n"
                               "  ret void\n"
                               "}\n";
    void *function;
    if (host_load(device, &signature, text, sizeof text - 1, &function, NULL) == CKJ_OK)
        host_of(device)->executor->unload(function);
}

static void host_unload(ckj_device *device, void *function)
{
    host_of(device)->executor->unload(function);
}

typedef struct {
    host_device *host;
    void *function;
    const ckj_launch *launch;
} dispatch;

static ckj_status run_dispatch(void *user, ckj_error *error)
{
    const dispatch *d = user;
    host_device *host = d->host;
    if (!host->sanitize)
        return host->executor->run(d->function, d->launch, NULL, error);
    pthread_rwlock_rdlock(&host->heap_lock);
    const ckj_host_heap heap = {host->blocks, host->block_count};
    const ckj_status status = host->executor->run(d->function, d->launch, &heap, error);
    pthread_rwlock_unlock(&host->heap_lock);
    return status;
}

static ckj_status host_launch(ckj_device *device, void *function, const ckj_signature *signature,
                              const ckj_launch *launch, ckj_stream stream, ckj_error *error)
{
    (void)signature, (void)stream;
    return ckj_call_with_large_stack(run_dispatch, &(dispatch){host_of(device), function, launch},
                                     error);
}

static void unmap_block(void *memory, size_t bytes)
{
    munmap((char *)memory - CKJ_HOST_MARGIN, bytes + (size_t)2 * CKJ_HOST_MARGIN);
}

static bool record_block(host_device *host, void *memory, size_t bytes)
{
    pthread_rwlock_wrlock(&host->heap_lock);
    ckj_host_block *blocks = reallocarray(host->blocks, host->block_count + 1, sizeof *blocks);
    if (blocks) {
        blocks[host->block_count++] = (ckj_host_block){(uintptr_t)memory, bytes};
        host->blocks = blocks;
    }
    pthread_rwlock_unlock(&host->heap_lock);
    return blocks != NULL;
}

static ckj_status host_alloc(ckj_device *device, size_t bytes, void **memory, ckj_error *error)
{
    size_t length;
    char *mapping = MAP_FAILED;
    if (!__builtin_add_overflow(bytes, 2 * CKJ_HOST_MARGIN, &length))
        mapping = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return ckj_fail(error, CKJ_NO_MEMORY, "the host cannot allocate %zu bytes", bytes);
    char *block = mapping + CKJ_HOST_MARGIN;
    if (!record_block(host_of(device), block, bytes)) {
        unmap_block(block, bytes);
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    }
    if (host_of(device)->sanitize)
        memset(block, 0xFF, bytes < POISONED_BYTES ? bytes : POISONED_BYTES);
    *memory = block;
    return CKJ_OK;
}

static void host_free(ckj_device *device, void *memory)
{
    host_device *host = host_of(device);
    pthread_rwlock_wrlock(&host->heap_lock);
    for (size_t i = 0; i < host->block_count; i++)
        if (host->blocks[i].start == (uintptr_t)memory) {
            unmap_block(memory, host->blocks[i].bytes);
            host->blocks[i] = host->blocks[--host->block_count];
            break;
        }
    pthread_rwlock_unlock(&host->heap_lock);
}

static ckj_status host_copy(ckj_device *device, void *to, const void *from, size_t bytes,
                            ckj_error *error)
{
    (void)device, (void)error;
    if (bytes)
        memmove(to, from, bytes);
    return CKJ_OK;
}

static ckj_status host_synchronize(ckj_device *device, ckj_stream stream, ckj_error *error)
{
    (void)device, (void)stream, (void)error;
    return CKJ_OK;
}

static ckj_status host_time(ckj_device *device, ckj_stream stream,
                            ckj_status (*enqueue)(void *user, ckj_error *error), void *user,
                            double *microseconds, ckj_error *error)
{
    (void)device, (void)stream;
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    CKJ_TRY(enqueue(user, error));
    clock_gettime(CLOCK_MONOTONIC, &end);
    *microseconds =
        (double)(end.tv_sec - start.tv_sec) * 1e6 + (double)(end.tv_nsec - start.tv_nsec) / 1e3;
    return CKJ_OK;
}

/* As on a GPU, memory that the caller has not freed outlives the device. */
static void host_close(ckj_device *device)
{
    host_device *host = host_of(device);
    pthread_rwlock_destroy(&host->heap_lock);
    free(host->blocks);
    free(host);
}

static const ckj_device_ops host_ops = {
    .close = host_close,
    .load = host_load,
    .unload = host_unload,
    .launch = host_launch,
    .warm_up = host_warm_up,
    .alloc = host_alloc,
    .free = host_free,
    .upload = host_copy,
    .download = host_copy,
    .synchronize = host_synchronize,
    .time = host_time,
};

ckj_status ckj_host_open(const char *target, bool sanitize, ckj_device **device, ckj_error *error)
{
    host_device *host = calloc(1, sizeof *host);
    if (!host)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    host->head.ops = &host_ops;
    snprintf(host->head.target, sizeof host->head.target, "%s", target);
    host->sanitize = sanitize;
    pthread_rwlock_init(&host->heap_lock, NULL);
    *device = &host->head;
    return CKJ_OK;
}
