#include "tools/run/exact.h"
#include "tools/run/bounds.h"

#include <math.h>
#include <string.h>

enum { MAX_WINDOW_COUNT = 256, MIN_EXPONENT = -10, MAX_EXPONENT = 12, DEFAULT_ZERO_POINT = 8 };

/* ---- Encoding a value in an operand ---- */

static ball evaluate_operand(const exact_operand *x, exact_encoding *encoding)
{
    ball inputs[1 + CKJ_MAX_FUSED];
    for (int i = 0; i <= CKJ_MAX_FUSED; i++) {
        encoding->inputs[i] = number_round(x->type, encoding->inputs[i]);
        inputs[i] = (ball){encoding->inputs[i], 0};
    }
    if (x->type == CKJ_U4)
        return (ball){inputs[0].mid - DEFAULT_ZERO_POINT, 0};
    if (!x->formula)
        return inputs[0];
    return ball_round(ball_formula(x->formula, inputs, x->type == CKJ_F64 ? CKJ_F64 : CKJ_F32),
                      x->type);
}

/* Tries the inputs that common formulas map to `value`. NaN asks for any value that is not zero. */
static bool find_encoding(const exact_operand *x, double value, exact_encoding *encoding)
{
    const double v = isnan(value) ? 1 : value;
    const double firsts[] = {x->type == CKJ_U4 ? v + DEFAULT_ZERO_POINT : v,
                             -v,
                             v / 2,
                             2 * v,
                             v - 1,
                             v + 1,
                             0,
                             1,
                             16,
                             -16};
    const double others[] = {1, 0, -1, v, v / 16};
    enum {
        FIRST_COUNT = sizeof firsts / sizeof *firsts,
        OTHER_COUNT = sizeof others / sizeof *others
    };
    const int trial_count = x->formula ? FIRST_COUNT * OTHER_COUNT * OTHER_COUNT * OTHER_COUNT : 1;
    for (int trial = 0; trial < trial_count; trial++) {
        encoding->inputs[0] = firsts[trial % FIRST_COUNT];
        for (int i = 1, rest = trial / FIRST_COUNT; i <= CKJ_MAX_FUSED; i++, rest /= OTHER_COUNT)
            encoding->inputs[i] = others[rest % OTHER_COUNT];
        const ball result = evaluate_operand(x, encoding);
        const double expected = isnan(value) ? result.mid : value;
        if (fabs(result.mid - expected) + result.radius <= 0x1p-18 * fabs(expected) + 0x1p-100 &&
            (expected != 0 || value == 0))
            return true;
    }
    return false;
}

/* Encodes gain * i for each i from `min_multiple` to `max_multiple`, except 0. */
static bool encode_multiples(const exact_operand *x, double gain, int min_multiple,
                             int max_multiple, exact_encoding *multiples)
{
    for (int i = min_multiple; i <= max_multiple; i++)
        if (i != 0 && !find_encoding(x, gain * i, &multiples[EXACT_MAX_MULTIPLE + i]))
            return false;
    return true;
}

/* Each gain is the nearest to its nominal value that the operand can hold. */
static bool encode_gains(exact_operand *x, int exponent, int min_multiple, int max_multiple)
{
    static const int offsets[EXACT_GAIN_COUNT / 2] = {0, 3, -3, -6};
    const double sign =
        encode_multiples(x, 1, min_multiple, max_multiple, x->multiples[0]) ? 1 : -1;
    if (!encode_multiples(x, sign, min_multiple, max_multiple, x->multiples[0]))
        return false;
    x->has_both_signs = min_multiple < 0;
    for (int i = 0; i < EXACT_GAIN_COUNT; i++) {
        const double own_sign = x->has_both_signs && i % 2 ? -sign : sign;
        const int nominal = exponent + offsets[i / 2];
        int own = (int)fmin(fmax(nominal, MIN_EXPONENT), MAX_EXPONENT);
        while (
            !encode_multiples(x, ldexp(own_sign, own), min_multiple, max_multiple, x->multiples[i]))
            own += own < 0 ? 1 : -1;
    }
    return true;
}

/* For the operand without the pattern, which may also be one value that is not a power of two. */
static bool encode_constants(exact_operand *x, int exponent, bool allows_any_value)
{
    if (encode_gains(x, exponent, -1, 1) || encode_gains(x, exponent, 1, 1))
        return true;
    bool is_found = allows_any_value;
    for (int i = 0; is_found && i < EXACT_GAIN_COUNT; i++)
        is_found = find_encoding(x, NAN, &x->multiples[i][EXACT_MAX_MULTIPLE + 1]);
    return is_found;
}

