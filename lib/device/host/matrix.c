/* Matrix instructions: gather the lanes' fragments into whole matrices, multiply, deal them back.
 *
 * The layouts are those of AMD's matrix instruction calculator and NVIDIA's PTX guide. Products are
 * added in order of k, each by a fused multiply-add. Hardware may order and round them otherwise.
 */
#include "lib/device/host/matrix.h"

#include <float.h>
#include <math.h>

enum { MAX_INPUT = 2048, MAX_OUTPUT = 1024, MX_BLOCK = 32 };

/* C += A * B, with the matrices laid out for the CPU: a[k][m], b[n][k] and c[n][m]. */
typedef struct {
    ptrdiff_t m, n, k;
    float a[MAX_INPUT], b[MAX_INPUT];
    union {
        float c[MAX_OUTPUT];
        int32_t integer_c[MAX_OUTPUT];
    };
} product;

static inline void add_multiple(float sums[16], const float column[16], float factor)
{
#pragma omp simd
    for (int i = 0; i < 16; i++)
        sums[i] = fmaf(column[i], factor, sums[i]);
}

/* Adds a range of k to `c`, in blocks of 4 x 16 whose sums stay in vector registers. */
VECTORISED static void multiply(const product *p, ptrdiff_t first_k, ptrdiff_t end_k, float *c)
{
    for (ptrdiff_t j = 0; j < p->n; j += 4)
        for (ptrdiff_t i = 0; i < p->m; i += 16) {
            float sums[4][16];
            for (int col = 0; col < 4; col++)
                memcpy(sums[col], &c[(j + col) * p->m + i], sizeof sums[col]);
            for (ptrdiff_t k = first_k; k < end_k; k++)
                for (int col = 0; col < 4; col++)
                    add_multiple(sums[col], &p->a[k * p->m + i], p->b[(j + col) * p->k + k]);
            for (int col = 0; col < 4; col++)
                memcpy(&c[(j + col) * p->m + i], sums[col], sizeof sums[col]);
        }
}

/* One instruction's sum of 8-bit products is under 2^24, and so exact as a float. */
static void multiply_integers(product *p, bool saturate)
{
    float sums[MAX_OUTPUT] = {0};
    multiply(p, 0, p->k, sums);
    for (int i = 0; i < p->m * p->n; i++) {
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): gather_c fills it. */
        const int64_t sum = p->integer_c[i] + (int64_t)sums[i];
        p->integer_c[i] = (int32_t)(saturate ? max64(INT32_MIN, min64(sum, INT32_MAX)) : sum);
    }
}

static void accumulate(product *p, number_format format, bool saturate)
{
    if (format == I8 || format == U8)
        multiply_integers(p, saturate);
    else
        multiply(p, 0, p->k, p->c);
}

/* How `lanes` lanes share a matrix[tile][depth]; see matrix_form. */
typedef struct {
    int lanes, tile, depth, run;
} layout;

typedef enum { TO_MATRIX, TO_LANES } direction;

static void exchange(strided lanes, strided matrix, size_t count, size_t size, direction way)
{
    copy_strided(way == TO_MATRIX ? matrix : lanes, way == TO_MATRIX ? lanes : matrix, count, size);
}

/* Moves every run of 32-bit elements between the lanes' fragments and the matrix. */
static void rearrange(layout l, strided fragments, float *matrix, direction way)
{
    const size_t bytes = sizeof(float) * l.run;
    for (size_t offset = 0, at = 0; at < (size_t)l.depth; offset += bytes)
        for (size_t lane = 0; lane < (size_t)l.lanes; lane += l.tile, at += l.run) {
            const strided group = {(char *)fragments.first + lane * fragments.stride + offset,
                                   fragments.stride};
            const strided rows = {&matrix[at], sizeof(float) * l.depth};
            exchange(group, rows, l.tile, bytes, way);
        }
}

static void gather_input(const wave *w, slot value, number_format format, layout l, float *matrix)
{
    const int count = l.tile * l.depth / l.lanes;
    float numbers[MAX_INPUT];
    decode_lanes(w, value, format, l.lanes, count, numbers);
    rearrange(l, (strided){numbers, sizeof(float) * count}, matrix, TO_MATRIX);
}

/* Turns rows[m][k] into p->a. */
static void transpose_into_a(const float *rows, product *p)
{
    for (ptrdiff_t k = 0; k < p->k; k++)
        for (ptrdiff_t first = 0; first < p->m; first += 16)
            for (ptrdiff_t i = first; i < first + 16; i++)
                p->a[k * p->m + i] = rows[i * p->k + k];
}

static void gather_a(const wave *w, slot value, number_format format, layout l, product *p)
{
    float rows[MAX_INPUT];
    gather_input(w, value, format, l, rows);
    transpose_into_a(rows, p);
}

