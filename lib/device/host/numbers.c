/* Number formats, from their definitions. Shares no code with the rest of the library. */
#include "lib/device/host/numbers.h"

#include <math.h>
#include <string.h>

typedef enum {
    ALL_FINITE,
    TOP_EXPONENT,  /* holds infinity and the NaNs, as in IEEE 754 */
    TOP_CODE,      /* is NaN */
    NEGATIVE_ZERO, /* is NaN */
} special_values;

typedef struct {
    int exponent_bits, fraction_bits, bias;
    special_values specials;
} small_float;

static inline float float_of(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static inline uint32_t bits_of(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

static inline float power_of_two(int exponent)
{
    return float_of((uint32_t)(127 + exponent) << 23);
}

/* Lines the fraction up with a float's and then corrects the bias, which suits subnormals too. It
 * has no branches, so that a loop over it vectorises. */
static inline float widen(uint32_t code, small_float format)
{
    const uint32_t sign = 1U << (format.exponent_bits + format.fraction_bits);
    const uint32_t magnitude = code & (sign - 1);
    const float number =
        float_of(magnitude << (23 - format.fraction_bits)) * power_of_two(127 - format.bias);
    const int top_exponent = (1 << format.exponent_bits) - 1 - format.bias;

    uint32_t bits = bits_of(number);
    if (format.specials == TOP_EXPONENT)
        bits |= number >= power_of_two(top_exponent) ? bits_of(INFINITY) : 0;
    if (format.specials == TOP_CODE)
        bits = magnitude == sign - 1 ? bits_of(NAN) : bits;
    if (format.specials == NEGATIVE_ZERO)
        bits = code == sign ? bits_of(NAN) : bits;
    return float_of(bits | (code & sign) << (31 - format.exponent_bits - format.fraction_bits));
}

int format_bits(number_format format)
{
    static const int bits[] = {
        [F64] = 64, [F32] = 32, [F16] = 16,      [BF16] = 16,     [I8] = 8,   [U8] = 8,
        [E4M3] = 8, [E5M2] = 8, [E4M3_FNUZ] = 8, [E5M2_FNUZ] = 8, [E2M1] = 4,
    };
    return bits[format];
}

#define DECODE(name, type, expression)     \
    case name:                             \
        for (int i = 0; i < count; i++) {  \
            const type *const in = packed; \
            numbers[i] = (expression);     \
        }                                  \
        break

VECTORISED static void decode_all(number_format format, const void *restrict packed, int count,
                                  float *restrict numbers)
{
    switch (format) {
        DECODE(F64, double, (float)in[i]);
        DECODE(F32, float, in[i]);
        DECODE(F16, uint16_t, widen(in[i], (small_float){5, 10, 15, TOP_EXPONENT}));
        DECODE(BF16, uint16_t, float_of((uint32_t)in[i] << 16));
        DECODE(I8, int8_t, in[i]);
        DECODE(U8, uint8_t, in[i]);
        DECODE(E4M3, uint8_t, widen(in[i], (small_float){4, 3, 7, TOP_CODE}));
        DECODE(E5M2, uint8_t, widen(in[i], (small_float){5, 2, 15, TOP_EXPONENT}));
        DECODE(E4M3_FNUZ, uint8_t, widen(in[i], (small_float){4, 3, 8, NEGATIVE_ZERO}));
        DECODE(E5M2_FNUZ, uint8_t, widen(in[i], (small_float){5, 2, 16, NEGATIVE_ZERO}));
        DECODE(E2M1, uint8_t, widen(in[i / 2] >> (i % 2 * 4), (small_float){2, 1, 1, ALL_FINITE}));
    }
}

/* Compilers export a cloned function unless it is static. */
void decode(number_format format, const void *packed, int count, float *numbers)
{
    decode_all(format, packed, count, numbers);
}

uint16_t round_to_f16(float number)
{
    const _Float16 half = (_Float16)number;
    uint16_t bits;
    memcpy(&bits, &half, sizeof bits);
    return bits;
}

uint16_t round_to_bf16(float number)
{
    const uint32_t bits = bits_of(number);
    if (isnan(number))
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}
