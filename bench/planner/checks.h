/* What bench-planner can do with a table. Each prints its findings. */
#ifndef CKJ_BENCH_PLANNER_CHECKS_H
#define CKJ_BENCH_PLANNER_CHECKS_H

#include "bench/planner/table.h"
#include "lib/plan/planner.h"

/* The model's times and tiles against the table's; and the constants that bring them closest. */
ckj_status check_accuracy(const table *t, ckj_error *error);
ckj_status fit_constants(const table *t, ckj_error *error);

/* How long planning takes, and how many kernels a dynamic m needs. */
ckj_status check_planning(const table *t, ckj_error *error);

/* Compiles the rows' kernels, for their own m and for a dynamic one, and fails if one uses scratch
 * memory. Unless `every_shape`, rows that differ only in their sizes and in how often they split
 * count as one. */
ckj_status check_scratch(const table *t, const ckj_options *options, bool every_shape,
                         ckj_error *error);

/* Plans a row's problem, with this m in place of its own. */
ckj_status plan_row(const measurement *row, int64_t m, ckj_plan_set *plans, ckj_error *error);

/* Sorts the values. NAN if there are none. */
double quantile(double *values, size_t count, double share);

#endif
