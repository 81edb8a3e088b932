/* ck-jit-run: runs one problem, or many. The report on many is itself a list file, with each
 * outcome as a comment. */
#include "tools/run/command.h"
#include "tools/run/sweep.h"
#include "tools/run/tune.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool only_compiles(const ckj_context *context)
{
    return ckj_context_device(context) == CKJ_DEVICE_NONE;
}

static ckj_status compile(ckj_context *context, const ckj_gemm_case *problem, ckj_error *error)
{
    ckj_gemm *gemm = NULL;
    const double start = trial_clock_us();
    TRY(ckj_gemm_prepare(context, &problem->desc, &gemm, error));
    printf("prepared %zu kernels for %s in %.1f ms\n", ckj_gemm_parts(gemm, NULL),
           ckj_context_target(context), (trial_clock_us() - start) / 1e3);
    ckj_gemm_release(gemm);
    return CKJ_OK;
}

static ckj_status transfer_files(const command *c, operands *o, bool inputs, ckj_error *error)
{
    for (const tensor_file *file = c->files; file < c->files + c->file_count; file++) {
        tensor *t = NULL;
        TRY(operands_find(o, file->tensor, &t, error));
        if (inputs && file->is_input)
            TRY(tensor_read(t, file->path, error));
        if (!inputs && !file->is_input) {
            TRY(tensor_download(t, o->context, error));
            TRY(tensor_write(t, file->path, error));
        }
    }
    return CKJ_OK;
}

static void print_trial(const ckj_context *context, const trial *t, bool checked,
                        const char *between)
{
    static const char *const devices[] = {[CKJ_DEVICE_HOST] = "the host device",
                                          [CKJ_DEVICE_HIP] = "HIP",
                                          [CKJ_DEVICE_CUDA] = "CUDA"};
    const ckj_plan *plan = &t->part.plan;
    if (checked && t->verdict.unbounded)
        printf("%" PRId64 " numbers have no error bound%s", t->verdict.unbounded, between);
    if (checked)
        printf("ok: largest error %.3g (bound %.3g) in %" PRId64 " numbers%s", t->verdict.error,
               t->verdict.bound, t->verdict.checked, between);
    printf("prepare %.1f ms, launch %.1f us, %.4g TFLOP/s%s", t->prepare_us / 1e3, t->launch_us,
           t->launch_us > 0 ? t->flops / t->launch_us / 1e6 : 0, between);
    printf("%s on %s, ", ckj_context_target(context), devices[ckj_context_device(context)]);
    if (!plan->tile_m)
        printf("nothing to launch\n");
    else
        printf("%stile=%dx%dx%d waves=%dx%d pipeline=%s split_k=%d\n",
               t->part.role == CKJ_ROLE_GENERAL ? "general kernel, " : "", plan->tile_m,
               plan->tile_n, plan->tile_k, plan->waves_m, plan->waves_n, plan->pipeline,
               plan->split_k);
}

static ckj_status run_operands(const command *c, operands *o, const char *between, ckj_error *error)
{
    trial t;
    TRY(transfer_files(c, o, true, error));
    TRY(operands_upload(o, error));
    TRY(trial_run(o, c->trial, &t, error));
    TRY(transfer_files(c, o, false, error));
    if (t.verdict.fault[0])
        return tool_fail(error, CKJ_DEVICE_FAILED,
                         "wrong result: %s (%" PRId64 " of %" PRId64 " numbers are wrong)",
                         t.verdict.fault, t.verdict.wrong, t.verdict.checked);
    print_trial(o->context, &t, !c->trial.unchecked, between);
    return CKJ_OK;
}

/* Prints the outcome, with `between` between its parts. */
static ckj_status run(const command *c, ckj_context *context, const ckj_gemm_case *problem,
                      const char *between, ckj_error *error)
{
    if (only_compiles(context))
        return compile(context, problem, error);
    /* A plan that does not fit is refused before gigabytes are drawn for it. */
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    size_t count = 0;
    TRY(ckj_gemm_outline(context, &problem->desc, parts, &count, error));
    operands o;
    ckj_status status = operands_create(&o, context, problem, c->operands, error);
    if (status == CKJ_OK)
        status = run_operands(c, &o, between, error);
    operands_free(&o);
    return status;
}

/* The problem is printed first, so that a crash shows which one it was. */
static bool run_line(const command *c, ckj_context *context, const char *text)
{
    printf("%s%s", text, c->print_only ? "\n" : " # ");
    if (c->print_only)
        return true;
    fflush(stdout);
    ckj_error error;
    ckj_gemm_case *problem = NULL;
    ckj_status status = ckj_gemm_parse(text, &problem, &error);
    if (status == CKJ_OK)
        status = run(c, context, problem, "; ", &error);
    ckj_free(problem);
    if (status != CKJ_OK)
        printf("FAILED: %.*s\n", (int)strcspn(error.message, "\n"), error.message);
    return status == CKJ_OK;
}

static ckj_status run_many(const command *c, ckj_context *context, const ckj_problem_list *list,
                           ckj_error *error)
{
    const size_t count = list ? list->count : (size_t)c->sweep;
    size_t failures = 0;
    for (size_t i = 0; i < count; i++) {
        char drawn[SWEEP_TEXT_BYTES];
        if (!list)
            sweep_problem(context, c->features, c->operands.seed, i, drawn);
        failures += !run_line(c, context, list ? list->problems[i] : drawn);
    }
    if (failures)
        return tool_fail(error, CKJ_DEVICE_FAILED, "%zu of %zu problems failed", failures, count);
    if (!c->print_only)
        printf("# all %zu problems %s\n", count, only_compiles(context) ? "compiled" : "passed");
    return CKJ_OK;
}

int main(int argc, char **argv)
{
    command c;
    command_read(argc, argv, &c);
    ckj_error error;
    ckj_gemm_case *problem = NULL;
    ckj_problem_list *list = NULL;
    ckj_context *context = NULL;
    ckj_status status = c.sweep  ? CKJ_OK
                        : c.list ? tool_read_list(c.list, &list, &error)
                                 : tool_problem(c.word_count, c.words, &problem, &error);
    if (status == CKJ_OK)
        status = c.tunes ? tune(&c, problem, list, &error)
                         : ckj_context_create(&c.context, &context, &error);
    if (context)
        status =
            problem ? run(&c, context, problem, "\n", &error) : run_many(&c, context, list, &error);
    ckj_context_destroy(context);
    ckj_free(list);
    ckj_free(problem);
    return tool_finish(status, &error);
}
