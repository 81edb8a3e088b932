/* Ranks more plans than the planner looks at, for people and for the tuner: the best design of each
 * tile, and the best few of those again with one thing changed. */
#include "lib/plan/candidates.h"
#include "lib/plan/planner.h"
#include "lib/runtime/runtime.h"
#include "lib/runtime/thread.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VARIED_TILES = 4 };

static const struct {
    const char *name;
    int stages;
} pipelines[] = {
    {"compute", 0}, {"double-lds", 0}, {"one-barrier", 0},      {"ping-pong", 0},
    {"memory", 2},  {"memory", 4},     {"memory-interwave", 4}, {"direct", 2},
    {"direct", 3},  {"direct", 4},     {"direct", 6},           {"direct-spread", 3},
};

static const int wave_grids[][2] = {{1, 2}, {1, 4}, {2, 2}, {4, 1}, {2, 4}, {4, 2}};

typedef struct {
    ckj_search search;
    int64_t m;
    int max_split;
    ckj_ranking *ranking;
} ranker;

static void add_choice(ranker *r, ckj_choice choice)
{
    ckj_ranking *ranking = r->ranking;
    ckj_candidate added = {.plan = ckj_choice_plan(choice)};
    for (size_t i = 0; i < ranking->count; i++)
        if (memcmp(&ranking->candidates[i].plan, &added.plan, sizeof added.plan) == 0)
            return;
    ckj_design_estimate(&r->search.model, choice.design, r->m, choice.split_k, &added.estimate);
    if (ranking->count < CKJ_MAX_CANDIDATES && ckj_search_allows(&r->search, &added.plan))
        ranking->candidates[ranking->count++] = added;
}

static void add_plan(ranker *r, const ckj_plan *plan)
{
    ckj_design design;
    if (ckj_design_make(&r->search.model, plan, &design, NULL) == CKJ_OK)
        add_choice(r, (ckj_choice){&design, design.plan.split_k, 0});
}

static void vary_schedule(ranker *r, const ckj_plan *base)
{
    for (size_t i = 0; i < COUNT_OF(pipelines); i++) {
        ckj_plan plan = *base;
        strncpy(plan.pipeline, pipelines[i].name, sizeof plan.pipeline - 1);
        plan.stages = pipelines[i].stages;
        add_plan(r, &plan);
    }
    for (size_t i = 0; i < COUNT_OF(wave_grids); i++) {
        ckj_plan plan = *base;
        plan.waves_m = wave_grids[i][0], plan.waves_n = wave_grids[i][1];
        add_plan(r, &plan);
    }
}

static void vary_sizes(ranker *r, const ckj_plan *base)
{
    ckj_plan other_mma = *base, shallow = *base, deep = *base, fewer = *base, more = *base,
             whole = *base;
    other_mma.mma = 32;
    shallow.tile_k /= 2, deep.tile_k *= 2;
    fewer.split_k = (base->split_k + 1) / 2, more.split_k *= 2, whole.split_k = 1;
    add_plan(r, &other_mma);
    add_plan(r, &shallow);
    add_plan(r, &deep);
    add_plan(r, &fewer);
    add_plan(r, &whole);
    if (more.split_k <= r->max_split && more.split_k * more.tile_k <= r->search.model.k)
        add_plan(r, &more);
}

/* Leaves open again all that the generator filled in. */
static void vary(ranker *r, const ckj_plan *complete)
{
    ckj_plan base = r->search.fixed;
    base.tile_m = complete->tile_m, base.tile_n = complete->tile_n, base.tile_k = complete->tile_k;
    base.split_k = complete->split_k;
    vary_schedule(r, &base);
    vary_sizes(r, &base);
}

static int by_estimate(const void *left, const void *right)
{
    const ckj_candidate *x = left, *y = right;
    const double gap = x->estimate.total - y->estimate.total;
    return gap != 0 ? (gap > 0) - (gap < 0) : memcmp(&x->plan, &y->plan, sizeof x->plan);
}

static void sort_runners_up(ckj_ranking *ranking)
{
    qsort(ranking->candidates + 1, ranking->count - 1, sizeof(ckj_candidate), by_estimate);
}

static void rank(ranker *r, const ckj_plan *chosen)
{
    add_plan(r, chosen);
    for (int i = 0; i < r->search.count; i++)
        add_choice(r, ckj_search_split(&r->search, &r->search.designs[i], r->m, r->max_split));
    sort_runners_up(r->ranking);
    const int64_t varied = min64((int64_t)r->ranking->count, VARIED_TILES);
    for (int i = 0; i < varied; i++)
        vary(r, &r->ranking->candidates[i].plan);
    sort_runners_up(r->ranking);
}

typedef struct {
    const ckj_context *context;
    const ckj_gemm_desc *desc;
    int64_t m;
    ckj_ranking *ranking;
} ranking_request;

static ckj_status fill_ranking(void *user, ckj_error *error)
{
    const ranking_request *request = user;
    const ckj_context *context = request->context;
    const ckj_gemm_desc *desc = request->desc;
    ckj_ranking *ranking = request->ranking;
    ckj_problem problem;
    CKJ_TRY(ckj_problem_from_desc(desc, &problem, error));
    ckj_realign(&problem, context->target);
    const int64_t m = ranking->m = desc->m == CKJ_DYNAMIC ? request->m : desc->m;
    ranking->count = 0;
    if (m < 0 || m > CKJ_MAX_SIZE)
        return ckj_fail(error, CKJ_INVALID, "a dynamic m needs a value from 0 to %d", CKJ_MAX_SIZE);
    if (m == 0 || desc->n == 0)
        return CKJ_OK;

    ckj_plan_set plans;
    CKJ_TRY(ckj_plan_choose(context, &problem, &desc->plan, &plans, error));
    const ckj_variant *used = ckj_variant_for(&plans, m);
    ranking->tuned = used->tuned;

    ranker r = {.m = m, .ranking = ranking};
    const ckj_model model = ckj_model_of(&problem, context->target, context->units, NULL);
    CKJ_TRY(ckj_search_start(&r.search, &model, &desc->plan, error));
    r.max_split = ckj_search_max_split(&r.search, m);
    ranking->units = (int)model.units;
    rank(&r, &used->plan);
    return CKJ_OK;
}

ckj_status ckj_rank_plans(const ckj_context *context, const ckj_gemm_desc *desc, int64_t m,
                          ckj_ranking *ranking, ckj_error *error)
{
    return ckj_call_with_large_stack(fill_ranking, &(ranking_request){context, desc, m, ranking},
                                     error);
}

ckj_status ckj_gemm_candidates(ckj_context *context, const ckj_gemm_desc *desc, int64_t m,
                               ckj_candidate *candidates, size_t capacity, size_t *count,
                               ckj_error *error)
{
    if (!context || !candidates || !count)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    ckj_ranking ranking;
    *count = 0;
    CKJ_TRY(ckj_rank_plans(context, desc, m, &ranking, error));
    *count = ranking.count < capacity ? ranking.count : capacity;
    memcpy(candidates, ranking.candidates, *count * sizeof *candidates);
    return CKJ_OK;
}
