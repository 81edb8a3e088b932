/* A GEMM kernel's parameters, and the descriptors of its tensors. What the problem gives as a
 * constant is folded; the rest is declared, with the range and alignment that the kernel assumes.
 */
#include "lib/generator/generator.h"

enum { C = SIDES };

static const char *const matrix_names[] = {"a", "b", "c"};

static const ckj_matrix *matrix_at(const ckj_tensors *t, int which)
{
    return which == C ? &t->desc->c : ckj_matrix_of(t->desc, which);
}

static bool is_fast(const ckj_tensors *t)
{
    return t->desc->align >= 16;
}

static bool has_fast_limits(const ckj_tensors *t)
{
    return is_fast(t) && !t->problem->is_large;
}

static bool is_interleaved(const ckj_tensors *t)
{
    return t->desc->complex_storage == CKJ_INTERLEAVED;
}

/* What a dynamic length or step of a matrix is a multiple of: in a fast kernel, 16 bytes. */
static int64_t multiple_for(const ckj_tensors *t, int which)
{
    const int bits = ckj_types[matrix_at(t, which)->type].bits << is_interleaved(t);
    return is_fast(t) || (which == SIDE_B && t->desc->preshuffle) ? 128 / bits : bits == 4 ? 2 : 1;
}

/* The size that a matrix's lines run along: 0 for m, 1 for n and 2 for k. */
static int contiguous_size(const ckj_tensors *t, int which)
{
    static const int sizes[3][2] = {{2, 0}, {1, 2}, {1, 0}};
    return sizes[which][matrix_at(t, which)->order];
}

static ckj_index declare_size(const ckj_tensors *t, int size, const char *name, int64_t value)
{
    if (t->given && t->given->sizes[size])
        return t->given->sizes[size];
    if (value != CKJ_DYNAMIC)
        return ckj_const(t->builder, value);
    int64_t multiple = 1, most = size == 2 && has_fast_limits(t) ? CKJ_FAST_MAX_K : CKJ_MAX_SIZE;
    for (int which = 0; which <= C && is_fast(t); which++) {
        if (contiguous_size(t, which) != size || (which == SIDE_B && t->desc->preshuffle))
            continue;
        multiple = max64(multiple, multiple_for(t, which));
        if (matrix_at(t, which)->ld == CKJ_PACKED && has_fast_limits(t))
            most = CKJ_FAST_MAX_LD;
    }
    if (size == 2 && ckj_sum_type(t->problem) == CKJ_I32)
        most = min64(most, ckj_get_max_i32_sum_k(t->desc));
    return ckj_size(t->builder, name, size == 2 ? 0 : 1, most, multiple);
}

void ckj_tensors_init(ckj_tensors *t, ckj_builder *b, const ckj_problem *problem,
                      const ckj_given *given)
{
    const ckj_gemm_desc *desc = &problem->desc;
    *t = (ckj_tensors){.builder = b,
                       .problem = problem,
                       .desc = desc,
                       .given = given,
                       .batch = ckj_const(b, 0),
                       .group = ckj_const(b, 0)};
    t->rows[SIDE_A] = declare_size(t, 0, "m", desc->m);
    t->rows[SIDE_B] = declare_size(t, 1, "n", desc->n);
    t->k = declare_size(t, 2, "k", desc->k);
    t->batches = declare_size(t, 3, "batch", desc->batch);
}

static ckj_index round_up_to(ckj_index x, int64_t multiple)
{
    return ckj_muli(ckj_ceil_divi(x, multiple), multiple);
}

/* A leading dimension, or a batch's stride. */
static ckj_index step_of(ckj_tensors *t, int which, bool of_batches, ckj_index packed)
{
    const int64_t value = of_batches ? matrix_at(t, which)->stride : matrix_at(t, which)->ld;
    ckj_index *step = &t->steps[which][of_batches];
    if (!*step && value == CKJ_DYNAMIC)
        *step = ckj_size(
            t->builder,
            ckj_format(t->builder, "%s%s", of_batches ? "stride_" : "ld", matrix_names[which]), 0,
            !of_batches && has_fast_limits(t) ? CKJ_FAST_MAX_LD : CKJ_MAX_STRIDE,
            multiple_for(t, which));
    if (!*step)
        *step = value == CKJ_PACKED ? packed : ckj_const(t->builder, value);
    return *step;
}

/* From a count of the problem's numbers to one of the buffer's elements. */
static ckj_index in_elements(const ckj_tensors *t, int which, ckj_index count)
{
    return ckj_types[matrix_at(t, which)->type].bits == 4 ? ckj_ceil_divi(count, 2)
                                                          : ckj_muli(count, 1 + is_interleaved(t));
}

static ckj_index matrix_number(const ckj_tensors *t, int which)
{
    return which == SIDE_B ? ckj_add(t->batch, t->group) : t->batch;
}

