/* Divides m into ranges, and gives each a plan. A range starts as one rung of a ladder, with the
 * best plan for its top; then rungs are given to the plan above them, cheapest first, until few
 * enough are left and every further kernel would gain something. */
#include "lib/plan/planner.h"
#include "ir/float_mode.h"
#include "lib/runtime/runtime.h"

#include <math.h>
#include <string.h>

/* The slowdown that is accepted to save a kernel; and what counts for giving up a tuned plan. */
static constexpr double SMALL_LOSS = 1.05;
static constexpr double TUNED_LOSS = 1000;

/* The rows of each group. The last rung also serves every larger m. */
static const int ladder[] = {16, 32, 64, 128, 256, 512, 1024, 2048, 4096, 16384};

enum { MAX_TUNED = 48, MAX_RUNGS = MAX_TUNED + COUNT_OF(ladder) };

typedef struct {
    int64_t max_m;
    ckj_choice choice;
    bool tuned;
    int64_t low_m;   /* the lowest m that it was planned for, or has taken over */
    double low_cost; /* of the best plan there */
    double loss;     /* the slowdown there, were the next rung to take it over */
} rung;

typedef struct {
    const ckj_context *context;
    ckj_search search;
    int count, tuned_count;
    rung rungs[MAX_RUNGS];
    ckj_design tuned[MAX_TUNED];
} planning;

static void add_rung(planning *p, int64_t m, int64_t max_m, ckj_choice choice, bool tuned)
{
    p->rungs[p->count++] = (rung){max_m, choice, tuned, m, choice.cost, 0};
}

static void add_modelled(planning *p, int64_t m, int64_t max_m)
{
    const int max_split = ckj_search_max_split(&p->search, max_m);
    add_rung(p, m, max_m, ckj_search_best(&p->search, m, max_split), false);
}

/* Only a split_k in the description may leave the workspace without a bound. */
static ckj_status check_tuned_split(const planning *p, const ckj_plan *plan, ckj_error *error)
{
    const ckj_gemm_desc *desc = &p->search.model.problem->desc;
    if (plan->split_k <= 1 || p->search.fixed.split_k || desc->flags & CKJ_ATOMIC_SPLIT ||
        (desc->n != CKJ_DYNAMIC && desc->batch != CKJ_DYNAMIC))
        return CKJ_OK;
    return ckj_fail(error, CKJ_INVALID,
                    "split_k=%d needs a workspace without a bound, since n or batch is dynamic",
                    plan->split_k);
}

/* A plan that another release tuned may no longer fit; the model then takes its place. */
static void add_tuned(planning *p, const ckj_tuned *tuned)
{
    ckj_design *design = &p->tuned[p->tuned_count];
    ckj_error error;
    if (p->tuned_count == MAX_TUNED)
        return;
    if (check_tuned_split(p, &tuned->plan, &error) != CKJ_OK ||
        ckj_design_make(&p->search.model, &tuned->plan, design, &error) != CKJ_OK) {
        ckj_log(p->context, "not using the plan that was tuned for m=%d: %s", (int)tuned->m,
                error.message);
    } else if (ckj_search_allows(&p->search, &design->plan)) {
        const ckj_choice choice =
            ckj_search_price(&p->search, design, tuned->m, design->plan.split_k);
        add_rung(p, tuned->m, tuned->m, choice, true);
        p->tuned_count++;
    }
}

static void plan_constant(planning *p, int64_t m, ckj_tuned_list tuned)
{
    for (const ckj_tuned *t = tuned.first; t != tuned.end; t++)
        if (t->m == m)
            add_tuned(p, t);
    if (!p->count)
        add_modelled(p, m, m);
}

/* A tuned plan serves its own m and the lower ones, down to half of it. */
static void plan_dynamic(planning *p, ckj_tuned_list tuned)
{
    const int64_t groups = max64(p->search.model.problem->desc.groups, 1);
    const ckj_tuned *next = tuned.first;
    for (size_t i = 0; i < COUNT_OF(ladder); i++) {
        const bool last = i + 1 == COUNT_OF(ladder);
        const int64_t m = ladder[i] * groups;
        while (next != tuned.end && (last || next->m < 2 * m))
            add_tuned(p, next++);
        const int64_t served = p->count ? p->rungs[p->count - 1].max_m : 0;
        if (last)
            add_modelled(p, max64(m, served), INT64_MAX);
        else if (served < m)
            add_modelled(p, m, m);
    }
}

static void find_loss(const planning *p, rung *r)
{
    const ckj_choice own = r->choice, above = r[1].choice;
    const ckj_plan own_plan = ckj_choice_plan(own), plan_above = ckj_choice_plan(above);
    if (memcmp(&own_plan, &plan_above, sizeof own_plan) == 0) {
        r->loss = 0;
        return;
    }
    r->loss = ckj_search_price(&p->search, above.design, r->low_m, above.split_k).cost /
              r->low_cost * (r->tuned ? TUNED_LOSS : 1);
}

static void remove_rung(planning *p, rung *r)
{
    r[1].low_m = r->low_m;
    r[1].low_cost = r->low_cost;
    r[1].tuned |= r->tuned && r->loss == 0;
    memmove(r, r + 1, (p->rungs + --p->count - r) * sizeof *r);
    if (r > p->rungs)
        find_loss(p, r - 1);
    if (r + 1 < p->rungs + p->count)
        find_loss(p, r);
}

static void thin_out(planning *p)
{
    for (int i = 0; i + 1 < p->count; i++)
        find_loss(p, &p->rungs[i]);
    while (p->count > 1) {
        rung *cheapest = p->rungs;
        for (rung *r = p->rungs; r + 1 < p->rungs + p->count; r++)
            cheapest = r->loss < cheapest->loss ? r : cheapest;
        if (p->count <= CKJ_MAX_VARIANTS && cheapest->loss > SMALL_LOSS)
            return;
        remove_rung(p, cheapest);
    }
}

ckj_status ckj_plan_choose(const ckj_context *context, const ckj_problem *problem,
                           const ckj_plan *wanted, ckj_plan_set *plans, ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    planning p;
    p.context = context;
    p.count = p.tuned_count = 0;
    const ckj_model model = ckj_model_of(problem, context->target, context->units, NULL);
    CKJ_TRY(ckj_search_start(&p.search, &model, wanted, error));
    const ckj_tuned_list tuned = ckj_tuning_find(context->tuning, problem);
    if (problem->desc.m == CKJ_DYNAMIC)
        plan_dynamic(&p, tuned);
    else
        plan_constant(&p, problem->desc.m, tuned);
    thin_out(&p);

    plans->count = p.count;
    for (int i = 0; i < p.count; i++)
        plans->variants[i] = (ckj_variant){i + 1 < p.count ? p.rungs[i].max_m : INT64_MAX,
                                           ckj_choice_plan(p.rungs[i].choice), p.rungs[i].tuned};
    return CKJ_OK;
}
