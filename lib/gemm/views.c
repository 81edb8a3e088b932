/* A GEMM over a caller's views: checks them against one another and against the description, which
 * they complete, and hands a plan without split-K to the generator. */
#include "ir/kernel.h"
#include "lib/formula/formula.h"
#include "lib/generator/generate.h"
#include "lib/plan/planner.h"
#include "lib/runtime/runtime.h"

#include <ckjit/gemm_views.h>
#include <inttypes.h>

static const char *const size_names[CKJ_SIZES] = {"m", "n", "k", "batch"};

/* Each matrix's dimensions, the last first. */
static const int sizes_of[][3] = {[CKJ_A] = {CKJ_SIZE_K, CKJ_SIZE_M, CKJ_SIZE_BATCH},
                                  [CKJ_B] = {CKJ_SIZE_N, CKJ_SIZE_K, CKJ_SIZE_BATCH},
                                  [CKJ_C] = {CKJ_SIZE_N, CKJ_SIZE_M, CKJ_SIZE_BATCH}};

static void take_length(ckj_builder *b, char matrix, int size, ckj_index length, ckj_given *given)
{
    const char *name = size_names[size];
    length = ckj_maxi(length, 0);
    if (!ckj_is_of_params(length))
        ckj_refuse(b, "ckj_gemm_emit: %c's %s, %.200s, may only depend on parameters", matrix, name,
                   ckj_index_text(length));
    if (length->max > CKJ_MAX_SIZE)
        ckj_refuse(b,
                   "ckj_gemm_emit: %c's %s, %.200s, could pass the limit of 2^31 - 1; narrow the "
                   "ranges of its sizes",
                   matrix, name, ckj_index_text(length));
    if (given->sizes[size] && given->sizes[size] != length)
        ckj_refuse(b, "ckj_gemm_emit: %c's %s is %.200s, but an earlier view's is %.200s", matrix,
                   name, ckj_index_text(length), ckj_index_text(given->sizes[size]));
    given->sizes[size] = length;
}

static void take_view(ckj_builder *b, ckj_operand which, ckj_view view, ckj_matrix *matrix,
                      ckj_given *given)
{
    const char name = "ABC"[which];
    const int rank = ckj_rank(view.descriptor);
    if (!view.buffer && !view.descriptor)
        return;
    if (!view.buffer || view.buffer->builder != b || ckj_descriptor_builder(view.descriptor) != b)
        ckj_refuse(b, "ckj_gemm_emit: %c needs a buffer and a descriptor of this builder", name);
    else if (view.buffer->space != CKJ_GLOBAL || view.fill != 0)
        ckj_refuse(b, "ckj_gemm_emit: %c must be in global memory, and have no fill", name);
    else if (rank != 2 && rank != 3)
        ckj_refuse(b, "ckj_gemm_emit: %c has rank %d, and must have 2, or 3 with a batch", name,
                   rank);
    else if (matrix->type && matrix->type != view.buffer->type)
        ckj_refuse(b, "ckj_gemm_emit: %c's buffer holds %s, but the description has another type",
                   name, ckj_types[view.buffer->type].name);
    else if (matrix->ld || matrix->stride)
        ckj_refuse(b, "ckj_gemm_emit: %c has a view, and so takes no ld or stride", name);
    else
        matrix->type = view.buffer->type;
    for (int i = 0; i < rank && !ckj_failed(b); i++)
        take_length(b, name, sizes_of[which][i], ckj_length(view.descriptor, rank - 1 - i), given);
    given->views[which] = view;
}

static void settle_sizes(ckj_builder *b, const ckj_given *given, ckj_gemm_desc *desc)
{
    int64_t *const sizes[CKJ_SIZES] = {&desc->m, &desc->n, &desc->k, &desc->batch};
    for (int i = 0; i < CKJ_SIZES; i++) {
        ckj_index length = given->sizes[i];
        if (!length)
            continue;
        if (*sizes[i] > 0 && (*sizes[i] < length->min || *sizes[i] > length->max))
            ckj_refuse(b, "ckj_gemm_emit: the description's %s is %" PRId64 ", the views' %.200s",
                       size_names[i], *sizes[i], ckj_index_text(length));
        *sizes[i] = ckj_is_const(length) ? length->constant : CKJ_DYNAMIC;
    }
}

