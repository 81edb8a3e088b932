/* Tunes one problem at a time: all its candidates compile at once, each is checked against the
 * reference, and those that pass are timed in turns, so that a drifting clock treats them alike. A
 * winner is recorded as soon as it is known. Progress goes to standard error. */
#include "tools/run/tune.h"
#include "tools/run/stopwatch.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_CANDIDATES = 32, ROUNDS = 5 };

/* Within this much of the fastest, which is noise, the planner's choice stands. */
static constexpr double NOISE = 1.01;

typedef struct {
    ckj_candidate candidate;
    ckj_pending *pending;
    ckj_gemm *gemm;       /* NULL if it is out of the race */
    double times[ROUNDS]; /* sorted, in the end */
} runner;

typedef struct {
    const command *c;
    ckj_context *context;
    const char *path;
    const ckj_gemm_case *problem;
    size_t count, failures;
    runner runners[TUNE_MAX_CANDIDATES]; /* the planner's choice is first */
} race;

static ckj_gemm_desc desc_of(const race *r, const runner *who)
{
    ckj_gemm_desc desc = r->problem->desc;
    desc.plan = who->candidate.plan;
    return desc;
}

static ckj_status print_problem(const race *r, const ckj_gemm_desc *desc, ckj_error *error)
{
    char *text = NULL;
    TRY(ckj_gemm_print(desc, &r->problem->args, &text, error));
    puts(text);
    ckj_free(text);
    return CKJ_OK;
}

static ckj_status print_candidates(const race *r, ckj_error *error)
{
    for (const runner *who = r->runners; who < r->runners + r->count; who++) {
        const ckj_gemm_desc desc = desc_of(r, who);
        TRY(print_problem(r, &desc, error));
    }
    return CKJ_OK;
}

/* ---- The race ---- */

static ckj_status start_compiling(race *r, ckj_error *error)
{
    for (runner *who = r->runners; who < r->runners + r->count; who++) {
        const ckj_gemm_desc desc = desc_of(r, who);
        TRY(ckj_gemm_prepare_async(r->context, &desc, &who->pending, error));
    }
    return CKJ_OK;
}

static ckj_status check(operands *o, runner *who, ckj_error *error)
{
    ckj_pending *pending = who->pending;
    who->pending = NULL;
    TRY(ckj_pending_finish(pending, &who->gemm, error));
    trial t;
    TRY(trial_run(o, (trial_options){.plan = &who->candidate.plan, .repeat = 1, .is_quick = true},
                  &t, error));
    if (t.verdict.fault[0])
        return tool_fail(error, CKJ_DEVICE_FAILED, "wrong result: %s", t.verdict.fault);
    return CKJ_OK;
}

static void check_all(race *r, operands *o)
{
    for (size_t i = 0; i < r->count; i++) {
        runner *who = &r->runners[i];
        ckj_error error;
        const bool passed = check(o, who, &error) == CKJ_OK;
        fprintf(stderr, "[%zu/%zu] %s: %s\n", i + 1, r->count,
                ckj_plan_print(&who->candidate.plan).text, passed ? "right" : error.message);
        if (!passed) {
            ckj_gemm_release(who->gemm);
            who->gemm = NULL;
            r->failures++;
        }
    }
}

static int by_value(const void *left, const void *right)
{
    const double x = *(const double *)left, y = *(const double *)right;
    return (x > y) - (x < y);
}

static ckj_status time_all(race *r, stopwatch *watch, ckj_error *error)
{
    for (int round = 0; round < ROUNDS; round++) {
        fprintf(stderr, "timing, round %d of %d\n", round + 1, ROUNDS);
        for (runner *who = r->runners; who < r->runners + r->count; who++)
            if (who->gemm)
                TRY(stopwatch_time(watch, who->gemm, &who->times[round], error));
    }
    for (runner *who = r->runners; who < r->runners + r->count; who++)
        qsort(who->times, ROUNDS, sizeof(double), by_value);
    return CKJ_OK;
}

static double median(const runner *who)
{
    return who->times[ROUNDS / 2];
}

static const runner *winner_of(const race *r)
{
    const runner *planned = r->runners, *best = NULL;
    for (const runner *who = r->runners; who < r->runners + r->count; who++)
        if (who->gemm && (!best || median(who) < median(best)))
            best = who;
    return best && planned->gemm && median(planned) <= NOISE * median(best) ? planned : best;
}

static ckj_status conclude(const race *r, ckj_error *error)
{
    const runner *planned = r->runners, *best = winner_of(r);
    printf("%10s %10s  plan (times in microseconds)\n", "timed", "model");
    for (const runner *who = r->runners; who < r->runners + r->count; who++)
        if (who->gemm)
            printf("%10.2f %10.2f  %s\n", median(who), who->candidate.estimate.total,
                   ckj_plan_print(&who->candidate.plan).text);
    printf("best: %.2f us, %s\n", median(best), ckj_plan_print(&best->candidate.plan).text);
    if (planned->gemm)
        printf("planner: %.2f us, %.2f times the best\n", median(planned),
               median(planned) / median(best));
    TRY(ckj_tuning_record(r->context, r->path, &r->problem->desc, r->problem->args.m,
                          &best->candidate.plan, median(best), error));
    printf("recorded in %s\n", r->path);
    return CKJ_OK;
}