/* Puts the batch in front of the dimensions, and fixes it. */
static ckj_descriptor one_of_many(ckj_index number, ckj_index stride, int rank,
                                  const ckj_index *lengths, const ckj_index *strides)
{
    ckj_index all_lengths[CKJ_MAX_RANK] = {ckj_addi(number, 1)},
              all_strides[CKJ_MAX_RANK] = {stride};
    for (int i = 0; i < rank; i++) {
        all_lengths[i + 1] = lengths[i];
        all_strides[i + 1] = strides[i];
    }
    return ckj_freeze(ckj_strided(number->builder, rank + 1, all_lengths, all_strides), 0, number);
}

static ckj_descriptor plain_matrix(ckj_tensors *t, int which, ckj_index rows, ckj_index columns,
                                   bool along_columns)
{
    ckj_index lengths[] = {rows, columns}, strides[2];
    const bool nibbles = ckj_types[matrix_at(t, which)->type].bits == 4;
    ckj_index ld = step_of(t, which, false, round_up_to(lengths[along_columns], nibbles ? 2 : 1));
    ckj_index stride = step_of(t, which, true, ckj_mul(ld, lengths[!along_columns]));
    lengths[along_columns] = in_elements(t, which, lengths[along_columns]);
    strides[along_columns] = ckj_const(t->builder, 1);
    strides[!along_columns] = in_elements(t, which, ld);
    return one_of_many(matrix_number(t, which), in_elements(t, which, stride), 2, lengths, strides);
}

/* Both orders are [blocks of n][blocks of k][n in a block][k in a block]. */
static ckj_descriptor preshuffled_matrix(ckj_tensors *t, ckj_operand_view *x)
{
    ckj_builder *b = t->builder;
    const bool by_lanes = t->desc->preshuffle == CKJ_LANE_ORDERED;
    const int depth = by_lanes ? 128 / ckj_types[t->desc->b.type].bits : t->desc->k_block;
    x->row_run = by_lanes ? CKJ_LANE_ROWS : 1;
    x->k_run = by_lanes ? 4 * depth : depth;
    ckj_index n = round_up_to(t->rows[SIDE_B], x->row_run), k = round_up_to(t->k, x->k_run);
    ckj_index rows = by_lanes ? ckj_const(b, CKJ_LANE_ROWS) : n,
              piece = in_elements(t, SIDE_B, ckj_const(b, depth));
    const ckj_index lengths[] = {by_lanes ? ckj_divi(n, CKJ_LANE_ROWS) : ckj_const(b, 1), rows,
                                 ckj_divi(k, depth), piece};
    const ckj_index strides[] = {ckj_mul(rows, in_elements(t, SIDE_B, k)), piece,
                                 ckj_mul(rows, piece), ckj_const(b, 1)};
    ckj_index stride = in_elements(t, SIDE_B, step_of(t, SIDE_B, true, ckj_mul(n, k)));
    ckj_descriptor d =
        ckj_merge(one_of_many(matrix_number(t, SIDE_B), stride, 4, lengths, strides), 2, 2);
    return by_lanes ? ckj_merge(d, 0, 2) : ckj_freeze(d, 0, ckj_const(b, 0));
}

static ckj_buffer declare_buffer(const ckj_tensors *t, const char *name, ckj_type type,
                                 bool read_wide)
{
    const int align =
        read_wide ? (int)min64(t->desc->align, t->builder->family->wide_alignment) : 1;
    return ckj_global(t->builder, name, ckj_types[type].bits == 4 ? CKJ_U8 : type, align);
}

/* This batch's part of the caller's own view of a matrix; zero if there is none. */
static ckj_view given_view(const ckj_tensors *t, int which)
{
    ckj_view view = t->given ? t->given->views[which] : (ckj_view){0};
    if (ckj_rank(view.descriptor) == 3)
        view.descriptor = ckj_freeze(view.descriptor, 0, t->batch);
    return view;
}

ckj_operand_view ckj_operand_of_side(ckj_tensors *t, int side, int source)
{
    ckj_builder *b = t->builder;
    const ckj_type type = matrix_at(t, side)->type;
    ckj_operand_view x = {.view = given_view(t, side), .row_run = 1, .k_run = 1};
    if (x.view.buffer) {
        x.view.descriptor =
            side == SIDE_B ? ckj_permute(x.view.descriptor, (int[]){1, 0}) : x.view.descriptor;
        return x;
    }
    const char *name = matrix_names[side];
    if (source)
        name = t->desc->complex_storage ? ckj_format(b, "%s_im", name)
                                        : ckj_format(b, "%s_fused%d", name, source - 1);
    const bool k_major = contiguous_size(t, side) == 2;
    x.shift[k_major] = ckj_types[type].bits == 4 ? -1 : is_interleaved(t);
    x.view.buffer = declare_buffer(t, name, type, true);
    if (side == SIDE_B && t->desc->preshuffle) {
        x.view.descriptor = preshuffled_matrix(t, &x);
        return x;
    }
    x.view.descriptor = plain_matrix(t, side, t->rows[side], t->k, k_major);
    if (!k_major)
        x.row_run = (int)pow2_factor(t->steps[side][0]->multiple, 128 / ckj_types[type].bits);
    ckj_name_descriptor(name, x.view.descriptor);
    return x;
}

/* Scales are shared by a batch unless the problem says otherwise, but each group has its own of
 * B's. */
