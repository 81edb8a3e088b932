/* Times the planner in the thread's CPU time, from a description to its plans, with no cache. */
#include "bench/planner/checks.h"
#include "lib/runtime/runtime.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { REPEATS = 10 };

static int by_value(const void *left, const void *right)
{
    const double x = *(const double *)left, y = *(const double *)right;
    return (x > y) - (x < y);
}

double quantile(double *values, size_t count, double share)
{
    qsort(values, count, sizeof *values, by_value);
    return count ? values[(size_t)(share * (double)(count - 1))] : NAN;
}

ckj_status plan_row(const measurement *row, int64_t m, ckj_plan_set *plans, ckj_error *error)
{
    const ckj_context context = {.target = row->target, .units = row->units};
    ckj_gemm_desc desc = row->desc;
    ckj_problem problem;
    desc.m = m;
    TRY(ckj_problem_from_desc(&desc, &problem, error));
    return ckj_plan_choose(&context, &problem, &desc.plan, plans, error);
}

static double cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int kernels_of(const ckj_plan_set *plans)
{
    bool splits = false;
    for (int i = 0; i < plans->count; i++)
        splits |= plans->variants[i].plan.split_k > 1;
    return plans->count + splits;
}

static ckj_status time_rows(const table *t, bool dynamic, double *times, ckj_error *error)
{
    int64_t most_kernels = 0;
    for (size_t i = 0; i < t->count; i++) {
        ckj_plan_set plans;
        const double start = cpu_microseconds();
        for (int repeat = 0; repeat < REPEATS; repeat++)
            TRY(plan_row(&t->rows[i], dynamic ? CKJ_DYNAMIC : t->rows[i].desc.m, &plans, error));
        times[i] = (cpu_microseconds() - start) / REPEATS;
        most_kernels = max64(most_kernels, kernels_of(&plans));
    }
    printf("%s m: all %zu rows planned, in %.1f us at the median and %.1f us at the 99th "
           "percentile; at most %d kernels each\n",
           dynamic ? "dynamic" : "constant", t->count, quantile(times, t->count, 0.5),
           quantile(times, t->count, 0.99), (int)most_kernels);
    return CKJ_OK;
}

ckj_status check_planning(const table *t, ckj_error *error)
{
    double *times = calloc(t->count, sizeof *times);
    if (!times)
        return tool_fail(error, CKJ_NO_MEMORY, "out of memory");
    ckj_status status = time_rows(t, false, times, error);
    if (status == CKJ_OK)
        status = time_rows(t, true, times, error);
    free(times);
    return status;
}
