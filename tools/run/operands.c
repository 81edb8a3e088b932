#include "tools/run/operands.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

enum {
    GUARD = 256,
    C_GUARD_BYTE = 0xC0
}; /* an ordinary number, which an atomic add would change */

static bool is_output(const operands *o, const tensor *t)
{
    return t == &o->tensors[TENSOR_C] || t == &o->tensors[TENSOR_C + IMAGINARY];
}

static tensor *declare(operands *o, int slot, const char *name, ckj_matrix layout, int64_t count,
                       int64_t rows, int64_t cols)
{
    static const struct {
        double low, high;
    } ranges[CKJ_BOOL] = {
        [CKJ_I8] = {-128.5, 127.5}, [CKJ_I32] = {-1000, 1000}, [CKJ_U4] = {-0.5, 15.5},
        [CKJ_U8] = {-0.5, 16.5},    [CKJ_E2M1] = {-6, 6},      [CKJ_E8M0] = {0.05, 1.7},
    };
    tensor *t = &o->tensors[slot];
    *t = (tensor){.layout = layout,
                  .count = count,
                  .rows = rows,
                  .cols = cols,
                  .parts = 1,
                  .low = -1,
                  .high = 1,
                  .padding = number_poison(layout.type)};
    snprintf(t->name, sizeof t->name, "%s", name);
    if (ranges[layout.type].high != 0) {
        t->low = ranges[layout.type].low;
        t->high = ranges[layout.type].high;
    }
    return t;
}

/* Scales, zero points and D vectors are packed. `of_b` says that each group has its own. */
static tensor *declare_packed(operands *o, int slot, const char *name, ckj_type type, bool of_b,
                              int64_t rows, int64_t cols)
{
    const ckj_gemm_desc *desc = &o->problem->desc;
    int64_t count = desc->flags & CKJ_PER_BATCH ? o->problem->args.batch : 1;
    if (desc->groups && of_b)
        count = desc->groups;
    const ckj_matrix layout = {type, CKJ_ROW_MAJOR, cols, count > 1 ? rows * cols : 0};
    return declare(o, slot, name, layout, count, rows, cols);
}

static int fused_count(const ckj_formula *formula)
{
    int count = 0;
    for (int i = 0; formula && i < formula->count; i++)
        if (formula->terms[i].kind == CKJ_TERM_INPUT && formula->terms[i].operand[0] > count)
            count = formula->terms[i].operand[0];
    return count;
}

/* Declares the other tensors that are laid out like a matrix. */
static void declare_companions(operands *o, tensor *matrix, const ckj_formula *formula)
{
    const char letter = matrix->name[0];
    const ckj_complex storage = o->problem->desc.complex_storage;
    matrix->parts = storage == CKJ_INTERLEAVED ? 2 : 1;
    if (storage == CKJ_PLANAR) {
        matrix[IMAGINARY] = *matrix;
        snprintf(matrix->name, sizeof matrix->name, "%c_re", letter);
        snprintf(matrix[IMAGINARY].name, sizeof matrix->name, "%c_im", letter);
    }
    for (int i = 0; i < fused_count(formula); i++) {
        matrix[FUSED + i] = *matrix;
        snprintf(matrix[FUSED + i].name, sizeof matrix->name, "%c_fused%c", letter, '0' + i);
    }
}

static void declare_matrices(operands *o)
{
    const ckj_gemm_desc *desc = &o->problem->desc;
    const ckj_gemm_args *x = &o->problem->args;
    const ckj_matrix a = {desc->a.type, desc->a.order, x->lda, x->stride_a};
    const ckj_matrix b = {desc->b.type, desc->b.order, x->ldb, x->stride_b};
    const ckj_matrix c = {desc->c.type, desc->c.order, x->ldc, x->stride_c};
    const int64_t b_count = desc->groups ? desc->groups : x->batch;
    declare_companions(o, declare(o, TENSOR_A, "a", a, x->batch, x->m, x->k), desc->a_formula);
    declare_companions(o, declare(o, TENSOR_B, "b", b, b_count, x->k, x->n), desc->b_formula);
    declare(o, TENSOR_C, "c", c, x->batch, x->m, x->n)->padding =
        o->options.for_files ? 0 : C_GUARD_BYTE;
    declare_companions(o, &o->tensors[TENSOR_C], NULL);
    if (desc->groups)
        declare_packed(o, TENSOR_GROUP_ROWS, "group_rows", CKJ_I32, false, 1, desc->groups);
}

static void declare_d_tensors(operands *o)
{
    const ckj_gemm_desc *desc = &o->problem->desc;
    const tensor *c = &o->tensors[TENSOR_C];
    for (int i = 0; i < desc->d_count; i++) {
        char name[16];
        snprintf(name, sizeof name, "d%d", i);
        const ckj_d_shape shape = desc->d[i].shape;
        ckj_matrix like_c = c->layout;
        like_c.type = desc->d[i].type;
        if (shape == CKJ_LIKE_C)
            declare(o, TENSOR_D + i, name, like_c, c->count, c->rows, c->cols);
        else
            declare_packed(o, TENSOR_D + i, name, like_c.type, shape == CKJ_PER_COLUMN,
                           shape == CKJ_PER_ROW ? c->rows : 1,
                           shape == CKJ_PER_COLUMN ? c->cols : 1);
    }
}

