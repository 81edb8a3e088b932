/* The caller's floating-point mode (rounding direction, flush-to-zero and traps) must not affect
 * constants, plans or results. */
#ifndef CKJ_IR_FLOAT_MODE_H
#define CKJ_IR_FLOAT_MODE_H

#include <fenv.h>

/* Returns the previous mode. */
static inline femode_t ckj_set_default_float_mode(void)
{
    femode_t previous;
    fegetmode(&previous);
    fesetmode(FE_DFL_MODE);
    return previous;
}

static inline void ckj_restore_float_mode(const femode_t *mode)
{
    fesetmode(mode);
}

/* Selects the default mode until the end of the enclosing block. */
#define CKJ_USE_DEFAULT_FLOAT_MODE()                                                    \
    [[gnu::cleanup(ckj_restore_float_mode), maybe_unused]] const femode_t caller_mode = \
        ckj_set_default_float_mode()

#endif
