/* The library's own threads. Each has a large stack, blocks all signals, which are for the caller's
 * threads, and runs in the default floating-point mode. */
#ifndef CKJ_RUNTIME_THREAD_H
#define CKJ_RUNTIME_THREAD_H

#include "ir/base.h"

#include <pthread.h>

ckj_status ckj_start_thread(pthread_t *thread, void *(*run)(void *user), void *user,
                            ckj_error *error);

/* Calls `work` with enough stack for planning, LLVM and the GPU drivers: on the caller's thread if
 * that has it, else on a new one. */
ckj_status ckj_call_with_large_stack(ckj_status (*work)(void *user, ckj_error *error), void *user,
                                     ckj_error *error);

#endif
