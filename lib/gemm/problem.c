/* Turns a caller's description into a ckj_problem: checked, with its defaults resolved and with
 * nothing left in it that makes no difference. */
#include "ir/float_mode.h"
#include "lib/formula/formula.h"
#include "lib/gemm/layout.h"
#include "lib/gemm/rules.h"

#include <math.h>

ckj_type ckj_sum_type(const ckj_problem *problem)
{
    const ckj_gemm_desc *desc = &problem->desc;
    if (!ckj_has_integer_sums(desc))
        return desc->a.type == CKJ_F64 ? CKJ_F64 : CKJ_F32;
    const bool may_overflow =
        desc->k == CKJ_DYNAMIC ? problem->is_large : desc->k > ckj_get_max_i32_sum_k(desc);
    return may_overflow ? CKJ_F64 : CKJ_I32;
}

static bool is_outside_f32(double x)
{
    return ckj_overflows_f32(x) || (x != 0 && fabs(x) < FLT_MIN);
}

ckj_type ckj_get_epilogue_type(const ckj_problem *problem)
{
    const ckj_gemm_desc *desc = &problem->desc;
    const bool needs_f64 = desc->a.type == CKJ_F64 || desc->c.type == CKJ_F64 ||
                           desc->c.type == CKJ_I32 || is_outside_f32(desc->alpha.re) ||
                           is_outside_f32(desc->alpha.im) || is_outside_f32(desc->beta.re) ||
                           is_outside_f32(desc->beta.im);
    return needs_f64 ? CKJ_F64 : CKJ_F32;
}

static ckj_status resolve_scalar(ckj_scalar *scalar, const char *name, double fallback,
                                 ckj_error *error)
{
    if (scalar->kind < CKJ_SCALAR_AUTO || scalar->kind > CKJ_SCALAR_DYNAMIC)
        return ckj_fail(error, CKJ_INVALID, "the kind of %s is unknown", name);
    if (scalar->kind == CKJ_SCALAR_DYNAMIC) {
        *scalar = (ckj_scalar){.kind = CKJ_SCALAR_DYNAMIC};
        return CKJ_OK;
    }
    if (!isfinite(scalar->re) || !isfinite(scalar->im))
        return ckj_fail(error, CKJ_INVALID, "%s must be finite", name);
    if (scalar->kind == CKJ_SCALAR_AUTO && scalar->re == 0 && scalar->im == 0)
        scalar->re = fallback;
    /* Adding zero turns -0 into 0. */
    *scalar = (ckj_scalar){scalar->re + 0.0, scalar->im + 0.0, CKJ_SCALAR_EXACT};
    return CKJ_OK;
}

static ckj_status copy_formula(const ckj_formula *formula, const char *name, int inputs,
                               ckj_formula *copy, ckj_error *error)
{
    return formula ? ckj_formula_check(formula, name, inputs, copy, error) : CKJ_OK;
}

static ckj_status copy_pointed_to(const ckj_gemm_desc *desc, ckj_problem *problem, ckj_error *error)
{
    for (int i = 0; i < desc->d_count; i++) {
        problem->d[i] = desc->d[i];
        if (!desc->d[i].type)
            problem->d[i].type = desc->c.type;
    }
    problem->desc.a_formula = problem->desc.b_formula = problem->desc.epilogue = NULL;
    problem->desc.d = NULL;
    const int fused = 1 + CKJ_MAX_FUSED;
    CKJ_TRY(copy_formula(desc->a_formula, "a_formula", fused, &problem->a_formula, error));
    CKJ_TRY(copy_formula(desc->b_formula, "b_formula", fused, &problem->b_formula, error));
    return copy_formula(desc->epilogue, "the epilogue", 1 + desc->d_count, &problem->epilogue,
                        error);
}

static void resolve_defaults(ckj_gemm_desc *desc)
{
    desc->plan = (ckj_plan){0};
    desc->align = desc->align ? (int32_t)min64(desc->align, 16) : 16;
    if (desc->batch == 0)
        desc->batch = 1;
    if (desc->batch == 1)
        desc->flags &= ~CKJ_PER_BATCH;
    desc->k_block = ckj_k_block(desc);
}

ckj_status ckj_problem_from_desc(const ckj_gemm_desc *desc, ckj_problem *problem, ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    if (!desc)
        return ckj_fail(error, CKJ_INVALID, "the description is NULL");
    CKJ_TRY(ckj_check_features(desc, error));
    CKJ_TRY(ckj_check_wishes(desc, error));
    *problem = (ckj_problem){.desc = *desc};
    resolve_defaults(&problem->desc);
    CKJ_TRY(resolve_scalar(&problem->desc.alpha, "alpha", 1, error));
    CKJ_TRY(resolve_scalar(&problem->desc.beta, "beta", 0, error));
    CKJ_TRY(copy_pointed_to(desc, problem, error));
    return ckj_layout_from_desc(&problem->desc, error);
}
