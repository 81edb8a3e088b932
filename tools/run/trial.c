#include "tools/run/trial.h"
#include "tools/run/exact.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

typedef struct {
    operands *o;
    ckj_gemm *gemm;
    ckj_gemm_args args;
    tensor workspace;
    void (*inject_fault)(operands *o);
    tensor *c; /* and its imaginary plane, if it has one */
    int planes, launches;
} attempt;

double trial_clock_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static double flops_of(const operands *o)
{
    const double elements = (double)o->rows_in_use * (double)o->args.n * (double)o->args.batch;
    return (o->problem->desc.complex_storage ? 8 : 2) * elements * (double)o->args.k;
}

static ckj_status enqueue(void *user, ckj_error *error)
{
    const attempt *s = user;
    for (int i = 0; i < s->launches; i++)
        TRY(ckj_gemm_launch(s->gemm, &s->args, NULL, error));
    return CKJ_OK;
}

static ckj_status time_launches(attempt *s, int launches, double *each_us, ckj_error *error)
{
    s->launches = launches;
    TRY(ckj_time(s->o->context, NULL, enqueue, s, each_us, error));
    *each_us /= launches;
    return ckj_synchronize(s->o->context, NULL, error);
}

/* Launches once on the C that was drawn, and fetches what comes out. */
static ckj_status launch_afresh(attempt *s, double *microseconds, ckj_error *error)
{
    for (int i = 0; i < s->planes; i++)
        TRY(tensor_upload(&s->c[i], s->o->context, error));
    if (s->inject_fault)
        s->inject_fault(s->o);
    TRY(time_launches(s, 1, microseconds, error));
    for (int i = 0; i < s->planes; i++)
        TRY(tensor_download(&s->c[i], s->o->context, error));
    return tensor_download(&s->workspace, s->o->context, error);
}

static uint64_t fingerprint(const attempt *s)
{
    return tensor_fingerprint(s->c) + 2 * tensor_fingerprint(&s->c[s->planes - 1]);
}

static ckj_status launch_again(attempt *s, trial *t, int repeat, bool *same, ckj_error *error)
{
    const uint64_t first = fingerprint(s);
    double once = 0;
    TRY(time_launches(s, repeat, &t->launch_us, error));
    TRY(launch_afresh(s, &once, error));
    *same = fingerprint(s) == first;
    return CKJ_OK;
}

static void check_guards(tensor *t, int64_t rows, verdict *v)
{
    int64_t offset = 0;
    if (!v->fault[0] && tensor_find_stray_write(t, rows, &offset))
        snprintf(v->fault, sizeof v->fault, "a write outside %s, at its byte %" PRId64, t->name,
                 offset);
}

/* Splits are whole K tiles long. */
static int64_t get_atomic_split_length(const operands *o, const ckj_plan *plan)
{
    if (!(o->problem->desc.flags & CKJ_ATOMIC_SPLIT) || plan->split_k <= 1)
        return 0;
    return blocks_of(o->args.k + !o->args.k, (int64_t)plan->tile_k * plan->split_k) * plan->tile_k;
}

static ckj_status judge(attempt *s, reference_options options, verdict *v, ckj_error *error)
{
    TRY(reference_check(s->o, options, v, error));
    for (int i = 0; i < s->planes; i++)
        check_guards(&s->c[i], s->o->rows_in_use, v);
    check_guards(&s->workspace, 1, v);
    return CKJ_OK;
}

static void set_operands(attempt *s, operands *o)
{
    s->o = o;
    s->c = &o->tensors[TENSOR_C];
    s->planes = is_present(s->c + IMAGINARY) ? 2 : 1;
    s->args = o->args;
    s->args.workspace = s->workspace.device;
    s->args.workspace_bytes = s->workspace.bytes;
}

/* Adds the rounds' first fault to the verdict, and their count if it has checked nothing yet. */
static ckj_status run_exact_rounds(attempt *s, operands *o, const exact_inputs *inputs,
                                   reference_options options, verdict *v, ckj_error *error)
{
    for (int round = 0; round < inputs->round_count && !v->fault[0]; round++) {
        exact_fill_operands(inputs, round, o);
        TRY(operands_upload(o, error));
        set_operands(s, o);
        verdict own;
        TRY(launch_afresh(s, &(double){}, error));
        TRY(judge(s, options, &own, error));
        if (own.fault[0] || !v->checked)
            *v = own;
        if (own.fault[0])
            snprintf(v->fault, sizeof v->fault, "with inputs whose sums are exact, %.200s",
                     own.fault);
    }
    return CKJ_OK;
}

