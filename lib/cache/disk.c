#include "lib/cache/disk.h"

#include "lib/cache/upkeep.h"
#include "lib/runtime/locate.h"

#include <stdlib.h>
#include <string.h>

enum { DEFAULT_BYTES = 1 << 30, TRIMS_PER_FILL = 128 };

struct ckj_disk {
    uint64_t max_bytes;
    char *own_path, *layer_paths;
    const char *distrusted;
    size_t count;
    ckj_folder folders[];
};

/* XDG's rule is to ignore a relative path. */
static const char *default_folder(char path[PATH_MAX])
{
    const char *cache = ckj_setting("XDG_CACHE_HOME"), *home = ckj_setting("HOME");
    if (cache && cache[0] == '/')
        return ckj_path(path, "%s/ck-jit", cache) ? path : "";
    return home && ckj_path(path, "%s/.cache/ck-jit", home) ? path : "";
}

static void add_folders(ckj_disk *disk, bool named)
{
    const ckj_folder own = {disk->own_path, .writable = true, .private = !named};
    if (!ckj_folder_is_trusted(&own))
        disk->distrusted = own.path;
    else if (own.path[0])
        disk->folders[disk->count++] = own;
    char *rest = disk->layer_paths;
    for (const char *path; (path = strsep(&rest, ":"));)
        if (path[0])
            disk->folders[disk->count++] = (ckj_folder){.path = path};
}

ckj_disk *ckj_disk_open(const ckj_options *options)
{
    char fallback[PATH_MAX];
    const char *named = options->cache_dir ? options->cache_dir : ckj_setting("CKJ_CACHE_DIR");
    const char *layers =
        options->read_only_dirs ? options->read_only_dirs : ckj_setting("CKJ_CACHE_PATH");
    size_t most = 2;
    for (const char *next = layers; next && *next; next++)
        most += *next == ':';

    ckj_disk *disk = calloc(1, sizeof *disk + (most * sizeof disk->folders[0]));
    if (!disk)
        return NULL;
    disk->max_bytes = options->disk_cache_bytes ? options->disk_cache_bytes : DEFAULT_BYTES;
    disk->own_path = strdup(named ? named : default_folder(fallback));
    disk->layer_paths = strdup(layers ? layers : "");
    if (!disk->own_path || !disk->layer_paths) {
        ckj_disk_close(disk);
        return NULL;
    }
    add_folders(disk, named != NULL);
    return disk;
}

void ckj_disk_close(ckj_disk *disk)
{
    if (!disk)
        return;
    free(disk->own_path);
    free(disk->layer_paths);
    free(disk);
}

const ckj_folder *ckj_disk_writable(const ckj_disk *disk)
{
    return disk->count && disk->folders[0].writable ? disk->folders : NULL;
}

const char *ckj_disk_distrusted(const ckj_disk *disk)
{
    return disk->distrusted;
}

ckj_entry *ckj_disk_find(const ckj_disk *disk, ckj_finder *find, ckj_key key, const char *maker)
{
    ckj_entry *entry = NULL;
    for (size_t i = 0; !entry && i < disk->count; i++)
        entry = find(&disk->folders[i], key, maker);
    return entry;
}

/* Trimming visits every file, and processes share no count of what they wrote. So each entry draws
 * lots, with its key as the random number and odds in proportion to its size. A trim leaves an
 * eighth of the room free: the chance that this fills with no further trim is e^-16. */
ckj_status ckj_disk_store(const ckj_disk *disk, const ckj_entry *entry, ckj_error *error)
{
    const ckj_folder *folder = ckj_disk_writable(disk);
    if (!folder)
        return CKJ_OK;
    CKJ_TRY(ckj_folder_store(folder, entry, error));
    size_t removed = 0;
    if (entry->key.low % disk->max_bytes < entry->size * TRIMS_PER_FILL)
        (void)ckj_folder_trim(folder, disk->max_bytes - (disk->max_bytes / 8), &removed, NULL);
    return CKJ_OK;
}
