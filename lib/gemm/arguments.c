/* These checks run at every launch, so the case in which all is well does little work. */
#include "lib/gemm/arguments.h"
#include "lib/formula/formula.h"
#include "lib/gemm/layout.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define ARGS_OFFSET(field) offsetof(ckj_gemm_args, field)

static_assert(ARGS_OFFSET(workspace) - ARGS_OFFSET(a_im) ==
                  sizeof(uintptr_t) * (CKJ_MAX_GEMM_TENSORS - 1),
              "unused_mask covers the optional pointers");

/* ---- The list of tensors ---- */

/* `index` is that of an array's element, or -1. */
static void add_tensor(ckj_gemm_tensors *tensors, bool is_used, const char *name, size_t offset,
                       int index, ckj_gemm_tensor tensor)
{
    snprintf(tensor.name, sizeof tensor.name, index < 0 ? "%s" : "%s[%d]", name, index);
    tensor.offset = (uint16_t)(offset + max64(index, 0) * sizeof(void *));
    if (is_used) {
        tensors->used[tensors->count++] = tensor;
    } else {
        tensors->unused[tensors->unused_count++] = tensor;
        tensors->unused_mask[(tensor.offset - ARGS_OFFSET(a_im)) / sizeof(void *)] = UINTPTR_MAX;
    }
}

