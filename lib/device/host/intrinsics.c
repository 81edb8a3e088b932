/* The intrinsics of AMD and NVIDIA that the host device has. To add one, write an operation and
 * give it a row; a step's operands are the call's, in order. */
#include "lib/device/host/matrix.h"

#include <float.h>
#include <fnmatch.h>
#include <math.h>

static void thread_id(wave *w, const step *s)
{
    FOR_LANES (lane, w->active)
        set_word(w, s, lane, (uint32_t)(w->index * w->chip->wave_size) + (uint32_t)lane);
}

/* Adds the bits of a mask that belong to lower lanes, in the lower or the upper half of the wave.
 */
static void count_lanes_below(wave *w, const step *s)
{
    FOR_LANES (lane, w->active) {
        const uint32_t below = (uint32_t)(((UINT64_C(1) << lane) - 1) >> (32 * s->variant));
        set_word(w, s, lane,
                 (uint32_t)__builtin_popcount(word_arg(w, s, 0, lane) & below) +
                     word_arg(w, s, 1, lane));
    }
}

static void workgroup_id(wave *w, const step *s)
{
    set_results(w, s, (strided){&w->group->id[s->variant], 0});
}

/* Kernels use it to promise that a value is uniform, which the sanitizer holds them to. */
static void read_first_lane(wave *w, const step *s)
{
    if (w->group->sanitizer)
        require_uniform(w, s, 0);
    set_results(w, s, (strided){place(w, s->args[0], first_lane(w->active)), 0});
}

static float *float_at(const wave *w, slot value, size_t lane)
{
    return place(w, value, lane);
}

static float flushed(float x)
{
    return fabsf(x) < FLT_MIN ? copysignf(0, x) : x;
}

/* The hardware's approximations are within an ulp or two of these, and flush subnormals too. */
static void reciprocal(wave *w, const step *s)
{
    FOR_LANES (lane, w->active)
        *float_at(w, s->result, lane) = flushed(1 / flushed(*float_at(w, s->args[0], lane)));
}

static void power_of_two(wave *w, const step *s)
{
    FOR_LANES (lane, w->active)
        *float_at(w, s->result, lane) =
            flushed((float)exp2((double)*float_at(w, s->args[0], lane)));
}

static void require_no_clamp(const wave *w, const step *s)
{
    if (flag_arg(w, s, 3, 0))
        fail_lane(w, s, first_lane(w->active), "the host device does not clamp dot products");
}

/* (x, y, sum, clamp). Chips with no matrix unit live on this, so it does all lanes in one go. */
static void dot_f16(wave *w, const step *s)
{
    const int lanes = w->chip->wave_size;
    float x[MAX_LANES][2], y[MAX_LANES][2], sums[MAX_LANES];
    require_no_clamp(w, s);
    decode_lanes(w, s->args[0], F16, lanes, 2, *x);
    decode_lanes(w, s->args[1], F16, lanes, 2, *y);
    copy_strided((strided){sums, 4}, lanes_of(w, s->args[2]), lanes, 4);
    for (int lane = 0; lane < lanes; lane++)
        sums[lane] += x[lane][0] * y[lane][0] + x[lane][1] * y[lane][1];
    set_results(w, s, (strided){sums, 4});
}

static void dot_i8(wave *w, const step *s)
{
    require_no_clamp(w, s);
    FOR_LANES (lane, w->active) {
        const int8_t *x = place(w, s->args[0], lane), *y = place(w, s->args[1], lane);
        const int products = x[0] * y[0] + x[1] * y[1] + x[2] * y[2] + x[3] * y[3];
        set_word(w, s, lane, word_arg(w, s, 2, lane) + (uint32_t)products);
    }
}

static uint8_t byte_of(uint64_t bytes, unsigned index)
{
    return (uint8_t)(bytes >> 8 * index);
}

static uint8_t sign_of(uint8_t byte)
{
    return byte & 0x80 ? 0xFF : 0;
}

