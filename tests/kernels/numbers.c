/* Conversions against ck-jit-run's own number formats, and activations against the C library. */
#include "tests/kernels/rig/rig.h"

#include <float.h>

enum { THREADS = 64 };

static ckj_value as_it_is(ckj_op op, ckj_value x)
{
    (void)op;
    return x;
}

/* Gives step(op, x) as `type`. The count is a multiple of THREADS times the width. */
static array *map(const array *x, ckj_type type, int width, ckj_value (*step)(ckj_op, ckj_value),
                  ckj_op op)
{
    array *y = array_of("y", type, x->count, unwritten);
    ckj_index block = ckj_blocks(b, 0, fixed(x->count / width / THREADS));
    ckj_index thread = ckj_add(ckj_muli(block, THREADS), ckj_threads(b, THREADS));
    const ckj_place own = {ckj_muli(thread, width), NULL};
    ckj_store(y->buffer, own, step(op, ckj_load(x->buffer, own, width)), CKJ_SET);
    run();
    return y;
}

static void assert_converts(const array *x, ckj_type type, int width)
{
    const array *y = map(x, type, width, as_it_is, 0);
    for (int64_t i = 0; i < x->count; i++) {
        const double expected = number_round(type, at(x, i));
        assert_element(y, i, expected);
        if (type != CKJ_E4M3FNUZ && type != CKJ_E5M2FNUZ && !number_is_integer(type) &&
            !isnan(expected) && !signbit(at(y, i)) != !signbit(at(x, i)))
            ck_abort_msg("%g lost its sign as %s", at(x, i), ckj_type_name(type));
    }
}

static const ckj_type fp8[] = {CKJ_E4M3, CKJ_E5M2, CKJ_E4M3FNUZ, CKJ_E5M2FNUZ};

START_TEST(every_fp8_code_widens_exactly)
{
    static const ckj_type to[] = {CKJ_F32, CKJ_F16, CKJ_BF16, CKJ_F64, CKJ_E4M3, CKJ_E5M2FNUZ};
    for (size_t n = 0; n < COUNT_OF(to); n++) {
        start(targets[_i / 4]);
        array *x = array_of("x", fp8[_i % 4], 256, unwritten);
        for (int code = 0; code < 256; code++)
            ((uint8_t *)x->host)[code] = (uint8_t)code;
        if (to[n] != x->type)
            assert_converts(x, to[n], 1 << n % 3);
    }
}

/* For each code of a type: its number, the tie with the next, and the tie's two neighbours. */
static array *around_codes(ckj_type type, ckj_type wide, int first, int step, int count)
{
    array *x = array_of("x", wide, 4L * count, unwritten);
    for (int64_t i = 0; i < count; i++) {
        const uint16_t code = first + i * step, next = code + 1; /* little-endian, for 8 bits too */
        const double own = number_get(type, &code, 0), tie = (own + number_get(type, &next, 0)) / 2;
        const double nudge = tie * (wide == CKJ_F64 ? DBL_EPSILON : FLT_EPSILON);
        const double four[] = {own, tie, tie - nudge, tie + nudge};
        for (int j = 0; j < 4; j++)
            number_put(wide, x->host, 4 * i + j, four[j]);
    }
    return x;
}

START_TEST(every_fp8_code_and_tie_rounds_to_nearest_even)
{
    for (int wide = 0; wide < 2; wide++) {
        start(targets[_i / 4]);
        assert_converts(around_codes(fp8[_i % 4], wide ? CKJ_F64 : CKJ_F32, 0, 1, 256), fp8[_i % 4],
                        wide ? 1 : 4);
    }
}

START_TEST(ties_of_16_bits_round_to_even_once)
{
    for (int n = 0; n < 4; n++) {
        start(targets[_i]);
        const ckj_type type = n % 2 ? CKJ_F16 : CKJ_BF16;
        assert_converts(around_codes(type, n / 2 ? CKJ_F64 : CKJ_F32, 0, 31, 2112), type, 2);
    }
}

static double extreme(int64_t i)
{
    static const double numbers[] = {0,     NAN,   INFINITY, FLT_MAX,    0x1.ffp127, 0x1.fefp127,
                                     65520, 65519, 61440,    465,        248,        127.5,
                                     2.5,   0.5,   FLT_MIN,  0x1p31 + 0.};
    return numbers[i / 2 % COUNT_OF(numbers)] * (i % 2 ? -1 : 1);
}

