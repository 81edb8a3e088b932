/* Connects the parameters of a GEMM's kernels to the values of a launch, by their names. */
#ifndef CKJ_GEMM_WIRING_H
#define CKJ_GEMM_WIRING_H

#include "ir/signature.h"

#include <ckjit/gemm.h>
#include <string.h>

/* Every value that a kernel's parameter can name. */
typedef struct {
    ckj_gemm_args args;
    int64_t reads_c, splits;
} ckj_launch_values;

typedef struct {
    ckj_kernel *kernel;
    const ckj_signature *signature;
    uint16_t offsets[CKJ_MAX_PARAMS]; /* of each argument in ckj_launch_values */
} ckj_wiring;

/* Fills in the offsets of a wiring whose signature is set. */
ckj_status ckj_wiring_resolve(ckj_wiring *wiring, ckj_error *error);

static inline ckj_arg ckj_get_wired_argument(const ckj_wiring *wiring,
                                             const ckj_launch_values *values, int index)
{
    ckj_arg arg;
    memcpy(&arg, (const char *)values + wiring->offsets[index], sizeof arg);
    return arg;
}

#endif
