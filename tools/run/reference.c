/* The rows of A and the columns of B are decoded into lines of balls, with their formulas, zero
 * points and scales applied. An element is then a dot product, and the epilogue in ball arithmetic.
 * It is right if it lies between the roundings of the two ends of its ball. */
#include "tools/run/reference.h"
#include "tools/run/bounds.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* What a sample may spend besides products: elements of C, and decoded elements of A and B. */
static constexpr double MAX_SAMPLED_ELEMENTS = 0x1p20;
static constexpr double MAX_SAMPLED_DECODES = 0x1p23;

/* Columns are checked in blocks, whose decoded elements and tallies are each about this many. */
enum { BLOCK_ELEMENTS = 1 << 21 };

/* One batch, or one group's rows. */
typedef struct {
    int64_t batch, b_index, first_row, rows;
} slice;

/* An element's expected value. Its `mass` bounds whatever memory holds on the way there. */
typedef struct {
    ball value;
    double mass;
    int64_t addend_count; /* of atomic adds to it that are not zero */
} tally;

typedef struct {
    const operands *o;
    const ckj_gemm_desc *desc;
    const ckj_gemm_args *args;
    reference_options options;
    int parts;
    bool shares_c;              /* all batches add into one C */
    ckj_type precision;         /* of the epilogue */
    double sum_roundoff;        /* of one step of the sum; 0 for integers */
    slice *groups;              /* those that have rows */
    int64_t slice_count;        /* of those groups, or of batches */
    int64_t slices, rows, cols; /* how many are sampled */
    int64_t block_cols;
    ball *a_line, *b_lines; /* [parts][k], and one such for each column of a block */
    tally *tallies;         /* [rows][block_cols][parts], with one row unless C is shared */
    verdict *verdict;
} checker;

/* ---- Decoding ---- */

static double part_of(const tensor *t, const uint8_t *const mirrors[2], int64_t index, int part)
{
    return t->parts == 2 ? number_get(t->layout.type, mirrors[0], index + part)
                         : number_get(t->layout.type, mirrors[part != 0], index);
}

static double input_part(const tensor *t, int64_t index, int part)
{
    return part_of(t, (const uint8_t *[]){t->host, t[IMAGINARY].host}, index, part);
}

static ball fuse(const tensor *t, const ckj_formula *formula, int64_t index)
{
    const ckj_type type = t->layout.type;
    ball inputs[1 + CKJ_MAX_FUSED] = {{number_get(type, t->host, index), 0}};
    for (int i = 0; i < CKJ_MAX_FUSED && is_present(&t[FUSED + i]); i++)
        inputs[1 + i].mid = number_get(type, t[FUSED + i].host, index);
    return ball_round(ball_formula(formula, inputs, type == CKJ_F64 ? CKJ_F64 : CKJ_F32), type);
}

static ball allow_flushing(const checker *c, ball x, ckj_type type)
{
    const double min_normal = type == CKJ_F16 ? 0x1p-14 : FLT_MIN;
    if (c->desc->flags & CKJ_FLUSH_SUBNORMALS && fabs(x.mid) < min_normal + x.radius)
        x.radius += fabs(x.mid);
    return x;
}

static ball element_of(const checker *c, int slot, int64_t matrix, int64_t line, int64_t k,
                       int part)
{
    const bool is_a = slot == TENSOR_A;
    const tensor *t = &c->o->tensors[slot];
    const tensor *scales = &c->o->tensors[is_a ? TENSOR_SCALE_A : TENSOR_SCALE_B];
    const tensor *zeros = &c->o->tensors[TENSOR_ZERO_B];
    const ckj_formula *formula = is_a ? c->desc->a_formula : c->desc->b_formula;
    const int64_t index =
        is_a ? tensor_index(t, matrix, line, k) : tensor_index(t, matrix, k, line);
    const ball x = formula ? fuse(t, formula, index) : (ball){input_part(t, index, part), 0};

    double factor = part && c->desc->flags & (is_a ? CKJ_CONJUGATE_A : CKJ_CONJUGATE_B) ? -1 : 1;
    const int64_t block = k / c->o->scale_block_k;
    if (is_present(scales))
        factor = tensor_get(scales, matrix, is_a ? line : line / c->o->scale_block_n, block);
    if (t->layout.type == CKJ_U4) {
        const double zero = is_present(zeros) ? tensor_get(zeros, matrix, line, block) : 8;
        const ckj_type type = c->desc->a.type;
        return allow_flushing(c, (ball){number_round(type, (x.mid - zero) * factor), 0}, type);
    }
    return (ball){x.mid * factor, allow_flushing(c, x, t->layout.type).radius * fabs(factor)};
}