static layout output_layout(const wave *w, const matrix_form *form)
{
    return (layout){w->chip->wave_size, form->tile, form->tile, form->output_run};
}

static void gather_c(const wave *w, slot value, const matrix_form *form, product *p)
{
    p->m = p->n = form->tile;
    p->k = form->k;
    rearrange(output_layout(w, form), lanes_of(w, value), p->c, TO_MATRIX);
}

static void deal_c(const wave *w, const step *s, product *p)
{
    rearrange(output_layout(w, s->detail), lanes_of(w, s->result), p->c, TO_LANES);
}

static void gather_factors(const wave *w, slot a, slot b, const matrix_form *form, int lanes,
                           product *p)
{
    const layout l = {lanes, form->tile, form->k, form->input_run};
    gather_a(w, a, form->a, l, p);
    gather_input(w, b, form->b, l, p->b);
}

static void flush_below(float least, float *numbers, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        numbers[i] = fabsf(numbers[i]) < least ? copysignf(0, numbers[i]) : numbers[i];
}

static void require_no_broadcast(const wave *w, const step *s)
{
    if (word_arg(w, s, 3, 0) || word_arg(w, s, 4, 0) || word_arg(w, s, 5, 0))
        fail_lane(w, s, 0, "the host device needs cbsz, abid and blgp to be 0");
}

/* (A, B, C, cbsz, abid, blgp) */
void mfma(wave *w, const step *s)
{
    const matrix_form *form = s->detail;
    const bool flush = w->chip->flushes_subnormals && format_bits(form->a) == 16;
    product p;
    require_no_broadcast(w, s);
    gather_c(w, s->args[2], form, &p);
    gather_factors(w, s->args[0], s->args[1], form, MAX_LANES, &p);
    if (flush) {
        flush_below(form->a == F16 ? 0x1p-14F : FLT_MIN, p.a, p.m * p.k);
        flush_below(form->b == F16 ? 0x1p-14F : FLT_MIN, p.b, p.n * p.k);
    }
    accumulate(&p, form->a, false);
    if (flush)
        flush_below(FLT_MIN, p.c, p.m * p.n);
    deal_c(w, s, &p);
}

/* 16x16x4: lane (x, g) holds A[x][g], B[g][x] and C[4 * e + g][x]. */
VECTORISED static void multiply_doubles(const wave *w, const step *s)
{
    for (size_t lane = 0; lane < MAX_LANES; lane++)
        for (size_t e = 0; e < 4; e++) {
            const size_t i = 4 * e + lane / 16, j = lane % 16;
            double sum = ((const double *)place(w, s->args[2], lane))[e];
            for (size_t k = 0; k < 4; k++)
                sum = fma(*(const double *)place(w, s->args[0], 16 * k + i),
                          *(const double *)place(w, s->args[1], 16 * k + j), sum);
            ((double *)place(w, s->result, lane))[e] = sum;
        }
}

void mfma_f64(wave *w, const step *s)
{
    require_no_broadcast(w, s);
    multiply_doubles(w, s);
}

static number_format mx_format(const wave *w, const step *s, int operand)
{
    const uint32_t code = word_arg(w, s, 3 + operand, 0);
    if (code != 0 && code != 1 && code != 4)
        fail_lane(w, s, 0, "the host device has no MX format %u", code);
    const number_format format = (const number_format[]){E4M3, E5M2, [4] = E2M1}[code];
    if (8 * s->args[operand].size < MX_BLOCK * format_bits(format))
        fail_lane(w, s, 0, "an operand is too short for MX format %u", code);
    return format;
}

/* 8-bit data comes in runs of 16, and 4-bit data in runs of 32. */
static layout mx_layout(const matrix_form *form, number_format format)
{
    return (layout){MAX_LANES, form->tile, form->k, format == E2M1 ? 32 : 16};
}

static bool is_constant_zero(const wave *w, const step *s, int arg)
{
    return s->args[arg].stride == 0 && word_arg(w, s, arg, 0) == 0;
}

/* Lane (x, g) scales block g of row or column x. LLVM takes two constant zeros for no scaling. */
static void gather_scales(const wave *w, const step *s, int selector, double *scales)
{
    const bool unscaled = is_constant_zero(w, s, 6) && is_constant_zero(w, s, 8);
    const uint32_t shift = 8 * (word_arg(w, s, selector, 0) & 3);
    for (size_t lane = 0; lane < MAX_LANES; lane++) {
        const int code = unscaled ? 127 : (uint8_t)(word_arg(w, s, selector + 1, lane) >> shift);
        scales[lane] = code == 255 ? NAN : ldexp(1, code - 127);
    }
}