/* What brings tensors or layouts of its own, which one view cannot stand for. */
static const char *conflict_of(const ckj_problem *problem, const ckj_given *given)
{
    const ckj_gemm_desc *desc = &problem->desc;
    const bool a = given->views[CKJ_A].buffer, b = given->views[CKJ_B].buffer;
    if (desc->complex_storage || desc->groups)
        return desc->groups ? "groups" : "complex numbers";
    if (b && desc->preshuffle)
        return "a pre-shuffled B";
    if ((a && ckj_formula_inputs(&problem->a_formula) > 1) ||
        (b && ckj_formula_inputs(&problem->b_formula) > 1))
        return "further tensors fused with that operand";
    if (ckj_rank(given->views[CKJ_C].descriptor) == 2 && desc->batch != 1)
        return "a batch, unless C's has rank 3";
    return NULL;
}

/* The bytes that one load moves through a view, in the direction of its order; 0 without one. */
static int16_t load_bytes(ckj_builder *b, ckj_view view, ckj_order order)
{
    if (!view.buffer)
        return 0;
    const int rank = ckj_rank(view.descriptor), along = rank - 1 - (order == CKJ_COL_MAJOR);
    const int bytes = ckj_type_bytes(view.buffer->type), most = 16 / bytes;
    ckj_index at[3] = {0};
    for (int dim = 0; dim < rank; dim++) {
        const int step = dim == along ? most : 1;
        const int64_t last = max64(ckj_length(view.descriptor, dim)->max / step - 1, 0);
        at[dim] = ckj_muli(ckj_symbol(b, "at", CKJ_ON_LANE, 0, last, 1), step);
    }
    return (int16_t)(bytes * ckj_probe(view, at, along, most).width);
}

static ckj_status generate(const ckj_context *context, ckj_builder *b, ckj_gemm_desc desc,
                           const ckj_given *given, int64_t usual_m)
{
    ckj_error *error = &b->error;
    if (desc.plan.split_k > 1)
        return ckj_fail(error, CKJ_INVALID, "ckj_gemm_emit: one kernel cannot split K");
    desc.plan.split_k = 1;
    ckj_problem problem;
    CKJ_TRY(ckj_problem_from_desc(&desc, &problem, error));
    const char *conflict = conflict_of(&problem, given);
    if (conflict)
        return ckj_fail(error, CKJ_INVALID, "ckj_gemm_emit: a view does not go with %s", conflict);
    if (desc.m == 0 || desc.n == 0)
        return ckj_fail(error, CKJ_INVALID, "ckj_gemm_emit: m or n is always 0");

    /* No other kernel stands by for a k at which i32 sums could overflow. */
    ckj_index k = given->sizes[CKJ_SIZE_K];
    problem.is_large = ckj_has_integer_sums(&desc) && desc.k == CKJ_DYNAMIC &&
                       (!k || k->max > ckj_get_max_i32_sum_k(&desc));
    problem.view_bytes[SIDE_A] = load_bytes(b, given->views[CKJ_A], desc.a.order);
    problem.view_bytes[SIDE_B] = load_bytes(b, given->views[CKJ_B], desc.b.order);
    CKJ_TRY(error->status);
    ckj_plan_set plans;
    CKJ_TRY(ckj_plan_choose(context, &problem, &desc.plan, &plans, error));

    ckj_shape shape;
    CKJ_TRY(
        ckj_shape_of(&problem, b->target, &ckj_variant_for(&plans, usual_m)->plan, &shape, error));
    ckj_gemm_generate_shape(b, &shape, given);
    return error->status;
}

void ckj_gemm_emit(const ckj_context *context, ckj_builder *b, const ckj_gemm_desc *desc,
                   const ckj_gemm_views *views)
{
    if (ckj_failed(b))
        return;
    if (!context || !desc || !views || context->target != b->target) {
        ckj_refuse(b, "ckj_gemm_emit: it takes a description, views, and a context for %s",
                   b->target->name);
        return;
    }
    if (b->wave || b->blocks[0] || b->blocks[1] || b->blocks[2] || b->nesting)
        ckj_refuse(b, "ckj_gemm_emit: it sets the threads and the grid itself, outside any loop");
    ckj_gemm_desc whole = *desc;
    ckj_given given = {0};
    take_view(b, CKJ_A, views->a, &whole.a, &given);
    take_view(b, CKJ_B, views->b, &whole.b, &given);
    take_view(b, CKJ_C, views->c, &whole.c, &given);
    settle_sizes(b, &given, &whole);
    ckj_index m = given.sizes[CKJ_SIZE_M];
    if (!ckj_failed(b))
        b->error.status = generate(context, b, whole, &given,
                                   desc->m > 0 ? desc->m
                                   : m         ? m->max
                                               : CKJ_MAX_SIZE);
}