static void decode_line(const checker *c, int slot, int64_t matrix, int64_t line, ball *to)
{
    for (int part = 0; part < c->parts; part++)
        for (int64_t k = 0; k < c->args->k; k++)
            *to++ = element_of(c, slot, matrix, line, k, part);
}

/* ---- One element ---- */

/* In any order, a sum of n products errs by at most n roundoffs of the sum of their magnitudes. A
 * few more cover the scales. Exact sums are allowed a sixteenth of a product, since some matrix
 * units are inexact even on small integers. */
static tally dot(const checker *c, const ball *a, const ball *b, int64_t length)
{
    double sum = 0, exact_mass = 0, doubt = 0, min_product = INFINITY;
    for (int64_t k = 0; k < length; k++) {
        const double magnitude = fabs(a[k].mid * b[k].mid);
        sum += a[k].mid * b[k].mid;
        exact_mass += magnitude;
        min_product = magnitude > 0 && magnitude < min_product ? magnitude : min_product;
        doubt += a[k].radius * (fabs(b[k].mid) + b[k].radius) + fabs(a[k].mid) * b[k].radius;
    }
    const double mass = exact_mass + doubt;
    double rounding = (double)(c->parts * length + 8) * c->sum_roundoff * mass;
    if (c->options.are_sums_exact)
        rounding = fmin(rounding, min_product / 16);
    const double radius = isfinite(sum) ? doubt + rounding : 0;
    return (tally){.value = {sum, isfinite(doubt) ? radius : INFINITY}, .mass = mass};
}

static tally add(const checker *c, tally x, tally y, double sign)
{
    return (tally){ball_apply(sign > 0 ? CKJ_ADD : CKJ_SUB, x.value, y.value, c->precision),
                   x.mass + y.mass, x.addend_count + y.addend_count};
}

static tally times(const checker *c, double factor, tally x)
{
    return (tally){ball_apply(CKJ_MUL, ball_of(factor, c->precision), x.value, c->precision),
                   .mass = fabs(factor) * x.mass};
}

/* One part of (re + i im) * x. */
static tally scaled(const checker *c, double re, double im, const tally x[2], int part)
{
    const tally direct = times(c, re, x[part]);
    return c->parts == 1 ? direct : add(c, direct, times(c, im, x[!part]), part ? 1 : -1);
}

/* Over `length` of k, from where `a` and `b` point. With alpha = 0 the operands do not matter. */
static void multiply(const checker *c, const ball *a, const ball *b, int64_t length, tally sum[2])
{
    const int64_t k = c->args->k;
    length = c->args->alpha == 0 && c->args->alpha_im == 0 ? 0 : length;
    sum[0] = dot(c, a, b, length);
    if (c->parts == 2) {
        sum[0] = add(c, sum[0], dot(c, a + k, b + k, length), -1);
        sum[1] = add(c, dot(c, a, b + k, length), dot(c, a + k, b, length), 1);
    }
}

/* The error of adding `count` numbers in memory of this type, where no total passes `magnitude`. */
static double get_atomic_add_error(ckj_type type, int64_t count, double magnitude)
{
    if (number_is_integer(type))
        return 0;
    magnitude += (double)count * number_slack(type, 2 * magnitude);
    return isinf(number_round(type, magnitude)) ? INFINITY
                                                : (double)count * number_slack(type, magnitude);
}

