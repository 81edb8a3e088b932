/* Turns four-bit numbers into floats with bit tricks, a word at a time. */
#include "lib/generator/generator.h"

enum { NIBBLES = 8 };

/* One f16 for the weights that lie in a mantissa's lowest nibble, and another for those in the
 * next. */
static ckj_value by_place(const ckj_int4 *w, uint32_t low, uint32_t high)
{
    ckj_builder *b = w->word->builder;
    const ckj_value words[] = {
        ckj_bits_constant(b, CKJ_I32, 1, (w->shuffled ? low : high) << 16 | low),
        ckj_bits_constant(b, CKJ_I32, 1, high << 16 | (w->shuffled ? high : low))};
    return ckj_bitcast(ckj_pick(words, 2, (int[]){0, 1, 0, 1}, 4), CKJ_F16);
}

static ckj_value mask_and_merge(ckj_value word, uint32_t mask, ckj_value bits)
{
    return ckj_binary(CKJ_OR, ckj_with_bits(CKJ_AND, word, mask), bits);
}

/* These put each nibble q into the mantissa of an f16 1024, which makes 1024 + q or 1024 + 16 q.
 * Shuffled nibbles already lie in pairs. */
static ckj_value shuffled_into_mantissas(const ckj_int4 *w)
{
    ckj_value pairs[NIBBLES / 2], upper = ckj_with_bits(CKJ_SHR, w->word, 8);
    for (int i = 0; i < NIBBLES / 2; i++)
        pairs[i] =
            mask_and_merge(i < 2 ? w->word : upper, i % 2 ? 0x00F000F0 : 0x000F000F, w->exponents);
    return ckj_bitcast(ckj_pick(pairs, NIBBLES / 2, NULL, NIBBLES / 2), CKJ_F16);
}

/* A pair takes its low nibble and its exponents from one word, and its high nibble from another. */
static ckj_value plain_into_mantissas(const ckj_int4 *w)
{
    ckj_value words[] = {
        mask_and_merge(w->word, 0x000F000F, w->exponents),
        mask_and_merge(w->word, 0x0F000F00, ckj_with_bits(CKJ_SHR, w->exponents, 8)),
        ckj_with_bits(CKJ_AND, w->word, 0xF0F0F0F0)};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        words[i] = ckj_bitcast(words[i], CKJ_U8);
    static const int bytes[] = {0, 1, 8, 1, 5, 4, 9, 4, 2, 1, 10, 1, 7, 4, 11, 4};
    return ckj_bitcast(ckj_pick(words, COUNT_OF(words), bytes, COUNT_OF(bytes)), CKJ_F16);
}

/* One addition or fused multiply-add gives q - zero exactly, so only the scaling rounds. */
static ckj_value int4_to_f16(const ckj_int4 *w)
{
    ckj_value slopes = by_place(w, 0x3C00, 0x2C00); /* 1 and 1/16 */
    ckj_value zeros = ckj_pick(&w->bias, 1, (int[]){0, 1, 0, 1, 0, 1, 0, 1}, NIBBLES);
    ckj_value offsets = ckj_binary(CKJ_ADD, zeros, by_place(w, 0x8000, 0x6380)); /* -0 and 960 */
    ckj_value biased = w->shuffled ? shuffled_into_mantissas(w) : plain_into_mantissas(w);
    ckj_value pairs[NIBBLES / 2];
    for (int i = 0; i < NIBBLES / 2; i++) {
        ckj_value x = ckj_extract(biased, 2 * i, 2), offset = ckj_extract(offsets, 2 * i, 2);
        pairs[i] = w->shuffled && i % 2 == 0
                       ? ckj_binary(CKJ_ADD, x, offset)
                       : ckj_ternary(CKJ_FMA, x, ckj_extract(slopes, 2 * i, 2), offset);
    }
    return ckj_binary(CKJ_MUL, ckj_pick(pairs, NIBBLES / 2, NULL, NIBBLES), w->scale);
}

static ckj_value top_halves(ckj_value x)
{
    return ckj_every(ckj_bitcast(x, CKJ_BF16), 1, 2, x->count);
}

/* For x of at most 16 bits, 65537 x rounds off just the bits of x that a bf16 has no room for. */
static ckj_value round_to_bf16(ckj_value x)
{
    if (x->builder->family->converts_bf16)
        return ckj_convert(x, CKJ_BF16);
    ckj_value back = ckj_number(x->builder, CKJ_F32, x->count, -65536);
    return top_halves(ckj_ternary(CKJ_FMA, x, back, ckj_with_number(CKJ_MUL, x, 65537)));
}

