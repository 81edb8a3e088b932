/* A context binds one device and target to the compilers and caches. Every call on it is
 * thread-safe. For several GPUs, make a context for each. */
#ifndef CKJIT_CONTEXT_H
#define CKJIT_CONTEXT_H

#include <ckjit/core.h>

typedef struct ckj_context ckj_context;

/* A hipStream_t or a CUstream; NULL is the default stream. The host device ignores it. */
typedef void *ckj_stream;

typedef enum ckj_device_kind {
    CKJ_DEVICE_AUTO, /* the GPU; the host only on a machine that has none */
    CKJ_DEVICE_HOST, /* runs the GPU's LLVM IR on the CPU, lane by lane */
    CKJ_DEVICE_HIP,
    CKJ_DEVICE_CUDA,
    CKJ_DEVICE_NONE, /* compiles and caches, but cannot launch */
} ckj_device_kind;

typedef enum ckj_compiler {
    CKJ_COMPILER_AUTO, /* comgr where it compiles the kernel correctly, else LLVM */
    CKJ_COMPILER_COMGR,
    CKJ_COMPILER_LLVM,
} ckj_compiler;

typedef struct ckj_options {
    ckj_device_kind device;
    int device_index;
    const char *target; /* default: the device's own, and gfx942 on the host */
    ckj_compiler compiler;
    int sanitize;               /* takes the host device, which checks every access */
    const char *cache_dir;      /* default: $CKJ_CACHE_DIR, else XDG's; "" for no disk cache */
    const char *read_only_dirs; /* colon-separated; default: $CKJ_CACHE_PATH */
    const char *tuning_file;    /* default: $CKJ_TUNING_FILE, else none */
    uint64_t disk_cache_bytes;
    uint64_t memory_cache_bytes;
    int compile_jobs;    /* helper processes; default: one for each core, up to 8 */
    int compile_seconds; /* after which a helper counts as hung */
    void (*log)(void *user, const char *line); /* default: standard error if $CKJ_LOG is 1 */
    void *log_user;
    int64_t compute_units; /* that plans are made for; default: the GPU's, else its usual part's */
    uint64_t reserved[7];
} ckj_options;

/* `options` may be NULL. Release a context's kernels and operations before destroying it.
 * Destroying one that has launched on a GPU waits for that GPU, so do it outside graph captures. */
CKJ_API ckj_status ckj_context_create(const ckj_options *options, ckj_context **context,
                                      ckj_error *error);
CKJ_API void ckj_context_destroy(ckj_context *context);

/* What the options resolved to. The target is a plain name, such as "gfx942". */
CKJ_API const char *ckj_context_target(const ckj_context *context);
CKJ_API ckj_device_kind ckj_context_device(const ckj_context *context);
CKJ_API int ckj_context_compute_units(const ckj_context *context); /* 0 for the usual part's */

/* Device memory for programs that do not call HIP or CUDA themselves. The copies are blocking. */
CKJ_API ckj_status ckj_device_alloc(ckj_context *context, size_t bytes, void **memory,
                                    ckj_error *error);
CKJ_API void ckj_device_free(ckj_context *context, void *memory);
CKJ_API ckj_status ckj_upload(ckj_context *context, void *device, const void *host, size_t bytes,
                              ckj_error *error);
CKJ_API ckj_status ckj_download(ckj_context *context, void *host, const void *device, size_t bytes,
                                ckj_error *error);
CKJ_API ckj_status ckj_synchronize(ckj_context *context, ckj_stream stream, ckj_error *error);

/* Times what `enqueue` puts on the stream: with device events on a GPU, by the clock on the host.
 */
CKJ_API ckj_status ckj_time(ckj_context *context, ckj_stream stream,
                            ckj_status (*enqueue)(void *user, ckj_error *error), void *user,
                            double *microseconds, ckj_error *error);

#endif