/* Each split is rounded to C's type, and added to `start` in any order. */
static double get_atomic_split_error(const checker *c, const ball *a, const ball *b, double start,
                                     int part)
{
    const ckj_type type = c->desc->c.type;
    const int64_t length = c->options.atomic_split_length;
    double error = start != 0 ? number_slack(type, start) : 0, totals[2] = {};
    int64_t count = 0;
    for (int64_t first = 0; first < c->args->k; first += length) {
        tally sum[2];
        multiply(c, a + first, b + first, least(length, c->args->k - first), sum);
        const tally split = scaled(c, c->args->alpha, c->args->alpha_im, sum, part);
        if (split.mass == 0)
            continue;
        const double magnitude = fabs(split.value.mid) + split.value.radius;
        error += number_slack(type, magnitude) + 2 * roundoff(c->precision) * magnitude;
        totals[0] += fmax(split.value.radius + split.value.mid, 0);
        totals[1] += fmax(split.value.radius - split.value.mid, 0);
        count++;
    }
    return error + get_atomic_add_error(type, count, start + fmax(totals[0], totals[1]) + error);
}

static ball epilogue(const checker *c, ball value, const slice *s, int64_t row, int64_t col)
{
    ball inputs[1 + CKJ_MAX_D] = {value};
    for (int i = 0; i < c->desc->d_count; i++) {
        const int64_t matrix = c->desc->d[i].shape == CKJ_PER_COLUMN ? s->b_index : s->batch;
        inputs[1 + i] =
            ball_of(tensor_get(&c->o->tensors[TENSOR_D + i], matrix, row, col), c->precision);
    }
    return c->desc->epilogue ? ball_formula(c->desc->epilogue, inputs, c->precision) : value;
}

/* What memory holds after a store, short of the last rounding. An atomic add rounds its operand. */
static tally store(const checker *c, tally held, ball value)
{
    if (c->desc->store == CKJ_SET)
        return (tally){.value = value};
    if (c->desc->store == CKJ_ATOMIC_MAX)
        return (tally){.value = ball_apply(CKJ_MAX, held.value, value, c->precision)};
    const tally added = {value, fabs(value.mid) + value.radius, value.mid != 0};
    tally sum = add(c, held, added, 1);
    if (c->desc->store == CKJ_ATOMIC_ADD) /* an add errs by no more than its operand */
        sum.value.radius +=
            added.addend_count ? number_slack(c->desc->c.type, added.mass) : 3 * added.mass;
    return sum;
}

/* A complex result has four terms, which may be added in another order than ours. */
static double reordering_error(const checker *c, const tally sum[2], const tally before[2])
{
    const double alpha = fabs(c->args->alpha) + fabs(c->args->alpha_im);
    const double beta = fabs(c->args->beta) + fabs(c->args->beta_im);
    const double size = alpha * fmax(fabs(sum[0].value.mid), fabs(sum[1].value.mid)) +
                        (beta != 0 ? beta * fmax(before[0].mass, before[1].mass) : 0);
    return 2 * roundoff(c->precision) * size;
}

static void compute(const checker *c, const slice *s, int64_t row, int64_t col, const ball *b_line,
                    tally *held)
{
    tally sum[2];
    multiply(c, c->a_line, b_line, c->args->k, sum);
    const ckj_gemm_args *x = c->args;
    const tensor *t = &c->o->tensors[TENSOR_C];
    const int part_count = c->parts == 2 ? 2 : 1;
    tally before[2] = {};
    for (int part = 0; part < part_count; part++) {
        const double number = input_part(t, tensor_index(t, s->batch, row, col), part);
        before[part] = (tally){{number, 0}, .mass = fabs(number)};
    }
    for (int part = 0; part < part_count; part++) {
        tally value = scaled(c, x->alpha, x->alpha_im, sum, part);
        tally beta_c = {};
        if (x->beta != 0 || x->beta_im != 0) {
            beta_c = scaled(c, x->beta, x->beta_im, before, part);
            value = add(c, value, beta_c, 1);
        }
        if (c->parts == 2)
            value.value.radius += reordering_error(c, sum, before);
        if (c->options.atomic_split_length)
            value.value.radius += get_atomic_split_error(c, c->a_line, b_line, beta_c.mass, part);
        held[part] = store(c, c->shares_c && s->batch ? held[part] : before[part],
                           epilogue(c, value.value, s, row, col));
    }
}