/* ---- Choosing the inputs ---- */

static int get_significand_bits(ckj_type type)
{
    return number_is_integer(type) ? 7 : -ilogb(number_slack(type, 1));
}

/* Whether no two batches or groups of a matrix share an element, unless all are one. */
static bool are_matrices_disjoint(ckj_order order, int64_t count, int64_t rows, int64_t columns,
                                  int64_t ld, int64_t stride)
{
    const int64_t lines = order == CKJ_ROW_MAJOR ? rows : columns;
    const int64_t length = order == CKJ_ROW_MAJOR ? columns : rows;
    return count <= 1 || stride == 0 || stride >= (lines - 1) * ld + length ||
           (stride >= length && ld >= (count - 1) * stride + length);
}

static void describe_operands(exact_inputs *e, const ckj_gemm_case *problem)
{
    const ckj_gemm_desc *desc = &problem->desc;
    const ckj_gemm_args *x = &problem->args;
    e->operands[0] = (exact_operand){TENSOR_A, desc->a.type, desc->a_formula, .line_count = x->m};
    e->operands[1] = (exact_operand){TENSOR_B, desc->b.type, desc->b_formula, .line_count = x->n};
    for (exact_operand *operand = e->operands; operand < e->operands + 2; operand++) {
        exact_encoding zero;
        operand->has_zero = find_encoding(operand, 0, &zero);
        for (int i = 0; i < EXACT_GAIN_COUNT; i++)
            operand->multiples[i][EXACT_MAX_MULTIPLE] = zero;
    }
    e->are_sums_exact =
        are_matrices_disjoint(desc->a.order, x->batch, x->m, x->k, x->lda, x->stride_a) &&
        are_matrices_disjoint(desc->b.order, desc->groups ? desc->groups : x->batch, x->k, x->n,
                              x->ldb, x->stride_b);
}

/* `exponent` is that of the product of the two gains. */
static bool encode_pattern(exact_inputs *e, int exponent)
{
    for (e->pattern_operand = 1; e->pattern_operand >= 0; e->pattern_operand--)
        if (encode_gains(&e->operands[e->pattern_operand], exponent / 2, -EXACT_MAX_MULTIPLE,
                         EXACT_MAX_MULTIPLE))
            return encode_constants(&e->operands[!e->pattern_operand], exponent - exponent / 2,
                                    true);
    return false;
}

/* A short operand shows its gains over several rounds. */
static int count_gain_rounds(const exact_inputs *e)
{
    int64_t line_count = 1;
    for (int i = 0; i < 2; i++)
        if (e->operands[i].has_both_signs && e->operands[i].line_count > line_count)
            line_count = e->operands[i].line_count;
    return (int)blocks_of(EXACT_GAIN_COUNT, line_count);
}

static void choose_inputs(exact_inputs *e, const ckj_gemm_case *problem, int tile_k,
                          int64_t atomic_split_length, int64_t first_k)
{
    const int64_t k = problem->args.k - first_k;
    const int bits = get_significand_bits(problem->desc.c.type);
    const double alpha = hypot(problem->args.alpha, problem->args.alpha_im);
    *e = (exact_inputs){.max_addend_count = 1 << least(bits < 4 ? 0 : bits / 2 - 2, 10),
                        .window_length = atomic_split_length ? atomic_split_length : k,
                        .first_k = first_k};
    if (k == 0)
        return;
    describe_operands(e, problem);
    int exponent = alpha != 0 ? -ilogb(alpha) : 0;
    int64_t max_active_windows = e->max_addend_count;
    if (!encode_pattern(e, exponent)) {
        /* All products have one sign, so only a few K tiles may count at a time. */
        if (!atomic_split_length)
            max_active_windows = 1 << least(bits < 3 ? 0 : bits - 3, 10);
        e->window_length = tile_k;
        exponent -= ilogb((double)least(k, tile_k * max_active_windows));
        if (e->pattern_operand >= 0 || !encode_constants(&e->operands[0], exponent / 2, false) ||
            !encode_constants(&e->operands[1], exponent - exponent / 2, false))
            return;
    }
    e->window_count = 1;
    if (e->operands[0].has_zero || e->operands[1].has_zero)
        e->window_count = (int)least(blocks_of(blocks_of(k, e->window_length), max_active_windows),
                                     MAX_WINDOW_COUNT);
    /* Sums of one sign are exact only up to 2^24. */
    e->are_sums_exact &= e->pattern_operand >= 0 || k / e->window_count < 1 << 23;
    e->round_count = e->window_count * count_gain_rounds(e);
}

