/* Compiles the kernels that the planner chooses for a table, and looks in their assembly for
 * accesses to scratch memory, which is where registers spill. */
#include "bench/planner/checks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const ckj_options *options;
    bool every_shape;
    ckj_context *context; /* for the latest row's target */
    ckj_key *seen;
    size_t compiled, failed;
} survey;

static bool is_new(survey *s, const ckj_target *target, ckj_gemm_desc desc)
{
    if (!s->every_shape) {
        desc.m = desc.m == CKJ_DYNAMIC;
        desc.n = desc.k = 0;
        desc.plan.split_k = desc.plan.split_k > 1;
    }
    const ckj_key key =
        ckj_key_extend(ckj_key_of(&desc, sizeof desc), target->name, strlen(target->name));
    for (size_t i = 0; i < s->compiled; i++)
        if (ckj_key_equal(s->seen[i], key))
            return false;
    s->seen[s->compiled++] = key;
    return true;
}

static ckj_status use_target(survey *s, const ckj_target *target, ckj_error *error)
{
    if (s->context && strcmp(ckj_context_target(s->context), target->name) == 0)
        return CKJ_OK;
    ckj_options options = *s->options;
    options.device = CKJ_DEVICE_NONE;
    options.target = target->name;
    ckj_context_destroy(s->context);
    return ckj_context_create(&options, &s->context, error);
}

static ckj_status check_kernel(const ckj_kernel *kernel, ckj_error *error)
{
    ckj_kernel_info info;
    ckj_kernel_inspect(kernel, &info);
    return info.scratch_bytes ? tool_fail(error, CKJ_COMPILE_FAILED, "uses scratch memory")
                              : CKJ_OK;
}

static ckj_status check_operation(ckj_context *context, const ckj_gemm_desc *desc, ckj_error *error)
{
    ckj_gemm *gemm = NULL;
    const ckj_gemm_part *parts = NULL;
    ckj_status status = ckj_gemm_prepare(context, desc, &gemm, error);
    for (size_t i = 0; status == CKJ_OK && i < ckj_gemm_parts(gemm, &parts); i++)
        status = check_kernel(parts[i].kernel, error);
    ckj_gemm_release(gemm);
    return status;
}

static ckj_status check_plan(survey *s, const ckj_target *target, const ckj_gemm_desc *desc,
                             ckj_error *error)
{
    ckj_error cause;
    if (!is_new(s, target, *desc))
        return CKJ_OK;
    TRY(use_target(s, target, error));
    if (check_operation(s->context, desc, &cause) == CKJ_OK)
        return CKJ_OK;
    char *text = NULL;
    TRY(ckj_gemm_print(desc, NULL, &text, error));
    printf("--target %s %s # %.*s\n", target->name, text, (int)strcspn(cause.message, "\n"),
           cause.message);
    fflush(stdout);
    ckj_free(text);
    s->failed++;
    return CKJ_OK;
}

static ckj_status check_row(survey *s, const measurement *row, int64_t m, ckj_error *error)
{
    ckj_plan_set plans;
    ckj_gemm_desc desc = row->desc;
    desc.m = m;
    TRY(plan_row(row, m, &plans, error));
    for (int i = 0; i < plans.count; i++) {
        desc.plan = plans.variants[i].plan;
        TRY(check_plan(s, row->target, &desc, error));
    }
    return CKJ_OK;
}

ckj_status check_scratch(const table *t, const ckj_options *options, bool every_shape,
                         ckj_error *error)
{
    survey s = {options, every_shape,
                .seen = calloc(t->count, (1 + CKJ_MAX_VARIANTS) * sizeof(ckj_key))};
    ckj_status status = s.seen ? CKJ_OK : tool_fail(error, CKJ_NO_MEMORY, "out of memory");
    for (size_t i = 0; status == CKJ_OK && i < t->count; i++) {
        status = check_row(&s, &t->rows[i], t->rows[i].desc.m, error);
        if (status == CKJ_OK)
            status = check_row(&s, &t->rows[i], CKJ_DYNAMIC, error);
    }
    ckj_context_destroy(s.context);
    free(s.seen);
    TRY(status);
    printf("%zu of %zu plans compile without scratch memory\n", s.compiled - s.failed, s.compiled);
    return s.failed ? tool_fail(error, CKJ_COMPILE_FAILED, "%zu do not", s.failed) : CKJ_OK;
}