#define ADD_TENSOR(is_used, field, index, tensor) \
    add_tensor(tensors, is_used, #field, ARGS_OFFSET(field), index, tensor)

static ckj_gemm_tensor describe_matrix(const ckj_gemm_desc *desc, ckj_tensor_layout layout,
                                       ckj_type type)
{
    return (ckj_gemm_tensor){.layout = layout, .bits = (uint8_t)ckj_get_element_bits(desc, type)};
}

static void add_matrices(const ckj_problem *problem, ckj_gemm_tensors *tensors)
{
    const ckj_gemm_desc *desc = &problem->desc;
    const bool is_planar = desc->complex_storage == CKJ_PLANAR;
    const ckj_gemm_tensor a = describe_matrix(desc, CKJ_LAYOUT_A, desc->a.type);
    const ckj_gemm_tensor b = describe_matrix(desc, CKJ_LAYOUT_B, desc->b.type);
    const ckj_gemm_tensor c = describe_matrix(desc, CKJ_LAYOUT_C, desc->c.type);
    ADD_TENSOR(true, c, -1, c);
    ADD_TENSOR(is_planar, c_im, -1, c);
    tensors->output_count = tensors->count;
    ADD_TENSOR(true, a, -1, a);
    ADD_TENSOR(true, b, -1, b);
    ADD_TENSOR(is_planar, a_im, -1, a);
    ADD_TENSOR(is_planar, b_im, -1, b);
    for (int i = 0; i < CKJ_MAX_FUSED; i++) {
        ADD_TENSOR(i + 1 < ckj_formula_inputs(&problem->a_formula), a_fused, i, a);
        ADD_TENSOR(i + 1 < ckj_formula_inputs(&problem->b_formula), b_fused, i, b);
    }
}

static void add_scales(const ckj_gemm_desc *desc, ckj_gemm_tensors *tensors)
{
    const bool has_weights = desc->b.type == CKJ_U4, is_mx = desc->scale == CKJ_SCALE_MX;
    const bool is_block = desc->scale == CKJ_SCALE_BLOCK;
    const bool is_single = desc->scale == CKJ_SCALE_TENSOR;
    const bool is_in_memory = desc->scale && desc->scale != CKJ_SCALE_VALUE;
    const int k_block = is_block ? CKJ_SCALE_BLOCK_SIZE : is_mx ? CKJ_MX_BLOCK_SIZE : desc->group;
    ckj_gemm_tensor scale = {.layout = is_single ? CKJ_LAYOUT_SINGLE : CKJ_LAYOUT_PACKED_M,
                             .bits = has_weights ? 16
                                     : is_mx     ? 8
                                                 : 32,
                             .k_block_log2 = (uint8_t)(k_block ? log2_of(k_block) : 0),
                             .is_per_batch = desc->flags & CKJ_PER_BATCH};
    ADD_TENSOR(is_in_memory, scale_a, -1, scale);
    scale.layout = is_single ? CKJ_LAYOUT_SINGLE : CKJ_LAYOUT_PACKED_N;
    scale.row_block_log2 = (uint8_t)(is_block ? log2_of(CKJ_SCALE_BLOCK_SIZE) : 0);
    scale.is_per_group = desc->groups;
    ADD_TENSOR(is_in_memory || has_weights, scale_b, -1, scale);
    scale.bits = 8;
    ADD_TENSOR(desc->flags & CKJ_ZERO_POINTS, zero_b, -1, scale);
}

void ckj_list_gemm_tensors(const ckj_problem *problem, ckj_gemm_tensors *tensors)
{
    static const ckj_tensor_layout d_layouts[] = {[CKJ_LIKE_C] = CKJ_LAYOUT_C,
                                                  [CKJ_PER_COLUMN] = CKJ_LAYOUT_PACKED_N,
                                                  [CKJ_PER_ROW] = CKJ_LAYOUT_PACKED_M,
                                                  [CKJ_PER_TENSOR] = CKJ_LAYOUT_SINGLE};
    const ckj_gemm_desc *desc = &problem->desc;
    *tensors = (ckj_gemm_tensors){};
    add_matrices(problem, tensors);
    add_scales(desc, tensors);
    for (int i = 0; i < CKJ_MAX_D; i++) {
        const ckj_d_tensor *d = &problem->d[i];
        ckj_gemm_tensor tensor = describe_matrix(desc, d_layouts[d->shape], d->type);
        tensor.is_per_group = desc->groups && d->shape == CKJ_PER_COLUMN;
        tensor.is_per_batch = desc->flags & CKJ_PER_BATCH;
        tensor.may_alias_c = d->shape == CKJ_LIKE_C && tensor.bits == tensors->used[0].bits;
        ADD_TENSOR(i < desc->d_count, d, i, tensor);
    }
    const ckj_gemm_tensor row_counts = {
        .layout = CKJ_LAYOUT_SINGLE, .bits = 32, .is_per_group = true};
    ADD_TENSOR(desc->groups, group_rows, -1, row_counts);
}

static uintptr_t get_word(const ckj_gemm_args *args, size_t offset)
{
    uintptr_t word;
    memcpy(&word, (const char *)args + offset, sizeof word);
    return word;
}

/* ---- Arguments that the kernels would ignore ---- */

static ckj_status check_unused_pointers(const ckj_gemm_tensors *tensors, const ckj_gemm_args *args,
                                        ckj_error *error)
{
    uintptr_t unused_bits = 0;
#pragma GCC unroll 32
    for (size_t i = 0; i < CKJ_MAX_GEMM_TENSORS; i++)
        unused_bits |=
            get_word(args, ARGS_OFFSET(a_im) + i * sizeof(void *)) & tensors->unused_mask[i];
    for (int i = 0; unused_bits && i < tensors->unused_count; i++)
        if (get_word(args, tensors->unused[i].offset))
            return ckj_fail(error, CKJ_INVALID,
                            "argument %s is set, but the description has no such tensor",
                            tensors->unused[i].name);
    return CKJ_OK;
}

/* ckj_gemm_parse leaves CKJ_PACKED in the arguments, and the layout of B before pre-shuffling. */
static bool is_irrelevant(const ckj_gemm_desc *bound, const ckj_field *field, int64_t value)
{
    const bool is_of_b =
        field->in_args == ARGS_OFFSET(ldb) || field->in_args == ARGS_OFFSET(stride_b);
    const int64_t matrix_count = is_of_b ? ckj_b_count(bound) : bound->batch;
    return field->kind != CKJ_FIELD_SIZE &&
           (value == CKJ_PACKED || (is_of_b && bound->preshuffle) ||
            (field->kind == CKJ_FIELD_STRIDE && matrix_count <= 1));
}

static ckj_status check_fields(const ckj_gemm_desc *bound, const ckj_gemm_args *args,
                               ckj_error *error)
{
#pragma GCC unroll 10
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++) {
        const int64_t value = CKJ_ARGS_FIELD(args, field), described = CKJ_DESC_FIELD(bound, field);
        if (value != described && value && !is_irrelevant(bound, field, value))
            return ckj_fail(error, CKJ_INVALID,
                            "argument %s is %" PRId64 ", but the description fixes it at %" PRId64
                            "; make it CKJ_DYNAMIC there, or pass 0",
                            field->name, value, described);
    }
    return CKJ_OK;
}