static void judge(const checker *c, tally expected, const slice *s, int64_t row, int64_t col,
                  int part)
{
    const tensor *t = &c->o->tensors[TENSOR_C];
    const ckj_type type = t->layout.type;
    const double got = part_of(t, (const uint8_t *[]){t->result, t[IMAGINARY].result},
                               tensor_index(t, s->batch, row, col), part);
    ball x = expected.value;
    if (c->shares_c && c->desc->store == CKJ_ATOMIC_ADD)
        x.radius += get_atomic_add_error(type, expected.addend_count, expected.mass);
    verdict *v = c->verdict;
    if (isinf(x.radius) && !isnan(x.mid)) {
        v->unbounded++;
        return;
    }
    const double low = number_round(type, x.mid - x.radius);
    const double high = number_round(type, x.mid + x.radius);
    const double ideal = number_round(type, x.mid);
    v->checked++;
    if (fabs(got - ideal) > v->error) {
        v->error = fabs(got - ideal);
        v->bound = fmax(high - ideal, ideal - low);
    }
    if ((isnan(low) ? isnan(got) : got >= low && got <= high) || v->wrong++)
        return;
    snprintf(v->fault, sizeof v->fault,
             "c[%" PRId64 "][%" PRId64 "]%s of matrix %" PRId64 " is %.9g, not %.9g to %.9g", row,
             col, part ? ".im" : "", s->b_index, got, low, high);
}

/* ---- Sampling ---- */

/* The i-th of `count` samples from [0, size): one from each equal stretch, and both ends. */
static int64_t sample(const checker *c, int64_t i, int64_t count, int64_t size)
{
    if (count == size || i == 0)
        return i;
    dice d = {c->o->options.seed + i * size};
    return i == count - 1 ? size - 1 : i * size / count + dice_below(&d, size / count);
}

/* Checks the sampled columns from `first_col` on, a block of them. */
static void check_slice(const checker *c, const slice *s, int64_t first_col)
{
    const int64_t rows = least(c->rows, s->rows), line = c->parts * c->args->k;
    const int64_t cols = least(c->block_cols, c->cols - first_col);
    for (int64_t j = 0; rows && j < cols; j++)
        decode_line(c, TENSOR_B, s->b_index, sample(c, first_col + j, c->cols, c->args->n),
                    c->b_lines + j * line);
    for (int64_t i = 0; i < rows; i++) {
        const int64_t row = s->first_row + sample(c, i, rows, s->rows);
        decode_line(c, TENSOR_A, s->batch, row, c->a_line);
        for (int64_t j = 0; j < cols; j++) {
            const int64_t col = sample(c, first_col + j, c->cols, c->args->n);
            tally *held = c->tallies + ((c->shares_c ? i : 0) * cols + j) * c->parts;
            compute(c, s, row, col, c->b_lines + j * line, held);
            for (int part = 0; part < c->parts; part++)
                if (!c->shares_c || s->batch == c->slices - 1)
                    judge(c, held[part], s, row, col, part);
        }
    }
}

static void check_slices(const checker *c)
{
    for (int64_t first_col = 0; first_col < c->cols; first_col += c->block_cols) {
        for (int64_t i = 0; i < c->slices; i++) {
            const int64_t index = sample(c, i, c->slices, c->slice_count);
            const slice s =
                c->desc->groups ? c->groups[index] : (slice){index, index, 0, c->args->m};
            check_slice(c, &s, first_col);
        }
    }
}

