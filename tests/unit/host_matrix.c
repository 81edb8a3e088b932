/* The host device's matrix instructions. Each is given whole matrices, dealt to the lanes by the
 * formulas of the vendors' documents, and must return their product. */
#include "tests/unit/host_kernel.h"

#include <math.h>

static ckj_error error;

/* The codes of 0, 1, 2, -1 and -2. */
typedef struct {
    int bits;
    uint64_t codes[5];
} encoding;

static const int values[] = {0, 1, 2, -1, -2};
static const encoding f64 = {64,
                             {0, 0x3FFULL << 52, 0x400ULL << 52, 0xBFFULL << 52, 0xC00ULL << 52}},
                      f32 = {32, {0, 0x3F800000, 0x40000000, 0xBF800000, 0xC0000000}},
                      i32 = {32, {0, 1, 2, 0xFFFFFFFF, 0xFFFFFFFE}},
                      f16 = {16, {0, 0x3C00, 0x4000, 0xBC00, 0xC000}},
                      bf16 = {16, {0, 0x3F80, 0x4000, 0xBF80, 0xC000}},
                      i8 = {8, {0, 1, 2, 0xFF, 0xFE}}, e4m3 = {8, {0, 0x38, 0x40, 0xB8, 0xC0}},
                      e5m2 = {8, {0, 0x3C, 0x40, 0xBC, 0xC0}},
                      e4m3fnuz = {8, {0, 0x40, 0x48, 0xC0, 0xC8}},
                      e5m2fnuz = {8, {0, 0x40, 0x44, 0xC0, 0xC4}}, e2m1 = {4, {0, 2, 4, 10, 12}};

/* Element e of a lane is A[x][y], B[y][x] or C[y][x]. */
typedef struct {
    int x, y;
} position;

typedef position layout(int lane, int e, int tile, int k);

#define LAYOUT(name, x, y)                                 \
    static position name(int lane, int e, int tile, int k) \
    {                                                      \
        const int g = lane / tile;                         \
        (void)g, (void)k;                                  \
        return (position){x, y};                           \
    }

/* clang-format off */
LAYOUT(mfma_in,    lane % tile, g * (k * tile / 64) + e)
LAYOUT(mx8_in,     lane % tile, 16 * g + e % 16 + k / 2 * (e / 16))
LAYOUT(mfma16_out, lane % tile, 4 * g + e)
LAYOUT(mfma32_out, lane % tile, 8 * (e / 4) + 4 * g + e % 4)
LAYOUT(f64_out,    lane % tile, 4 * e + g)
LAYOUT(gfx11_in,   lane % tile, e)
LAYOUT(gfx11_out,  lane % tile, 2 * e + g)
LAYOUT(gfx12_in16, lane % tile, 8 * (e / 4) + 4 * g + e % 4)
LAYOUT(gfx12_in8,  lane % tile, g * (k / 2) + e)
LAYOUT(gfx12_out,  lane % tile, 8 * g + e)
LAYOUT(sync_a16,   lane / 4 + 8 * (e / 2 % 2), lane % 4 * 2 + e % 2 + 8 * (e / 4))
LAYOUT(sync_b16,   lane / 4,                   lane % 4 * 2 + e % 2 + 8 * (e / 2))
LAYOUT(sync_a8,    lane / 4 + 8 * (e / 4 % 2), lane % 4 * 4 + e % 4 + 16 * (e / 8))
LAYOUT(sync_b8,    lane / 4,                   lane % 4 * 4 + e % 4 + 16 * (e / 4))
LAYOUT(sync_out,   lane % 4 * 2 + e % 2,       lane / 4 + 8 * (e / 2))
/* clang-format on */

typedef struct {
    const encoding *encoding;
    layout *layout;
} operand;

typedef struct {
    const char *target, *body;
    int tile, k;
    operand a, b, c;
    bool scaled; /* by the second byte of %s for A, and the third for B */
} instruction;

#define LOAD(name, type, from) name " = load " type ", " GLOBAL " " from ", align 4\n"
#define CALL(intrinsic, a, b, c, operands)                       \
    LOAD("%x", a, "%a.t")                                        \
    LOAD("%y", b, "%b.t")                                        \
    LOAD("%z", c, "%c.t")                                        \
    LOAD("%s", "i32", "%d.t")                                    \
    "%w = call " c " @llvm.amdgcn." intrinsic "(" operands ")\n" \
    "store " c " %w, " GLOBAL " %c.t, align 4"

#define MFMA(name, in, c) \
    CALL("mfma." name, in, in, c, in " %x, " in " %y, " c " %z, i32 0, i32 0, i32 0")
#define MX(name, a, b, c, formats)                  \
    CALL("mfma.scale.f32." name ".f8f6f4", a, b, c, \
         a " %x, " b " %y, " c " %z, " formats ", i32 1, i32 %s, i32 2, i32 %s")
#define WMMA(name, in) CALL("wmma.f32.16x16x16." name, in, in, F8, in " %x, " in " %y, " F8 " %z")
#define WMMA_I8(in)                                    \
    CALL("wmma.i32.16x16x16.iu8", in, in, "<8 x i32>", \
         "i1 1, " in " %x, i1 1, " in " %y, <8 x i32> %z, i1 0")

