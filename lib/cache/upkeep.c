#include "lib/cache/upkeep.h"

#include "lib/runtime/locate.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SUBFOLDERS = 256, ABANDONED_SECONDS = 600 };

typedef struct {
    char *path;
    uint64_t bytes;
    struct timespec used;
    bool is_draft;
} file;

typedef struct {
    file *files;
    size_t count, capacity;
} census;

static void forget(census *all)
{
    for (size_t i = 0; i < all->count; i++)
        free(all->files[i].path);
    free(all->files);
}

/* False if memory runs out. */
static bool count_if_ours(census *all, const char *parent, const char *name)
{
    char path[PATH_MAX];
    struct stat status;
    if (!(ckj_is_entry_name(name) || ckj_is_draft_name(name)) ||
        !ckj_path(path, "%s/%s", parent, name) || lstat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return true;
    if (all->count == all->capacity) {
        const size_t capacity = (2 * all->capacity) + 64;
        file *files = reallocarray(all->files, capacity, sizeof *files);
        if (!files)
            return false;
        all->files = files;
        all->capacity = capacity;
    }
    file *next = &all->files[all->count++];
    *next = (file){strdup(path), (uint64_t)status.st_size, status.st_mtim, ckj_is_draft_name(name)};
    return next->path != NULL;
}

static ckj_status count_subfolder(census *all, const char *path, ckj_error *error)
{
    DIR *listing = opendir(path);
    if (!listing)
        return errno == ENOENT
                   ? CKJ_OK
                   : ckj_fail(error, CKJ_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
    bool counted = true;
    for (const struct dirent *next; counted && (next = readdir(listing));)
        counted = count_if_ours(all, path, next->d_name);
    closedir(listing);
    return counted ? CKJ_OK : ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
}

static int oldest_first(const void *first, const void *second)
{
    const struct timespec *x = &((const file *)first)->used, *y = &((const file *)second)->used;
    return x->tv_sec != y->tv_sec ? (x->tv_sec < y->tv_sec ? -1 : 1)
                                  : (int)(x->tv_nsec - y->tv_nsec);
}

/* The caller forgets `all`, even after a failure. */
static ckj_status take_census(const ckj_folder *folder, census *all, ckj_error *error)
{
    *all = (census){0};
    char path[PATH_MAX];
    for (unsigned i = 0; i < SUBFOLDERS && ckj_path(path, "%s/%02x", folder->path, i); i++)
        CKJ_TRY(count_subfolder(all, path, error));
    if (all->count)
        qsort(all->files, all->count, sizeof *all->files, oldest_first);
    return CKJ_OK;
}

static ckj_status show(const ckj_folder *folder, const file *found,
                       void (*visit)(void *user, const ckj_cache_entry *entry), void *user,
                       ckj_error *error)
{
    ckj_entry *entry;
    ckj_cache_entry shown = {found->path, "",           "",
                             "",          found->bytes, .last_used = found->used.tv_sec};
    const ckj_status status = ckj_folder_read(folder, found->path, &entry, &shown.state);
    if (status != CKJ_OK)
        return errno == ENOENT
                   ? CKJ_OK
                   : ckj_fail(error, status, "cannot read %s: %s", found->path, strerror(errno));
    if (entry) {
        shown.label = entry->label;
        shown.target = entry->target;
        shown.compiler = entry->compiler;
    }
    visit(user, &shown);
    free(entry);
    return CKJ_OK;
}

ckj_status ckj_folder_list(const ckj_folder *folder,
                           void (*visit)(void *user, const ckj_cache_entry *entry), void *user,
                           ckj_error *error)
{
    census all;
    ckj_status status = take_census(folder, &all, error);
    for (size_t i = 0; status == CKJ_OK && i < all.count; i++)
        if (!all.files[i].is_draft)
            status = show(folder, &all.files[i], visit, user, error);
    forget(&all);
    return status;
}

ckj_status ckj_folder_trim(const ckj_folder *folder, uint64_t max_bytes, size_t *removed,
                           ckj_error *error)
{
    census all;
    ckj_status status = take_census(folder, &all, error);
    uint64_t bytes = 0;
    for (size_t i = 0; i < all.count; i++)
        bytes += all.files[i].bytes;
    for (size_t i = 0; status == CKJ_OK && i < all.count; i++) {
        const file *oldest = &all.files[i];
        if (oldest->is_draft ? oldest->used.tv_sec > time(NULL) - ABANDONED_SECONDS
                             : bytes <= max_bytes)
            continue;
        if (unlink(oldest->path) != 0 && errno != ENOENT)
            status = ckj_fail(error, CKJ_IO_FAILED, "cannot remove %s: %s", oldest->path,
                              strerror(errno));
        bytes -= oldest->bytes;
        ++*removed;
    }
    forget(&all);
    return status;
}
