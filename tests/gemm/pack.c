/* The packed formats, imports and conversions, each against its definition, element by element. */
#include "tests/support/test.h"
#include "tools/run/numbers.h"

#include <ckjit/pack.h>
#include <math.h>
#include <stdlib.h>

static ckj_error error;
static const int evens_first[] = {0, 2, 4, 6, 1, 3, 5, 7};

static uint8_t *random_bytes(size_t count, dice *d)
{
    uint8_t *bytes = malloc(count ? count : 1);
    for (size_t i = 0; i < count; i++)
        bytes[i] = (uint8_t)dice_bits(d);
    return bytes;
}

static int code_at(const uint8_t *bytes, int bits, int64_t index)
{
    if (bits == 4)
        return bytes[index / 2] >> (index % 2 * 4) & 15;
    return bits == 8 ? bytes[index] : bytes[2 * index] | bytes[2 * index + 1] << 8;
}

static void check_packing(ckj_gemm_desc desc, dice *d)
{
    const int bits = number_bits(desc.b.type);
    const bool lanes = desc.preshuffle == CKJ_LANE_ORDERED, by_rows = desc.b.order == CKJ_ROW_MAJOR;
    const int64_t p = 128 / bits, block = desc.k_block ? desc.k_block : 8 * p;
    const int64_t big_n = lanes ? round_up(desc.n, 16) : desc.n;
    const int64_t big_k = round_up(desc.k, lanes ? 4 * p : block);
    const int64_t span =
        by_rows ? (desc.k - 1) * desc.b.ld + desc.n : (desc.n - 1) * desc.b.ld + desc.k;
    size_t bytes = 0;
    assert_ok(ckj_packed_bytes(&desc, &bytes, &error));
    ck_assert_int_eq(bytes, big_n * big_k * bits / 8);
    uint8_t *plain = random_bytes(ceil_div(span * bits, 8), d), *packed = random_bytes(bytes, d);
    assert_ok(ckj_pack_b(&desc, plain, packed, &error));

    int64_t wrong = 0;
    for (int64_t n = 0; n < big_n; n++) {
        for (int64_t slot = 0; slot < big_k; slot++) {
            const int64_t at =
                lanes ? (n / 16 * (big_k / p) + slot / p) * 16 * p + n % 16 * p + slot % p
                      : (slot / block * big_n + n) * block + slot % block;
            const int64_t k = desc.b.type == CKJ_U4 ? slot / 8 * 8 + evens_first[slot % 8] : slot;
            const int64_t from = by_rows ? k * desc.b.ld + n : n * desc.b.ld + k;
            wrong += code_at(packed, bits, at) !=
                     (n < desc.n && k < desc.k ? code_at(plain, bits, from) : 0);
        }
    }
    ck_assert_int_eq(wrong, 0);
    free(plain);
    free(packed);
}

START_TEST(packed_b_follows_its_formula)
{
    static const ckj_type types[] = {CKJ_BF16, CKJ_E4M3, CKJ_U4, CKJ_E2M1};
    dice d = {2};
    for (int round = 0; round < 400; round++) {
        ckj_gemm_desc desc = {.b.type = types[round % 4], .preshuffle = 1 + round / 4 % 2};
        desc.n = 1 + dice_below(&d, 150);
        desc.k = 1 + dice_below(&d, 700);
        desc.b.order = round % 4 < 2 && dice_below(&d, 2) ? CKJ_ROW_MAJOR : CKJ_COL_MAJOR;
        desc.b.ld = round_up(desc.b.order ? desc.k : desc.n, 2) + 2 * dice_below(&d, 3);
        if (desc.preshuffle == CKJ_TILE_MAJOR && dice_below(&d, 2))
            desc.k_block = 32 << dice_below(&d, 5);
        check_packing(desc, &d);
    }
}

START_TEST(what_cannot_be_packed_is_refused)
{
    const ckj_gemm_desc good = {
        .n = 8, .k = 8, .b = {.type = CKJ_U4, .order = CKJ_COL_MAJOR}, .preshuffle = 1};
    ckj_gemm_desc bad[] = {good, good, good, good, good, good};
    bad[0].preshuffle = CKJ_PLAIN;
    bad[1].k = CKJ_DYNAMIC;
    bad[2].b.type = CKJ_F32;
    bad[3].b.order = CKJ_ROW_MAJOR;
    bad[4].b.ld = 6;
    bad[5].n = bad[5].k = INT32_MAX;
    const char *const causes[] = {"preshuffle", "constants", "f32", "column-major", "ldb", "limit"};
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_fails(ckj_packed_bytes(&bad[i], &bytes, &error), CKJ_INVALID, causes[i]);
    assert_fails(ckj_pack_b(&good, NULL, &bytes, &error), CKJ_INVALID, "NULL");
    assert_fails(ckj_import_weights(CKJ_AWQ, 12, 8, "", &bytes, &error), CKJ_INVALID, "n is 12");
    assert_fails(ckj_import_weights(CKJ_GPTQ, 8, 4, "", &bytes, &error), CKJ_INVALID, "k is 4");
}

