/* Going through all of a folder's entries, to list them or to make room. */
#ifndef CKJ_CACHE_UPKEEP_H
#define CKJ_CACHE_UPKEEP_H

#include "lib/cache/folder.h"

/* As ckj_cache_list. */
ckj_status ckj_folder_list(const ckj_folder *folder,
                           void (*visit)(void *user, const ckj_cache_entry *entry), void *user,
                           ckj_error *error);

/* Removes abandoned drafts, and the least recently used entries beyond `max_bytes`. It reads none
 * of them, and adds their number to `removed`. */
ckj_status ckj_folder_trim(const ckj_folder *folder, uint64_t max_bytes, size_t *removed,
                           ckj_error *error);

#endif
