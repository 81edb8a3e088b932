/* Matrix instructions and their layouts. Sources: AMD's matrix instruction calculator, the CDNA4
 * instruction set guide (7.1), and NVIDIA's PTX guide (matrix fragments for mma.m16n8k16, k32).
 *
 * Rows of A may be renumbered if the rows of C are renumbered alike, and so may k in both A and B.
 * Some layouts use that to give each lane consecutive elements. */
#include "ir/mma.h"

#define LANE CKJ_LANE_BITS
#define ELEM CKJ_ELEMENT_BITS

// clang-format off

/* ---- CDNA ---- */

/* Operands, by the logarithms of the tile's edge and of the elements in a lane. */
#define IN(edge, elements) {{LANE(0, edge)}, {ELEM(0, elements), LANE(edge, 6 - (edge))}}

static const ckj_fragment_layout
    in16[] = {IN(4, 0), IN(4, 1), IN(4, 2), IN(4, 3), IN(4, 4), IN(4, 5)},
    in32[] = {IN(5, 0), IN(5, 1), IN(5, 2), IN(5, 3), IN(5, 4), IN(5, 5)},
    out16 = {{ELEM(0, 2), LANE(4, 2)},             {LANE(0, 4)}},
    out32 = {{ELEM(0, 2), LANE(5, 1), ELEM(2, 2)}, {LANE(0, 5)}},

    /* The scaled instructions take 8-bit data in two runs of 16. */
    mx8_in16 = {{LANE(0, 4)}, {ELEM(0, 4), LANE(4, 2), ELEM(4, 1)}},
    mx8_in32 = {{LANE(0, 5)}, {ELEM(0, 4), LANE(5, 1), ELEM(4, 1)}},

    /* The chip's row 4 e + g is our row 4 g + e. */
    f64_a = {{LANE(2, 2), LANE(0, 2)}, {LANE(4, 2)}};

/* The 16x16 and 32x32 forms of one instruction, whose lanes hold 2^bits elements. */
#define MFMA(name16, name32, a, b, c, carrier, bits, cycles)                          \
    {"mfma." name16, CKJ_MMA_MFMA, a, b, c, carrier, 16, 16, 4 << (bits), cycles,       \
     &in16[bits], &in16[bits], &out16},                                                 \
    {"mfma." name32, CKJ_MMA_MFMA, a, b, c, carrier, 32, 32, 2 << (bits), 2 * (cycles), \
     &in32[bits], &in32[bits], &out32}

#define MFMA_8BIT(names, a, b) \
    MFMA("f32.16x16x32." names, "f32.32x32x16." names, a, b, CKJ_F32, CKJ_I64, 3, 16)
#define MFMA_FP8(e4m3, e5m2)                                          \
    MFMA_8BIT("fp8.fp8", e4m3, e4m3), MFMA_8BIT("fp8.bf8", e4m3, e5m2), \
    MFMA_8BIT("bf8.fp8", e5m2, e4m3), MFMA_8BIT("bf8.bf8", e5m2, e5m2)

#define MX_IN(type, edge) ((type) == CKJ_E2M1 ? &in##edge[5] : &mx8_in##edge)
#define MX_CYCLES(a, b) ((a) == CKJ_E2M1 && (b) == CKJ_E2M1 ? 16 : 32)
#define MFMA_MX(a, b)                                                                \
    {"mfma.scale.f32.16x16x128.f8f6f4", CKJ_MMA_MFMA_SCALED, a, b, CKJ_F32, CKJ_I32, \
     16, 16, 128, MX_CYCLES(a, b), MX_IN(a, 16), MX_IN(b, 16), &out16},              \
    {"mfma.scale.f32.32x32x64.f8f6f4", CKJ_MMA_MFMA_SCALED, a, b, CKJ_F32, CKJ_I32,  \
     32, 32, 64, 2 * MX_CYCLES(a, b), MX_IN(a, 32), MX_IN(b, 32), &out32}
#define MFMA_MX_WITH(a) MFMA_MX(a, CKJ_E4M3), MFMA_MX(a, CKJ_E5M2), MFMA_MX(a, CKJ_E2M1)

#define MFMA_F64(cycles)                                                      \
    {"mfma.f64.16x16x4f64", CKJ_MMA_MFMA, CKJ_F64, CKJ_F64, CKJ_F64, CKJ_F64, \
     16, 16, 4, cycles, &f64_a, &in16[0], &out16}

const ckj_mma ckj_mfma_f32[] = {
    MFMA("f32.16x16x4f32", "f32.32x32x2f32", CKJ_F32, CKJ_F32, CKJ_F32, CKJ_F32, 0, 32),
    {0},
};

