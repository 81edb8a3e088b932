/* Converts between float and the storage types, from the table of their fields. */
#include "ir/float_mode.h"
#include "ir/type.h"
#include "lib/pack/buffers.h"

#include <ckjit/pack.h>
#include <math.h>
#include <string.h>

static uint64_t sign_bit(const ckj_type_info *type)
{
    return type->is_unsigned ? 0 : UINT64_C(1) << (type->bits - 1);
}

static uint32_t bits_of(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static uint64_t shift_to_nearest_even(uint64_t x, int64_t places)
{
    return (2 * x + (UINT64_C(1) << places) - 1 + (x >> places & 1)) >> (places + 1);
}

/* Takes the bits of a float that is not negative. A carry out of the mantissa raises the exponent,
 * and past the largest one gives infinity. */
static uint64_t round_magnitude(const ckj_type_info *type, uint32_t bits)
{
    const int64_t binade = max64(bits >> 23, 1) - 1;
    const uint64_t significand = bits - (binade << 23);
    const int64_t new_binade = binade - 127 + type->bias;
    if (!type->mantissa && significand < 1 << 23) /* E8M0 has one value where others have zero */
        return significand >= 3 << 21;
    const int64_t dropped = 23 - type->mantissa - min64(new_binade, 0);
    return (max64(new_binade, 0) << type->mantissa) +
           shift_to_nearest_even(significand, min64(dropped, 32));
}

static uint64_t nan_code(const ckj_type_info *type)
{
    if (type->fnuz)
        return sign_bit(type);
    return type->bits == 4 ? 0 : (UINT64_MAX >> (64 - type->bits)) ^ sign_bit(type);
}

static uint64_t encode_float(const ckj_type_info *type, float x)
{
    if (isnan(x))
        return nan_code(type);
    const uint32_t overflowing = (uint32_t)(128 + type->bias) << 23;
    const uint32_t ceiling = type->bits > 8 ? overflowing : bits_of((float)type->largest);
    const uint64_t negative = bits_of(x) >> 31;
    const uint64_t code = round_magnitude(type, min64(bits_of(fabsf(x)), ceiling));
    if (type->is_unsigned || (type->fnuz && !code))
        return negative ? 0 : code;
    return code | negative << (type->bits - 1);
}

static double decode_float(const ckj_type_info *type, uint64_t code)
{
    const uint64_t implied = UINT64_C(1) << type->mantissa, bare = code & ~sign_bit(type);
    const int field = (int)(bare / implied);
    const bool subnormal = field == 0 && type->mantissa;
    double magnitude = ldexp((double)(bare % implied + (subnormal ? 0 : implied)),
                             field + subnormal - type->bias - type->mantissa);
    if (type->fnuz && code == sign_bit(type))
        return NAN;
    if (magnitude > type->largest)
        magnitude = type->has_infinity && bare % implied == 0 ? INFINITY : NAN;
    return code == bare ? magnitude : -magnitude;
}

static uint64_t encode(ckj_type type, float x)
{
    const ckj_type_info *info = &ckj_types[type];
    if (type == CKJ_F64) {
        uint64_t code;
        memcpy(&code, &(double){x}, sizeof code);
        return code;
    }
    if (ckj_is_float(type))
        return encode_float(info, x);
    const double least = info->is_unsigned ? 0 : -info->largest - 1;
    return isnan(x) ? 0 : (uint64_t)(int64_t)roundeven(fmax(least, fmin(x, info->largest)));
}

static double decode(ckj_type type, uint64_t code)
{
    const ckj_type_info *info = &ckj_types[type];
    if (ckj_is_float(type))
        return decode_float(info, code);
    return (double)(code & ~sign_bit(info)) - (double)(code & sign_bit(info));
}

static ckj_status check(ckj_type type, const void *elements, const float *floats, size_t count,
                        ckj_error *error)
{
    if (!ckj_is_type(type) || type == CKJ_BOOL || type == CKJ_I64)
        return ckj_fail(error, CKJ_INVALID, "type %d is not one that tensors are stored in", type);
    return ckj_check_buffers(elements, (count * ckj_types[type].bits + 7) / 8, floats,
                             count * sizeof *floats, error);
}

ckj_status ckj_from_floats(ckj_type type, const float *from, void *to, size_t count,
                           ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    CKJ_TRY(check(type, to, from, count, error));
    uint8_t *out = to;
    const size_t bytes = ckj_types[type].bits / 8;
    for (size_t i = 0; i < count; i++) {
        const uint64_t code = encode(type, from[i]);
        for (size_t j = 0; j < bytes; j++)
            out[i * bytes + j] = (uint8_t)(code >> 8 * j);
        if (!bytes)
            out[i / 2] = (uint8_t)(i % 2 ? out[i / 2] | code << 4 : code);
    }
    return CKJ_OK;
}

ckj_status ckj_to_floats(ckj_type type, const void *from, float *to, size_t count, ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    CKJ_TRY(check(type, from, to, count, error));
    const uint8_t *in = from;
    const size_t bytes = ckj_types[type].bits / 8;
    for (size_t i = 0; i < count; i++) {
        uint64_t code = bytes ? 0 : in[i / 2] >> i % 2 * 4 & 0x0F;
        memcpy(&code, in + i * bytes, bytes);
        to[i] = (float)decode(type, code);
    }
    return CKJ_OK;
}
