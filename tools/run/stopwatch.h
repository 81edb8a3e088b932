/* Times launches with device events. Each launch reads the next of many copies of A and B, so that
 * it finds them in no cache. */
#ifndef CKJ_RUN_STOPWATCH_H
#define CKJ_RUN_STOPWATCH_H

#include "tools/run/operands.h"

typedef struct {
    const operands *o;
    char *copies; /* on the device; NULL if the operands alone are larger than any cache */
    size_t copy_count, copy_bytes, b_offset;
    size_t turn;
} stopwatch;

/* Takes operands that have been uploaded. Free it even on failure. */
ckj_status stopwatch_create(stopwatch *s, const operands *o, ckj_error *error);
void stopwatch_free(stopwatch *s);

/* The time of one launch, out of a few milliseconds' worth. */
ckj_status stopwatch_time(stopwatch *s, const ckj_gemm *gemm, double *microseconds,
                          ckj_error *error);

#endif
