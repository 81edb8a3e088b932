/* Expands the conversions that LLVM cannot do on every target, or would not round as promised.
 *
 * What is left for the emitter is among f16, f32, f64 and integers whose values fit, and from f32
 * to bf16 where the chip has that. Narrow floats are reached through f32, and rounded only once. */
#include "passes/pass.h"

#include <math.h>

static ckj_value words_like(ckj_value x, uint32_t bits)
{
    return ckj_bits_constant(x->builder, CKJ_I32, x->count, bits);
}

static ckj_value choose(ckj_value condition, ckj_value x, ckj_value y)
{
    return ckj_ternary(CKJ_SELECT, condition, x, y);
}

static ckj_value is_number(ckj_value x)
{
    return ckj_binary(CKJ_EQUAL, x, x);
}

/* Each element becomes the top half of one that is twice as wide. */
static ckj_value to_top_half(ckj_value x, ckj_type wider)
{
    return ckj_bitcast(ckj_interleave(ckj_number(x->builder, x->type, x->count, 0), x), wider);
}

/* ---- To f32 and f16, exactly ---- */

static ckj_value with_bytes(ckj_op op, ckj_value words, uint8_t byte)
{
    return ckj_with_bits(op, words, byte * UINT64_C(0x01010101));
}

/* Each byte's top bit flags a NaN: a sign with no magnitude, or else a magnitude of all ones. */
static ckj_value flag_nans(ckj_value signs, ckj_value magnitudes, bool fnuz)
{
    if (!fnuz)
        return with_bytes(CKJ_AND, with_bytes(CKJ_ADD, magnitudes, 1), 0x80);
    return ckj_binary(CKJ_AND, ckj_binary(CKJ_SUB, words_like(signs, 0x80808080), magnitudes),
                      signs);
}

/* Moves the exponent and mantissa down into the container's fields, and multiplies to make up for
 * the bias, which is right for subnormals too. The container's two top bytes are each worked out
 * for four numbers at a time. */
static ckj_value widen_fp8(ckj_value x, ckj_type container)
{
    const ckj_type_info *from = &ckj_types[x->type], *to = &ckj_types[container];
    const int shift = (to->bits - to->mantissa) - (from->bits - from->mantissa);
    const int repeats = (int)max64(4 / x->count, 1);
    ckj_value words = ckj_bitcast(ckj_repeat(x, repeats), CKJ_I32);
    ckj_value magnitudes = with_bytes(CKJ_AND, words, 0x7F),
              signs = with_bytes(CKJ_AND, words, 0x80);
    ckj_value nans = flag_nans(signs, magnitudes, from->fnuz);
    if (!from->fnuz) /* a NaN lacks only the one new bit of the exponent */
        magnitudes = ckj_binary(CKJ_OR, magnitudes, nans);

    ckj_value high = with_bytes(CKJ_AND, ckj_with_bits(CKJ_SHR, magnitudes, shift), 0xFF >> shift);
    ckj_value low =
        with_bytes(CKJ_AND, ckj_with_bits(CKJ_SHL, words, 8 - shift), (uint8_t)(0xFF00 >> shift));
    high = ckj_binary(CKJ_OR, high, signs);
    if (from->fnuz) {
        ckj_value ones = ckj_binary(CKJ_SUB, nans, ckj_with_bits(CKJ_SHR, nans, 7));
        high = ckj_binary(CKJ_OR, high, ones);
        if (container == CKJ_F32) /* whose exponent reaches into the second byte */
            low = ckj_binary(CKJ_OR, low, ckj_binary(CKJ_OR, ones, nans));
    }

    ckj_value top =
        ckj_bitcast(ckj_interleave(ckj_bitcast(low, CKJ_U8), ckj_bitcast(high, CKJ_U8)), CKJ_F16);
    top = ckj_every(top, 0, repeats, x->count);
    return ckj_with_bits(CKJ_MUL, container == CKJ_F16 ? top : to_top_half(top, container),
                         (uint64_t)(2 * to->bias - from->bias) << to->mantissa);
}

static ckj_value widen_scale(ckj_value x)
{
    ckj_value exponent = ckj_convert(ckj_bitcast(x, CKJ_U8), CKJ_I32);
    ckj_value bits = ckj_with_bits(CKJ_MAX, ckj_with_bits(CKJ_SHL, exponent, 23), 1 << 22);
    bits = choose(ckj_with_bits(CKJ_EQUAL, exponent, 0xFF), words_like(x, 0x7FC00000), bits);
    return ckj_bitcast(bits, CKJ_F32);
}

/* The same numbers, in a type that LLVM knows. */
static ckj_value widen(ckj_value x)
{
    switch (x->type) {
    case CKJ_BF16:
        return to_top_half(x, CKJ_F32);
    case CKJ_E5M2:
        return to_top_half(x, CKJ_F16);
    case CKJ_E5M2FNUZ: /* its top exponent is finite, and f16's is not */
        return widen_fp8(x, CKJ_F32);
    case CKJ_E4M3:
    case CKJ_E4M3FNUZ:
        return widen_fp8(x, CKJ_F16);
    case CKJ_E8M0:
        return widen_scale(x);
    default:
        return x;
    }
}

/* ---- Down to narrow floats ---- */

