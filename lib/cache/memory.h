/* The cache in memory, for kernels and prepared operations alike. Thread-safe. Threads that want
 * the same key share one making of it, and an item that is in use is never evicted. */
#ifndef CKJ_CACHE_MEMORY_H
#define CKJ_CACHE_MEMORY_H

#include "lib/cache/key.h"

#include <stdatomic.h>

typedef struct ckj_memory_cache ckj_memory_cache;

/* The first member of whatever is cached. Its maker sets `bytes`, `destroy` and perhaps `is_busy`;
 * the rest is the cache's. An item may hold others, and release them when it is destroyed. */
typedef struct ckj_item {
    size_t bytes;
    void (*destroy)(struct ckj_item *item);
    bool (*is_busy)(struct ckj_item *item); /* though nobody holds it; called under the lock */

    ckj_key key;
    struct ckj_item *next;
    uint64_t last_use;
    atomic_size_t users;
    atomic_bool reused;
} ckj_item;

/* Runs with no lock held, and so may get other items. `error` is never NULL. */
typedef ckj_status ckj_item_maker(void *user, ckj_item **item, ckj_error *error);

/* NULL if memory runs out. */
ckj_memory_cache *ckj_memory_create(uint64_t max_bytes);
void ckj_memory_destroy(ckj_memory_cache *memory);

/* NULL on a miss; else the caller releases it. */
ckj_item *ckj_memory_find(ckj_memory_cache *memory, ckj_key key);

/* Finds the item or makes it; the caller releases it. A failure is not remembered. */
ckj_status ckj_memory_get(ckj_memory_cache *memory, ckj_key key, ckj_item_maker *make, void *user,
                          ckj_item **item, ckj_error *error);

/* For those who already hold the item. */
static inline void ckj_item_retain(ckj_item *item)
{
    atomic_fetch_add_explicit(&item->users, 1, memory_order_relaxed);
}

static inline void ckj_item_release(ckj_item *item)
{
    atomic_fetch_sub_explicit(&item->users, 1, memory_order_release);
}

#endif
