#include "lib/runtime/exit_guard.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

/* A call that hangs in a driver must not keep the process alive. */
enum { TIMEOUT_MILLISECONDS = 30000 };

static atomic_int active_call_count;
static atomic_bool is_exiting;

static void wait_for_guarded_calls(void)
{
    if (atomic_exchange(&is_exiting, true))
        return;
    for (int elapsed = 0; active_call_count && elapsed < TIMEOUT_MILLISECONDS; elapsed++)
        usleep(1000);
}

/* The threads that made the calls do not exist in a child process. */
static void reset_call_count(void)
{
    active_call_count = 0;
}

static void register_fork_handler(void)
{
    pthread_atfork(NULL, NULL, reset_call_count);
}

void ckj_register_exit_guard(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_fork_handler);
    atexit(wait_for_guarded_calls);
}

ckj_status ckj_begin_guarded_call(ckj_error *error)
{
    active_call_count++;
    if (!is_exiting)
        return CKJ_OK;
    active_call_count--;
    return ckj_fail(error, CKJ_UNAVAILABLE, "no kernel can be loaded while the process exits");
}

void ckj_end_guarded_call(void)
{
    active_call_count--;
}