const ckj_mma ckj_mfma_f64[] = {MFMA_F64(32), {0}};

const ckj_mma ckj_mfma_cdna1[] = {
    MFMA("f32.16x16x16f16", "f32.32x32x8f16", CKJ_F16, CKJ_F16, CKJ_F32, CKJ_F16, 2, 32),
    MFMA("f32.16x16x8bf16", "f32.32x32x4bf16", CKJ_BF16, CKJ_BF16, CKJ_F32, CKJ_I16, 1, 32),
    MFMA("i32.16x16x16i8", "i32.32x32x8i8", CKJ_I8, CKJ_I8, CKJ_I32, CKJ_I32, 2, 32),
    {0},
};

const ckj_mma ckj_mfma_cdna2[] = {
    MFMA("f32.16x16x16bf16.1k", "f32.32x32x8bf16.1k", CKJ_BF16, CKJ_BF16, CKJ_F32, CKJ_I16, 2, 32),
    {0},
};

const ckj_mma ckj_mfma_cdna3[] = {
    MFMA("f32.16x16x16f16", "f32.32x32x8f16", CKJ_F16, CKJ_F16, CKJ_F32, CKJ_F16, 2, 16),
    MFMA("f32.16x16x16bf16.1k", "f32.32x32x8bf16.1k", CKJ_BF16, CKJ_BF16, CKJ_F32, CKJ_I16, 2, 16),
    MFMA("i32.16x16x32.i8", "i32.32x32x16.i8", CKJ_I8, CKJ_I8, CKJ_I32, CKJ_I64, 3, 16),
    {0},
};

const ckj_mma ckj_mfma_fnuz[] = {MFMA_FP8(CKJ_E4M3FNUZ, CKJ_E5M2FNUZ), {0}};

const ckj_mma ckj_mfma_cdna4[] = {
    MFMA("f32.16x16x32.f16", "f32.32x32x16.f16", CKJ_F16, CKJ_F16, CKJ_F32, CKJ_F16, 3, 16),
    MFMA("f32.16x16x32.bf16", "f32.32x32x16.bf16", CKJ_BF16, CKJ_BF16, CKJ_F32, CKJ_BF16, 3, 16),
    MFMA("i32.16x16x64.i8", "i32.32x32x32.i8", CKJ_I8, CKJ_I8, CKJ_I32, CKJ_I32, 4, 16),
    MFMA_MX_WITH(CKJ_E4M3),
    MFMA_MX_WITH(CKJ_E5M2),
    MFMA_MX_WITH(CKJ_E2M1),
    MFMA_FP8(CKJ_E4M3, CKJ_E5M2),
    MFMA_F64(64),
    {0},
};

/* ---- RDNA ---- */

/* On gfx11 both halves of the wave hold all of A and B. The chip's row 2 e + g is our 8 g + e. */
static const ckj_fragment_layout
    gfx11_a  = {{LANE(1, 3), LANE(0, 1)}, {ELEM(0, 4)}},
    gfx11_b  = {{LANE(0, 4)},             {ELEM(0, 4)}},
    gfx12_in = {{LANE(0, 4)},             {ELEM(0, 3), LANE(4, 1)}},
    wmma_out = {{ELEM(0, 3), LANE(4, 1)}, {LANE(0, 4)}};

#define WMMA11(name, type, c, carrier) \
    {"wmma." name, CKJ_MMA_WMMA, type, type, c, carrier, 16, 16, 16, 32, &gfx11_a, &gfx11_b, &wmma_out}
#define WMMA12(name, a, b, c, carrier, cycles) \
    {"wmma." name, CKJ_MMA_WMMA, a, b, c, carrier, 16, 16, 16, cycles, &gfx12_in, &gfx12_in, &wmma_out}

const ckj_mma ckj_wmma_gfx11[] = {
    WMMA11("f32.16x16x16.f16.v8f32.v16f16", CKJ_F16, CKJ_F32, CKJ_F16),
    WMMA11("f32.16x16x16.bf16.v8f32.v16i16", CKJ_BF16, CKJ_F32, CKJ_I16),
    WMMA11("i32.16x16x16.iu8.v8i32.v4i32", CKJ_I8, CKJ_I32, CKJ_I32),
    {0},
};

