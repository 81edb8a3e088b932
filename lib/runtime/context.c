/* Creating a context from its options and the environment; its log and its threads. */
#include "lib/cache/disk.h"
#include "lib/compiler/compilers.h"
#include "lib/plan/tuning.h"
#include "lib/runtime/exit_guard.h"
#include "lib/runtime/locate.h"
#include "lib/runtime/runtime.h"
#include "lib/runtime/thread.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_MEMORY_BYTES = 256 << 20, MAX_JOBS = 256, MAX_UNITS = 4096, MAX_LOG_LINE = 2048 };

void ckj_log(const ckj_context *context, const char *format, ...)
{
    if (!context->log)
        return;
    char line[MAX_LOG_LINE];
    va_list args;
    va_start(args, format);
    vsnprintf(line, sizeof line, format, args);
    va_end(args);
    context->log(context->log_user, line);
}

static void log_to_stderr(void *user, const char *line)
{
    (void)user;
    fprintf(stderr, "ck-jit: %s\n", line);
}

static ckj_status check_options(const ckj_options *options, ckj_error *error)
{
    if ((unsigned)options->device > CKJ_DEVICE_NONE)
        return ckj_fail(error, CKJ_INVALID, "there is no kind of device %d", options->device);
    if ((unsigned)options->compiler > CKJ_COMPILER_LLVM)
        return ckj_fail(error, CKJ_INVALID, "there is no compiler %d", options->compiler);
    if (options->device_index < 0 || options->compile_seconds < 0)
        return ckj_fail(error, CKJ_INVALID, "device_index and compile_seconds cannot be negative");
    if ((unsigned)options->compile_jobs > MAX_JOBS)
        return ckj_fail(error, CKJ_INVALID, "compile_jobs is %d, and must be from 0 to %d",
                        options->compile_jobs, MAX_JOBS);
    if ((uint64_t)options->compute_units > MAX_UNITS)
        return ckj_fail(error, CKJ_INVALID, "compute_units must be from 0 to %d", MAX_UNITS);
    for (size_t i = 0; i < COUNT_OF(options->reserved); i++)
        if (options->reserved[i])
            return ckj_fail(error, CKJ_INVALID, "the options' reserved words must be zero");
    return CKJ_OK;
}

static void choose_log(ckj_context *context, const ckj_options *options)
{
    const char *setting = ckj_setting("CKJ_LOG");
    context->log = options->log;
    context->log_user = options->log_user;
    if (!context->log && setting && strcmp(setting, "0") != 0)
        context->log = log_to_stderr;
}

static ckj_status fill(ckj_context *context, const ckj_options *options, ckj_error *error)
{
    choose_log(context, options);
    CKJ_TRY(ckj_context_open_device(context, options, error));
    if (options->compute_units)
        context->units = (int)options->compute_units;
    const char *tuning =
        options->tuning_file ? options->tuning_file : ckj_setting("CKJ_TUNING_FILE");
    if (tuning && tuning[0])
        CKJ_TRY(ckj_tuning_read(context, tuning, &context->tuning, error));
    const uint64_t memory_bytes =
        options->memory_cache_bytes ? options->memory_cache_bytes : DEFAULT_MEMORY_BYTES;
    context->memory = ckj_memory_create(memory_bytes);
    context->resident_budget = (int64_t)(memory_bytes / 2);
    context->disk = ckj_disk_open(options);
    context->compilers = ckj_compilers_create(context->target, options);
    if (!context->memory || !context->disk || !context->compilers)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    ckj_init_task_queue(&context->tasks, ckj_compilers_jobs(context->compilers));
    if (ckj_disk_distrusted(context->disk))
        ckj_log(context, "not using the cache %s, since another user can write there",
                ckj_disk_distrusted(context->disk));
    return CKJ_OK;
}

ckj_status ckj_context_create(const ckj_options *options, ckj_context **context, ckj_error *error)
{
    static const ckj_options defaults;
    if (!context)
        return ckj_fail(error, CKJ_INVALID, "the place for the context is NULL");
    *context = NULL;
    options = options ? options : &defaults;
    CKJ_TRY(check_options(options, error));
    ckj_context *made = calloc(1, sizeof *made);
    if (!made)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    const ckj_status status = fill(made, options, error);
    if (status == CKJ_OK)
        *context = made;
    else
        ckj_context_destroy(made);
    return status;
}

void ckj_context_destroy(ckj_context *context)
{
    if (!context)
        return;
    ckj_close_task_queue(&context->tasks);
    if (context->has_launched)
        context->device->ops->drain(context->device);
    ckj_memory_destroy(context->memory);
    ckj_compilers_destroy(context->compilers);
    ckj_disk_close(context->disk);
    if (context->device)
        context->device->ops->close(context->device);
    free(context->tuning);
    free(context);
}

typedef struct {
    ckj_memory_cache *memory;
    ckj_key key;
    ckj_item_maker *make;
    void *user;
    ckj_item **item;
} cache_miss;

static ckj_status serve_cache_miss(void *user, ckj_error *error)
{
    const cache_miss *miss = user;
    return ckj_memory_get(miss->memory, miss->key, miss->make, miss->user, miss->item, error);
}

ckj_status ckj_get_cached_item(const ckj_context *context, ckj_key key, ckj_item_maker *make,
                               void *user, ckj_item **item, ckj_error *error)
{
    *item = ckj_memory_find(context->memory, key);
    if (*item)
        return CKJ_OK;
    cache_miss miss = {context->memory, key, make, user, item};
    return ckj_call_with_large_stack(serve_cache_miss, &miss, error);
}

static ckj_status warm_up_device(void *user, ckj_error *error)
{
    ckj_device *device = user;
    CKJ_TRY(ckj_begin_guarded_call(error));
    device->ops->warm_up(device);
    ckj_end_guarded_call();
    return CKJ_OK;
}

/* The caller may exit as soon as this returns, so the guard has to be in place before. */
ckj_status ckj_run_in_background(ckj_context *context, ckj_task *task, ckj_error *error)
{
    ckj_device *device = context->device;
    if (device && !context->is_exit_guarded) {
        if (device->ops->warm_up)
            CKJ_TRY(ckj_call_with_large_stack(warm_up_device, device, error));
        ckj_register_exit_guard();
        context->is_exit_guarded = true;
    }
    return ckj_submit_task(&context->tasks, task, error);
}

const char *ckj_context_target(const ckj_context *context)
{
    return context->target->name;
}

ckj_device_kind ckj_context_device(const ckj_context *context)
{
    return context->device_kind;
}

int ckj_context_compute_units(const ckj_context *context)
{
    return context->units;
}