/* 0-7 pick a byte, 8-11 the sign of a 16-bit half; 12 gives 0x00, and anything more 0xFF. */
static uint32_t pick_amd(uint64_t bytes, unsigned selector)
{
    if (selector < 8)
        return byte_of(bytes, selector);
    if (selector < 12)
        return sign_of(byte_of(bytes, 2 * (selector - 8) + 1));
    return selector == 12 ? 0 : 0xFF;
}

/* v_perm_b32: (high, low, four selectors of a byte each) */
static void permute_amd(wave *w, const step *s)
{
    FOR_LANES (lane, w->active) {
        const uint64_t bytes = (uint64_t)word_arg(w, s, 0, lane) << 32 | word_arg(w, s, 1, lane);
        uint32_t result = 0;
        for (unsigned i = 0; i < 4; i++)
            result |= pick_amd(bytes, byte_of(word_arg(w, s, 2, lane), i)) << 8 * i;
        set_word(w, s, lane, result);
    }
}

/* Three bits pick a byte, and the fourth asks for its sign instead. */
static uint32_t pick_nvidia(uint64_t bytes, unsigned selector)
{
    const uint8_t byte = byte_of(bytes, selector & 7);
    return selector & 8 ? sign_of(byte) : byte;
}

/* prmt: (low, high, four selectors of a nibble each) */
static void permute_nvidia(wave *w, const step *s)
{
    FOR_LANES (lane, w->active) {
        const uint64_t bytes = (uint64_t)word_arg(w, s, 1, lane) << 32 | word_arg(w, s, 0, lane);
        uint32_t result = 0;
        for (unsigned i = 0; i < 4; i++)
            result |= pick_nvidia(bytes, word_arg(w, s, 2, lane) >> 4 * i) << 8 * i;
        set_word(w, s, lane, result);
    }
}

/* (word, which of its bytes or pairs of bytes) */
static void widen_fp8(wave *w, const step *s)
{
    const int count = s->result.size / 4;
    const uint32_t first = count == 2 ? 2 * flag_arg(w, s, 1, 0) : word_arg(w, s, 1, 0) & 3;
    slot bytes = s->args[0];
    bytes.offset += first;
    float numbers[2 * MAX_LANES];
    decode_lanes(w, bytes, s->variant, w->chip->wave_size, count, numbers);
    set_results(w, s, (strided){numbers, s->result.size});
}

#define MATRIX(pattern, isas, run, ...)                                        \
    {                                                                          \
        pattern, isas, run, .whole_wave = true, .detail = &(const matrix_form) \
        {                                                                      \
            __VA_ARGS__                                                        \
        }                                                                      \
    }

/* A lane holds one run of k, and its results come in runs of four. */
#define MFMA(name, isas, tile, k, a, b) \
    MATRIX("amdgcn.mfma." name, isas, mfma, tile, k, a, b, (k) * (tile) / 64, 4)

/* RDNA 3 and 4 use the same names, and differ in their operands' types. */
#define WMMA3(name, type) MATRIX("amdgcn.wmma." name, RDNA3, wmma, 16, 16, type, type, 16, 1)
#define WMMA4(name, a, b, run) MATRIX("amdgcn.wmma." name, RDNA4, wmma, 16, 16, a, b, run, 8)

#define MMA_SYNC(name, k, type) \
    MATRIX("nvvm.mma." name, NVIDIA, mma_sync, 16, k, type, type, (k) / 8, 2)

