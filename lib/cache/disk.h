/* The cache on disk: one writable folder of bounded size, over any number of read-only ones. */
#ifndef CKJ_CACHE_DISK_H
#define CKJ_CACHE_DISK_H

#include "lib/cache/folder.h"

typedef struct ckj_disk ckj_disk;

/* Creates no folder until something is stored. NULL if memory runs out. */
ckj_disk *ckj_disk_open(const ckj_options *options);
void ckj_disk_close(ckj_disk *disk);

/* NULL if there is none. */
const ckj_folder *ckj_disk_writable(const ckj_disk *disk);

/* The default folder, if it was passed over because other users can write there; else NULL. */
const char *ckj_disk_distrusted(const ckj_disk *disk);

/* Tries ckj_folder_find, or ckj_folder_find_any, on each folder. */
typedef ckj_entry *ckj_finder(const ckj_folder *folder, ckj_key key, const char *maker);
ckj_entry *ckj_disk_find(const ckj_disk *disk, ckj_finder *find, ckj_key key, const char *maker);

/* Does nothing where there is no writable folder. */
ckj_status ckj_disk_store(const ckj_disk *disk, const ckj_entry *entry, ckj_error *error);

#endif