/* Also sets `rows` to those of the largest slice. */
static void list_slices(checker *c)
{
    c->slice_count = c->desc->groups ? 0 : c->args->batch;
    c->rows = c->desc->groups ? 0 : c->args->m;
    for (int64_t g = 0, first_row = 0; g < c->desc->groups; g++) {
        const int64_t rows = (int64_t)tensor_get(&c->o->tensors[TENSOR_GROUP_ROWS], 0, 0, g);
        if (rows)
            c->groups[c->slice_count++] = (slice){0, g, first_row, rows};
        c->rows = rows > c->rows ? rows : c->rows;
        first_row += rows;
    }
}

static bool is_affordable(const checker *c, bool is_sample)
{
    const double slices = (double)c->slices, cols = (double)c->cols;
    const double rows =
        fmin(slices * (double)c->rows, (double)c->o->rows_in_use * (double)c->args->batch);
    const double depth = fmax((double)c->args->k, 1);
    if (rows * cols * depth > (c->options.is_quick ? 0x1p24 : 0x1p28))
        return false;
    return !is_sample || (rows * cols <= MAX_SAMPLED_ELEMENTS &&
                          (rows + slices * cols) * depth * c->parts <= MAX_SAMPLED_DECODES);
}

/* Halves the most numerous of the three until the check is affordable, or down to their ends. */
static void choose_sample_counts(checker *c)
{
    c->slices = c->slice_count;
    c->cols = c->args->n;
    for (bool is_sample = false; !is_affordable(c, is_sample); is_sample = true) {
        int64_t *most = c->rows > c->cols ? &c->rows : &c->cols;
        if (!c->shares_c && c->slices > 2 && 4 * c->slices > *most)
            most = &c->slices;
        if (*most <= 2)
            return;
        *most = blocks_of(*most, 2);
    }
}

static bool is_outside_f32(double x)
{
    return x != 0 && (fabs(x) < FLT_MIN || fabs(x) > FLT_MAX);
}

static bool needs_f64(ckj_scalar scalar)
{
    return scalar.kind != CKJ_SCALAR_DYNAMIC &&
           (is_outside_f32(scalar.re) || is_outside_f32(scalar.im));
}

static checker checker_for(const operands *o, reference_options options)
{
    const ckj_gemm_desc *desc = &o->problem->desc;
    const ckj_gemm_args *args = &o->problem->args;
    const ckj_type sum = desc->a.type == CKJ_F64 ? CKJ_F64 : CKJ_F32;
    checker c = {.o = o, .desc = desc, .args = args, .options = options};
    c.parts = desc->complex_storage ? 2 : 1;
    c.shares_c = args->batch > 1 && args->stride_c == 0;
    const bool is_f64 = desc->c.type == CKJ_F64 || desc->c.type == CKJ_I32 ||
                        needs_f64(desc->alpha) || needs_f64(desc->beta);
    c.precision = is_f64 ? CKJ_F64 : sum;
    c.sum_roundoff = desc->a.type == CKJ_I8 && !desc->scale ? 0 : roundoff(sum);
    return c;
}

static bool allocate_blocks(checker *c)
{
    const int64_t line = c->parts * c->args->k, tally_rows = c->shares_c ? c->rows : 1;
    c->block_cols = least(c->cols, BLOCK_ELEMENTS / (line + tally_rows + 1)) + 1;
    c->a_line = calloc((1 + c->block_cols) * line + 1, sizeof(ball));
    c->b_lines = c->a_line ? c->a_line + line : NULL;
    c->tallies = calloc(tally_rows * c->block_cols * c->parts + 1, sizeof(tally));
    return c->a_line && c->tallies;
}

ckj_status reference_check(const operands *o, reference_options options, verdict *v,
                           ckj_error *error)
{
    checker c = checker_for(o, options);
    c.verdict = v;
    *v = (verdict){0};
    c.groups = calloc(c.desc->groups + 1, sizeof(slice));
    if (c.groups) {
        list_slices(&c);
        choose_sample_counts(&c);
    }
    const bool has_room = c.groups && allocate_blocks(&c);
    if (has_room)
        check_slices(&c);
    free(c.groups);
    free(c.a_line);
    free(c.tallies);
    return has_room ? CKJ_OK : tool_fail(error, CKJ_NO_MEMORY, "out of memory");
}