const ckj_mma ckj_wmma_gfx12[] = {
    WMMA12("f32.16x16x16.f16.v8f32.v8f16", CKJ_F16, CKJ_F16, CKJ_F32, CKJ_F16, 16),
    WMMA12("f32.16x16x16.bf16.v8f32.v8i16", CKJ_BF16, CKJ_BF16, CKJ_F32, CKJ_I16, 16),
    WMMA12("i32.16x16x16.iu8.v8i32.v2i32", CKJ_I8, CKJ_I8, CKJ_I32, CKJ_I32, 8),
    WMMA12("f32.16x16x16.fp8.fp8.v8f32.v2i32", CKJ_E4M3, CKJ_E4M3, CKJ_F32, CKJ_I32, 8),
    WMMA12("f32.16x16x16.fp8.bf8.v8f32.v2i32", CKJ_E4M3, CKJ_E5M2, CKJ_F32, CKJ_I32, 8),
    WMMA12("f32.16x16x16.bf8.fp8.v8f32.v2i32", CKJ_E5M2, CKJ_E4M3, CKJ_F32, CKJ_I32, 8),
    WMMA12("f32.16x16x16.bf8.bf8.v8f32.v2i32", CKJ_E5M2, CKJ_E5M2, CKJ_F32, CKJ_I32, 8),
    {0},
};

/* ---- NVIDIA ---- */

/* A word holds 2^bits elements. B's first two words, and C's first four elements, belong to the
 * left instruction of the pair. */
#define SYNC_A(bits) {{LANE(2, 3), ELEM(bits, 1)}, {ELEM(0, bits), LANE(0, 2), ELEM((bits) + 1, 1)}}
#define SYNC_B(bits) {{LANE(2, 3), ELEM((bits) + 1, 1)}, {ELEM(0, bits), LANE(0, 2), ELEM(bits, 1)}}

static const ckj_fragment_layout
    sync_a16 = SYNC_A(1), sync_b16 = SYNC_B(1),
    sync_a8  = SYNC_A(2), sync_b8  = SYNC_B(2),
    sync_out = {{LANE(2, 3), ELEM(1, 1)}, {ELEM(0, 1), LANE(0, 2), ELEM(2, 1)}};

#define SYNC(name, type, c, carrier, k, bits)                        \
    {"mma." name, CKJ_MMA_SYNC, type, type, c, carrier, 16, 16, k, 12, \
     &sync_a##bits, &sync_b##bits, &sync_out}

const ckj_mma ckj_mma_sync[] = {
    SYNC("m16n8k16.row.col.f32.f32", CKJ_F16, CKJ_F32, CKJ_F16, 16, 16),
    SYNC("m16n8k16.row.col.bf16", CKJ_BF16, CKJ_F32, CKJ_I32, 16, 16),
    SYNC("m16n8k32.row.col.s8", CKJ_I8, CKJ_I32, CKJ_I32, 32, 8),
    {0},
};

/* ---- No matrix unit ---- */

/* A lane multiplies its own rows of A and B, each 2^bits elements long. C's elements run through
 * A's rows first. */
#define OWN_A(bits) {{ELEM(bits, 2), LANE(0, 2)}, {ELEM(0, bits)}}
#define OWN_B(bits) {{LANE(2, 3), ELEM(bits, 1)}, {ELEM(0, bits)}}

static const ckj_fragment_layout
    own_a[]   = {OWN_A(0), OWN_A(1), OWN_A(2)},
    own_b[]   = {OWN_B(0), OWN_B(1), OWN_B(2)},
    own_out   = {{ELEM(0, 2), LANE(0, 2)}, {LANE(2, 3), ELEM(2, 1)}},
    own_b64   = {.row = {LANE(2, 4)}},
    own_out64 = {{ELEM(0, 2), LANE(0, 2)}, {LANE(2, 4)}};

#define OWN(name, form, type, c, carrier, bits, cycles)              \
    {name, form, type, type, c, carrier, 16, 16, 1 << (bits), cycles, \
     &own_a[bits], &own_b[bits], &own_out}

const ckj_mma ckj_dot_wave32[] = {
    OWN("fdot2", CKJ_MMA_DOT, CKJ_F16, CKJ_F32, CKJ_F16, 1, 8),
    OWN("sdot4", CKJ_MMA_DOT, CKJ_I8, CKJ_I32, CKJ_I32, 2, 8),
    {0},
};

const ckj_mma ckj_fma_wave32[] = {
    OWN("fma.f32", CKJ_MMA_FMA, CKJ_F32, CKJ_F32, CKJ_F32, 0, 8),
    OWN("fma.f64", CKJ_MMA_FMA, CKJ_F64, CKJ_F64, CKJ_F64, 0, 128),
    {0},
};

const ckj_mma ckj_fma_wave64[] = {
    {"fma.f64", CKJ_MMA_FMA, CKJ_F64, CKJ_F64, CKJ_F64, CKJ_F64, 16, 16, 1, 32, &own_a[0], &own_b64,
     &own_out64},
    {0},
};
// clang-format on