void exact_choose_inputs(exact_inputs *e, const ckj_gemm_case *problem, int tile_k,
                         int64_t atomic_split_length)
{
    choose_inputs(e, problem, tile_k, atomic_split_length, 0);
}

void exact_choose_tail_inputs(exact_inputs *e, const ckj_gemm_case *problem, int tile_k)
{
    choose_inputs(e, problem, tile_k, 0, problem->args.k / tile_k * tile_k);
    const bool has_zero = e->operands[0].has_zero || e->operands[1].has_zero;
    if (e->pattern_operand >= 0 || !e->first_k || !has_zero)
        e->round_count = 0;
}

/* ---- Filling the tensors ---- */

/* One operand in one round. */
typedef struct {
    const exact_inputs *inputs;
    int operand, window;
    int64_t first_gain, k_count;
    bool is_masked; /* it is the one that is zero outside the windows */
} filling;

/* The multiple of a line's gain that the operand holds at `k`. The pattern is the difference of the
 * prefix sums 0, 1, 2, 0, 1, 2... and finally 3. Both operands have the same random sign. */
static int get_multiple(const filling *f, int64_t k)
{
    const exact_inputs *e = f->inputs;
    if (f->is_masked && (k < e->first_k || k / e->window_length % e->window_count != f->window))
        return 0;
    const bool has_signs = e->operands[0].has_both_signs && e->operands[1].has_both_signs;
    const int sign = has_signs && dice_bits(&(dice){k}) % 2 ? -1 : 1;
    if (f->operand != e->pattern_operand)
        return sign;
    return sign * (int)((k + 1 == f->k_count ? 3 : (k + 1) % 3) - k % 3);
}

/* Sets the first EXACT_GAIN_COUNT lines of one matrix, and repeats them. */
static void fill_matrix(const filling *f, tensor *t, int input, int64_t matrix, bool is_zero)
{
    const exact_operand *x = &f->inputs->operands[f->operand];
    const bool is_a = x->slot == TENSOR_A;
    for (int64_t k = 0; k < f->k_count; k++) {
        const int multiple = EXACT_MAX_MULTIPLE + (is_zero ? 0 : get_multiple(f, k));
        for (int64_t line = 0; line < least(x->line_count, EXACT_GAIN_COUNT); line++) {
            const int64_t index = tensor_index(t, matrix, is_a ? line : k, is_a ? k : line);
            const exact_encoding *gains = x->multiples[(f->first_gain + line) % EXACT_GAIN_COUNT];
            for (int part = 0; part < t->parts; part++)
                number_put(t->layout.type, t->host, index + part, gains[multiple].inputs[input]);
        }
    }
    tensor_repeat_lines(t, matrix, is_a, EXACT_GAIN_COUNT);
}

/* Of many batches that add into one C, only the first and the last few count. */
static bool is_batch_zero(const filling *f, const operands *o, int64_t batch)
{
    const int64_t kept = blocks_of(f->inputs->max_addend_count, 2);
    return o->problem->args.stride_c == 0 && f->inputs->operands[f->operand].has_zero &&
           batch >= kept && batch < o->problem->args.batch - kept;
}

static void fill_operand(const filling *f, operands *o)
{
    tensor *first = &o->tensors[f->inputs->operands[f->operand].slot];
    for (int i = 0; i < FUSED + CKJ_MAX_FUSED; i++) {
        tensor *t = &first[i];
        for (int64_t matrix = 0; is_present(t) && matrix < (t->layout.stride ? t->count : 1);
             matrix++)
            fill_matrix(f, t, i < FUSED ? 0 : 1 + i - FUSED, matrix, is_batch_zero(f, o, matrix));
    }
}

void exact_fill_operands(const exact_inputs *e, int round, operands *o)
{
    const int longer =
        e->operands[1].has_both_signs &&
        (!e->operands[0].has_both_signs || e->operands[1].line_count >= e->operands[0].line_count);
    for (int i = 0; i < 2; i++) {
        const int64_t first_gain =
            i == longer ? round / e->window_count * e->operands[i].line_count : 0;
        const bool is_masked = i == !e->operands[0].has_zero;
        fill_operand(
            &(filling){e, i, round % e->window_count, first_gain, o->problem->args.k, is_masked},
            o);
    }
    if (round > 0)
        return;
    tensor_fill(&o->tensors[TENSOR_SCALE_A], 1);
    tensor_fill(&o->tensors[TENSOR_SCALE_B], 1);
    tensor_fill(&o->tensors[TENSOR_ZERO_B], DEFAULT_ZERO_POINT);
    for (int part = 0; operands_read_c(o) && part <= IMAGINARY; part++)
        tensor_fill(&o->tensors[TENSOR_C + part], 0);
}