/* Scales are [m or n][k], with each side divided into blocks. */
static void declare_scales(operands *o)
{
    const ckj_gemm_desc *desc = &o->problem->desc;
    const ckj_gemm_args *x = &o->problem->args;
    const ckj_scale scale = desc->scale;
    const bool weights = desc->b.type == CKJ_U4;
    const bool single = scale == CKJ_SCALE_TENSOR || scale == CKJ_SCALE_VALUE;
    const int64_t block_k = scale == CKJ_SCALE_BLOCK ? 128
                            : scale == CKJ_SCALE_MX  ? 32
                                                     : desc->group;
    o->scale_block_k = block_k ? block_k : INT64_MAX;
    o->scale_block_n = scale == CKJ_SCALE_BLOCK ? 128 : 1;
    const int64_t depth = block_k ? blocks_of(x->k, block_k) : 1;
    const int64_t b_rows = single ? 1 : blocks_of(x->n, o->scale_block_n);
    const ckj_type type = weights ? desc->a.type : scale == CKJ_SCALE_MX ? CKJ_E8M0 : CKJ_F32;
    if (scale)
        declare_packed(o, TENSOR_SCALE_A, "scale_a", type, false, single ? 1 : x->m, depth);
    if (scale || weights)
        declare_packed(o, TENSOR_SCALE_B, "scale_b", type, true, b_rows, depth);
    if (desc->flags & CKJ_ZERO_POINTS)
        declare_packed(o, TENSOR_ZERO_B, "zero_b", CKJ_U8, true, b_rows, depth);
    for (tensor *t = &o->tensors[TENSOR_SCALE_A]; t <= &o->tensors[TENSOR_SCALE_B]; t++) {
        t->low = weights ? 0.02 : 0.2;
        t->high = weights ? 0.25 : 1.7;
        if (scale == CKJ_SCALE_VALUE)
            t->layout.stride = 0;
    }
}

/* A pointer is as badly aligned as the problem's promise and the options allow. */
static ckj_status allocate(const operands *o, tensor *t, size_t alignment, bool whole,
                           ckj_error *error)
{
    const size_t promised = o->problem->desc.align;
    t->trail = o->options.unguarded ? 0 : GUARD;
    t->lead = t->trail;
    if ((promised && !o->options.for_speed) || o->options.misalign)
        t->lead += promised > alignment ? promised % GUARD : alignment;
    return tensor_allocate(t, o->context, whole, error);
}

ckj_status operands_allocate_bytes(const operands *o, const char *name, size_t bytes, tensor *t,
                                   ckj_error *error)
{
    *t = (tensor){.layout.type = CKJ_U8,
                  .count = 1,
                  .rows = 1,
                  .cols = (int64_t)bytes,
                  .parts = 1,
                  .padding = 0xFF};
    snprintf(t->name, sizeof t->name, "%s", name);
    return allocate(o, t, 16, true, error);
}

/* Some groups are empty, and some rows may be left over. */
static void draw_group_rows(tensor *t, int64_t m, dice *d)
{
    int64_t left = dice_below(d, 3) ? m : m - dice_below(d, m / 4 + 1);
    for (int64_t g = 0; g < t->cols; g++) {
        const int64_t share = least(left, dice_below(d, 2 * left / (t->cols - g) + 2));
        const int64_t rows = g + 1 == t->cols ? left : dice_below(d, 6) ? share : 0;
        number_put(CKJ_I32, t->host, g, (double)rows);
        left -= rows;
    }
}

static void draw(operands *o, int slot)
{
    const ckj_gemm_case *problem = o->problem;
    tensor *t = &o->tensors[slot];
    dice d = {o->options.seed * TENSOR_COUNT + slot};
    if (slot == TENSOR_GROUP_ROWS)
        draw_group_rows(t, problem->args.m, &d);
    else if (!is_output(o, t) || (operands_read_c(o) && !o->options.for_files))
        tensor_randomise(t, &d);
    else if (!o->options.for_files)
        tensor_set_bytes(t, number_poison(t->layout.type));
}

ckj_status operands_create(operands *o, ckj_context *context, const ckj_gemm_case *problem,
                           operand_options options, ckj_error *error)
{
    *o = (operands){.context = context, .problem = problem, .options = options};
    if (problem->args.m < 0 || problem->args.n < 0 || problem->args.k < 0)
        return tool_fail(error, CKJ_INVALID, "m, n and k need values to run with, even if dynamic");
    declare_matrices(o);
    declare_d_tensors(o);
    declare_scales(o);
    for (int slot = 0; slot < TENSOR_COUNT; slot++) {
        tensor *t = &o->tensors[slot];
        if (!is_present(t))
            continue;
        const bool whole = options.for_files && is_output(o, t);
        TRY(allocate(o, t, blocks_of(number_bits(t->layout.type), 8), whole, error));
        draw(o, slot);
    }
    return CKJ_OK;
}