static ckj_index scales_number(const ckj_tensors *t, bool of_b)
{
    ckj_index zero = ckj_const(t->builder, 0);
    return ckj_add(t->desc->flags & CKJ_PER_BATCH ? t->batch : zero, of_b ? t->group : zero);
}

/* One scale covers `rows` rows and `depth` along k, or all of k if that is 0. */
ckj_operand_view ckj_k_scales(ckj_tensors *t, int side, const char *name, ckj_type type, int rows,
                              int depth)
{
    ckj_builder *b = t->builder;
    ckj_index zero = ckj_const(b, 0), one = ckj_const(b, 1);
    ckj_index lines = ckj_ceil_divi(t->rows[side], rows),
              blocks = depth ? ckj_ceil_divi(t->k, depth) : one;
    const ckj_index lengths[] = {lines, ckj_const(b, rows), blocks,
                                 depth ? ckj_const(b, depth) : t->k};
    const ckj_index strides[] = {blocks, zero, depth ? one : zero, zero};
    ckj_descriptor d =
        one_of_many(scales_number(t, side == SIDE_B), ckj_mul(lines, blocks), 4, lengths, strides);
    return (ckj_operand_view){
        .view = {declare_buffer(t, name, type, false), ckj_merge(ckj_merge(d, 2, 2), 0, 2), 0},
        .row_run = 1,
        .k_run = depth == CKJ_MX_BLOCK_SIZE ? depth : 1};
}

static ckj_descriptor like_c(ckj_tensors *t)
{
    const ckj_descriptor own = given_view(t, C).descriptor;
    return own ? own : plain_matrix(t, C, t->rows[SIDE_A], t->rows[SIDE_B], ckj_c_side(t->desc));
}

ckj_view ckj_c_view(ckj_tensors *t, int plane)
{
    const ckj_view own = given_view(t, C);
    if (own.buffer)
        return own;
    const ckj_view view = {declare_buffer(t, plane ? "c_im" : "c", t->desc->c.type, true),
                           like_c(t), 0};
    ckj_name_descriptor(view.buffer->name, view.descriptor);
    return view;
}

ckj_view ckj_broadcast_view(ckj_tensors *t, const char *name, ckj_type type, ckj_d_shape shape,
                            bool of_b)
{
    ckj_builder *b = t->builder;
    const int side = shape == CKJ_PER_COLUMN ? SIDE_B : SIDE_A;
    const bool read_wide =
        shape == CKJ_LIKE_C || (shape != CKJ_PER_TENSOR && side == ckj_c_side(t->desc));
    ckj_buffer buffer = declare_buffer(t, name, type, read_wide);
    if (shape == CKJ_LIKE_C)
        return (ckj_view){buffer, like_c(t), 0};
    const ckj_index strides[] = {ckj_const(b, shape == CKJ_PER_ROW),
                                 ckj_const(b, shape == CKJ_PER_COLUMN)};
    ckj_index count = shape == CKJ_PER_TENSOR ? ckj_const(b, 1) : t->rows[side];
    return (ckj_view){buffer, one_of_many(scales_number(t, of_b), count, 2, t->rows, strides), 0};
}

static int64_t workspace_run(const ckj_problem *problem)
{
    return 16 >> log2_of(ckj_type_bytes(ckj_sum_type(problem)));
}

ckj_view ckj_workspace_view(ckj_tensors *t, ckj_index splits)
{
    ckj_builder *b = t->builder;
    const int along = ckj_c_side(t->desc);
    const ckj_index lengths[] = {
        splits, t->batches, ckj_const(b, t->desc->complex_storage ? PLANES : 1), t->rows[!along],
        round_up_to(t->rows[along], workspace_run(t->problem))};
    ckj_descriptor d = ckj_freeze(ckj_packed(b, COUNT_OF(lengths), lengths), 1, t->batch);
    return (ckj_view){ckj_global(b, "workspace", ckj_sum_type(t->problem), 16),
                      along == SIDE_B ? d : ckj_permute(d, (int[]){0, 1, 3, 2}), 0};
}

ckj_view ckj_workspace_window(const ckj_tensors *t, ckj_view workspace, const ckj_tile *tile,
                              int plane)
{
    workspace.descriptor = ckj_freeze(ckj_freeze(workspace.descriptor, 0, tile->split), 0,
                                      ckj_const(t->builder, plane));
    return ckj_c_window(tile, workspace, ckj_c_side(t->desc), 0, (int)workspace_run(t->problem));
}

int64_t ckj_gemm_split_bytes(const ckj_problem *problem, int64_t m, int64_t n, int64_t batch)
{
    const ckj_gemm_desc *desc = &problem->desc;
    const int64_t run = workspace_run(problem), size = ckj_type_bytes(ckj_sum_type(problem))
                                                       << !!desc->complex_storage;
    const int64_t elements =
        ckj_c_side(desc) == SIDE_B ? m * round_up(n, run) : n * round_up(m, run);
    int64_t bytes;
    return __builtin_mul_overflow(elements, batch * size, &bytes) ? INT64_MAX : bytes;
}
