/* A chained hash table under one lock. A hit takes the lock once and a release takes none, since
 * items are only evicted when another is added. */
#include "lib/cache/memory.h"

#include <pthread.h>
#include <stdlib.h>

enum { BUCKETS = 4096 };

/* A key that some thread is making. It lives on that thread's stack. */
typedef struct making {
    ckj_key key;
    struct making *next;
    int waiters;
    bool done;
    ckj_item *item;
    ckj_error error;
} making;

struct ckj_memory_cache {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t bytes, max_bytes, clock;
    making *makings;
    ckj_item *buckets[BUCKETS];
};

ckj_memory_cache *ckj_memory_create(uint64_t max_bytes)
{
    ckj_memory_cache *memory = calloc(1, sizeof *memory);
    if (!memory)
        return NULL;
    pthread_mutex_init(&memory->lock, NULL);
    pthread_cond_init(&memory->changed, NULL);
    memory->max_bytes = max_bytes;
    return memory;
}

static bool is_idle(const ckj_item *item)
{
    return atomic_load_explicit(&item->users, memory_order_acquire) == 0;
}

/* The clock's reading when the least recently used of the evictable items was last used; 0 if there
 * is none. */
static uint64_t oldest_idle_use(const ckj_memory_cache *memory)
{
    uint64_t oldest = UINT64_MAX;
    for (size_t i = 0; i < BUCKETS; i++)
        for (ckj_item *item = memory->buckets[i]; item; item = item->next)
            if (item->last_use < oldest && is_idle(item) && !(item->is_busy && item->is_busy(item)))
                oldest = item->last_use;
    return oldest == UINT64_MAX ? 0 : oldest;
}

/* Takes the idle item that was last used at `time` out of the table; or all idle items for
 * UINT64_MAX, as a list. */
static ckj_item *unlink_idle(ckj_memory_cache *memory, uint64_t time)
{
    ckj_item *list = NULL;
    for (size_t i = 0; i < BUCKETS; i++)
        for (ckj_item **link = &memory->buckets[i]; *link;) {
            ckj_item *item = *link;
            if ((item->last_use != time && time != UINT64_MAX) || !is_idle(item)) {
                link = &item->next;
                continue;
            }
            *link = item->next;
            memory->bytes -= item->bytes;
            item->next = list;
            list = item;
        }
    return list;
}

/* Evicts the least recently used items, or all at once if nothing is to stay. They are destroyed
 * outside the lock, which may leave the items that they held idle in turn. */
static void shrink(ckj_memory_cache *memory, uint64_t max_bytes)
{
    for (bool evicted = true; evicted;) {
        ckj_item *list = NULL;
        pthread_mutex_lock(&memory->lock);
        if (memory->bytes > max_bytes)
            list = unlink_idle(memory, max_bytes ? oldest_idle_use(memory) : UINT64_MAX);
        pthread_mutex_unlock(&memory->lock);
        evicted = list != NULL;
        while (list) {
            ckj_item *item = list;
            list = item->next;
            item->destroy(item);
        }
    }
}

void ckj_memory_destroy(ckj_memory_cache *memory)
{
    if (!memory)
        return;
    shrink(memory, 0);
    pthread_cond_destroy(&memory->changed);
    pthread_mutex_destroy(&memory->lock);
    free(memory);
}

static ckj_item *find(ckj_memory_cache *memory, ckj_key key)
{
    ckj_item *item = memory->buckets[key.low % BUCKETS];
    while (item && !ckj_key_equal(item->key, key))
        item = item->next;
    if (item) {
        item->last_use = ++memory->clock;
        atomic_store_explicit(&item->reused, true, memory_order_relaxed);
        ckj_item_retain(item);
    }
    return item;
}

ckj_item *ckj_memory_find(ckj_memory_cache *memory, ckj_key key)
{
    pthread_mutex_lock(&memory->lock);
    ckj_item *item = find(memory, key);
    pthread_mutex_unlock(&memory->lock);
    return item;
}

static void insert(ckj_memory_cache *memory, ckj_key key, ckj_item *item, size_t users)
{
    ckj_item **bucket = &memory->buckets[key.low % BUCKETS];
    item->key = key;
    item->next = *bucket;
    item->last_use = ++memory->clock;
    atomic_init(&item->users, users);
    atomic_init(&item->reused, false);
    *bucket = item;
    memory->bytes += item->bytes;
}

static ckj_status outcome(const making *job, ckj_item **item, ckj_error *error)
{
    *item = job->item;
    if (!job->item && error)
        *error = job->error;
    return job->item ? CKJ_OK : job->error.status;
}

/* This and the next are entered with the lock held, and leave without it. */
static ckj_status await(ckj_memory_cache *memory, making *job, ckj_item **item, ckj_error *error)
{
    job->waiters++;
    while (!job->done)
        pthread_cond_wait(&memory->changed, &memory->lock);
    const ckj_status status = outcome(job, item, error);
    job->waiters--;
    pthread_cond_broadcast(&memory->changed);
    pthread_mutex_unlock(&memory->lock);
    return status;
}

static ckj_status make_shared(ckj_memory_cache *memory, ckj_key key, ckj_item_maker *make,
                              void *user, ckj_item **item, ckj_error *error)
{
    making job = {.key = key, .next = memory->makings};
    memory->makings = &job;
    pthread_mutex_unlock(&memory->lock);

    ckj_item *made = NULL;
    job.error.status = make(user, &made, &job.error);

    pthread_mutex_lock(&memory->lock);
    making **link = &memory->makings;
    while (*link != &job)
        link = &(*link)->next;
    *link = job.next;
    if (job.error.status == CKJ_OK) {
        job.item = made;
        insert(memory, key, made, 1 + (size_t)job.waiters);
    }
    job.done = true;
    pthread_cond_broadcast(&memory->changed);
    while (job.waiters)
        pthread_cond_wait(&memory->changed, &memory->lock);
    pthread_mutex_unlock(&memory->lock);

    shrink(memory, memory->max_bytes);
    return outcome(&job, item, error);
}

ckj_status ckj_memory_get(ckj_memory_cache *memory, ckj_key key, ckj_item_maker *make, void *user,
                          ckj_item **item, ckj_error *error)
{
    pthread_mutex_lock(&memory->lock);
    *item = find(memory, key);
    if (*item) {
        pthread_mutex_unlock(&memory->lock);
        return CKJ_OK;
    }
    for (making *job = memory->makings; job; job = job->next)
        if (ckj_key_equal(job->key, key))
            return await(memory, job, item, error);
    return make_shared(memory, key, make, user, item, error);
}
