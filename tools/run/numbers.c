#include "tools/run/numbers.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
    enum { INTEGER, IEEE, NAN_AT_TOP, NAN_AT_MINUS_ZERO, ALL_FINITE, POWER_OF_TWO } style;
    int bits;
    int fraction_bits, least_exponent; /* of a float: its smallest normal number is 2^least */
    double lowest, highest;
} format;

static const format formats[] = {
    [CKJ_F16] = {IEEE, 16, 10, -14, -65504, 65504},
    [CKJ_BF16] = {IEEE, 16, 7, -126, -0x1.FEp127, 0x1.FEp127},
    [CKJ_F32] = {IEEE, 32, 23, -126, -FLT_MAX, FLT_MAX},
    [CKJ_F64] = {IEEE, 64, 52, -1022, -DBL_MAX, DBL_MAX},
    [CKJ_E4M3] = {NAN_AT_TOP, 8, 3, -6, -448, 448},
    [CKJ_E5M2] = {IEEE, 8, 2, -14, -57344, 57344},
    [CKJ_E4M3FNUZ] = {NAN_AT_MINUS_ZERO, 8, 3, -7, -240, 240},
    [CKJ_E5M2FNUZ] = {NAN_AT_MINUS_ZERO, 8, 2, -15, -57344, 57344},
    [CKJ_E2M1] = {ALL_FINITE, 4, 1, 0, -6, 6},
    [CKJ_E8M0] = {POWER_OF_TWO, 8, 0, -127, 0x1p-127, 0x1p127},
    [CKJ_U4] = {INTEGER, 4, .highest = 15},
    [CKJ_U8] = {INTEGER, 8, .highest = 255},
    [CKJ_I8] = {INTEGER, 8, .lowest = -128, .highest = 127},
    [CKJ_I32] = {INTEGER, 32, .lowest = INT32_MIN, .highest = INT32_MAX},
};

int number_bits(ckj_type type)
{
    return formats[type].bits;
}

bool number_is_integer(ckj_type type)
{
    return formats[type].style == INTEGER;
}

uint8_t number_poison(ckj_type type)
{
    if (formats[type].style == INTEGER)
        return 0x7F;
    return formats[type].style == NAN_AT_MINUS_ZERO ? 0x80 : 0xFF;
}

/* The distance between neighbouring floats around x. */
static double spacing(const format *f, double x)
{
    const int exponent = fabs(x) < ldexp(1, f->least_exponent) ? f->least_exponent : ilogb(x);
    return ldexp(1, exponent - f->fraction_bits);
}

double number_slack(ckj_type type, double magnitude)
{
    if (!isfinite(magnitude))
        return INFINITY;
    return formats[type].style == INTEGER ? 0.5 : spacing(&formats[type], magnitude) / 2;
}

double number_round(ckj_type type, double x)
{
    const format *f = &formats[type];
    if (isnan(x))
        return f->style == INTEGER || f->style == ALL_FINITE ? 0 : x;
    const double step = f->style == INTEGER || isinf(x) ? 1 : spacing(f, x);
    const double rounded = rint(x / step) * step;
    if (f->style == IEEE && f->bits > 8 && fabs(rounded) > f->highest)
        return copysign(INFINITY, x);
    return rounded < f->lowest ? f->lowest : rounded > f->highest ? f->highest : rounded;
}

static double value_of(const format *f, uint64_t code)
{
    const uint64_t sign = UINT64_C(1) << (f->bits - 1), one = UINT64_C(1) << f->fraction_bits;
    const uint64_t rest = code & (sign - 1), fraction = rest % one, binade = rest / one;
    if (f->style == INTEGER)
        return f->lowest < 0 && code & sign ? f->lowest + (double)rest : (double)code;
    if (f->style == POWER_OF_TWO)
        return code == 0xFF ? NAN : ldexp(1, (int)code + f->least_exponent);
    if ((f->style == NAN_AT_TOP && rest == sign - 1) ||
        (f->style == NAN_AT_MINUS_ZERO && code == sign))
        return NAN;
    const int lowest_bit = f->least_exponent - f->fraction_bits;
    double magnitude = binade ? ldexp((double)(one + fraction), lowest_bit + (int)binade - 1)
                              : ldexp((double)fraction, lowest_bit);
    if (f->style == IEEE && rest >= sign - one)
        magnitude = fraction ? NAN : INFINITY;
    return code & sign ? -magnitude : magnitude;
}

/* Takes a number that the format holds. */
static uint64_t code_of(const format *f, double x)
{
    const uint64_t sign = UINT64_C(1) << (f->bits - 1), one = UINT64_C(1) << f->fraction_bits;
    if (f->style == INTEGER)
        return (uint64_t)(int64_t)x;
    if (isnan(x))
        return f->style == NAN_AT_MINUS_ZERO ? sign : UINT64_MAX;
    if (f->style == POWER_OF_TWO)
        return ilogb(x) - f->least_exponent;
    uint64_t rest = sign - one;
    if (isfinite(x)) {
        const double step = spacing(f, x);
        rest = (ilogb(step) + f->fraction_bits - f->least_exponent) * one + llround(fabs(x) / step);
    }
    return signbit(x) && (rest || f->style != NAN_AT_MINUS_ZERO) ? sign + rest : rest;
}

double number_get(ckj_type type, const void *array, int64_t index)
{
    const format *f = &formats[type];
    const uint8_t *bytes = (const uint8_t *)array + index * f->bits / 8;
    uint64_t code = f->bits == 4 ? (*bytes >> (index % 2 * 4)) % 16 : 0;
    for (int i = 0; i < f->bits / 8; i++)
        code |= (uint64_t)bytes[i] << 8 * i;
    return value_of(f, code);
}

void number_put(ckj_type type, void *array, int64_t index, double x)
{
    const format *f = &formats[type];
    uint8_t *bytes = (uint8_t *)array + index * f->bits / 8;
    const uint64_t code = code_of(f, number_round(type, x));
    if (f->bits == 4)
        *bytes = index % 2 ? (*bytes & 0x0F) | code << 4 : (*bytes & 0xF0) | (code & 0x0F);
    memcpy(bytes, &code, f->bits / 8);
}

/* SplitMix64, by Steele, Lea and Flood. */
uint64_t dice_bits(dice *d)
{
    uint64_t x = d->state += 0x9E3779B97F4A7C15;
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9;
    x = (x ^ x >> 27) * 0x94D049BB133111EB;
    return x ^ x >> 31;
}

int64_t dice_below(dice *d, int64_t limit)
{
    return (int64_t)(dice_bits(d) % (uint64_t)limit);
}

double dice_between(dice *d, double low, double high)
{
    return low + (high - low) * 0x1p-53 * (double)(dice_bits(d) >> 11);
}
