#include "lib/cache/folder.h"

#include "lib/runtime/locate.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEY_DIGITS = 32, TOUCH_SECONDS = 60 };

static bool is_named(const char *name, const char *rest)
{
    return strspn(name, "0123456789abcdef") == KEY_DIGITS && !fnmatch(rest, name + KEY_DIGITS, 0);
}

bool ckj_is_entry_name(const char *name)
{
    return is_named(name, "-*.ckj");
}

bool ckj_is_draft_name(const char *name)
{
    return is_named(name, "-*.ckj.draft-??????");
}

static bool entry_path(const ckj_folder *folder, ckj_key key, const char *maker,
                       char path[PATH_MAX])
{
    return ckj_path(path, "%s/%02" PRIx64 "/%016" PRIx64 "%016" PRIx64 "-%s.ckj", folder->path,
                    key.high >> 56, key.high, key.low, maker);
}

static bool is_trusted(const ckj_folder *folder, const struct stat *status)
{
    return !folder->private ||
           (status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH)));
}

bool ckj_folder_is_trusted(const ckj_folder *folder)
{
    struct stat status;
    return stat(folder->path, &status) != 0 || is_trusted(folder, &status);
}

/* A file that cannot be trusted, or is too large to be an entry, reads as empty. */
static ckj_status read_file(const ckj_folder *folder, const char *path, ckj_bytes *bytes)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return CKJ_IO_FAILED;
    struct stat status;
    const bool fit = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
                     status.st_size <= CKJ_MAX_ENTRY && is_trusted(folder, &status);
    const size_t size = fit ? (size_t)status.st_size : 0;
    bytes->data = malloc(size + 1);
    if (bytes->data)
        bytes->size = (size_t)max64(TEMP_FAILURE_RETRY(read(file, bytes->data, size)), 0);
    close(file);
    return bytes->data ? CKJ_OK : CKJ_NO_MEMORY;
}

static bool is_in_place(const ckj_folder *folder, const ckj_entry *entry, const char *path)
{
    char own[PATH_MAX];
    return entry_path(folder, entry->key, entry->maker, own) && strcmp(own, path) == 0;
}

ckj_status ckj_folder_read(const ckj_folder *folder, const char *path, ckj_entry **entry,
                           ckj_entry_state *state)
{
    ckj_bytes bytes;
    CKJ_TRY(read_file(folder, path, &bytes));
    *entry = (ckj_entry *)bytes.data;
    *state = ckj_entry_check(*entry, bytes.size);
    if (*state == CKJ_ENTRY_DAMAGED || !is_in_place(folder, *entry, path)) {
        *state = CKJ_ENTRY_DAMAGED;
        free(*entry);
        *entry = NULL;
    }
    return CKJ_OK;
}

/* A file's modification time stands for its last use. */
static void mark_used(const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_mtime < time(NULL) - TOUCH_SECONDS)
        utimensat(AT_FDCWD, path, NULL, 0);
}

static ckj_entry *take(const ckj_folder *folder, const char *path)
{
    ckj_entry *entry;
    ckj_entry_state state;
    if (ckj_folder_read(folder, path, &entry, &state) != CKJ_OK)
        return NULL;
    if (state != CKJ_ENTRY_GOOD) {
        free(entry);
        return NULL;
    }
    if (folder->writable)
        mark_used(path);
    return entry;
}

ckj_entry *ckj_folder_find(const ckj_folder *folder, ckj_key key, const char *maker)
{
    char path[PATH_MAX];
    return entry_path(folder, key, maker, path) ? take(folder, path) : NULL;
}

ckj_entry *ckj_folder_find_any(const ckj_folder *folder, ckj_key key, const char *prefix)
{
    char parent[PATH_MAX], path[PATH_MAX];
    if (!entry_path(folder, key, prefix, parent))
        return NULL;
    char *wanted = strrchr(parent, '/');
    *wanted++ = '\0';
    const size_t length = KEY_DIGITS + 1 + strlen(prefix);
    DIR *listing = opendir(parent);
    if (!listing)
        return NULL;
    ckj_entry *entry = NULL;
    for (const struct dirent *file; !entry && (file = readdir(listing));)
        if (strncmp(file->d_name, wanted, length) == 0 &&
            ckj_path(path, "%s/%s", parent, file->d_name))
            entry = take(folder, path);
    closedir(listing);
    return entry;
}

/* Makes the folders that lead to `path`. */
static void make_parents(char *path, mode_t mode)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, mode);
        *slash = '/';
    }
}

/* Writing past the limit on a file's size would raise SIGXFSZ in the caller. */
static bool write_entry(int file, const ckj_entry *entry)
{
    struct rlimit limit;
    errno = EFBIG;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < entry->size)
        return false;
    errno = ENOSPC; /* the cause of a short write */
    return fchmod(file, 0644) == 0 &&
           TEMP_FAILURE_RETRY(write(file, entry, entry->size)) == (ssize_t)entry->size;
}

/* The file has no name until it is complete, so a writer that is killed leaves nothing behind. */
static bool publish_unnamed(char *path, const ckj_entry *entry)
{
    char *slash = strrchr(path, '/');
    *slash = '\0';
    const int file = open(path, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    *slash = '/';
    if (file < 0)
        return false;
    char handle[32];
    snprintf(handle, sizeof handle, "/proc/self/fd/%d", file);
    const bool done =
        write_entry(file, entry) && (unlink(path) == 0 || errno == ENOENT) &&
        (linkat(AT_FDCWD, handle, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0 || errno == EEXIST);
    close(file);
    return done;
}

/* Network file systems have no unnamed files. Returns an errno. */
static int publish_draft(const char *path, const ckj_entry *entry)
{
    char draft[PATH_MAX];
    if (!ckj_path(draft, "%s.draft-XXXXXX", path))
        return ENAMETOOLONG;
    const int file = mkostemp(draft, O_CLOEXEC);
    if (file < 0)
        return errno;
    const bool written = write_entry(file, entry);
    if (close(file) == 0 && written && rename(draft, path) == 0)
        return 0;
    const int failure = errno;
    unlink(draft);
    return failure;
}

ckj_status ckj_folder_store(const ckj_folder *folder, const ckj_entry *entry, ckj_error *error)
{
    char path[PATH_MAX];
    int failure = ENAMETOOLONG;
    if (entry_path(folder, entry->key, entry->maker, path)) {
        make_parents(path, folder->private ? 0700 : 0775);
        failure = publish_unnamed(path, entry) ? 0 : publish_draft(path, entry);
    }
    return failure ? ckj_fail(error, CKJ_IO_FAILED, "cannot write to %s: %s", folder->path,
                              strerror(failure))
                   : CKJ_OK;
}
