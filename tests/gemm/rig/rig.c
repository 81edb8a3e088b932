#include "tests/gemm/rig/rig.h"

#include <stdarg.h>
#include <stdio.h>

static ckj_error error;
static ckj_context *current;
static rig the_rig;

static void close_rig(void)
{
    operands_free(&the_rig.o);
    ckj_free(the_rig.problem);
    the_rig = (rig){0};
}

[[gnu::destructor]] void rig_close_context(void)
{
    close_rig();
    ckj_context_destroy(current);
    current = NULL;
}

static ckj_context *open_host(const char *target, bool sanitize)
{
    static bool is_sanitizing;
    if (current && sanitize == is_sanitizing && strcmp(target, ckj_context_target(current)) == 0)
        return current;
    rig_close_context();
    const ckj_options options = {CKJ_DEVICE_HOST, .target = target, .sanitize = sanitize,
                                 .cache_dir = ""};
    assert_ok(ckj_context_create(&options, &current, &error));
    is_sanitizing = sanitize;
    return current;
}

ckj_context *host(const char *target)
{
    return open_host(target, true);
}

ckj_context *open_unsanitized_host(void)
{
    return open_host("gfx942", false);
}

#define assert_runs(r, call)                                                              \
    ck_assert_msg((call) == CKJ_OK, "%s: %s: %s", ckj_context_target(current), (r)->text, \
                  error.message)

rig *rig_open(ckj_context *context, const char *format, ...)
{
    rig *r = &the_rig;
    close_rig();
    va_list args;
    va_start(args, format);
    vsnprintf(r->text, sizeof r->text, format, args);
    va_end(args);
    const operand_options options = {.seed = 1, .unguarded = true};
    assert_runs(r, ckj_gemm_parse(r->text, &r->problem, &error));
    assert_runs(r, operands_create(&r->o, context, r->problem, options, &error));
    return r;
}

/* The position of the i-th element, counting through all of a tensor's matrices. */
static int64_t position(const tensor *t, int64_t i)
{
    return tensor_index(t, i / t->cols / t->rows, i / t->cols % t->rows, i % t->cols);
}

void rig_fill(rig *r, int slot, double value)
{
    tensor *t = &r->o.tensors[slot];
    for (int64_t i = 0; i < t->count * t->rows * t->cols; i++)
        number_put(t->layout.type, t->host, position(t, i), value);
}

static void run(rig *r, trial_options options)
{
    assert_runs(r, operands_upload(&r->o, &error));
    assert_runs(r, trial_run(&r->o, options, &r->trial, &error));
}

void assert_right(rig *r)
{
    run(r, (trial_options){0});
    const verdict *v = &r->trial.verdict;
    const bool is_empty = !r->o.rows_in_use || !r->o.args.n || !r->o.args.batch;
    ck_assert_msg(!v->fault[0] && (v->checked || is_empty), "%s: %s: %s",
                  ckj_context_target(current), r->text, v->checked ? v->fault : "nothing checked");
}

void assert_all(rig *r, double value)
{
    run(r, (trial_options){.unchecked = true});
    const tensor *c = &r->o.tensors[TENSOR_C];
    for (int64_t i = 0; i < c->count * c->rows * c->cols; i++) {
        const double got = number_get(c->layout.type, c->result, position(c, i));
        if (got != value)
            ck_abort_msg("%s: %s: element %ld is %g, not %g", ckj_context_target(current), r->text,
                         i, got, value);
    }
}
