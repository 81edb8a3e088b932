#include "lib/compiler/pool.h"

#include "lib/compiler/process.h"
#include "lib/runtime/locate.h"

#include <sched.h>
#include <stdlib.h>

enum { MAX_DEFAULT_JOBS = 8, DEFAULT_SECONDS = 120 };

typedef struct ckj_helper {
    ckj_process process;
    const char *library;
    bool pinned;
    struct ckj_helper *next;
} helper;

static int default_jobs(void)
{
    cpu_set_t cores;
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return MAX_DEFAULT_JOBS; /* there are too many for the set */
    return (int)min64(CPU_COUNT(&cores), MAX_DEFAULT_JOBS);
}

void ckj_pool_init(ckj_pool *pool, int jobs, int seconds)
{
    *pool = (ckj_pool){.jobs = jobs ? jobs : default_jobs(),
                       .seconds = seconds ? seconds : DEFAULT_SECONDS};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_cond_init(&pool->freed, NULL);
}

static void dismiss(helper *worker)
{
    if (worker)
        ckj_process_stop(&worker->process);
    free(worker);
}

void ckj_pool_finish(ckj_pool *pool)
{
    while (pool->idle) {
        helper *worker = pool->idle;
        pool->idle = worker->next;
        dismiss(worker);
    }
    pthread_cond_destroy(&pool->freed);
    pthread_mutex_destroy(&pool->lock);
}

/* Returns an idle helper that suits, if there is one. */
static helper *begin_job(ckj_pool *pool, const char *library, bool pinned)
{
    pthread_mutex_lock(&pool->lock);
    while (pool->busy == pool->jobs)
        pthread_cond_wait(&pool->freed, &pool->lock);
    pool->busy++;
    helper **link = &pool->idle;
    while (*link && ((*link)->library != library || (*link)->pinned != pinned))
        link = &(*link)->next;
    helper *worker = *link;
    if (worker)
        *link = worker->next;
    pthread_mutex_unlock(&pool->lock);
    return worker;
}

static void end_job(ckj_pool *pool, helper *worker)
{
    pthread_mutex_lock(&pool->lock);
    if (worker) {
        worker->next = pool->idle;
        pool->idle = worker;
    }
    pool->busy--;
    pthread_cond_signal(&pool->freed);
    pthread_mutex_unlock(&pool->lock);
}

static ckj_status hire(const char *compiler, const char *library, bool pinned, helper **worker,
                       ckj_error *error)
{
    char program[PATH_MAX];
    CKJ_TRY(ckj_locate_part(CKJ_HELPER_NAME, program, error));
    *worker = malloc(sizeof **worker);
    if (!*worker)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    **worker = (helper){.library = library, .pinned = pinned};
    return ckj_process_start(&(*worker)->process, program, compiler, library, error);
}

ckj_status ckj_pool_ask(ckj_pool *pool, const char *compiler, const char *library,
                        const ckj_request *request, const void *input, ckj_reply *reply,
                        ckj_bytes *output, ckj_error *error)
{
    helper *worker = begin_job(pool, library, request->pinned);
    if (worker && !ckj_process_is_usable(&worker->process)) {
        dismiss(worker);
        worker = NULL;
    }
    ckj_status status = worker ? CKJ_OK : hire(compiler, library, request->pinned, &worker, error);
    if (status == CKJ_OK)
        status =
            ckj_process_ask(&worker->process, request, input, pool->seconds, reply, output, error);
    if (status != CKJ_OK) {
        dismiss(worker);
        worker = NULL;
    }
    end_job(pool, worker);
    return status;
}