#define FIELD(name, type, index)                                                        \
    "%" #name #index " = extractvalue {" type ", " type ", " type ", " type "} %" #name \
    ", " #index "\n"
#define FIELDS(name, type, from)                                      \
    LOAD("%" #name, "{" type ", " type ", " type ", " type "}", from) \
    FIELD(name, type, 0) FIELD(name, type, 1) FIELD(name, type, 2) FIELD(name, type, 3)
#define MMA_SYNC(name, in, c)                                                                    \
    FIELDS(x, in, "%a.t")                                                                        \
    FIELDS(y, in, "%b.t")                                                                        \
    FIELDS(z, c, "%c.t")                                                                         \
    "%w = call {" c ", " c ", " c ", " c "} @llvm.nvvm.mma." name "(" in " %x0, " in " %x1, " in \
    " %x2, " in " %x3, " in " %y0, " in " %y1, " c " %z0, " c " %z1, " c " %z2, " c " %z3)\n"    \
    "store {" c ", " c ", " c ", " c "} %w, " GLOBAL " %c.t"

#define F4 "<4 x float>"
#define F8 "<8 x float>"
#define F16 "<16 x float>"
#define BOTH(encoding, layout) \
    {&(encoding), layout},     \
    {                          \
        &(encoding), layout    \
    }
#define MFMA16(target, name, in, k, a, b)                                                        \
    {                                                                                            \
        target, MFMA("f32.16x16x" name, in, F4), 16, k, {&(a), mfma_in}, {&(b), mfma_in}, .c = { \
            &f32,                                                                                \
            mfma16_out                                                                           \
        }                                                                                        \
    }
#define MFMA32(target, name, in, k, a, b)                                                         \
    {                                                                                             \
        target, MFMA("f32.32x32x" name, in, F16), 32, k, {&(a), mfma_in}, {&(b), mfma_in}, .c = { \
            &f32,                                                                                 \
            mfma32_out                                                                            \
        }                                                                                         \
    }

static const instruction instructions[] = {
    MFMA16("gfx908", "4f32", "float", 4, f32, f32),
    MFMA32("gfx942", "2f32", "float", 2, f32, f32),
    MFMA16("gfx90a", "16f16", "<4 x half>", 16, f16, f16),
    MFMA32("gfx942", "8f16", "<4 x half>", 8, f16, f16),
    MFMA16("gfx950", "32.f16", "<8 x half>", 32, f16, f16),
    MFMA32("gfx950", "16.bf16", "<8 x bfloat>", 16, bf16, bf16),
    MFMA16("gfx908", "8bf16", "<2 x i16>", 8, bf16, bf16),
    MFMA32("gfx90a", "8bf16.1k", "<4 x i16>", 8, bf16, bf16),
    MFMA16("gfx942", "32.fp8.bf8", "i64", 32, e4m3fnuz, e5m2fnuz),
    MFMA32("gfx950", "16.bf8.fp8", "i64", 16, e5m2, e4m3),
    {"gfx90a", MFMA("f64.16x16x4f64", "double", "<4 x double>"), 16, 4, BOTH(f64, mfma_in),
     .c = {&f64, f64_out}},
    {"gfx908", MFMA("i32.32x32x8i8", "i32", "<16 x i32>"), 32, 8, BOTH(i8, mfma_in),
     .c = {&i32, mfma32_out}},
    {"gfx950", MFMA("i32.16x16x64.i8", "<4 x i32>", "<4 x i32>"), 16, 64, BOTH(i8, mfma_in),
     .c = {&i32, mfma16_out}},
    {"gfx950",
     MX("16x16x128", "<8 x i32>", "<4 x i32>", F4, "i32 0, i32 4"),
     16,
     128,
     {&e4m3, mx8_in},
     {&e2m1, mfma_in},
     {&f32, mfma16_out},
     .scaled = true},
    {"gfx950",
     MX("32x32x64", "<8 x i32>", "<8 x i32>", F16, "i32 4, i32 1"),
     32,
     64,
     {&e2m1, mfma_in},
     {&e5m2, mx8_in},
     {&f32, mfma32_out},
     .scaled = true},
    {"gfx1100", WMMA("f16", "<16 x half>"), 16, 16, BOTH(f16, gfx11_in), .c = {&f32, gfx11_out}},
    {"gfx1151", WMMA_I8("<4 x i32>"), 16, 16, BOTH(i8, gfx11_in), .c = {&i32, gfx11_out}},
    {"gfx1201", WMMA("bf16", "<8 x i16>"), 16, 16, BOTH(bf16, gfx12_in16), .c = {&f32, gfx12_out}},
    {"gfx1201", WMMA("fp8.fp8", "<2 x i32>"), 16, 16, BOTH(e4m3, gfx12_in8),
     .c = {&f32, gfx12_out}},
    {"gfx1200", WMMA_I8("<2 x i32>"), 16, 16, BOTH(i8, gfx12_in8), .c = {&i32, gfx12_out}},
    {"sm_80",
     MMA_SYNC("m16n8k16.row.col.f32.f32", "<2 x half>", "float"),
     16,
     16,
     {&f16, sync_a16},
     {&f16, sync_b16},
     .c = {&f32, sync_out}},
    {"sm_90",
     MMA_SYNC("m16n8k16.row.col.bf16", "i32", "float"),
     16,
     16,
     {&bf16, sync_a16},
     {&bf16, sync_b16},
     .c = {&f32, sync_out}},
    {"sm_80",
     MMA_SYNC("m16n8k32.row.col.s8", "i32", "i32"),
     16,
     32,
     {&i8, sync_a8},
     {&i8, sync_b8},
     .c = {&i32, sync_out}},
};

typedef union {
    uint8_t bytes[64];
    double f64[8];
    float f32[16];
    int32_t i32[16];
} fragment;

static fragment a[64], b[64], c[64], scales[64];

static int lane_count(const instruction *op)
{
    return strncmp(op->target, "gfx9", 4) == 0 ? 64 : 32;
}

/* An arbitrary index into `values`, for each place in each matrix. */
static unsigned pick(const fragment *matrix, int x, int y)
{
    const unsigned seed = (matrix == a ? 1 : matrix == b ? 2 : 3) + 4U * x + 128U * y;
    return (seed * seed * 2654435761U >> 16) % COUNT_OF(values);
}

/* Fills each fragment to its end; an instruction takes as much as it needs. */
static void deal(const instruction *op, operand what, fragment *lanes)
{
    const int bits = what.encoding->bits;
    memset(lanes, 0, sizeof a);
    for (int lane = 0; lane < lane_count(op); lane++)
        for (int e = 0; e < 512 / bits; e++) {
            const position at = what.layout(lane, e, op->tile, op->k);
            const uint64_t code = what.encoding->codes[pick(lanes, at.x, at.y)];
            for (int bit = 0; bit < bits; bit++)
                lanes[lane].bytes[(e * bits + bit) / 8] |= (code >> bit & 1)
                                                           << (e * bits + bit) % 8;
        }
}

static double expected(const instruction *op, int i, int j)
{
    double sum = values[pick(c, j, i)];
    for (int k = 0; k < op->k; k++) {
        const fragment *block = &scales[(ptrdiff_t)k / 32 * op->tile];
        const int exponent = op->scaled ? block[i].bytes[1] + block[j].bytes[2] - 254 : 0;
        sum += ldexp(values[pick(a, i, k)] * values[pick(b, j, k)], exponent);
    }
    return sum;
}

static ckj_status run_instruction(const char *target, const char *body, int lanes)
{
    return RUN(.target = target, .body = body, .threads = lanes, .stride = sizeof(fragment), .a = a,
               .b = b, .c = c, .d = scales);
}

START_TEST(multiplies)
{
    const instruction *op = &instructions[_i];
    deal(op, op->a, a);
    deal(op, op->b, b);
    deal(op, op->c, c);
    for (int lane = 0; lane < 64; lane++)
        scales[lane].i32[0] = (126 + lane % 3) << 8 | (125 + lane % 5) << 16;
    assert_ok(run_instruction(op->target, op->body, lane_count(op)));

    const int elements = op->c.layout == sync_out ? 4 : op->tile * op->tile / lane_count(op);
    for (int lane = 0; lane < lane_count(op); lane++)
        for (int e = 0; e < elements; e++) {
            const position at = op->c.layout(lane, e, op->tile, op->k);
            const double result = op->c.encoding == &f64   ? c[lane].f64[e]
                                  : op->c.encoding == &f32 ? (double)c[lane].f32[e]
                                                           : c[lane].i32[e];
            ck_assert_double_eq(result, expected(op, at.y, at.x));
        }
}

START_TEST(only_gfx90a_flushes_subnormals)
{
    const char *const body = MFMA("f32.16x16x16f16", "<4 x half>", F4);
    memset(c, 0, sizeof c);
    a[0].i32[0] = 0x0001;
    b[0].i32[0] = 0x3C00;
    a[0].i32[1] = b[0].i32[1] = 0;
    a[16] = a[32] = a[48] = b[16] = b[32] = b[48] = c[0];
    assert_ok(run_instruction("gfx90a", body, 64));
    ck_assert_float_eq(c[0].f32[0], 0);
    assert_ok(run_instruction("gfx950", body, 64));
    ck_assert_float_eq(c[0].f32[0], 0x1p-24F);
}

START_TEST(gfx11_needs_both_halves_of_a_wave_to_agree)
{
    memset(a, 0, sizeof a);
    a[21].i32[7] = 1;
    assert_fails(run_instruction("gfx1100", WMMA("f16", "<16 x half>"), 32), CKJ_DEVICE_FAILED,
                 "lane 21: this chip needs lanes 16 to 31 to repeat");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, multiplies, 0, COUNT_OF(instructions));
    tcase_add_test(tests, only_gfx90a_flushes_subnormals);
    tcase_add_test(tests, gfx11_needs_both_halves_of_a_wave_to_agree);
}