static int slot_of(int64_t index)
{
    int slot = 0;
    while (evens_first[slot] != index % 8)
        slot++;
    return slot;
}

/* The nibble in which a format keeps the weight of row k and column n. */
static int64_t foreign_position(ckj_u4_format format, int64_t big_n, int64_t big_k, int64_t n,
                                int64_t k)
{
    if (format == CKJ_CK_PK_I4)
        return n * big_k + (k ^ 1);
    if (format == CKJ_CK_PK_I4_PERMUTED)
        return n * big_k + k / 8 * 8 + slot_of(k);
    if (format == CKJ_AWQ)
        return k * big_n + n / 8 * 8 + slot_of(n);
    return (k / 8 * big_n + n) * 8 + k % 8;
}

START_TEST(weights_are_imported)
{
    const ckj_u4_format format = _i;
    const int64_t n = format == CKJ_AWQ ? 152 : 151, k = format == CKJ_CK_PK_I4 ? 278 : 280;
    dice d = {3};
    uint8_t *from = random_bytes(n * k / 2, &d), *to = random_bytes(n * k / 2, &d);
    assert_ok(ckj_import_weights(format, n, k, from, to, &error));
    int64_t wrong = 0;
    for (int64_t i = 0; i < n * k; i++)
        wrong +=
            code_at(to, 4, i) != code_at(from, 4, foreign_position(format, n, k, i / k, i % k));
    ck_assert_int_eq(wrong, 0);
    free(from);
    free(to);
}

START_TEST(zeros_and_scales_are_imported)
{
    const uint32_t words[] = {0x76543210, 0xFEDCBA98}; /* two groups of eight columns */
    uint8_t zeros[8][2];
    assert_ok(ckj_import_zeros(CKJ_GPTQ_V2, 8, 2, words, *zeros, &error));
    ck_assert_mem_eq(zeros, "\0\10\1\11\2\12\3\13\4\14\5\15\6\16\7\17", sizeof zeros);
    assert_ok(ckj_import_zeros(CKJ_GPTQ, 8, 2, words, *zeros, &error));
    ck_assert_mem_eq(zeros, "\1\11\2\12\3\13\4\14\5\15\6\16\7\17\10\0", sizeof zeros);
    /* GPTQModel subtracts 0x11111111 from the whole word, so a zero point of 0 borrows. */
    assert_ok(ckj_import_zeros(CKJ_GPTQ, 8, 1, &(uint32_t){0x776786F6}, *zeros, &error));
    ck_assert_mem_eq(zeros, "\7\0\10\11\10\7\10\10", 8);
    assert_ok(ckj_import_zeros(CKJ_AWQ, 8, 2, words, *zeros, &error));
    ck_assert_mem_eq(zeros, "\0\10\4\14\1\11\5\15\2\12\6\16\3\13\7\17", sizeof zeros);

    const uint16_t from[] = {1, 2, 3, 4, 5, 6}, transposed[] = {1, 4, 2, 5, 3, 6};
    uint16_t scales[6];
    assert_ok(ckj_import_scales(CKJ_AWQ, 3, 2, from, scales, &error));
    ck_assert_mem_eq(scales, transposed, sizeof scales);
    assert_ok(ckj_import_scales(CKJ_CK_PK_I4, 3, 2, from, scales, &error));
    ck_assert_mem_eq(scales, from, sizeof scales);
}

START_TEST(scales_are_converted_to_the_type_of_a)
{
    enum { N = 300, GROUPS = 2 };
    uint16_t from[GROUPS * N], to[N * GROUPS];
    for (int i = 0; i < GROUPS * N; i++)
        number_put(CKJ_F16, from, i, (i + 1) * 0x1p-18);
    assert_ok(ckj_import_scales_as(CKJ_GPTQ, N, GROUPS, CKJ_F16, from, CKJ_BF16, to, &error));
    for (int i = 0; i < GROUPS * N; i++)
        ck_assert_double_eq(number_get(CKJ_BF16, to, i % N * GROUPS + i / N),
                            number_round(CKJ_BF16, (i + 1) * 0x1p-18));
    assert_fails(ckj_import_scales_as(CKJ_GPTQ, N, GROUPS, CKJ_F32, from, CKJ_BF16, to, &error),
                 CKJ_INVALID, "from_type");
}

