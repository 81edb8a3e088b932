/* The cache on disk, through the public API and with the mock comgr. */
#include "tests/support/runtime.h"

#include <ckjit/cache.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static const char *folder;

static void set_up(void)
{
    use_mock_comgr();
    folder = scratch_folder();
    setenv("CKJ_CACHE_DIR", folder, 1);
}

/* Where a new context, like a new process, gets the kernel from. */
static ckj_origin origin_with(ckj_options options, int value)
{
    options.device = options.device ? options.device : CKJ_DEVICE_NONE;
    ckj_context *context = open_context(options);
    const ckj_origin origin = fetch_fill(context, value).origin;
    ckj_context_destroy(context);
    return origin;
}

static ckj_origin origin_of(int value)
{
    return origin_with((ckj_options){0}, value);
}

static const char *below(const char *parent, const char *name)
{
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", parent, name);
    return path;
}

static struct stat status_of(const char *path)
{
    struct stat status;
    ck_assert_msg(stat(path, &status) == 0, "%s is missing", path);
    return status;
}

static void flip_bit(const char *path, off_t offset)
{
    const int file = open(path, O_RDWR | O_CLOEXEC);
    char byte;
    ck_assert(file >= 0 && pread(file, &byte, 1, offset) == 1);
    byte ^= 4;
    ck_assert(pwrite(file, &byte, 1, offset) == 1);
    close(file);
}

static void age(const char *path, time_t seconds)
{
    const struct timespec then = {.tv_sec = time(NULL) - seconds};
    ck_assert(utimensat(AT_FDCWD, path, (struct timespec[]){then, then}, 0) == 0);
}

static void copy(const char *from, const char *to)
{
    const int in = open(from, O_RDONLY | O_CLOEXEC), out = creat(to, 0644);
    ck_assert(in >= 0 && out >= 0 && copy_file_range(in, NULL, out, NULL, 1 << 24, 0) > 0);
    close(in);
    close(out);
}

START_TEST(a_kernel_is_compiled_once)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_NONE});
    ck_assert_int_eq(fetch_fill(context, 1).origin, CKJ_COMPILED);
    ck_assert_int_eq(fetch_fill(context, 1).origin, CKJ_FROM_MEMORY);
    ckj_context_destroy(context);
    ck_assert_int_eq(origin_of(1), CKJ_FROM_DISK);
    ck_assert_int_eq(origin_with((ckj_options){.cache_dir = ""}, 1), CKJ_COMPILED);
}

START_TEST(the_key_covers_the_kernel_the_target_and_the_compilers_build)
{
    origin_of(1);
    ck_assert_int_eq(origin_of(2), CKJ_COMPILED);
    ck_assert_int_eq(origin_with((ckj_options){.target = "gfx1100"}, 1), CKJ_COMPILED);
    ck_assert_int_eq(origin_with((ckj_options){.target = "GFX942:xnack-"}, 1), CKJ_FROM_DISK);

    const char *moved = below(scratch_folder(), "comgr.so");
    copy(MOCK_COMGR, moved);
    setenv("CKJ_COMGR", moved, 1);
    ck_assert_int_eq(origin_of(1), CKJ_FROM_DISK);
    ck_assert(truncate(moved, status_of(moved).st_size + 1) == 0);
    ck_assert_int_eq(origin_of(1), CKJ_COMPILED);
}

typedef enum { EMPTY, TRUNCATED, GROWN, VANISHED, PIPE, FLIPPED_LAST, FLIPPED } damage;

/* Where a bit is flipped: in each field of the head, the signature and the image. */
static const off_t places[] = {3, 10, 25, 40, 50, 90, 110, 140, 200, 760, 5000, 12000};

static void inflict(damage kind, const char *path)
{
    const off_t size = status_of(path).st_size;
    if (kind <= GROWN)
        ck_assert(truncate(path, (off_t[]){0, size - 1, size + 1}[kind]) == 0);
    else if (kind <= PIPE)
        ck_assert(unlink(path) == 0 && (kind == VANISHED || mkfifo(path, 0600) == 0));
    else if (kind == FLIPPED_LAST)
        flip_bit(path, size - 1);
    else
        flip_bit(path, places[kind - FLIPPED]);
}

