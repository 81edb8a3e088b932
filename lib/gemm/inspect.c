/* The public calls that describe a GEMM's parts without compiling them. */
#include "ir/kernel.h"
#include "lib/gemm/outline.h"
#include "lib/gemm/wiring.h"
#include "lib/runtime/runtime.h"

#include <stdlib.h>

/* An outline is too large for a small thread's stack. The caller frees it, even on failure. */
static ckj_status create_outline(const ckj_context *context, const ckj_gemm_desc *desc,
                                 ckj_outline **outline, ckj_error *error)
{
    *outline = malloc(sizeof **outline);
    if (!*outline)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    return ckj_outline_make(context, desc, *outline, error);
}

ckj_status ckj_gemm_outline(ckj_context *context, const ckj_gemm_desc *desc,
                            ckj_gemm_part parts[CKJ_MAX_PARTS], size_t *count, ckj_error *error)
{
    if (!context || !parts || !count)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    ckj_outline *outline;
    const ckj_status status = create_outline(context, desc, &outline, error);
    *count = status == CKJ_OK ? outline->count : 0;
    for (size_t i = 0; i < *count; i++)
        parts[i] = outline->parts[i];
    free(outline);
    return status;
}

static ckj_status build_part(const ckj_context *context, const ckj_outline *outline, size_t index,
                             ckj_builder **builder, ckj_error *error)
{
    if (index >= outline->count)
        return ckj_fail(error, CKJ_INVALID, "the problem has %zu kernels, and so no kernel %zu",
                        outline->count, index);
    const ckj_part_source source = ckj_outline_source(outline, index);
    ckj_builder *made = ckj_builder_create(context->target->name, source.name);
    ckj_part_generate(made, &source);
    const ckj_status status = ckj_builder_status(made, error);
    if (status == CKJ_OK)
        *builder = made;
    else
        ckj_builder_destroy(made);
    return status;
}

ckj_status ckj_gemm_build(ckj_context *context, const ckj_gemm_desc *desc, size_t index,
                          ckj_builder **builder, ckj_error *error)
{
    if (!context || !builder)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    *builder = NULL;
    ckj_outline *outline;
    ckj_status status = create_outline(context, desc, &outline, error);
    if (status == CKJ_OK)
        status = build_part(context, outline, index, builder, error);
    free(outline);
    return status;
}

static ckj_status check_signature(const ckj_signature *signature, const ckj_launch_values *values,
                                  ckj_error *error)
{
    ckj_wiring wiring = {.signature = signature};
    CKJ_TRY(ckj_wiring_resolve(&wiring, error));
    for (int i = 0; i < signature->param_count; i++) {
        const ckj_param *param = &signature->params[i];
        const ckj_arg arg = ckj_get_wired_argument(&wiring, values, i);
        if (param->kind != CKJ_PARAM_SIZE || arg.integer > 0)
            CKJ_TRY(ckj_check_argument(param, arg, error));
    }
    return CKJ_OK;
}

static ckj_status find_part(const ckj_context *context, const ckj_outline *outline,
                            const ckj_gemm_args *args, size_t *index, ckj_error *error)
{
    ckj_launch_values values = {.args = *args};
    values.args.a = outline->realignment.copies[SIDE_A] ? NULL : args->a;
    values.args.b = outline->realignment.copies[SIDE_B] ? NULL : args->b;
    const int64_t m = outline->given.desc.m == CKJ_DYNAMIC ? args->m : outline->given.desc.m;
    for (*index = outline->count ? ckj_find_bucket(outline->parts, m) : 0;;) {
        ckj_builder *builder;
        CKJ_TRY(build_part(context, outline, *index, &builder, error));
        const ckj_status status = check_signature(builder->signature, &values, error);
        ckj_builder_destroy(builder);
        const size_t fallback = ckj_find_fallback(outline->parts, outline->count, *index);
        if (status == CKJ_OK || fallback == outline->count)
            return status;
        *index = fallback;
    }
}

ckj_status ckj_gemm_find_part(ckj_context *context, const ckj_gemm_desc *desc,
                              const ckj_gemm_args *args, size_t *index, ckj_error *error)
{
    if (!context || !args || !index)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    ckj_outline *outline;
    ckj_status status = create_outline(context, desc, &outline, error);
    if (status == CKJ_OK)
        status = find_part(context, outline, args, index, error);
    free(outline);
    return status;
}