/* It takes operands of its own, so that the caller's keep their inputs and their result. The
 * attempt is a copy, which shares the operation and the workspace. */
static ckj_status check_exact_sums(attempt s, trial *t, ckj_error *error)
{
    const int64_t split_length = get_atomic_split_length(s.o, &t->part.plan);
    exact_inputs inputs[2];
    exact_choose_inputs(&inputs[0], s.o->problem, t->part.plan.tile_k, split_length);
    exact_choose_tail_inputs(&inputs[1], s.o->problem, t->part.plan.tile_k);
    if (!inputs[0].round_count)
        return CKJ_OK;
    operands o;
    ckj_status status = operands_create(&o, s.o->context, s.o->problem, s.o->options, error);
    for (int i = 0; i < 2 && status == CKJ_OK; i++) {
        const reference_options options = {split_length, inputs[i].are_sums_exact,
                                           .is_quick = true};
        status = run_exact_rounds(&s, &o, &inputs[i], options, &t->verdict, error);
    }
    operands_free(&o);
    return status;
}

static ckj_status check_result(attempt *s, trial_options options, bool repeats_its_bits, trial *t,
                               ckj_error *error)
{
    const int64_t split_length = get_atomic_split_length(s->o, &t->part.plan);
    verdict *v = &t->verdict;
    TRY(judge(s, (reference_options){split_length, .is_quick = options.is_quick}, v, error));
    const bool uses_atomic_adds = split_length || s->o->problem->desc.store == CKJ_ATOMIC_ADD;
    if (!v->fault[0] && !repeats_its_bits && !uses_atomic_adds)
        snprintf(v->fault, sizeof v->fault, "two launches gave different bits");
    if (!v->fault[0] && t->part.plan.tile_k)
        TRY(check_exact_sums(*s, t, error));
    if (!v->fault[0] && !v->checked && v->unbounded)
        snprintf(v->fault, sizeof v->fault,
                 "nothing can be checked, since an overflow or a division by zero leaves no "
                 "number an error bound");
    return CKJ_OK;
}

static ckj_status run(attempt *s, trial_options options, trial *t, ckj_error *error)
{
    operands *o = s->o;
    ckj_gemm_desc desc = o->problem->desc;
    desc.plan = options.plan ? *options.plan : desc.plan;
    const double start = trial_clock_us();
    TRY(ckj_gemm_prepare(o->context, &desc, &s->gemm, error));
    t->prepare_us = trial_clock_us() - start;

    TRY(operands_allocate_bytes(o, "the workspace", ckj_gemm_workspace_for(s->gemm, &o->args),
                                &s->workspace, error));
    TRY(tensor_upload(&s->workspace, o->context, error));
    set_operands(s, o);
    const ckj_gemm_part *part = ckj_gemm_part_for(s->gemm, &s->args);
    t->part = part ? *part : (ckj_gemm_part){0};
    t->part.kernel = NULL;

    bool repeats_its_bits = true;
    TRY(launch_afresh(s, &t->launch_us, error));
    if (options.repeat)
        TRY(launch_again(s, t, options.repeat, &repeats_its_bits, error));
    return options.unchecked ? CKJ_OK : check_result(s, options, repeats_its_bits, t, error);
}

ckj_status trial_run(operands *o, trial_options options, trial *t, ckj_error *error)
{
    attempt s = {.o = o, .inject_fault = options.inject_fault};
    *t = (trial){.flops = flops_of(o)};
    const ckj_status status = run(&s, options, t, error);
    tensor_free(&s.workspace, o->context);
    ckj_gemm_release(s.gemm);
    return status;
}

ckj_status trial_run_text(ckj_context *context, const char *text, operand_options drawing,
                          trial_options options, trial *t, ckj_error *error)
{
    ckj_gemm_case *problem = NULL;
    TRY(ckj_gemm_parse(text, &problem, error));
    operands o;
    ckj_status status = operands_create(&o, context, problem, drawing, error);
    if (status == CKJ_OK)
        status = operands_upload(&o, error);
    if (status == CKJ_OK)
        status = trial_run(&o, options, t, error);
    operands_free(&o);
    ckj_free(problem);
    return status;
}
