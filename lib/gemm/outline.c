/* Decides an operation's parts: a fast kernel for each of the planner's ranges of m, one more for
 * dynamic sizes past their limits, the other kernel of split-K if one of them splits, a general
 * kernel if a legal launch could break what the fast ones assume, and one that realigns operands if
 * that pays. */
#include "lib/gemm/outline.h"
#include "ir/float_mode.h"
#include "lib/gemm/layout.h"
#include "lib/generator/generate.h"
#include "lib/plan/planner.h"
#include "lib/runtime/runtime.h"

#include <stdio.h>
#include <string.h>

/* Whether the kernels assume more of a dynamic value than that it is legal; see ckj_problem. */
static bool assumes_of_values(const ckj_gemm_desc *desc)
{
    bool assumes = desc->k == CKJ_DYNAMIC;
    assumes |= desc->m == CKJ_DYNAMIC &&
               (desc->a.order == CKJ_COL_MAJOR || desc->c.order == CKJ_COL_MAJOR);
    assumes |= desc->n == CKJ_DYNAMIC &&
               (desc->b.order == CKJ_ROW_MAJOR || desc->c.order == CKJ_ROW_MAJOR);
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++)
        assumes |= field->kind != CKJ_FIELD_SIZE && CKJ_DESC_FIELD(desc, field) == CKJ_DYNAMIC;
    return assumes && desc->align == 16;
}

static void add_part(ckj_outline *outline, ckj_role role, int64_t max_m, ckj_plan plan)
{
    outline->parts[outline->count++] = (ckj_gemm_part){.role = role, .max_m = max_m, .plan = plan};
}

static bool follows_dynamic_size(const ckj_matrix *matrix, int64_t rows, int64_t columns)
{
    return matrix->ld == CKJ_PACKED &&
           ckj_get_matrix_extents(matrix, 1, rows, columns).length == CKJ_DYNAMIC;
}

/* Whether the buckets' kernels limit a dynamic size to less than CKJ_FAST_MAX_K: through a packed
 * leading dimension, or through the range of i32 sums. */
static bool has_low_size_limit(const ckj_gemm_desc *desc)
{
    if (ckj_has_integer_sums(desc) && desc->k == CKJ_DYNAMIC)
        return true;
    return desc->align == 16 &&
           (follows_dynamic_size(&desc->a, desc->m, desc->k) ||
            (follows_dynamic_size(&desc->b, desc->k, desc->n) && !desc->preshuffle) ||
            follows_dynamic_size(&desc->c, desc->m, desc->n));
}

static void add_fast_part(ckj_outline *outline, const ckj_plan *requested,
                          const ckj_variant *variant)
{
    outline->settled[outline->count] =
        variant->tuned || (requested->tile_m && requested->waves_m && requested->pipeline[0]);
    add_part(outline, CKJ_ROLE_FAST, variant->max_m, variant->plan);
}

/* Such launches are rare, so a modest tile keeps the compile short. Where no plan fits, the general
 * kernel takes them. */
static bool add_large_part(const ckj_context *context, const ckj_plan *requested,
                           ckj_outline *outline)
{
    enum { LARGE_PART_TILE = 64 };
    const ckj_plan *last_bucket = &outline->parts[outline->count - 1].plan;
    ckj_plan constraints = *requested;
    constraints.split_k = 1;
    if (outline->fast.desc.flags & CKJ_BATCH_INVARIANT) {
        constraints.tile_k = last_bucket->tile_k;
        constraints.mma = last_bucket->mma;
    }
    ckj_plan modest = constraints;
    if (!requested->tile_m)
        modest.tile_m = (int32_t)min64(last_bucket->tile_m, LARGE_PART_TILE);
    if (!requested->tile_n)
        modest.tile_n = (int32_t)min64(last_bucket->tile_n, LARGE_PART_TILE);
    ckj_plan_set plans;
    if (ckj_plan_choose(context, &outline->large, &modest, &plans, NULL) != CKJ_OK &&
        ckj_plan_choose(context, &outline->large, &constraints, &plans, NULL) != CKJ_OK)
        return false;
    add_fast_part(outline, requested, &plans.variants[plans.count - 1]);
    return true;
}

/* `covers_all_sizes` says whether the parts take every size up to CKJ_FAST_MAX_K. */
static ckj_status add_fast_parts(const ckj_context *context, const ckj_plan *requested,
                                 ckj_outline *outline, bool *covers_all_sizes, ckj_error *error)
{
    ckj_plan_set plans;
    CKJ_TRY(ckj_plan_choose(context, &outline->fast, requested, &plans, error));
    bool splits = false;
    for (int i = 0; i < plans.count; i++) {
        add_fast_part(outline, requested, &plans.variants[i]);
        splits |= plans.variants[i].plan.split_k > 1;
    }
    *covers_all_sizes = outline->fast.is_large || !has_low_size_limit(&outline->fast.desc) ||
                        add_large_part(context, requested, outline);
    if (splits)
        add_part(outline, CKJ_ROLE_FINISH, INT64_MAX, (ckj_plan){0});
    return CKJ_OK;
}

/* Which kernel takes a launch can depend on m, or on the row that a pointer starts at. So for a
 * row's bits not to, the general kernel has to sum in the order that all the fast ones share. */
static ckj_plan summing_like(ckj_plan fast, const ckj_problem *general, const ckj_target *target)
{
    ckj_plan plan = {
        .tile_k = fast.tile_k, .mma = fast.mma, .split_k = fast.split_k, .pipeline = "basic"};
    for (int edge = 16; edge <= 64; edge *= 2) {
        plan.tile_m = plan.tile_n = edge;
        if (ckj_plan_complete(general, target, &plan, NULL, NULL) == CKJ_OK)
            return plan;
    }
    return fast;
}

