/* The public calls on a context's disk cache. */
#include "lib/cache/disk.h"
#include "lib/cache/upkeep.h"
#include "lib/runtime/runtime.h"

#include <unistd.h>

const char *ckj_cache_dir(const ckj_context *context)
{
    const ckj_folder *folder = ckj_disk_writable(context->disk);
    return folder ? folder->path : NULL;
}

void ckj_cache_get_stats(const ckj_context *context, ckj_cache_stats *stats)
{
    *stats = (ckj_cache_stats){.disk_hits = context->disk_hits,
                               .compiles = context->compiles,
                               .failed_writes = context->failed_writes};
}

ckj_status ckj_cache_list(const ckj_context *context,
                          void (*visit)(void *user, const ckj_cache_entry *entry), void *user,
                          ckj_error *error)
{
    if (!context || !visit)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    if (!ckj_disk_writable(context->disk))
        return ckj_fail(error, CKJ_UNAVAILABLE, "the context has no cache folder");
    return ckj_folder_list(ckj_disk_writable(context->disk), visit, user, error);
}

static void remove_if_damaged(void *removed, const ckj_cache_entry *entry)
{
    *(size_t *)removed += entry->state == CKJ_ENTRY_DAMAGED && unlink(entry->path) == 0;
}

ckj_status ckj_cache_prune(const ckj_context *context, uint64_t max_bytes, size_t *removed,
                           ckj_error *error)
{
    size_t unwanted;
    removed = removed ? removed : &unwanted;
    *removed = 0;
    CKJ_TRY(ckj_cache_list(context, remove_if_damaged, removed, error));
    return ckj_folder_trim(ckj_disk_writable(context->disk), max_bytes, removed, error);
}