/* Each nibble q becomes the f32 32768 + q. With a scale of 8 bits, all that follows is exact. */
static ckj_value int4_to_bf16(const ckj_int4 *w)
{
    enum { ZERO_BYTE = 8, TOP_BYTE = 11 };
    const ckj_value parts[] = {
        ckj_bitcast(ckj_with_bits(CKJ_AND, w->word, 0x0F0F0F0F), CKJ_U8),
        ckj_bitcast(ckj_with_bits(CKJ_AND, ckj_with_bits(CKJ_SHR, w->word, 4), 0x0F0F0F0F), CKJ_U8),
        ckj_bitcast(ckj_number(w->word->builder, CKJ_F32, 1, 32768), CKJ_U8)};
    int positions[NIBBLES][4];
    for (int k = 0; k < NIBBLES; k++) {
        const int nibble = w->shuffled ? k / 2 + k % 2 * 4 : k;
        positions[k][0] = positions[k][2] = ZERO_BYTE;
        positions[k][1] = nibble / 2 + nibble % 2 * 4;
        positions[k][3] = TOP_BYTE;
    }
    ckj_value biased =
        ckj_bitcast(ckj_pick(parts, 3, (const int *)positions, 4 * NIBBLES), CKJ_F32);
    ckj_value scale = ckj_convert(w->scale, CKJ_F32);
    return round_to_bf16(ckj_ternary(CKJ_FMA, biased, scale, ckj_binary(CKJ_MUL, w->bias, scale)));
}

/* The byte goes into the mantissa of an f16 -1024, twice, or of an f32 -32768. */
ckj_value ckj_int4_bias(ckj_builder *b, ckj_value zero, ckj_type type)
{
    const bool half = type == CKJ_F16;
    ckj_value eight =
        half ? ckj_bits_constant(b, CKJ_F16, 2, 0xE408) : ckj_number(b, CKJ_F32, 1, -32776);
    if (!zero)
        return eight;
    const ckj_value parts[] = {ckj_bitcast(eight, CKJ_U8), zero};
    return ckj_bitcast(ckj_pick(parts, 2, half ? (int[]){4, 1, 4, 3} : (int[]){0, 4, 2, 3}, 4),
                       eight->type);
}

ckj_value ckj_unpack_int4(const ckj_int4 *weights)
{
    return weights->scale->type == CKJ_F16 ? int4_to_f16(weights) : int4_to_bf16(weights);
}

ckj_value ckj_fma_each(ckj_value x, ckj_value y, ckj_value z)
{
    ckj_value elements[CKJ_MAX_VECTOR];
    for (int e = 0; e < x->count; e++)
        elements[e] = ckj_ternary(CKJ_FMA, ckj_extract(x, e, 1), ckj_extract(y, e % y->count, 1),
                                  ckj_extract(z, e % z->count, 1));
    return ckj_pick(elements, x->count, NULL, x->count);
}

/* An E2M1 number with its bits moved apart is the E5M2 number 2^14 times smaller. */
static ckj_value e2m1_to_f32(ckj_value bytes)
{
    ckj_value words = ckj_bitcast(bytes, CKJ_I32), halves[2];
    for (int i = 0; i < 2; i++) {
        ckj_value top = i ? words : ckj_with_bits(CKJ_SHL, words, 4);
        ckj_value magnitude = ckj_with_bits(
            CKJ_AND, i ? ckj_with_bits(CKJ_SHR, words, 3) : ckj_with_bits(CKJ_SHL, words, 1),
            0x0E0E0E0E);
        ckj_value small = ckj_bitcast(
            ckj_binary(CKJ_OR, ckj_with_bits(CKJ_AND, top, 0x80808080), magnitude), CKJ_E5M2);
        halves[i] =
            ckj_convert(ckj_with_bits(CKJ_MUL, ckj_convert(small, CKJ_F16), 0x7400), CKJ_F32);
    }
    return ckj_interleave(halves[0], halves[1]);
}

/* Each number passes through f16, which a multiply-add widens for nothing if it is not packed. The
 * product has so few bits that its top half is the bf16. */
ckj_value ckj_apply_mx(ckj_value x, ckj_type stored, ckj_value scales, ckj_type type)
{
    x = stored == CKJ_E2M1 ? e2m1_to_f32(x) : ckj_convert(x, CKJ_F32);
    x = ckj_fma_each(x, ckj_convert(scales, CKJ_F32), ckj_number(x->builder, CKJ_F32, 1, 0));
    return type == CKJ_BF16 ? top_halves(x) : x;
}