/* A float that the caller widened stands for the description's double. */
static ckj_status check_constant(const char *name, double value, double described, ckj_error *error)
{
    if (value == 0 || value == described || (float)value == (float)described)
        return CKJ_OK;
    return ckj_fail(error, CKJ_INVALID, "argument %s is %g, but the description fixes it at %g",
                    name, value, described);
}

static ckj_status check_scalar(const ckj_problem *problem, const char *name, bool is_dynamic,
                               double value, double described, ckj_error *error)
{
    if (!is_dynamic)
        return check_constant(name, value, described, error);
    if (!ckj_overflows_f32(value) || ckj_get_epilogue_type(problem) == CKJ_F64)
        return CKJ_OK;
    return ckj_fail(error, CKJ_INVALID,
                    "argument %s is %g, beyond the range of f32, in which the epilogue computes",
                    name, value);
}

static ckj_status check_scalars(const ckj_problem *problem, const ckj_gemm_args *args,
                                ckj_error *error)
{
#define CHECK_SCALAR(field, is_dynamic, described) \
    CKJ_TRY(check_scalar(problem, #field, is_dynamic, args->field, described, error))
    const ckj_gemm_desc *desc = &problem->desc;
    const bool has_alpha = desc->alpha.kind == CKJ_SCALAR_DYNAMIC;
    const bool has_beta = desc->beta.kind == CKJ_SCALAR_DYNAMIC;
    CHECK_SCALAR(alpha, has_alpha, desc->alpha.re);
    CHECK_SCALAR(alpha_im, has_alpha && desc->complex_storage, desc->alpha.im);
    CHECK_SCALAR(beta, has_beta, desc->beta.re);
    CHECK_SCALAR(beta_im, has_beta && desc->complex_storage, desc->beta.im);
    const bool has_scales = desc->scale == CKJ_SCALE_VALUE;
    CHECK_SCALAR(scale_a_value, has_scales, 1);
    CHECK_SCALAR(scale_b_value, has_scales, 1);
    return CKJ_OK;
#undef CHECK_SCALAR
}

[[gnu::flatten]] ckj_status ckj_check_gemm_arguments(const ckj_problem *problem,
                                                     const ckj_gemm_tensors *tensors,
                                                     const ckj_gemm_desc *bound,
                                                     const ckj_gemm_args *args, ckj_error *error)
{
    CKJ_TRY(check_unused_pointers(tensors, args, error));
    CKJ_TRY(check_fields(bound, args, error));
    return check_scalars(problem, args, error);
}

/* ---- Overlaps ---- */

static int64_t count_blocks(int64_t size, int block_log2)
{
    return (size + (INT64_C(1) << block_log2) - 1) >> block_log2;
}

[[gnu::always_inline]] static inline ckj_matrix_extents get_extents(const ckj_gemm_tensor *tensor,
                                                                    const ckj_gemm_desc *bound)
{
    int64_t count = tensor->is_per_group ? bound->groups : tensor->is_per_batch ? bound->batch : 1;
    switch (tensor->layout) {
    case CKJ_LAYOUT_A:
        return ckj_get_matrix_extents(&bound->a, bound->batch, bound->m, bound->k);
    case CKJ_LAYOUT_B:
        if (!bound->preshuffle)
            return ckj_get_matrix_extents(&bound->b, ckj_b_count(bound), bound->k, bound->n);
        return (ckj_matrix_extents){ckj_b_count(bound), 1, ckj_preshuffled_elements(bound), 0,
                                    bound->b.stride};
    case CKJ_LAYOUT_C:
        return ckj_get_matrix_extents(&bound->c, bound->batch, bound->m, bound->n);
    case CKJ_LAYOUT_PACKED_M:
        count *= bound->m;
        break;
    case CKJ_LAYOUT_PACKED_N:
        count *= count_blocks(bound->n, tensor->row_block_log2);
        break;
    default:
        break;
    }
    /* A shared operand does not bound the size of its per-batch scales. */
    count = min64(count, CKJ_MAX_SPAN);
    if (tensor->k_block_log2 &&
        __builtin_mul_overflow(count, count_blocks(bound->k, tensor->k_block_log2), &count))
        count = CKJ_MAX_SPAN;
    return (ckj_matrix_extents){1, 1, min64(count, CKJ_MAX_SPAN), 0, 0};
}

/* The index after the last tensor's stands for the workspace. */
static ckj_region get_region(const ckj_gemm_tensors *tensors, int index, const ckj_gemm_desc *bound,
                             const ckj_gemm_args *args, size_t workspace_bytes)
{
    if (index == tensors->count)
        return (ckj_region){(uintptr_t)args->workspace, .element_bytes = (int64_t)workspace_bytes};
    const ckj_gemm_tensor *tensor = &tensors->used[index];
    return ckj_get_matrix_region(get_word(args, tensor->offset), get_extents(tensor, bound),
                                 tensor->bits);
}

/* For two tensors whose address ranges intersect. The first is C, its imaginary plane or the
 * workspace. */
static ckj_status check_pair(const ckj_gemm_tensors *tensors, int output, int other,
                             const ckj_gemm_desc *bound, const ckj_gemm_args *args,
                             size_t workspace_bytes, ckj_error *error)
{
    const ckj_region x = get_region(tensors, output, bound, args, workspace_bytes);
    const ckj_region y = get_region(tensors, other, bound, args, workspace_bytes);
    const bool is_in_place = output == 0 && x.address == y.address &&
                             tensors->used[other].may_alias_c && !ckj_region_overlaps_itself(&x);
    if (is_in_place || !ckj_regions_overlap(&x, &y))
        return CKJ_OK;
    return ckj_fail(error, CKJ_INVALID, "argument %s overlaps argument %s",
                    output == tensors->count ? "workspace" : tensors->used[output].name,
                    tensors->used[other].name);
}

ckj_status ckj_check_gemm_overlaps(const ckj_gemm_tensors *tensors, const ckj_gemm_desc *bound,
                                   const ckj_gemm_args *args, size_t workspace_bytes,
                                   ckj_error *error)
{
    const void *const outputs[] = {args->c, args->c_im};
    size_t output_bytes = 0;
    for (int i = 0; i < tensors->count; i++) {
        const ckj_gemm_tensor *tensor = &tensors->used[i];
        const size_t bytes = ckj_get_matrix_span(get_extents(tensor, bound), tensor->bits);
        const void *address;
        memcpy((void *)&address, (const char *)args + tensor->offset, sizeof address);
        output_bytes = i ? output_bytes : bytes;
        if (ckj_ranges_overlap(args->workspace, workspace_bytes, address, bytes))
            CKJ_TRY(check_pair(tensors, tensors->count, i, bound, args, workspace_bytes, error));
        for (int output = 0; output < (int)COUNT_OF(outputs); output++)
            if (output < min64(i, tensors->output_count) &&
                ckj_ranges_overlap(outputs[output], output_bytes, address, bytes))
                CKJ_TRY(check_pair(tensors, output, i, bound, args, workspace_bytes, error));
    }
    return CKJ_OK;
}
