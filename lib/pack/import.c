/* Brings other libraries' four-bit weights, zero points and scales into ck-jit's plain order. */
#include "lib/gemm/problem.h"
#include "lib/pack/buffers.h"
#include "lib/pack/nibbles.h"

#include <ckjit/pack.h>
#include <inttypes.h>

enum { BLOCK = 16 }; /* words: a cache line */

static ckj_status check(ckj_u4_format format, int64_t n, int64_t depth, const void *from,
                        int from_bits, const void *to, int to_bits, ckj_error *error)
{
    if ((unsigned)format > CKJ_AWQ)
        return ckj_fail(error, CKJ_INVALID, "the format is unknown");
    if (n < 0 || depth < 0 || n > CKJ_MAX_SIZE || depth > CKJ_MAX_SIZE || n * depth > CKJ_MAX_SPAN)
        return ckj_fail(error, CKJ_INVALID,
                        "the sizes %" PRId64 " and %" PRId64 " are out of range", n, depth);
    return ckj_check_buffers(from, n * depth * from_bits / 8, to, n * depth * to_bits / 8, error);
}

static ckj_status check_multiple(const char *name, int64_t size, int multiple, ckj_error *error)
{
    if (size % multiple)
        return ckj_fail(error, CKJ_INVALID,
                        "%s is %" PRId64 ", but the format needs a multiple of %d", name, size,
                        multiple);
    return CKJ_OK;
}

static bool is_ck(ckj_u4_format format)
{
    return format == CKJ_CK_PK_I4 || format == CKJ_CK_PK_I4_PERMUTED;
}

/* From [rows][columns] to [columns][rows], for elements of `bytes`. */
static inline void transpose(const uint8_t *from, int64_t rows, int64_t columns, int bytes,
                             uint8_t *to)
{
    for (int64_t first = 0; first < rows; first += BLOCK)
        for (int64_t column = 0; column < columns; column++)
            for (int64_t row = first; row < min64(first + BLOCK, rows); row++)
                memcpy(to + (column * rows + row) * bytes, from + (row * columns + column) * bytes,
                       bytes);
}

/* Afterwards nibble j of word i is what nibble i of word j was. */
static inline void transpose_nibbles(uint32_t words[8])
{
    static const uint32_t masks[] = {[1] = 0x0F0F0F0F, [2] = 0x00FF00FF, [4] = 0x0000FFFF};
#pragma GCC unroll 3
    for (int step = 4; step > 0; step /= 2) {
#pragma GCC unroll 8
        for (int i = 0; i < 8; i++) {
            if (i & step)
                continue;
            const uint32_t differ = (words[i] >> 4 * step ^ words[i + step]) & masks[step];
            words[i] ^= differ << 4 * step;
            words[i + step] ^= differ;
        }
    }
}

/* Moves the 8 x 8 weights that start at `row` and `column`. */
static inline void import_awq_square(const uint8_t *from, int64_t n, int64_t k, int64_t row,
                                     int64_t column, uint8_t *to)
{
    uint32_t words[8];
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        words[i] = load_word(from + ((row + i) * n + column) / 2);
    transpose_nibbles(words);
#pragma GCC unroll 8
    for (int i = 0; i < 8; i++)
        store_word(to + ((column + (i % 4 * 2 + i / 4)) * k + row) / 2, words[i]);
}

static void import_awq(const uint8_t *from, int64_t n, int64_t k, uint8_t *to)
{
    const int64_t block = (int64_t)8 * BLOCK;
    for (int64_t first = 0; first < k; first += block)
        for (int64_t column = 0; column < n; column += 8)
            for (int64_t row = first; row < min64(first + block, k); row += 8)
                import_awq_square(from, n, k, row, column, to);
}

static void import_ck(const uint8_t *from, int64_t bytes, bool permuted, uint8_t *to)
{
    int64_t at = 0;
    for (; at + 4 <= bytes; at += 4) {
        const uint32_t word = load_word(from + at);
        store_word(to + at, permuted ? back_in_order(word) : exchange_bits(word, 0x0F0F0F0F, 4));
    }
    for (; at < bytes; at++)
        to[at] = (uint8_t)exchange_bits(from[at], 0x0F, 4);
}

ckj_status ckj_import_weights(ckj_u4_format format, int64_t n, int64_t k, const void *from,
                              void *to, ckj_error *error)
{
    CKJ_TRY(check(format, n, k, from, 4, to, 4, error));
    CKJ_TRY(check_multiple("k", k, format == CKJ_CK_PK_I4 ? 2 : 8, error));
    CKJ_TRY(check_multiple("n", n, format == CKJ_AWQ ? 8 : 1, error));
    if (is_ck(format))
        import_ck(from, n * k / 2, format == CKJ_CK_PK_I4_PERMUTED, to);
    else if (format == CKJ_AWQ)
        import_awq(from, n, k, to);
    else
        transpose(from, k / 8, n, 4, to);
    return CKJ_OK;
}

ckj_status ckj_import_zeros(ckj_u4_format format, int64_t n, int64_t groups, const void *from,
                            uint8_t *to, ckj_error *error)
{
    CKJ_TRY(check(format, n, groups, from, 4, to, 8, error));
    if (is_ck(format))
        return ckj_fail(error, CKJ_INVALID, "pk_i4 has no zero points: its zero is 8, the default");
    CKJ_TRY(check_multiple("n", n, 8, error));
    for (int64_t column = 0; column < n; column += 8) {
        for (int64_t group = 0; group < groups; group++) {
            uint32_t word = load_word((const uint8_t *)from + (group * n + column) / 2);
            word = format == CKJ_AWQ ? back_in_order(word) : word;
            word += format == CKJ_GPTQ ? 0x11111111 : 0; /* was subtracted, with borrows */
            for (int i = 0; i < 8; i++, word >>= 4)
                to[(column + i) * groups + group] = word & 0x0F;
        }
    }
    return CKJ_OK;
}

ckj_status ckj_import_scales(ckj_u4_format format, int64_t n, int64_t groups, const void *from,
                             void *to, ckj_error *error)
{
    CKJ_TRY(check(format, n, groups, from, 16, to, 16, error));
    if (is_ck(format))
        transpose(from, 1, n * groups, 2, to);
    else
        transpose(from, groups, n, 2, to);
    return CKJ_OK;
}

static bool is_scale_type(ckj_type type)
{
    return type == CKJ_F16 || type == CKJ_BF16;
}

ckj_status ckj_import_scales_as(ckj_u4_format format, int64_t n, int64_t groups, ckj_type from_type,
                                const void *from, ckj_type to_type, void *to, ckj_error *error)
{
    enum { CHUNK = 256 };
    if (!is_scale_type(from_type) || !is_scale_type(to_type))
        return ckj_fail(error, CKJ_INVALID, "from_type and to_type must be CKJ_F16 or CKJ_BF16");
    CKJ_TRY(ckj_import_scales(format, n, groups, from, to, error));
    for (int64_t first = 0; from_type != to_type && first < n * groups; first += CHUNK) {
        float values[CHUNK];
        uint8_t *scales = (uint8_t *)to + first * sizeof(uint16_t);
        const size_t count = (size_t)min64(n * groups - first, CHUNK);
        CKJ_TRY(ckj_to_floats(from_type, scales, values, count, error));
        CKJ_TRY(ckj_from_floats(to_type, values, scales, count, error));
    }
    return CKJ_OK;
}
