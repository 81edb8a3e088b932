/* Compares the model's best time for each shape with the table's, and fits the model's constants.
 * The table's kernels are AMD's, so this tests the model, and says nothing of ck-jit's speed. */
#include "bench/planner/checks.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static ckj_status predict(const measurement *row, const ckj_constants *constants, ckj_plan *plan,
                          double *ratio, ckj_error *error)
{
    ckj_problem problem;
    ckj_search search;
    ckj_estimate estimate;
    const int64_t m = row->desc.m;
    TRY(ckj_problem_from_desc(&row->desc, &problem, error));
    const ckj_model model = ckj_model_of(&problem, row->target, row->units, constants);
    TRY(ckj_search_start(&search, &model, &row->desc.plan, error));
    const ckj_choice best = ckj_search_best(&search, m, ckj_search_max_split(&search, m));
    *plan = ckj_choice_plan(best);
    *ratio =
        ckj_design_estimate(&model, best.design, m, best.split_k, &estimate) / row->microseconds;
    return CKJ_OK;
}

/* ---- The comparison ---- */

typedef struct {
    const char *label;
    bool held_out;
    const char *target, *family; /* NULL for any */
    int64_t above_m, max_m;
} subset;

static const subset subsets[] = {
    {"fitted pairs", false, NULL, NULL, 0, INT64_MAX},
    {"held-out pairs", true, NULL, NULL, 0, INT64_MAX},
    {"  gfx942", true, "gfx942", NULL, 0, INT64_MAX},
    {"  gfx950 bf16", true, "gfx950", "bf16", 0, INT64_MAX},
    {"  gfx950 8-bit rowcol", true, "gfx950", "8bit_rowcol", 0, INT64_MAX},
    {"  gfx950 8-bit block", true, "gfx950", "8bit_blockscale", 0, INT64_MAX},
    {"  m up to 16", true, NULL, NULL, 0, 16},
    {"  m from 17 to 1024", true, NULL, NULL, 16, 1024},
    {"  m above 1024", true, NULL, NULL, 1024, INT64_MAX},
};

static bool belongs(const measurement *row, const subset *s)
{
    return row->held_out == s->held_out && row->desc.m > s->above_m && row->desc.m <= s->max_m &&
           (!s->target || strcmp(s->target, row->target->name) == 0) &&
           (!s->family || strcmp(s->family, row->family) == 0);
}

static bool is_near(int x, int y)
{
    return x <= 2 * y && y <= 2 * x;
}

static ckj_status compare(const table *t, const subset *s, double *errors, ckj_error *error)
{
    size_t count = 0, named = 0, near = 0, split = 0;
    for (const measurement *row = t->rows; row < t->rows + t->count; row++) {
        ckj_plan plan;
        if (!belongs(row, s))
            continue;
        TRY(predict(row, NULL, &plan, &errors[count], error));
        errors[count++] -= 1;
        named += row->tile_m > 0;
        near += is_near(plan.tile_m, row->tile_m) && is_near(plan.tile_n, row->tile_n);
        split += plan.split_k > 1;
    }
    const double bias = quantile(errors, count, 0.5);
    for (size_t i = 0; i < count; i++)
        errors[i] = fabs(errors[i]);
    printf("%-22s %5zu %6.1f%% %6.1f%% %+6.1f%% %6.1f%% %6.1f%% of %zu\n", s->label, count,
           100 * quantile(errors, count, 0.5), 100 * quantile(errors, count, 0.9), 100 * bias,
           100.0 * (double)split / (double)count, 100.0 * (double)near / (double)named, named);
    return CKJ_OK;
}

ckj_status check_accuracy(const table *t, ckj_error *error)
{
    double *errors = calloc(t->count, sizeof *errors);
    ckj_status status = errors ? CKJ_OK : tool_fail(error, CKJ_NO_MEMORY, "out of memory");
    printf("The error of the model's best time, how often its plan splits, and how often both\n"
           "sides of its tile are within a factor of two of the winner's, where that is known:\n"
           "%-22s %5s %7s %7s %7s %7s %7s\n",
           "", "rows", "median", "90th", "bias", "splits", "tile");
    for (size_t i = 0; status == CKJ_OK && i < COUNT_OF(subsets); i++)
        status = compare(t, &subsets[i], errors, error);
    free(errors);
    return status;
}

/* ---- The fit ---- */

#define CONSTANT(name, limit) {#name, offsetof(ckj_constants, name), limit}
static const struct {
    const char *name;
    size_t offset;
    double limit; /* that the hardware sets */
} constants[] = {
    CONSTANT(launch, INFINITY),      CONSTANT(latency, INFINITY), CONSTANT(barrier, INFINITY),
    CONSTANT(matrix_share, 1),       CONSTANT(memory_share, 1),   CONSTANT(unit_bytes, 64),
    CONSTANT(vector_cost, INFINITY),
};

static double *constant_of(ckj_constants *c, size_t index)
{
    return (double *)((char *)c + constants[index].offset);
}

/* The mean distance in log time. */
static double misfit(const table *t, const ckj_constants *c)
{
    double sum = 0, count = 0;
    for (const measurement *row = t->rows; row < t->rows + t->count; row++) {
        ckj_plan plan;
        ckj_error error;
        double ratio = 1;
        if (!row->held_out && predict(row, c, &plan, &ratio, &error) == CKJ_OK)
            sum += fabs(log(ratio)), count++;
    }
    return sum / count;
}

/* Scales each constant in turn, up and down, and keeps what gains more than a trifle. */
static bool descend(const table *t, double step, ckj_constants *best, double *least)
{
    const double before = *least;
    for (size_t i = 0; i < 2 * COUNT_OF(constants); i++) {
        ckj_constants tried = *best;
        double *value = constant_of(&tried, i / 2);
        *value = fmin(i % 2 ? *value / step : *value * step, constants[i / 2].limit);
        const double found = misfit(t, &tried);
        if (found < *least - 2e-4)
            *best = tried, *least = found;
    }
    return *least < before;
}

ckj_status fit_constants(const table *t, ckj_error *error)
{
    static const double steps[] = {1.3, 1.1, 1.03};
    ckj_constants best = ckj_default_constants[t->rows->target->family->isa];
    double least = misfit(t, &best);
    if (isnan(least))
        return tool_fail(error, CKJ_INVALID, "the table has no pairs to fit");
    printf("mean log error on the fitted pairs: %.4f", least);
    for (size_t i = 0; i < COUNT_OF(steps);)
        i += !descend(t, steps[i], &best, &least);
    printf(", and %.4f with\n", least);
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        printf("  %-13s %.3g\n", constants[i].name, *constant_of(&best, i));
    return CKJ_OK;
}
