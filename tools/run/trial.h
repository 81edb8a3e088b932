/* One run of a problem on its operands: prepare, launch, check and time. The check also launches on
 * inputs whose sums are exact. */
#ifndef CKJ_RUN_TRIAL_H
#define CKJ_RUN_TRIAL_H

#include "tools/run/reference.h"

typedef struct {
    const ckj_plan *plan; /* in place of the problem's own, or NULL */
    int repeat;           /* further launches, timed together */
    bool unchecked;       /* leaves C's result in its tensors, instead of judging it */
    bool is_quick;        /* see reference_options */

    /* For tests of the check: changes the device's inputs before each checked launch. */
    void (*inject_fault)(operands *o);
} trial_options;

typedef struct {
    verdict verdict;
    ckj_gemm_part part; /* that multiplied, less its kernel; zero if there was nothing to do */
    double prepare_us, launch_us;
    double flops; /* the multiplications and additions of one launch */
} trial;

/* Takes operands that have been uploaded, and may run on them any number of times. A wrong element,
 * a write outside C or the workspace, or bits that change between launches, leave a fault in the
 * verdict; the status is for calls that fail. */
ckj_status trial_run(operands *o, trial_options options, trial *t, ckj_error *error);

/* Draws operands for a problem's text and runs it once. */
ckj_status trial_run_text(ckj_context *context, const char *text, operand_options drawing,
                          trial_options options, trial *t, ckj_error *error);

double trial_clock_us(void);

#endif
