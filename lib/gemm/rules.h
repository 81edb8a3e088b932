/* Which of a GEMM's features go together. */
#ifndef CKJ_GEMM_RULES_H
#define CKJ_GEMM_RULES_H

#include "lib/gemm/problem.h"

/* Checks all of a description but its sizes, scalars, formulas and plan. */
ckj_status ckj_check_features(const ckj_gemm_desc *desc, ckj_error *error);

/* The part of that which concerns B's packed form. */
ckj_status ckj_check_preshuffle(const ckj_gemm_desc *desc, ckj_error *error);

/* Checks the caller's wishes for the plan, as far as they do not depend on the target. */
ckj_status ckj_check_wishes(const ckj_gemm_desc *desc, ckj_error *error);

#endif
