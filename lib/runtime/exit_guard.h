/* exit() runs the static destructors of LLVM and of the GPU drivers while other threads go on. The
 * guard makes it wait for the kernels that are being loaded or unloaded, and refuses further ones.
 */
#ifndef CKJ_RUNTIME_EXIT_GUARD_H
#define CKJ_RUNTIME_EXIT_GUARD_H

#include "ir/base.h"

/* Exit handlers run in reverse order, so the guard protects the objects that exist at this call. */
void ckj_register_exit_guard(void);

/* Fails once the process is exiting. After a success, call ckj_end_guarded_call. */
ckj_status ckj_begin_guarded_call(ckj_error *error);
void ckj_end_guarded_call(void);

#endif
