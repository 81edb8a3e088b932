/* Looking after a context's disk cache. All of this is safe while other processes use it. */
#ifndef CKJIT_CACHE_H
#define CKJIT_CACHE_H

#include <ckjit/context.h>

/* The writable folder; NULL if there is none, or if the default one is not private to the user. */
CKJ_API const char *ckj_cache_dir(const ckj_context *context);

/* Kernels that were not in memory, since the context was created. */
typedef struct ckj_cache_stats {
    uint64_t disk_hits, compiles;
    uint64_t failed_writes; /* kernels that were compiled, but could not be stored */
    uint64_t reserved[5];
} ckj_cache_stats;

CKJ_API void ckj_cache_get_stats(const ckj_context *context, ckj_cache_stats *stats);

typedef enum ckj_entry_state {
    CKJ_ENTRY_GOOD,
    CKJ_ENTRY_OTHER_BUILD, /* sound, but for another build of the library */
    CKJ_ENTRY_DAMAGED,
} ckj_entry_state;

typedef struct ckj_cache_entry {
    const char *path;
    const char *label, *target, *compiler; /* empty if it is damaged */
    uint64_t bytes;
    int64_t last_used; /* in seconds since 1970, to within a minute */
    ckj_entry_state state;
} ckj_cache_entry;

/* Reads and checks every entry of the writable folder, the least recently used first. */
CKJ_API ckj_status ckj_cache_list(const ckj_context *context,
                                  void (*visit)(void *user, const ckj_cache_entry *entry),
                                  void *user, ckj_error *error);

/* Removes damaged entries, then the least recently used until at most `max_bytes` remain. No other
 * file is touched. `removed` counts them, and may be NULL. */
CKJ_API ckj_status ckj_cache_prune(const ckj_context *context, uint64_t max_bytes, size_t *removed,
                                   ckj_error *error);

#endif
