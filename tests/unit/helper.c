/* The helper process in a caller that is not careful, and with a compiler that misbehaves. */
#include "tests/support/runtime.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static ckj_context *context;
static ckj_kernel *kernel;
static ckj_error error;

static void set_up(void)
{
    use_mock_comgr();
    context = open_context((ckj_options){.device = CKJ_DEVICE_NONE, .cache_dir = scratch_folder()});
}

static void tear_down(void)
{
    ckj_context_destroy(context);
    ck_assert_int_eq(living_child(getpid()), 0);
}

START_TEST(one_is_started_on_the_first_miss_and_kept)
{
    ck_assert_int_eq(living_child(getpid()), 0);
    ck_assert_str_eq(fetch_fill(context, 1).compiler, "comgr 3.0");
    const pid_t helper = living_child(getpid());
    fetch_fill(context, 2);
    ck_assert(helper && living_child(getpid()) == helper);
}

START_TEST(a_crash_or_refusal_gives_the_log_and_leaves_no_files)
{
    assert_fails(compile_fill(context, "mock_crash", 0, &kernel, &error), CKJ_COMPILE_FAILED,
                 "(Aborted): last words about @mock_crash in /dev/shm/");
    ck_assert_int_ne(access(strchr(error.message, '/'), F_OK), 0);
    assert_fails(compile_fill(context, "mock_refuse", 0, &kernel, &error), CKJ_COMPILE_FAILED,
                 "comgr failed: last words about @mock_refuse");
    fetch_fill(context, 1);
}

START_TEST(a_hung_one_is_stopped)
{
    ckj_context *hasty =
        open_context((ckj_options){.device = CKJ_DEVICE_NONE, .compile_seconds = 1});
    assert_fails(compile_fill(hasty, "mock_hang", 0, &kernel, &error), CKJ_COMPILE_FAILED,
                 "hung, and was stopped after 1 s");
    ck_assert_int_eq(living_child(getpid()), 0);
    ckj_context_destroy(hasty);
}

START_TEST(one_killed_while_idle_is_replaced)
{
    fetch_fill(context, 1);
    const pid_t helper = living_child(getpid());
    ck_assert(helper && kill(helper, SIGKILL) == 0);
    await_death(helper);
    fetch_fill(context, 2);
}

START_TEST(a_file_that_is_no_compiler_is_named)
{
    setenv("CKJ_COMGR", CKJ_SOURCE_DIR "/LICENSE", 1);
    ckj_context *misled =
        open_context((ckj_options){.device = CKJ_DEVICE_NONE, .compiler = CKJ_COMPILER_COMGR});
    assert_fails(compile_fill(misled, "k", 0, &kernel, &error), CKJ_UNAVAILABLE, "LICENSE");
    ckj_context_destroy(misled);
}

static void ignore(int signal)
{
    (void)signal;
}

START_TEST(the_callers_signals_do_not_matter)
{
    signal(SIGCHLD, SIG_IGN);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL);
    fetch_fill(context, 1);
    assert_fails(compile_fill(context, "mock_crash", 0, &kernel, &error), CKJ_COMPILE_FAILED,
                 "last words");
    fetch_fill(context, 2);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

START_TEST(it_holds_none_of_the_callers_descriptors)
{
    int ends[2];
    ck_assert(pipe(ends) == 0 && fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0);
    close(STDIN_FILENO);
    fetch_fill(context, 1);
    ck_assert_int_eq(fcntl(STDIN_FILENO, F_GETFD), -1);
    close(ends[1]);
    ck_assert_int_eq(read(ends[0], &(char){0}, 1), 0);
}

START_TEST(descriptors_that_the_caller_took_over_are_left_alone)
{
    const int own = open(scratch_folder(), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    ck_assert_int_ge(own, 0);
    fetch_fill(context, 1);
    for (int i = 1; i < 8; i++)
        dup2(own, own + i);
    fetch_fill(context, 2);
    for (int i = 1; i < 8; i++)
        ck_assert_int_eq(lseek(own + i, 0, SEEK_END), 0);
}

START_TEST(a_forked_child_gets_its_own)
{
    fetch_fill(context, 1);
    const pid_t helper = living_child(getpid()), child = check_fork();
    if (child == 0) {
        fetch_fill(context, 2);
        const bool has_own = living_child(getpid());
        ckj_context_destroy(context);
        _exit(!has_own);
    }
    int status;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    fetch_fill(context, 3);
    ck_assert_int_eq(living_child(getpid()), helper);
}

static void *fetch_one(void *unused)
{
    fetch_fill(context, 1);
    return unused;
}

START_TEST(it_outlives_the_thread_that_started_it)
{
    pthread_t thread;
    pthread_create(&thread, NULL, fetch_one, NULL);
    pthread_join(thread, NULL);
    const pid_t helper = living_child(getpid());
    fetch_fill(context, 2);
    ck_assert(helper && living_child(getpid()) == helper);
}

START_TEST(it_dies_with_a_parent_killed_in_mid_compile)
{
    const pid_t parent = fork();
    if (parent == 0)
        _exit((int)compile_fill(context, "mock_hang", 0, &kernel, NULL));
    pid_t helper;
    while (!(helper = living_child(parent)))
        usleep(1000);
    usleep(200000);
    kill(parent, SIGKILL);
    waitpid(parent, NULL, 0);
    await_death(helper);
    ck_assert_uint_eq(cache_files(ckj_cache_dir(context))->gl_pathc, 0);
    fetch_fill(context, 1);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, one_is_started_on_the_first_miss_and_kept);
    tcase_add_test(tests, a_crash_or_refusal_gives_the_log_and_leaves_no_files);
    tcase_add_test(tests, a_hung_one_is_stopped);
    tcase_add_test(tests, one_killed_while_idle_is_replaced);
    tcase_add_test(tests, a_file_that_is_no_compiler_is_named);
    tcase_add_test(tests, the_callers_signals_do_not_matter);
    tcase_add_test(tests, it_holds_none_of_the_callers_descriptors);
    tcase_add_test(tests, descriptors_that_the_caller_took_over_are_left_alone);
    tcase_add_test(tests, a_forked_child_gets_its_own);
    tcase_add_test(tests, it_outlives_the_thread_that_started_it);
    tcase_add_test(tests, it_dies_with_a_parent_killed_in_mid_compile);
}
