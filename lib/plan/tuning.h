/* The plans of a tuning file that are for one chip. docs/planner.md gives the format. */
#ifndef CKJ_PLAN_TUNING_H
#define CKJ_PLAN_TUNING_H

#include "lib/cache/key.h"
#include "lib/gemm/problem.h"

typedef struct ckj_tuning ckj_tuning;

typedef struct {
    ckj_key family; /* of the problems that differ in m alone */
    int64_t m;
    ckj_plan plan;
    size_t position; /* in the file */
} ckj_tuned;

/* By rising m, one for each. */
typedef struct {
    const ckj_tuned *first, *end;
} ckj_tuned_list;

/* Checks the whole file, and keeps the entries for the context's target and compute units. Free the
 * result with free. */
ckj_status ckj_tuning_read(const ckj_context *context, const char *path, ckj_tuning **tuning,
                           ckj_error *error);

/* `tuning` may be NULL. */
ckj_tuned_list ckj_tuning_find(const ckj_tuning *tuning, const ckj_problem *problem);

#endif