START_TEST(a_damaged_entry_is_a_miss_and_is_replaced)
{
    origin_of(1);
    inflict((damage)_i, cache_files(folder)->gl_pathv[0]);
    ck_assert_int_eq(origin_of(1), CKJ_COMPILED);
    ck_assert_int_eq(origin_of(1), CKJ_FROM_DISK);
    ck_assert_uint_eq(cache_files(folder)->gl_pathc, 1);
}

START_TEST(an_entry_under_anothers_name_is_a_miss)
{
    origin_of(1);
    origin_of(2);
    char **paths = cache_files(folder)->gl_pathv;
    ck_assert(renameat2(AT_FDCWD, paths[0], AT_FDCWD, paths[1], RENAME_EXCHANGE) == 0);
    ck_assert_int_eq(origin_of(1), CKJ_COMPILED);
    ck_assert_int_eq(origin_of(2), CKJ_COMPILED);
}

static void expect_failed_write(void)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_NONE});
    fetch_fill(context, 1);
    ckj_cache_stats stats;
    ckj_cache_get_stats(context, &stats);
    ck_assert(stats.compiles == 1 && stats.failed_writes == 1);
    ckj_context_destroy(context);
    ck_assert_uint_eq(cache_files(folder)->gl_pathc, 0);
}

/* Permissions do not hold root back, but nobody can make a folder in /proc. */
START_TEST(a_read_only_folder_only_slows_things)
{
    setenv("CKJ_CACHE_DIR", "/proc/self/cache", 1);
    expect_failed_write();
}

START_TEST(a_full_disk_only_slows_things)
{
    ck_assert(setrlimit(RLIMIT_FSIZE, &(struct rlimit){8000, 8000}) == 0);
    expect_failed_write();
}

START_TEST(read_only_layers_are_read_and_left_alone)
{
    origin_of(1);
    const char *path = cache_files(folder)->gl_pathv[0], *own = scratch_folder();
    age(path, 1000);
    const time_t stamp = status_of(path).st_mtime;
    char layers[PATH_MAX];
    snprintf(layers, sizeof layers, "/absent::%s", folder);
    const ckj_options options = {.cache_dir = own, .read_only_dirs = layers, .disk_cache_bytes = 1};
    ck_assert_int_eq(origin_with(options, 1), CKJ_FROM_DISK);
    ck_assert_int_eq(origin_with(options, 2), CKJ_COMPILED);
    ck_assert_int_eq(status_of(path).st_mtime, stamp);
    ck_assert_uint_eq(cache_files(folder)->gl_pathc, 1);
}

START_TEST(a_warm_cache_needs_no_compiler)
{
    origin_of(1);
    origin_with((ckj_options){.device = CKJ_DEVICE_HOST}, 2);
    use_mock_driver();
    hide_compilers();
    setenv("CKJ_PARTS_DIR", "/absent", 1);
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_HIP});
    ck_assert_str_eq(fetch_fill(context, 1).compiler, "comgr 3.0");
    ckj_kernel *kernel;
    ckj_error error = {0};
    assert_fails(compile_fill(context, "fill_with_2_", 2, &kernel, &error), CKJ_UNAVAILABLE,
                 "no compiler for gfx942");
    ckj_context_destroy(context);

    use_mock_comgr();
    ck_assert_int_eq(origin_of(1), CKJ_FROM_DISK);
}

START_TEST(the_default_folder_follows_xdg_and_is_private)
{
    umask(0);
    unsetenv("CKJ_CACHE_DIR");
    setenv("HOME", folder, 1);
    setenv("XDG_CACHE_HOME", "relative", 1);
    origin_of(1);
    ck_assert_int_eq(status_of(below(folder, ".cache/ck-jit")).st_mode & 0777, 0700);
    setenv("XDG_CACHE_HOME", folder, 1);
    ck_assert_int_eq(origin_of(1), CKJ_COMPILED);
    ck_assert_uint_eq(cache_files(below(folder, "ck-jit"))->gl_pathc, 1);
}