START_TEST(nan_infinity_and_overflow_convert_as_promised)
{
    static const ckj_type to[] = {CKJ_BF16,     CKJ_F16,      CKJ_E4M3, CKJ_E5M2,
                                  CKJ_E4M3FNUZ, CKJ_E5M2FNUZ, CKJ_I8,   CKJ_I32};
    for (size_t n = 0; n < COUNT_OF(to); n++) {
        start(targets[_i]);
        array *x = array_of("x", CKJ_F32, 2L * THREADS, extreme);
        /* Rounding their bits would make infinity of the one, and zero of the other. */
        memcpy(x->host, (uint32_t[]){0x7F800001, 0xFFFFFFFF}, 8);
        assert_converts(x, to[n], 2);
    }
}

/* ---- Activations ---- */

static long double gelu(long double x)
{
    return x * erfcl(-x / sqrtl(2)) / 2;
}

static long double gelu_tanh(long double x)
{
    return x / (1 + expl(-2 * sqrtl(2 / acosl(-1)) * (x + 0.044715L * x * x * x)));
}

static long double silu(long double x)
{
    return x / (1 + expl(-x));
}

/* Rounding the exponential's argument costs more as that grows: the error, in units of the type's
 * epsilon, is at most 4 + growth * |x|^power. */
static const struct {
    ckj_op op;
    long double (*reference)(long double);
    double growth, power;
} activations[] = {{CKJ_EXP, expl, 1, 1},
                   {CKJ_TANH, tanhl, 0, 0},
                   {CKJ_SILU, silu, 1, 1},
                   {CKJ_GELU, gelu, 1, 2},
                   {CKJ_GELU_TANH, gelu_tanh, 1, 3}};

enum { SAMPLES = 8192 };

/* Half of them lie evenly up to 12, and half by their exponents, from 2^-30 to 2^10. */
static double sample(int64_t i)
{
    const double share = (double)(i & ~3) / SAMPLES;
    return (i % 2 ? -1 : 1) * (i & 2 ? 12 * share : exp2(40 * share - 30));
}

START_TEST(activations_are_accurate)
{
    for (size_t n = 0; n < COUNT_OF(activations); n++) {
        start(targets[_i / 2]);
        const bool wide = _i % 2;
        array *x = array_of("x", wide ? CKJ_F64 : CKJ_F32, SAMPLES, sample);
        const array *y = map(x, x->type, 2, ckj_unary, activations[n].op);
        for (int i = 0; i < SAMPLES; i++) {
            const long double exact = activations[n].reference(at(x, i));
            const double units =
                4 + activations[n].growth * pow(fabs(at(x, i)), activations[n].power);
            const long double flushed = (1 + fabs(at(x, i))) * (wide ? DBL_MIN : FLT_MIN);
            const long double bound = units * (wide ? DBL_EPSILON : FLT_EPSILON) * fabsl(exact);
            if (at(y, i) != number_round(x->type, (double)exact) &&
                !(fabsl(at(y, i) - exact) <= bound + flushed))
                ck_abort_msg("op %zu of %.17g is %.17g, not %.17Lg", n, at(x, i), at(y, i), exact);
        }
    }
}

START_TEST(activations_keep_nan_and_reach_their_limits)
{
    for (size_t n = 0; n < COUNT_OF(activations); n++) {
        start(targets[_i / 2]);
        const ckj_op op = activations[n].op;
        array *x = array_of("x", _i % 2 ? CKJ_F64 : CKJ_F32, THREADS, extreme);
        const array *y = map(x, x->type, 1, ckj_unary, op);
        assert_element(y, 2, NAN);
        assert_element(y, 4, op == CKJ_TANH ? 1 : INFINITY);
        assert_element(y, 6, op == CKJ_TANH ? 1 : op == CKJ_EXP ? INFINITY : FLT_MAX);
        assert_element(y, 7, op == CKJ_TANH ? -1 : 0);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_fp8_code_widens_exactly, 0, 4 * MAIN_TARGETS);
    tcase_add_loop_test(tests, every_fp8_code_and_tie_rounds_to_nearest_even, 0, 4 * MAIN_TARGETS);
    tcase_add_loop_test(tests, ties_of_16_bits_round_to_even_once, 0, TARGETS);
    tcase_add_loop_test(tests, nan_infinity_and_overflow_convert_as_promised, 0, TARGETS);
    tcase_add_loop_test(tests, activations_are_accurate, 0, 2 * MAIN_TARGETS);
    tcase_add_loop_test(tests, activations_keep_nan_and_reach_their_limits, 0, 2 * MAIN_TARGETS);
}
