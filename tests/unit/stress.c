/* Many threads in many processes on one cache, which are killed while its entries are damaged.
 * scripts/stress runs it at full size. */
#include "lib/cache/upkeep.h"
#include "lib/runtime/runtime.h"
#include "tests/support/runtime.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROCESSES = 8, KERNELS = 24 };

static const char *folder;
static int threads = 4, kills = 16;

static void set_up(void)
{
    folder = scratch_folder();
    prctl(PR_SET_CHILD_SUBREAPER, 1); /* to see that the helpers of the killed end too */
    if (getenv("CKJ_FULL_STRESS")) {
        threads = 16;
        kills = 200;
    } else {
        use_mock_comgr();
    }
}

static size_t pick(size_t count)
{
    static unsigned short state[3] = {1, 2, 3};
    return (size_t)nrand48(state) % (count ? count : 1);
}

/* Two threads at a time want the same kernel. */
static ckj_status fetch(void *context, size_t index, ckj_error *error)
{
    (void)error;
    fetch_fill(context, (int)(((index / 2) + (size_t)getpid()) % KERNELS));
    return CKJ_OK;
}

/* Memory holds next to nothing, so nearly every fetch goes to the disk. */
static pid_t start_worker(bool endless)
{
    const pid_t pid = check_fork();
    if (pid)
        return pid;
    ckj_context *context = open_context(
        (ckj_options){.device = CKJ_DEVICE_NONE, .cache_dir = folder, .memory_cache_bytes = 1});
    ckj_parallel(endless ? INT_MAX : 2 * KERNELS, threads, fetch, context, NULL);
    ckj_context_destroy(context);
    _exit(EXIT_SUCCESS);
}

static void expect_end(pid_t pid, int expected)
{
    int status;
    ck_assert_int_eq(waitpid(pid, &status, 0), pid);
    ck_assert_int_eq(status, expected);
}

static void kill_worker(pid_t pid)
{
    kill(pid, SIGKILL);
    expect_end(pid, SIGKILL);
}

static void damage_an_entry(void)
{
    const glob_t *files = cache_files(folder);
    const char *path = files->gl_pathc ? files->gl_pathv[pick(files->gl_pathc)] : "";
    const int file = open(path, O_WRONLY | O_CLOEXEC);
    if (file < 0)
        return;
    const off_t place = (off_t)pick((size_t)lseek(file, 0, SEEK_END) + 1);
    if (pick(3) == 0)
        unlink(path);
    else
        ck_assert(pick(2) ? ftruncate(file, place) == 0 : pwrite(file, "junk", 4, place) == 4);
    close(file);
}

static void expect_good(void *count, const ckj_cache_entry *entry)
{
    ck_assert_msg(entry->state == CKJ_ENTRY_GOOD, "%s is damaged", entry->path);
    ++*(size_t *)count;
}

static void expect_all_to_finish_and_leave_a_clean_cache(void)
{
    pid_t workers[PROCESSES];
    for (int i = 0; i < PROCESSES; i++)
        workers[i] = start_worker(false);
    for (int i = 0; i < PROCESSES; i++)
        expect_end(workers[i], 0);
    while (wait(NULL) > 0)
        continue;

    size_t good = 0;
    ckj_error error = {0};
    assert_ok(ckj_folder_list(&(ckj_folder){.path = folder}, expect_good, &good, &error));
    ck_assert_uint_eq(good, KERNELS);
    ck_assert_uint_eq(cache_files(folder)->gl_pathc, KERNELS);
}

START_TEST(processes_race_for_cold_keys)
{
    expect_all_to_finish_and_leave_a_clean_cache();
}

START_TEST(kills_and_damage_give_no_wrong_kernel_hang_or_stray_file)
{
    pid_t workers[PROCESSES];
    for (int i = 0; i < PROCESSES; i++)
        workers[i] = start_worker(true);
    for (int i = 0; i < kills; i++) {
        usleep((useconds_t)pick(20000UL * threads));
        damage_an_entry();
        pid_t *victim = &workers[pick(PROCESSES)];
        kill_worker(*victim);
        *victim = start_worker(true);
    }
    for (int i = 0; i < PROCESSES; i++)
        kill_worker(workers[i]);
    expect_all_to_finish_and_leave_a_clean_cache();
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, NULL);
    tcase_add_test(tests, processes_race_for_cold_keys);
    tcase_add_test(tests, kills_and_damage_give_no_wrong_kernel_hang_or_stray_file);
}