/* An inexact result gets an odd last bit, so that a second rounding gives what one would have. */
static ckj_value to_odd_f32(ckj_value x)
{
    if (x->type == CKJ_F32 || ckj_types[x->type].bits < 32)
        return ckj_convert(x, CKJ_F32);
    x = ckj_convert(x, CKJ_F64);
    ckj_value nearest = ckj_convert(x, CKJ_F32), back = ckj_convert(nearest, CKJ_F64);
    ckj_value bits = ckj_bitcast(nearest, CKJ_I32);
    ckj_value size = ckj_unary(CKJ_ABS, x);
    ckj_value went_up = ckj_convert(ckj_binary(CKJ_LESS, size, ckj_unary(CKJ_ABS, back)), CKJ_I32);
    ckj_value odd = ckj_with_bits(CKJ_OR, ckj_binary(CKJ_SUB, bits, went_up), 1);
    return ckj_bitcast(choose(ckj_binary(CKJ_EQUAL, x, back), bits, odd), CKJ_F32);
}

/* Adds what makes dropping the low `dropped` bits round to nearest even. */
static ckj_value round_bits(ckj_value bits, int dropped)
{
    ckj_value odd = ckj_with_bits(CKJ_AND, ckj_with_bits(CKJ_SHR, bits, (uint64_t)dropped), 1);
    return ckj_with_bits(CKJ_ADD, ckj_binary(CKJ_ADD, bits, odd), (1U << (dropped - 1)) - 1);
}

static ckj_value to_bf16(ckj_value x)
{
    ckj_value bits = round_bits(ckj_bitcast(x, CKJ_I32), 16);
    bits = choose(is_number(x), bits, words_like(x, 0x7FC00000));
    return ckj_every(ckj_bitcast(bits, CKJ_BF16), 1, 2, x->count);
}

static ckj_value fp8_magnitude(ckj_value x, const ckj_type_info *to)
{
    x = ckj_with_number(CKJ_MIN, ckj_unary(CKJ_ABS, x), to->largest);
    const int dropped = 23 - to->mantissa;
    ckj_value normal =
        ckj_with_bits(CKJ_SHR, round_bits(ckj_bitcast(x, CKJ_I32), dropped), (uint64_t)dropped);
    normal = ckj_with_bits(CKJ_SUB, normal, (uint64_t)(127 - to->bias) << to->mantissa);

    /* The last place of this sum is worth one subnormal step. */
    ckj_value steps = ckj_with_number(CKJ_ADD, x, ldexp(1, dropped + 1 - to->bias));
    ckj_value subnormal = ckj_with_bits(CKJ_AND, ckj_bitcast(steps, CKJ_I32), 0xFF);
    return choose(ckj_with_number(CKJ_LESS, x, ldexp(1, 1 - to->bias)), subnormal, normal);
}

static ckj_value to_fp8(ckj_value x, ckj_type type)
{
    const ckj_type_info *to = &ckj_types[type];
    ckj_value magnitude = fp8_magnitude(x, to);
    ckj_value sign =
        ckj_with_bits(CKJ_AND, ckj_with_bits(CKJ_SHR, ckj_bitcast(x, CKJ_I32), 24), 0x80);
    ckj_value code = ckj_binary(CKJ_OR, magnitude, sign);
    if (to->fnuz)
        code = choose(ckj_with_bits(CKJ_EQUAL, magnitude, 0), magnitude, code);
    code = choose(is_number(x), code, words_like(x, to->fnuz ? 0x80 : 0x7F));
    return ckj_every(ckj_bitcast(code, type), 0, 4, x->count);
}

static ckj_value saturate_integer(ckj_value x, ckj_type type)
{
    const ckj_type_info *from = &ckj_types[x->type], *to = &ckj_types[type];
    if (from->largest > to->largest)
        x = ckj_with_number(CKJ_MIN, x, to->largest);
    if (!from->is_unsigned && (to->is_unsigned || from->bits > to->bits))
        x = ckj_with_number(CKJ_MAX, x, to->is_unsigned ? 0 : -to->largest - 1);
    return x;
}

static ckj_value convert(ckj_value x, ckj_type type)
{
    x = widen(x);
    if (x->type == type)
        return x;
    if (!ckj_is_float(type))
        return ckj_convert(ckj_is_float(x->type) ? x : saturate_integer(x, type), type);
    if (ckj_types[type].bits < 32)
        x = to_odd_f32(x);
    if (ckj_is_fp8(type))
        return to_fp8(x, type);
    if (type == CKJ_BF16 && !x->builder->family->converts_bf16)
        return to_bf16(x);
    return ckj_convert(x, type);
}

static void visit(ckj_builder *b, ckj_inst *inst, void *user)
{
    (void)user;
    if (inst->opcode != CKJ_I_CONVERT)
        return;
    /* Seen as bytes, a long vector of f32 would be past the limit. */
    enum { AT_ONCE = CKJ_MAX_VECTOR / 4 };
    ckj_value x = inst->operands[0], parts[CKJ_MAX_VECTOR / AT_ONCE];
    const int width = (int)min64(x->count, AT_ONCE);
    for (int at = 0; at < x->count && !ckj_failed(b); at += width)
        parts[at / width] = convert(ckj_extract(x, at, width), inst->result->type);
    if (!ckj_failed(b))
        ckj_replace(inst, ckj_pick(parts, x->count / width, NULL, x->count));
}

void ckj_expand_conversions(ckj_builder *b)
{
    ckj_each_inst(b, visit, NULL);
}
