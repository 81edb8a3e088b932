/* Checks C against a GEMM in doubles, which shares no code with the library. */
#ifndef CKJ_RUN_REFERENCE_H
#define CKJ_RUN_REFERENCE_H

#include "tools/run/operands.h"

typedef struct {
    int64_t checked, wrong; /* numbers of C */
    int64_t unbounded;      /* further ones, for which any result is within the error bound */
    double error, bound; /* the largest distance from the reference, and what was allowed there */
    char fault[256];     /* the first thing that is wrong, or empty */
} verdict;

typedef struct {
    int64_t atomic_split_length; /* the k of each split that is added to C atomically, or 0 */
    bool are_sums_exact;         /* see exact.h */
    bool is_quick;               /* samples from 2^24 products on, not from 2^28 */
} reference_options;

/* Takes operands whose C has been downloaded. A large problem is checked on a seeded sample of its
 * rows, columns and batches, spread evenly and with the first and last of each. */
ckj_status reference_check(const operands *o, reference_options options, verdict *v,
                           ckj_error *error);

#endif