START_TEST(overlapping_buffers_are_refused)
{
    static float buffer[1024];
    const ckj_gemm_desc desc = {
        .n = 16, .k = 32, .b.type = CKJ_F16, .preshuffle = CKJ_LANE_ORDERED};
    assert_fails(ckj_pack_b(&desc, buffer, buffer + 255, &error), CKJ_INVALID, "overlaps");
    assert_ok(ckj_pack_b(&desc, buffer, buffer + 256, &error));
    assert_fails(ckj_to_floats(CKJ_F16, buffer, buffer, 4, &error), CKJ_INVALID, "overlaps");
    assert_fails(ckj_import_weights(CKJ_AWQ, 8, 8, buffer, buffer, &error), CKJ_INVALID,
                 "overlaps");
    assert_fails(ckj_import_zeros(CKJ_AWQ, 8, 8, buffer, (uint8_t *)buffer, &error), CKJ_INVALID,
                 "overlaps");
    assert_fails(ckj_import_scales(CKJ_AWQ, 8, 8, buffer, buffer, &error), CKJ_INVALID, "overlaps");
}

static const ckj_type narrow_types[] = {CKJ_F16,      CKJ_BF16, CKJ_E4M3, CKJ_E5M2, CKJ_E4M3FNUZ,
                                        CKJ_E5M2FNUZ, CKJ_E2M1, CKJ_E8M0, CKJ_U4,   CKJ_I8};

static bool same(double x, double y)
{
    return x == y || (isnan(x) && isnan(y));
}

static bool rounds_as_the_reference(ckj_type type, float x)
{
    uint64_t code = 0;
    return ckj_from_floats(type, &x, &code, 1, NULL) == CKJ_OK &&
           same(number_get(type, &code, 0), number_round(type, x));
}

/* Every code, the tie above it, and that tie's two neighbours. */
START_TEST(conversions_agree_with_the_reference)
{
    const ckj_type type = narrow_types[_i];
    int wrong = 0;
    for (uint64_t code = 0; code < UINT64_C(1) << number_bits(type); code++) {
        float x = 0;
        const uint64_t next = code + 1;
        wrong += ckj_to_floats(type, &code, &x, 1, NULL) || !same(x, number_get(type, &code, 0));
        const float tie = (float)((x + number_get(type, &next, 0)) / 2);
        const float cases[] = {x, tie, nextafterf(tie, 0), nextafterf(tie, 2 * tie), 1.6F * x, -x};
        for (size_t i = 0; i < COUNT_OF(cases); i++)
            wrong += !rounds_as_the_reference(type, cases[i]);
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert(rounds_as_the_reference(type, INFINITY) && rounds_as_the_reference(type, NAN));
}

static const struct {
    ckj_type type;
    float number;
    uint64_t code;
} known[] = {
    {CKJ_F16, 1, 0x3C00},
    {CKJ_F16, 65519, 0x7BFF},
    {CKJ_F16, 65520, 0x7C00},
    {CKJ_F16, 0x1p-24F, 1},
    {CKJ_BF16, 257, 0x4380},
    {CKJ_BF16, 259, 0x4382},
    {CKJ_BF16, -INFINITY, 0xFF80},
    {CKJ_E4M3, 1, 0x38},
    {CKJ_E4M3FNUZ, 0.5F, 0x38},
    {CKJ_E4M3, 1e9F, 0x7E},
    {CKJ_E5M2, INFINITY, 0x7B},
    {CKJ_E5M2FNUZ, -1e9F, 0xFF},
    {CKJ_E4M3FNUZ, -1e-9F, 0},
    {CKJ_E2M1, -6, 0xF},
    {CKJ_E8M0, 1, 127},
    {CKJ_I8, -200, 0x80},
    {CKJ_I32, 3e9F, INT32_MAX},
    {CKJ_I32, 2.5F, 2},
    {CKJ_F32, -2, 0xC0000000},
    {CKJ_F64, 1, 0x3FF0000000000000},
};

START_TEST(known_numbers_have_their_codes)
{
    uint64_t library = 0, reference = 0;
    assert_ok(ckj_from_floats(known[_i].type, &known[_i].number, &library, 1, &error));
    number_put(known[_i].type, &reference, 0, known[_i].number);
    ck_assert_uint_eq(library, known[_i].code);
    ck_assert_uint_eq(reference, known[_i].code);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, packed_b_follows_its_formula);
    tcase_add_test(tests, what_cannot_be_packed_is_refused);
    tcase_add_loop_test(tests, weights_are_imported, CKJ_CK_PK_I4, CKJ_AWQ + 1);
    tcase_add_test(tests, zeros_and_scales_are_imported);
    tcase_add_test(tests, scales_are_converted_to_the_type_of_a);
    tcase_add_test(tests, overlapping_buffers_are_refused);
    tcase_add_loop_test(tests, conversions_agree_with_the_reference, 0, COUNT_OF(narrow_types));
    tcase_add_loop_test(tests, known_numbers_have_their_codes, 0, COUNT_OF(known));
}