static ckj_status hold(race *r, operands *o, stopwatch *watch, ckj_error *error)
{
    TRY(print_problem(r, &r->problem->desc, error));
    fflush(stdout);
    TRY(start_compiling(r, error));
    TRY(operands_create(o, r->context, r->problem, r->c->operands, error));
    TRY(operands_upload(o, error));
    check_all(r, o);
    if (r->failures == r->count)
        return tool_fail(error, CKJ_DEVICE_FAILED, "no plan gave a right result to record");
    TRY(stopwatch_create(watch, o, error));
    TRY(time_all(r, watch, error));
    TRY(conclude(r, error));
    if (r->failures)
        return tool_fail(error, CKJ_DEVICE_FAILED, "%zu of %zu plans failed", r->failures,
                         r->count);
    return CKJ_OK;
}

/* ---- Problems ---- */

static bool has_tile(const race *r, const ckj_plan *plan)
{
    for (const runner *who = r->runners; who < r->runners + r->count; who++)
        if (who->candidate.plan.tile_m == plan->tile_m &&
            who->candidate.plan.tile_n == plan->tile_n)
            return true;
    return false;
}

/* The model errs most between tiles, so a third of the places go to the best of each tile. */
static ckj_status enter_runners(race *r, ckj_error *error)
{
    const size_t places = r->c->candidates ? r->c->candidates : DEFAULT_CANDIDATES;
    ckj_candidate found[TUNE_MAX_CANDIDATES];
    bool entered[TUNE_MAX_CANDIDATES] = {0};
    size_t count = r->count = 0;
    TRY(ckj_gemm_candidates(r->context, &r->problem->desc, r->problem->args.m, found,
                            TOOL_COUNT(found), &count, error));
    for (size_t i = 0; i < count && 3 * r->count < places; i++) {
        entered[i] = !has_tile(r, &found[i].plan);
        if (entered[i])
            r->runners[r->count++] = (runner){.candidate = found[i]};
    }
    for (size_t i = 0; i < count && r->count < places; i++)
        if (!entered[i])
            r->runners[r->count++] = (runner){.candidate = found[i]};
    return count ? CKJ_OK : tool_fail(error, CKJ_INVALID, "there is nothing to multiply");
}

static ckj_status tune_problem(race *r, const ckj_gemm_case *problem, ckj_error *error)
{
    r->problem = problem;
    r->failures = 0;
    TRY(enter_runners(r, error));
    if (r->c->print_only)
        return print_candidates(r, error);
    operands o = {.context = r->context};
    stopwatch watch = {0};
    const ckj_status status = hold(r, &o, &watch, error);
    for (runner *who = r->runners; who < r->runners + r->count; who++) {
        if (who->pending)
            ckj_pending_finish(who->pending, NULL, NULL);
        ckj_gemm_release(who->gemm);
    }
    stopwatch_free(&watch);
    operands_free(&o);
    return status;
}

static ckj_status tune_list(race *r, const ckj_problem_list *list, ckj_error *error)
{
    size_t failures = 0;
    for (size_t i = 0; i < list->count; i++) {
        ckj_gemm_case *problem = NULL;
        printf("# problem %zu of %zu\n", i + 1, list->count);
        if (ckj_gemm_parse(list->problems[i], &problem, error) != CKJ_OK ||
            tune_problem(r, problem, error) != CKJ_OK) {
            fprintf(stderr, "%s, line %zu: %s\n", r->c->list, list->lines[i], error->message);
            failures++;
        }
        ckj_free(problem);
    }
    if (failures)
        return tool_fail(error, CKJ_DEVICE_FAILED, "%zu of %zu problems failed", failures,
                         list->count);
    return CKJ_OK;
}

static const char *path_of(const command *c)
{
    const char *path = c->context.tuning_file ? c->context.tuning_file : getenv("CKJ_TUNING_FILE");
    return path && path[0] ? path : "ck-jit-tuning.json";
}

ckj_status tune(const command *c, const ckj_gemm_case *problem, const ckj_problem_list *list,
                ckj_error *error)
{
    race r = {c, .path = path_of(c)};
    ckj_options options = c->context;
    options.tuning_file = ""; /* the planner runs unaided */
    TRY(ckj_context_create(&options, &r.context, error));
    /* Finds out at once if nothing could be recorded. */
    ckj_status status =
        c->print_only ? CKJ_OK : ckj_tuning_record(r.context, r.path, NULL, 0, NULL, 0, error);
    if (status == CKJ_OK)
        status = problem ? tune_problem(&r, problem, error) : tune_list(&r, list, error);
    ckj_context_destroy(r.context);
    return status;
}