void operands_free(operands *o)
{
    for (int slot = 0; slot < TENSOR_COUNT; slot++)
        tensor_free(&o->tensors[slot], o->context);
}

/* The last D tensor is also called bias, if it has that shape. */
static const char *public_name(const operands *o, int slot, const char *wanted)
{
    const ckj_gemm_desc *desc = &o->problem->desc;
    const bool is_bias = desc->d_count && slot == TENSOR_D + desc->d_count - 1 &&
                         desc->d[slot - TENSOR_D].shape == CKJ_PER_COLUMN;
    const char *own = o->tensors[slot].name;
    return is_bias && strcasecmp(wanted, own) != 0 ? "bias" : own;
}

ckj_status operands_find(operands *o, const char *name, tensor **found, ckj_error *error)
{
    char names[512] = "";
    for (int slot = 0; slot < TENSOR_PACKED_B; slot++) {
        *found = &o->tensors[slot];
        if (!is_present(*found))
            continue;
        if (strcasecmp(name, public_name(o, slot, name)) == 0)
            return CKJ_OK;
        const size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, " %s", public_name(o, slot, name));
    }
    return tool_fail(error, CKJ_INVALID, "the problem has no tensor '%s'; it has:%s", name, names);
}

static ckj_status pack_b(operands *o, ckj_error *error)
{
    const tensor *b = &o->tensors[TENSOR_B];
    tensor *packed = &o->tensors[TENSOR_PACKED_B];
    ckj_gemm_desc desc = o->problem->desc;
    desc.b = b->layout;
    desc.k = b->rows;
    desc.n = b->cols;
    size_t bytes = 0;
    TRY(ckj_packed_bytes(&desc, &bytes, error));
    const int bits = number_bits(desc.b.type);
    const int64_t count = desc.b.stride ? b->count : least(b->count, 1);
    tensor_free(packed, o->context);
    declare(o, TENSOR_PACKED_B, "packed b", (ckj_matrix){.type = CKJ_U8}, 1, 1,
            count * (int64_t)bytes)
        ->padding = b->padding;
    TRY(allocate(o, packed, blocks_of(bits, 8), true, error));
    for (int64_t i = 0; i < count; i++)
        TRY(ckj_pack_b(&desc, b->host + i * desc.b.stride * bits / 8, packed->host + i * bytes,
                       error));
    o->args.b = packed->device;
    o->args.stride_b = desc.b.stride ? (int64_t)bytes * 8 / bits : 0;
    return CKJ_OK;
}

static ckj_status count_rows(operands *o, ckj_error *error)
{
    const tensor *counts = &o->tensors[TENSOR_GROUP_ROWS];
    o->rows_in_use = is_present(counts) ? 0 : o->args.m;
    for (int64_t g = 0; g < counts->cols; g++) {
        const int64_t rows = (int64_t)tensor_get(counts, 0, 0, g);
        o->rows_in_use += rows;
        if (rows < 0 || o->rows_in_use > o->args.m)
            return tool_fail(error, CKJ_INVALID,
                             "group_rows must not be negative, and must add up to at most m");
    }
    return CKJ_OK;
}

static void set_pointers(const tensor *t, ckj_gemm_args *args)
{
    args->a = t[TENSOR_A].device;
    args->b = t[TENSOR_B].device;
    args->c = t[TENSOR_C].device;
    args->a_im = t[TENSOR_A + IMAGINARY].device;
    args->b_im = t[TENSOR_B + IMAGINARY].device;
    args->c_im = t[TENSOR_C + IMAGINARY].device;
    args->scale_a = t[TENSOR_SCALE_A].device;
    args->scale_b = t[TENSOR_SCALE_B].device;
    args->zero_b = t[TENSOR_ZERO_B].device;
    args->group_rows = (const int32_t *)t[TENSOR_GROUP_ROWS].device;
    for (int i = 0; i < CKJ_MAX_FUSED; i++) {
        args->a_fused[i] = t[TENSOR_A + FUSED + i].device;
        args->b_fused[i] = t[TENSOR_B + FUSED + i].device;
    }
    for (int i = 0; i < CKJ_MAX_D; i++)
        args->d[i] = t[TENSOR_D + i].device;
}

ckj_status operands_upload(operands *o, ckj_error *error)
{
    const ckj_gemm_desc *desc = &o->problem->desc;
    o->args = o->problem->args;
    set_pointers(o->tensors, &o->args);
    if (desc->scale == CKJ_SCALE_VALUE) {
        o->args.scale_a_value = tensor_get(&o->tensors[TENSOR_SCALE_A], 0, 0, 0);
        o->args.scale_b_value = tensor_get(&o->tensors[TENSOR_SCALE_B], 0, 0, 0);
        o->args.scale_a = o->args.scale_b = NULL;
    }
    TRY(count_rows(o, error));
    if (desc->preshuffle)
        TRY(pack_b(o, error));
    for (const tensor *t = o->tensors; t < o->tensors + TENSOR_COUNT; t++)
        if (is_present(t) && !is_output(o, t))
            TRY(tensor_upload(t, o->context, error));
    return CKJ_OK;
}
