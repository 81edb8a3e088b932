/* Helper processes, started on demand and kept. One that fails is dropped, and so replaced. */
#ifndef CKJ_COMPILER_POOL_H
#define CKJ_COMPILER_POOL_H

#include "lib/compiler/protocol.h"

#include <pthread.h>

typedef struct {
    int jobs, seconds;
    pthread_mutex_t lock;
    pthread_cond_t freed;
    int busy;
    struct ckj_helper *idle;
} ckj_pool;

/* Zero asks for the default number of jobs at once, or of seconds for each. */
void ckj_pool_init(ckj_pool *pool, int jobs, int seconds);
void ckj_pool_finish(ckj_pool *pool);

/* Waits its turn, then has a helper that has loaded `library` serve the request. */
ckj_status ckj_pool_ask(ckj_pool *pool, const char *compiler, const char *library,
                        const ckj_request *request, const void *input, ckj_reply *reply,
                        ckj_bytes *output, ckj_error *error);

#endif
