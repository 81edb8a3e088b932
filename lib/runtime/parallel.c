/* Spreads work over threads that last only as long as the call. */
#include "lib/runtime/runtime.h"
#include "lib/runtime/thread.h"

enum { MAX_THREADS = 256 };

typedef struct {
    ckj_work *work;
    void *user;
    pthread_mutex_t lock;
    size_t next, end; /* a failure brings `end` forward to its index */
    ckj_error error;
} crew;

static void *take_work(void *argument)
{
    crew *all = argument;
    pthread_mutex_lock(&all->lock);
    while (all->next < all->end) {
        const size_t index = all->next++;
        pthread_mutex_unlock(&all->lock);
        ckj_error error = {0};
        error.status = all->work(all->user, index, &error);
        pthread_mutex_lock(&all->lock);
        if (error.status != CKJ_OK && index < all->end) {
            all->end = index;
            all->error = error;
        }
    }
    pthread_mutex_unlock(&all->lock);
    return NULL;
}

/* Returns how many started, which may be fewer than `max_count`. */
static int start_threads(crew *all, pthread_t *threads, int max_count)
{
    int count = 0;
    while (count < max_count && ckj_start_thread(&threads[count], take_work, all, NULL) == CKJ_OK)
        count++;
    return count;
}

ckj_status ckj_parallel(size_t count, int threads, ckj_work *work, void *user, ckj_error *error)
{
    crew all = {work, user, PTHREAD_MUTEX_INITIALIZER, .end = count};
    pthread_t others[MAX_THREADS];
    const int wanted = (int)min64(min64(threads, MAX_THREADS), (int64_t)count) - 1;
    const int started = start_threads(&all, others, wanted);
    take_work(&all);
    for (int i = 0; i < started; i++)
        pthread_join(others[i], NULL);
    if (error && all.error.status != CKJ_OK)
        *error = all.error;
    return all.error.status;
}
