/* The plans for one launch, as ckj_gemm_candidates orders them. */
#ifndef CKJ_PLAN_CANDIDATES_H
#define CKJ_PLAN_CANDIDATES_H

#include <ckjit/plan.h>

enum { CKJ_MAX_CANDIDATES = 112 };

typedef struct {
    int64_t m;
    int units;
    bool tuned; /* the first candidate comes from the tuning file */
    size_t count;
    ckj_candidate candidates[CKJ_MAX_CANDIDATES];
} ckj_ranking;

ckj_status ckj_rank_plans(const ckj_context *context, const ckj_gemm_desc *desc, int64_t m,
                          ckj_ranking *ranking, ckj_error *error);

#endif
