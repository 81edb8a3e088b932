#include "tools/cache/warm.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

typedef struct {
    ckj_context *context;
    const char *path;
    ckj_problem_list *list;
    atomic_size_t next, done, failed;
    atomic_bool any_invalid;
} warming;

static ckj_status warm_one(ckj_context *context, const char *text, ckj_error *error)
{
    ckj_gemm_case *problem;
    TRY(ckj_gemm_parse(text, &problem, error));
    ckj_gemm *gemm = NULL;
    const ckj_status status = ckj_gemm_prepare(context, &problem->desc, &gemm, error);
    ckj_gemm_release(gemm);
    ckj_free(problem);
    return status;
}

static void *work(void *argument)
{
    warming *job = argument;
    const ckj_problem_list *list = job->list;
    for (size_t i; (i = job->next++) < list->count;) {
        ckj_error error;
        const ckj_status status = warm_one(job->context, list->problems[i], &error);
        if (status == CKJ_OK) {
            printf("[%zu/%zu] %s\n", ++job->done, list->count, list->problems[i]);
            fflush(stdout);
            continue;
        }
        fprintf(stderr, "%s:%zu: %s\n", job->path, list->lines[i], error.message);
        job->failed++;
        if (status == CKJ_INVALID)
            job->any_invalid = true;
    }
    return NULL;
}

static void work_in_parallel(warming *job, int jobs)
{
    pthread_t others[MAX_JOBS];
    int started = 0;
    while (started < jobs - 1 && pthread_create(&others[started], NULL, work, job) == 0)
        started++;
    work(job);
    while (started)
        pthread_join(others[--started], NULL);
}

ckj_status warm(ckj_context *context, const char *path, int jobs, ckj_error *error)
{
    warming job = {context, .path = path};
    TRY(tool_read_list(path, &job.list, error));
    work_in_parallel(&job, jobs);
    ckj_free(job.list);

    ckj_cache_stats stats;
    ckj_cache_get_stats(context, &stats);
    printf("kernels for %s in %s: %" PRIu64 " compiled, %" PRIu64 " already there\n",
           ckj_context_target(context), ckj_cache_dir(context), stats.compiles, stats.disk_hits);
    if (job.failed)
        return tool_fail(error, job.any_invalid ? CKJ_INVALID : CKJ_COMPILE_FAILED,
                         "%zu of %zu problems failed", job.failed, job.failed + job.done);
    if (stats.failed_writes)
        return tool_fail(error, CKJ_IO_FAILED,
                         "cannot write to %s: is it full or read-only? CKJ_LOG=1 gives the cause",
                         ckj_cache_dir(context));
    return CKJ_OK;
}