/* (A, B, C, format of A, format of B, byte of A's scale, A's scale, byte of B's, B's) */
void mfma_scaled(wave *w, const step *s)
{
    const matrix_form *form = s->detail;
    const number_format a = mx_format(w, s, 0), b = mx_format(w, s, 1);
    product p;
    double a_scales[MAX_LANES], b_scales[MAX_LANES];
    gather_c(w, s->args[2], form, &p);
    gather_a(w, s->args[0], a, mx_layout(form, a), &p);
    gather_input(w, s->args[1], b, mx_layout(form, b), p.b);
    gather_scales(w, s, 5, a_scales);
    gather_scales(w, s, 7, b_scales);
    for (ptrdiff_t g = 0; g < p.k / MX_BLOCK; g++) {
        float sums[MAX_OUTPUT] = {0};
        multiply(&p, g * MX_BLOCK, (g + 1) * MX_BLOCK, sums);
        for (ptrdiff_t j = 0; j < p.n; j++)
            for (ptrdiff_t i = 0; i < p.m; i++)
                p.c[j * p.m + i] +=
                    (float)(a_scales[g * p.m + i] * b_scales[g * p.n + j] * sums[j * p.m + i]);
    }
    deal_c(w, s, &p);
}

static void require_equal_halves(const wave *w, const step *s, slot value)
{
    for (size_t lane = 16; lane < 32; lane++)
        if (memcmp(place(w, value, lane), place(w, value, lane - 16), value.size) != 0)
            fail_lane(w, s, lane, "this chip needs lanes 16 to 31 to repeat lanes 0 to 15");
}

/* (A, B, C), or for integers (A is signed, A, B is signed, B, C, saturate). Where the input's run
 * is all of k, 16 lanes hold the whole matrix and the other 16 a copy. */
void wmma(wave *w, const step *s)
{
    matrix_form form = *(const matrix_form *)s->detail;
    const bool integers = form.a == I8, doubled = form.input_run == form.k;
    const slot a = s->args[integers ? 1 : 0], b = s->args[integers ? 3 : 1];
    product p;
    if (integers) {
        form.a = flag_arg(w, s, 0, 0) ? I8 : U8;
        form.b = flag_arg(w, s, 2, 0) ? I8 : U8;
    }
    if (doubled) {
        require_equal_halves(w, s, a);
        require_equal_halves(w, s, b);
    }
    gather_c(w, s->args[integers ? 4 : 2], &form, &p);
    gather_factors(w, a, b, &form, doubled ? 16 : 32, &p);
    accumulate(&p, form.a, integers && flag_arg(w, s, 5, 0));
    deal_c(w, s, &p);
}

/* A register of an m16n8 operand holds 8 rows or columns by half of k: lane / 4 picks among the
 * former, and lane % 4 a run of the latter. */
static void gather_register(const wave *w, const step *s, int arg, float *corner)
{
    const matrix_form *form = s->detail;
    const size_t half_row = sizeof(float) * form->k / 2;
    float numbers[32 * 4];
    decode_lanes(w, s->args[arg], form->a, 32, form->input_run, numbers);
    copy_strided((strided){corner, 2 * half_row}, (strided){numbers, half_row}, 8, half_row);
}

/* Lane 4 * g + t has C[g + 8 * (e / 2)][2 * t + e % 2] as its element e. */
static void exchange_element(strided lanes, size_t e, product *p, direction way)
{
    for (size_t t = 0; t < 4; t++) {
        const strided quads = {(char *)lanes.first + t * lanes.stride, 4 * lanes.stride};
        const strided column = {&p->c[(2 * t + e % 2) * 16 + 8 * (e / 2)], sizeof(float)};
        exchange(quads, column, 8, sizeof(float), way);
    }
}

/* m16n8: four registers of A, two of B, four of C. */
void mma_sync(wave *w, const step *s)
{
    const matrix_form *form = s->detail;
    float rows[16 * 32];
    product p;
    p.m = 16, p.n = 8, p.k = form->k;
    for (int r = 0; r < 4; r++)
        gather_register(w, s, r, &rows[r % 2 * p.k * 8 + r / 2 * p.k / 2]);
    transpose_into_a(rows, &p);
    for (int r = 0; r < 2; r++)
        gather_register(w, s, 4 + r, &p.b[r * p.k / 2]);
    for (size_t e = 0; e < 4; e++)
        exchange_element(lanes_of(w, s->args[6 + e]), e, &p, TO_MATRIX);
    accumulate(&p, form->a, false);
    for (size_t e = 0; e < 4; e++) {
        const strided elements = {(float *)place(w, s->result, 0) + e, s->result.stride};
        exchange_element(elements, e, &p, TO_LANES);
    }
}