START_TEST(what_others_can_write_is_only_loaded_if_named)
{
    unsetenv("CKJ_CACHE_DIR");
    setenv("XDG_CACHE_HOME", folder, 1);
    origin_of(1);
    const char *cache = below(folder, "ck-jit");
    ck_assert(chmod(_i ? cache : cache_files(cache)->gl_pathv[0], 0777) == 0);
    ck_assert_int_eq(origin_with((ckj_options){.cache_dir = cache}, 1), CKJ_FROM_DISK);
    ck_assert_int_eq(origin_of(1), CKJ_COMPILED);
}

START_TEST(the_folder_stays_within_its_bound)
{
    enum { BOUND = 200000 };
    ckj_context *context =
        open_context((ckj_options){.device = CKJ_DEVICE_NONE, .disk_cache_bytes = BOUND});
    for (int i = 0; i < 40; i++) {
        fetch_fill(context, i);
        const glob_t *files = cache_files(folder);
        off_t bytes = 0;
        for (size_t j = 0; j < files->gl_pathc; j++)
            bytes += status_of(files->gl_pathv[j]).st_size;
        ck_assert(bytes > 0 && bytes <= BOUND);
    }
    ckj_context_destroy(context);
    ck_assert_int_eq(origin_of(39), CKJ_FROM_DISK);
    ck_assert_int_eq(origin_of(0), CKJ_COMPILED);
}

static size_t prune(uint64_t max_bytes)
{
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_NONE});
    size_t removed;
    ckj_error error = {0};
    assert_ok(ckj_cache_prune(context, max_bytes, &removed, &error));
    ckj_context_destroy(context);
    return removed;
}

START_TEST(pruning_keeps_what_was_used_last)
{
    origin_of(1);
    const char *first = cache_files(folder)->gl_pathv[0];
    const uint64_t size = (uint64_t)status_of(first).st_size;
    origin_of(2);
    const glob_t *files = cache_files(folder);
    age(files->gl_pathv[0], 1000);
    age(files->gl_pathv[1], 1000);
    origin_of(1 + _i);
    ck_assert_uint_eq(prune(size), 1);
    ck_assert_int_eq(origin_of(1 + _i), CKJ_FROM_DISK);
}

START_TEST(pruning_takes_abandoned_drafts_but_no_file_of_anothers)
{
    static const struct {
        const char *suffix;
        int age;
        bool stays;
    } others[] = {
        {".backup", 9999, true}, {".draft-young1", 0, true}, {".draft-older1", 9999, false}};
    origin_of(1);
    const char *entry = cache_files(folder)->gl_pathv[0];
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s%s", entry, others[_i].suffix);
    copy(entry, path);
    age(path, others[_i].age);
    prune(0);
    ck_assert_int_ne(access(entry, F_OK), 0);
    ck_assert_int_eq(access(path, F_OK) == 0, others[_i].stays);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, a_kernel_is_compiled_once);
    tcase_add_test(tests, the_key_covers_the_kernel_the_target_and_the_compilers_build);
    tcase_add_loop_test(tests, a_damaged_entry_is_a_miss_and_is_replaced, EMPTY,
                        FLIPPED + COUNT_OF(places));
    tcase_add_test(tests, an_entry_under_anothers_name_is_a_miss);
    tcase_add_test(tests, a_read_only_folder_only_slows_things);
    tcase_add_test(tests, a_full_disk_only_slows_things);
    tcase_add_test(tests, read_only_layers_are_read_and_left_alone);
    tcase_add_test(tests, a_warm_cache_needs_no_compiler);
    tcase_add_test(tests, the_default_folder_follows_xdg_and_is_private);
    tcase_add_loop_test(tests, what_others_can_write_is_only_loaded_if_named, 0, 2);
    tcase_add_test(tests, the_folder_stays_within_its_bound);
    tcase_add_loop_test(tests, pruning_keeps_what_was_used_last, 0, 2);
    tcase_add_loop_test(tests, pruning_takes_abandoned_drafts_but_no_file_of_anothers, 0, 3);
}
