/* Writes out a ranking for people. Every time in it is the model's, and the text says so. */
#include "ir/base.h"
#include "ir/float_mode.h"
#include "lib/plan/candidates.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct {
    const char *name;
    double time;
} term;

enum { LIMITS = 5 };

/* Returns the largest. */
static const term *list_limits(const ckj_estimate *e, term limits[LIMITS])
{
    limits[0] = (term){"matrix unit", e->matrix};
    limits[1] = (term){"LDS", e->lds};
    limits[2] = (term){"L2 bandwidth", e->cache};
    limits[3] = (term){"memory bandwidth", e->memory};
    limits[4] = (term){"load latency", e->latency};
    const term *largest = limits;
    for (int i = 1; i < LIMITS; i++)
        largest = limits[i].time > largest->time ? &limits[i] : largest;
    return largest;
}

ckj_plan_text ckj_plan_print(const ckj_plan *plan)
{
    ckj_plan_text printed = {""};
    if (plan)
        snprintf(printed.text, sizeof printed.text,
                 "tile=%dx%dx%d waves=%dx%d mma=%d pipeline=%.23s%s%.0d split_k=%d%s%.0d",
                 plan->tile_m, plan->tile_n, plan->tile_k, plan->waves_m, plan->waves_n, plan->mma,
                 plan->pipeline, plan->stages ? " stages=" : "", plan->stages, plan->split_k,
                 plan->spare ? " spare=" : "", plan->spare);
    return printed;
}

static void print_terms(FILE *out, const ckj_estimate *e)
{
    term limits[LIMITS];
    const term *largest = list_limits(e, limits);
    fprintf(out, "The model's estimate in microseconds, which is not a timing:\n");
    fprintf(out, "%10.1f  K loop, overlapping\n", e->loop);
    for (const term *t = limits; t < limits + LIMITS; t++)
        fprintf(out, "%20.1f  %s%s\n", t->time, t->name, t == largest ? " (the limit)" : "");
    fprintf(out, "%10.1f  barriers\n", e->barriers);
    fprintf(out, "%10.1f  first loads and stores\n", e->ends);
    fprintf(out, "%10.1f  launch\n", e->launch);
    if (e->split > 0)
        fprintf(out, "%10.1f  the other kernel of split-K\n", e->split);
    fprintf(out, "%10.1f  in all\n", e->total);
}

static void print_ranking(FILE *out, const ckj_ranking *ranking, size_t runners_up)
{
    if (!ranking->count) {
        fprintf(out, "There is nothing to multiply.\n");
        return;
    }
    const ckj_estimate *e = &ranking->candidates[0].estimate;
    fprintf(out, "Plan for m=%" PRId64 "%s: %s\n", ranking->m,
            ranking->tuned ? ", from the tuning file" : "",
            ckj_plan_print(&ranking->candidates[0].plan).text);
    fprintf(out, "Workgroups: %.0f on %d compute units, %.0f at a time on each; rounds: %.0f\n",
            e->workgroups, ranking->units, e->resident, e->rounds);
    print_terms(out, e);
    for (size_t i = 1; i < ranking->count && i <= runners_up; i++) {
        term limits[LIMITS];
        e = &ranking->candidates[i].estimate;
        fprintf(out, "%s%10.1f  %-18s%s\n",
                i == 1 ? "Other plans, with their estimates and limits:\n" : "", e->total,
                list_limits(e, limits)->name, ckj_plan_print(&ranking->candidates[i].plan).text);
    }
}

ckj_status ckj_gemm_explain(ckj_context *context, const ckj_gemm_desc *desc, int64_t m,
                            size_t runners_up, char **text, ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    if (!context || !text)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    ckj_ranking ranking;
    size_t size = 0;
    *text = NULL;
    CKJ_TRY(ckj_rank_plans(context, desc, m, &ranking, error));
    FILE *out = open_memstream(text, &size);
    if (!out)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    print_ranking(out, &ranking, runners_up);
    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed && *text)
        return CKJ_OK;
    free(*text);
    *text = NULL;
    return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
}
