/* For tests that run GEMMs: a problem with its operands, on the host device's sanitizer. */
#ifndef CKJ_TESTS_RIG_H
#define CKJ_TESTS_RIG_H

#include "tests/support/test.h"
#include "tools/run/trial.h"

typedef struct {
    char text[1024];
    ckj_gemm_case *problem;
    operands o;
    trial trial; /* of the last run */
} rig;

/* Each test's context for a target. It lasts until a different target is asked for. */
ckj_context *host(const char *target);
ckj_context *open_unsanitized_host(void); /* for gfx942, and for long runs */
void rig_close_context(void);             /* which also happens at exit */

/* The rig holds random operands. It lasts until the next is opened. */
rig *rig_open(ckj_context *context, const char *format, ...) CKJ_PRINTF(2, 3);

/* Sets every element of an input. */
void rig_fill(rig *r, int slot, double value);

/* Runs, and asserts that the reference agrees and that nothing else was written. */
void assert_right(rig *r);

/* Runs, and asserts that every element of C is exactly `value`. */
void assert_all(rig *r, double value);

#endif
