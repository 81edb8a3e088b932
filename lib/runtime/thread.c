#include "lib/runtime/thread.h"
#include "ir/float_mode.h"

#include <signal.h>
#include <string.h>

enum { STACK_BYTES = 8 << 20, MIN_FREE_STACK_BYTES = 2 << 20 };

/* A thread inherits its creator's signal mask and floating-point mode. */
ckj_status ckj_start_thread(pthread_t *thread, void *(*run)(void *user), void *user,
                            ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t all_signals, caller_signals;
    sigfillset(&all_signals);
    pthread_sigmask(SIG_SETMASK, &all_signals, &caller_signals);
    const int failure = pthread_create(thread, &attributes, run, user);
    pthread_sigmask(SIG_SETMASK, &caller_signals, NULL);
    pthread_attr_destroy(&attributes);
    return failure ? ckj_fail(error, CKJ_NO_MEMORY, "cannot start a thread: %s", strerror(failure))
                   : CKJ_OK;
}

/* False too on a coroutine's stack, which lies outside the thread's. */
static bool has_large_stack(void)
{
    static thread_local void *stack_start;
    static thread_local size_t stack_bytes;
    pthread_attr_t attributes;
    if (!stack_bytes && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack_start, &stack_bytes);
        pthread_attr_destroy(&attributes);
    }
    const uintptr_t free_bytes = (uintptr_t)__builtin_frame_address(0) - (uintptr_t)stack_start;
    return free_bytes >= MIN_FREE_STACK_BYTES && free_bytes < stack_bytes;
}

typedef struct {
    ckj_status (*work)(void *user, ckj_error *error);
    void *user;
    ckj_error *error;
    ckj_status status;
} call;

static void *run_call(void *argument)
{
    call *c = argument;
    c->status = c->work(c->user, c->error);
    return NULL;
}

ckj_status ckj_call_with_large_stack(ckj_status (*work)(void *user, ckj_error *error), void *user,
                                     ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    if (has_large_stack())
        return work(user, error);
    call c = {work, user, error, CKJ_OK};
    pthread_t thread;
    CKJ_TRY(ckj_start_thread(&thread, run_call, &c, error));
    /* The thread uses this stack frame, so a cancellation must wait for it. */
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_join(thread, NULL);
    pthread_setcancelstate(cancel_state, NULL);
    return c.status;
}
