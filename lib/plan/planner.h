/* Chooses how to compute a problem, from a model of the chip and from tuned plans. */
#ifndef CKJ_PLAN_PLANNER_H
#define CKJ_PLAN_PLANNER_H

#include "lib/plan/search.h"
#include "lib/plan/tuning.h"

/* With the general kernel and the second of split-K, that makes eight. */
enum { CKJ_MAX_VARIANTS = 6 };

typedef struct {
    int64_t max_m;
    ckj_plan plan;
    bool tuned;
} ckj_variant;

/* Variant i serves the launches whose m is at most max_m and above that of variant i - 1. The last
 * one's max_m is INT64_MAX. */
typedef struct {
    int count;
    ckj_variant variants[CKJ_MAX_VARIANTS];
} ckj_plan_set;

static inline const ckj_variant *ckj_variant_for(const ckj_plan_set *plans, int64_t m)
{
    const ckj_variant *variant = plans->variants;
    while (variant->max_m < m)
        variant++;
    return variant;
}

/* Keeps the fields that `wanted` sets. A constant m gives one variant. Allocates nothing. */
ckj_status ckj_plan_choose(const ckj_context *context, const ckj_problem *problem,
                           const ckj_plan *wanted, ckj_plan_set *plans, ckj_error *error);

#endif
