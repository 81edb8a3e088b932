/* One folder of cache entries, shared by any number of processes without a lock.
 *
 * An entry is the file FOLDER/XX/KEY-MAKER.ckj, where KEY is 32 hexadecimal digits that begin with
 * XX. It appears whole or not at all. It is never synced, since its checksum finds a torn write.
 * Files with other names are not ours, and are neither read nor removed. */
#ifndef CKJ_CACHE_FOLDER_H
#define CKJ_CACHE_FOLDER_H

#include "lib/cache/entry.h"

#include <limits.h>

typedef struct {
    const char *path;
    bool writable;
    bool private; /* nobody named it, so only files that no other user could write are trusted */
} ckj_folder;

/* False if it is meant to be private, and another user could write there. */
bool ckj_folder_is_trusted(const ckj_folder *folder);

/* Both give a good entry, for the caller to free, or NULL. The second takes any maker that begins
 * with `prefix`. */
ckj_entry *ckj_folder_find(const ckj_folder *folder, ckj_key key, const char *maker);
ckj_entry *ckj_folder_find_any(const ckj_folder *folder, ckj_key key, const char *prefix);

ckj_status ckj_folder_store(const ckj_folder *folder, const ckj_entry *entry, ckj_error *error);

/* Reads any entry's file. `entry` is for the caller to free, and NULL if the file is damaged. */
ckj_status ckj_folder_read(const ckj_folder *folder, const char *path, ckj_entry **entry,
                           ckj_entry_state *state);

/* Whether a file's name is an entry's, or that of one being written. */
bool ckj_is_entry_name(const char *name);
bool ckj_is_draft_name(const char *name);

#endif