/* The first row that matches counts. */
static const intrinsic intrinsics[] = {
    {"amdgcn.workitem.id.x", AMD, .run = thread_id},
    {"amdgcn.mbcnt.lo", AMD, .run = count_lanes_below},
    {"amdgcn.mbcnt.hi", AMD, .run = count_lanes_below, .variant = 1},
    {"amdgcn.workgroup.id.x", AMD, workgroup_id, .variant = 0},
    {"amdgcn.workgroup.id.y", AMD, workgroup_id, .variant = 1},
    {"amdgcn.workgroup.id.z", AMD, workgroup_id, .variant = 2},
    {"amdgcn.readfirstlane.*", AMD, .run = read_first_lane},

    {"amdgcn.raw.buffer.load.lds", CDNA, .run = buffer_load_lds},
    {"amdgcn.raw.buffer.load.[ifv][0-9]*", AMD, .run = buffer_load},
    {"amdgcn.raw.buffer.store.[ifv][0-9]*", AMD, .run = buffer_store},
    {"amdgcn.ds.read.tr16.b64.*", CDNA4, transposing_read, .whole_wave = true},

    {"amdgcn.s.barrier", AMD, .run = barrier},
    {"amdgcn.s.waitcnt", AMD & ~RDNA4, .run = wait_counts},
    {"amdgcn.s.wait.loadcnt", RDNA4, wait_queue, .variant = LOAD_QUEUE},
    {"amdgcn.s.wait.dscnt", RDNA4, wait_queue, .variant = LDS_QUEUE},
    {"amdgcn.sched.*barrier", AMD, .run = NULL},
    {"amdgcn.s.setprio", AMD, .run = NULL},
    {"amdgcn.iglp.opt", AMD, .run = NULL},

    {"amdgcn.fdot2", AMD, .run = dot_f16},
    {"amdgcn.sdot4", AMD, .run = dot_i8},
    {"amdgcn.perm", AMD, .run = permute_amd},
    {"amdgcn.rcp.f32", AMD, .run = reciprocal},
    {"amdgcn.exp2.f32", AMD, .run = power_of_two},
    {"amdgcn.cvt.f32.fp8", CDNA3 | CDNA4 | RDNA4, widen_fp8, .variant = E4M3},
    {"amdgcn.cvt.f32.bf8", CDNA3 | CDNA4 | RDNA4, widen_fp8, .variant = E5M2},
    {"amdgcn.cvt.pk.f32.fp8", CDNA3 | CDNA4 | RDNA4, widen_fp8, .variant = E4M3},
    {"amdgcn.cvt.pk.f32.bf8", CDNA3 | CDNA4 | RDNA4, widen_fp8, .variant = E5M2},

    {"amdgcn.mfma.f64.16x16x4f64", CDNA & ~CDNA1, mfma_f64, .whole_wave = true},
    MFMA("f32.16x16x4f32", CDNA, 16, 4, F32, F32),
    MFMA("f32.32x32x2f32", CDNA, 32, 2, F32, F32),
    MFMA("f32.16x16x16f16", CDNA, 16, 16, F16, F16),
    MFMA("f32.32x32x8f16", CDNA, 32, 8, F16, F16),
    MFMA("f32.16x16x32.f16", CDNA4, 16, 32, F16, F16),
    MFMA("f32.32x32x16.f16", CDNA4, 32, 16, F16, F16),
    MFMA("f32.16x16x8bf16", CDNA1 | CDNA2, 16, 8, BF16, BF16),
    MFMA("f32.32x32x4bf16", CDNA1 | CDNA2, 32, 4, BF16, BF16),
    MFMA("f32.16x16x16bf16.1k", CDNA & ~CDNA1, 16, 16, BF16, BF16),
    MFMA("f32.32x32x8bf16.1k", CDNA & ~CDNA1, 32, 8, BF16, BF16),
    MFMA("f32.16x16x32.bf16", CDNA4, 16, 32, BF16, BF16),
    MFMA("f32.32x32x16.bf16", CDNA4, 32, 16, BF16, BF16),
    MFMA("i32.16x16x16i8", CDNA1 | CDNA2, 16, 16, I8, I8),
    MFMA("i32.32x32x8i8", CDNA1 | CDNA2, 32, 8, I8, I8),
    MFMA("i32.16x16x32.i8", CDNA3 | CDNA4, 16, 32, I8, I8),
    MFMA("i32.32x32x16.i8", CDNA3 | CDNA4, 32, 16, I8, I8),
    MFMA("i32.16x16x64.i8", CDNA4, 16, 64, I8, I8),
    MFMA("i32.32x32x32.i8", CDNA4, 32, 32, I8, I8),
    MFMA("f32.16x16x32.fp8.fp8", CDNA3 | CDNA4, 16, 32, E4M3, E4M3),
    MFMA("f32.16x16x32.fp8.bf8", CDNA3 | CDNA4, 16, 32, E4M3, E5M2),
    MFMA("f32.16x16x32.bf8.fp8", CDNA3 | CDNA4, 16, 32, E5M2, E4M3),
    MFMA("f32.16x16x32.bf8.bf8", CDNA3 | CDNA4, 16, 32, E5M2, E5M2),
    MFMA("f32.32x32x16.fp8.fp8", CDNA3 | CDNA4, 32, 16, E4M3, E4M3),
    MFMA("f32.32x32x16.fp8.bf8", CDNA3 | CDNA4, 32, 16, E4M3, E5M2),
    MFMA("f32.32x32x16.bf8.fp8", CDNA3 | CDNA4, 32, 16, E5M2, E4M3),
    MFMA("f32.32x32x16.bf8.bf8", CDNA3 | CDNA4, 32, 16, E5M2, E5M2),
    MATRIX("amdgcn.mfma.scale.f32.16x16x128.*", CDNA4, mfma_scaled, 16, 128, .output_run = 4),
    MATRIX("amdgcn.mfma.scale.f32.32x32x64.*", CDNA4, mfma_scaled, 32, 64, .output_run = 4),

    WMMA3("f32.16x16x16.f16.v8f32.v16f16", F16),
    WMMA3("f32.16x16x16.bf16.v8f32.v16i16", BF16),
    WMMA3("i32.16x16x16.iu8.v8i32.v4i32", I8),
    WMMA4("f32.16x16x16.f16.v8f32.v8f16", F16, F16, 4),
    WMMA4("f32.16x16x16.bf16.v8f32.v8i16", BF16, BF16, 4),
    WMMA4("i32.16x16x16.iu8.v8i32.v2i32", I8, I8, 8),
    WMMA4("f32.16x16x16.fp8.fp8.v8f32.v2i32", E4M3, E4M3, 8),
    WMMA4("f32.16x16x16.fp8.bf8.v8f32.v2i32", E4M3, E5M2, 8),
    WMMA4("f32.16x16x16.bf8.fp8.v8f32.v2i32", E5M2, E4M3, 8),
    WMMA4("f32.16x16x16.bf8.bf8.v8f32.v2i32", E5M2, E5M2, 8),

    {"nvvm.read.ptx.sreg.tid.x", NVIDIA, .run = thread_id},
    {"nvvm.read.ptx.sreg.ctaid.x", NVIDIA, workgroup_id, .variant = 0},
    {"nvvm.read.ptx.sreg.ctaid.y", NVIDIA, workgroup_id, .variant = 1},
    {"nvvm.read.ptx.sreg.ctaid.z", NVIDIA, workgroup_id, .variant = 2},
    {"nvvm.barrier.cta.sync.aligned.all", NVIDIA, barrier, .variant = 1},

    {"nvvm.cp.async.ca.shared.global.4*", NVIDIA, async_copy, .variant = 4},
    {"nvvm.cp.async.ca.shared.global.8*", NVIDIA, async_copy, .variant = 8},
    {"nvvm.cp.async.c[ag].shared.global.16*", NVIDIA, async_copy, .variant = 16},
    {"nvvm.cp.async.commit.group", NVIDIA, .run = commit_copies},
    {"nvvm.cp.async.wait.group", NVIDIA, wait_queue, .variant = LOAD_QUEUE},
    {"nvvm.ldmatrix.sync.aligned.m8n8.x?.b16.p3", NVIDIA, load_matrices, 0, .whole_wave = true},
    {"nvvm.ldmatrix.sync.aligned.m8n8.x?.trans.b16.p3", NVIDIA, load_matrices, 1,
     .whole_wave = true},

    {"nvvm.prmt", NVIDIA, .run = permute_nvidia},
    {"nvvm.rcp.approx.ftz.f", NVIDIA, .run = reciprocal},
    {"nvvm.ex2.approx.ftz.f32", NVIDIA, .run = power_of_two},

    MMA_SYNC("m16n8k16.row.col.f32.f32", 16, F16),
    MMA_SYNC("m16n8k16.row.col.bf16", 16, BF16),
    MMA_SYNC("m16n8k32.row.col.s8", 32, I8),
};

const intrinsic *find_intrinsic(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(intrinsics); i++)
        if (fnmatch(intrinsics[i].pattern, name, 0) == 0)
            return &intrinsics[i];
    return NULL;
}