static ckj_status plan_general(const ckj_outline *outline, const ckj_target *target, ckj_plan *plan,
                               ckj_error *error)
{
    *plan = outline->fast.desc.flags & CKJ_BATCH_INVARIANT
                ? summing_like(outline->parts[0].plan, &outline->general, target)
                : ckj_plan_general(&outline->general, target);
    return ckj_plan_complete(&outline->general, target, plan, NULL, error);
}

static ckj_status add_general_part(const ckj_context *context, ckj_outline *outline,
                                   ckj_error *error)
{
    outline->general = outline->given;
    outline->general.desc.align = 1;
    outline->general.is_large = true;
    outline->general.desc.flags &= ~(CKJ_ATOMIC_SPLIT | CKJ_NO_WORKSPACE);
    ckj_plan plan;
    if (plan_general(outline, context->target, &plan, NULL) != CKJ_OK) {
        outline->general.may_spill = true;
        CKJ_TRY(plan_general(outline, context->target, &plan, error));
    }
    add_part(outline, CKJ_ROLE_GENERAL, INT64_MAX, plan);
    return CKJ_OK;
}

ckj_status ckj_outline_make(const ckj_context *context, const ckj_gemm_desc *desc,
                            ckj_outline *outline, ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    outline->count = 0;
    CKJ_TRY(ckj_problem_from_desc(desc, &outline->given, error));
    /* Parts that split share a workspace format and the other kernel, and so also their limits. */
    outline->given.is_large = desc->plan.split_k > 1 && has_low_size_limit(&outline->given.desc);
    outline->fast = outline->given;
    outline->realignment = ckj_realign(&outline->fast, context->target);
    outline->large = outline->fast;
    outline->large.is_large = true;
    if (desc->m == 0 || desc->n == 0)
        return CKJ_OK;
    bool covers_all_sizes;
    CKJ_TRY(add_fast_parts(context, &desc->plan, outline, &covers_all_sizes, error));
    if (!desc->align || !covers_all_sizes || assumes_of_values(&outline->fast.desc))
        CKJ_TRY(add_general_part(context, outline, error));
    if (outline->realignment.bytes)
        add_part(outline, CKJ_ROLE_REALIGN, INT64_MAX, (ckj_plan){0});
    return CKJ_OK;
}

static const ckj_problem *problem_of(const ckj_outline *outline, size_t index)
{
    const ckj_role role = outline->parts[index].role;
    const ckj_gemm_part *last = &outline->parts[outline->count - 1];
    const bool serves_general =
        role == CKJ_ROLE_FINISH && last->role == CKJ_ROLE_GENERAL && last->plan.split_k > 1;
    if (role == CKJ_ROLE_REALIGN)
        return &outline->given;
    if (ckj_is_large_part(outline->parts, index))
        return &outline->large;
    return role == CKJ_ROLE_GENERAL || serves_general ? &outline->general : &outline->fast;
}

/* The split stays, since the other parts and the workspace depend on it. */
bool ckj_outline_lighten(const ckj_context *context, const ckj_plan *requested,
                         ckj_outline *outline, size_t index)
{
    enum { SPARE_STEP = 32, MOST_SPARE = 128 };
    ckj_gemm_part *part = &outline->parts[index];
    if (part->role != CKJ_ROLE_FAST || outline->settled[index] || part->plan.spare >= MOST_SPARE)
        return false;
    ckj_plan lighter = *requested;
    lighter.spare = part->plan.spare + SPARE_STEP;
    lighter.split_k = part->plan.split_k;
    if (outline->fast.desc.flags & CKJ_BATCH_INVARIANT) {
        lighter.tile_k = part->plan.tile_k;
        lighter.mma = part->plan.mma;
    }
    ckj_plan_set plans;
    if (ckj_plan_choose(context, problem_of(outline, index), &lighter, &plans, NULL) != CKJ_OK)
        return false;
    part->plan = ckj_variant_for(&plans, part->max_m)->plan;
    return true;
}

ckj_part_source ckj_outline_source(const ckj_outline *outline, size_t index)
{
    static const char *const roles[] = {[CKJ_ROLE_FINISH] = "finish",
                                        [CKJ_ROLE_GENERAL] = "general",
                                        [CKJ_ROLE_REALIGN] = "realign"};
    const ckj_gemm_part *part = &outline->parts[index];
    ckj_part_source source = {problem_of(outline, index), part, ""};
    const ckj_gemm_desc *desc = &source.problem->desc;
    const int used = snprintf(source.name, sizeof source.name, "ckj_%sgemm_%s_%s_%s_",
                              desc->complex_storage ? "c" : "", ckj_type_name(desc->a.type),
                              ckj_type_name(desc->b.type), ckj_type_name(desc->c.type));
    if (part->role == CKJ_ROLE_FAST)
        snprintf(source.name + used, sizeof source.name - used, "%dx%dx%d%s", part->plan.tile_m,
                 part->plan.tile_n, part->plan.tile_k, source.problem->is_large ? "_large" : "");
    else
        snprintf(source.name + used, sizeof source.name - used, "%s", roles[part->role]);
    return source;
}

void ckj_part_generate(ckj_builder *builder, const void *source)
{
    const ckj_part_source *from = source;
    if (from->part->role == CKJ_ROLE_FINISH)
        ckj_gemm_generate_finish(builder, from->problem);
    else if (from->part->role == CKJ_ROLE_REALIGN)
        ckj_gemm_generate_realign(builder, from->problem);
    else
        ckj_gemm_generate(builder, from->problem, &from->part->plan);
}
