/* The chips. Sources: AMD's instruction set guides and GPU specifications, LLVM's AMDGPU back end,
 * and NVIDIA's PTX and programming guides. docs/targets.md says which facts are unconfirmed. */
#include "ir/mma.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#define LANE CKJ_LANE_BITS
#define ZERO CKJ_ZERO_BITS
#define MMA_LISTS(...) ((const ckj_mma *const[]){__VA_ARGS__, NULL})

// clang-format off

/* Lane groups: runs of 32, 16 or 8 lanes, and AMD's two crossed patterns. */
#define R32 {0xFFFFFFFF}
#define R16 {0x0000FFFF, 0xFFFF0000}
#define R8  {0x000000FF, 0x0000FF00, 0x00FF0000, 0xFF000000}
#define X8  {0x00F0000F, 0x000F00F0, 0xF0000F00, 0x0F00F000}
#define X16 {0x0FF0F00F, 0xF00F0FF0}
#define IN_RUNS {{32, R32}, {32, R16}, {32, R8}}
#define CROSSED {{32, R32}, {32, R16}, {32, X8}}

static const ckj_shared_read read_tr16 = {
    "tr16", "ds.read.tr16.b64.v4i16", 8, CKJ_I16,
    .lane = {ZERO(2), LANE(0, 2), LANE(4, 2)}, .element = {LANE(2, 2)},
};
static const ckj_shared_read ldmatrix = {
    "ldmatrix", "ldmatrix.sync.aligned.m8n8.x4.b16.p3", 16, CKJ_I32,
    .lane = {ZERO(2), LANE(0, 3)}, .element = {ZERO(1), LANE(3, 2)},
};
static const ckj_shared_read ldmatrix_trans = {
    "ldmatrix_trans", "ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3", 16, CKJ_I32,
    .lane = {LANE(1, 2)}, .element = {LANE(0, 1), LANE(3, 2)},
};

#define AMD .isa = CKJ_ISA_AMDGPU, .simds = 4, .vector_registers = 256, .lds_write = IN_RUNS, \
            .wide_alignment = 4, .takes_order = true
#define CDNA AMD, .wave_size = 64, .matrix_registers = 256, .waits = CKJ_WAITS_GFX9, \
             .buffer_word = 0x20000, .buffer_immediate = 4095
#define RDNA AMD, .wave_size = 32, .max_waves = 16, \
             .lds_bytes = 65536, .unit_lds_bytes = 131072, .lds_granule = 1024
#define LDS_64K .lds_bytes = 65536, .unit_lds_bytes = 65536, .lds_granule = 512, .lds_read = CROSSED

static const ckj_family cdna1 = {
    "CDNA1", CDNA, LDS_64K, .max_waves = 10,
    .cache_bits = {0, 2, 1, 1}, .barrier = "s_barrier",
    .mma = MMA_LISTS(ckj_mfma_cdna1, ckj_mfma_f32, ckj_fma_wave64),
};
static const ckj_family cdna2 = {
    "CDNA2", CDNA, LDS_64K, .max_waves = 8, .unified_registers = true,
    .cache_bits = {0, 2, 1, 1}, .flushes_subnormals = true,
    .mma = MMA_LISTS(ckj_mfma_cdna2, ckj_mfma_cdna1, ckj_mfma_f32, ckj_mfma_f64),
};
static const ckj_family cdna3 = {
    "CDNA3", CDNA, LDS_64K, .max_waves = 8, .unified_registers = true,
    .cache_bits = {0, 2, 16, 17}, .direct_bytes = 4,
    .mma = MMA_LISTS(ckj_mfma_cdna3, ckj_mfma_fnuz, ckj_mfma_f32, ckj_mfma_f64),
};
static const ckj_family cdna4 = {
    "CDNA4", CDNA, .max_waves = 8, .unified_registers = true,
    .lds_bytes = 163840, .unit_lds_bytes = 163840, .lds_granule = 1280,
    .lds_read = {{64, R32}, {64, R32}, {64, X16}}, .transposing_read = &read_tr16,
    .cache_bits = {0, 2, 16, 17}, .direct_bytes = 4 | 16, .converts_bf16 = true,
    .mma = MMA_LISTS(ckj_mfma_cdna4, ckj_mfma_cdna3, ckj_mfma_f32),
};

static const ckj_family rdna2 = {
    "RDNA2", RDNA, .lds_read = CROSSED, .waits = CKJ_WAITS_GFX10,
    .buffer_word = 0x31014000, .buffer_immediate = 4095, .cache_bits = {0, 2, 5, 5},
    .mma = MMA_LISTS(ckj_dot_wave32, ckj_fma_wave32),
};
static const ckj_family rdna3 = {
    "RDNA3", RDNA, .lds_read = CROSSED, .waits = CKJ_WAITS_GFX11,
    .buffer_word = 0x31004000, .buffer_immediate = 4095, .cache_bits = {0, 2, 1, 1},
    .barrier = "s_barrier",
    .mma = MMA_LISTS(ckj_wmma_gfx11, ckj_fma_wave32),
};
static const ckj_family rdna4 = {
    "RDNA4", RDNA, .lds_read = IN_RUNS, .waits = CKJ_WAITS_SPLIT,
    .buffer_word = 0x31004000, .buffer_immediate = (1 << 23) - 1, .cache_bits = {0, 1, 16, 24},
    .barrier = "s_barrier_signal -1\\0As_barrier_wait -1",
    .min_llvm_version = CKJ_LLVM_WITH_SGPR_HAZARD_WAITS,
    .mma = MMA_LISTS(ckj_wmma_gfx12, ckj_fma_wave32),
};

#define NVIDIA                                                                                 \
    .isa = CKJ_ISA_PTX, .wave_size = 32, .simds = 4, .vector_registers = 255,                  \
    .lds_granule = 128, .lds_read = IN_RUNS, .lds_write = IN_RUNS, .matrix_read = &ldmatrix,   \
    .transposing_read = &ldmatrix_trans, .direct_bytes = 4 | 8 | 16, .direct_scatters = true,  \
    .wide_alignment = 16, .waits = CKJ_WAITS_GROUPS, .converts_bf16 = true,                    \
    .mma = MMA_LISTS(ckj_mma_sync, ckj_fma_wave32)

static const ckj_family ampere = {
    .name = "Ampere", NVIDIA, .max_waves = 16,
    .lds_bytes = 163 * 1024, .unit_lds_bytes = 163 * 1024};
static const ckj_family hopper = {
    .name = "Hopper", NVIDIA, .max_waves = 16,
    .lds_bytes = 227 * 1024, .unit_lds_bytes = 227 * 1024};
static const ckj_family geforce = {
    .name = "GeForce", NVIDIA, .max_waves = 12,
    .lds_bytes = 99 * 1024, .unit_lds_bytes = 99 * 1024};

static const ckj_target targets[] = {
    /* name,    family,  registers, granule, units, dies,   GHz,  TB/s,   L2 */
    {"gfx908",  &cdna1,       256,       4,   120,    1,   1.5,  1.23,    8},
    {"gfx90a",  &cdna2,       512,       8,   110,    1,   1.7,   1.6,    8},
    {"gfx942",  &cdna3,       512,       8,   304,    8,   2.1,   5.3,    4},
    {"gfx950",  &cdna4,       512,       8,   256,    8,   2.4,   8.0,    4},
    {"gfx1030", &rdna2,      1024,      16,    40,    1,  2.25, 0.512,    4},
    {"gfx1031", &rdna2,      1024,      16,    20,    1,   2.6, 0.384,    3},
    {"gfx1032", &rdna2,      1024,      16,    16,    1,   2.6, 0.256,    2},
    {"gfx1033", &rdna2,      1024,      16,     4,    1,   1.6, 0.088,    1},
    {"gfx1034", &rdna2,      1024,      16,     8,    1,   2.8, 0.144,    1},
    {"gfx1035", &rdna2,      1024,      16,     6,    1,   2.4, 0.102,    2},
    {"gfx1036", &rdna2,      1024,      16,     1,    1,   2.2, 0.083, 0.25},
    {"gfx1100", &rdna3,      1536,      24,    48,    1,   2.5,  0.96,    6},
    {"gfx1101", &rdna3,      1536,      24,    30,    1,   2.4, 0.624,    4},
    {"gfx1102", &rdna3,      1024,      16,    16,    1,  2.65, 0.288,    2},
    {"gfx1103", &rdna3,      1024,      16,     6,    1,   2.7,  0.09,    2},
    {"gfx1150", &rdna3,      1024,      16,     8,    1,   2.9,  0.12,    2},
    {"gfx1151", &rdna3,      1536,      24,    20,    1,   2.9, 0.256,    2},
    {"gfx1152", &rdna3,      1024,      16,     4,    1,   3.0,  0.12,    1},
    {"gfx1153", &rdna3,      1024,      16,     2,    1,   2.8,  0.12,    1},
    {"gfx1200", &rdna4,      1536,      24,    16,    1,   3.1,  0.32,    4},
    {"gfx1201", &rdna4,      1536,      24,    32,    1,  2.97,  0.64,    8},
    {"sm_80",   &ampere,      512,       8,   108,    1,  1.41,  1.56,   40},
    {"sm_86",   &geforce,     512,       8,    82,    1, 1.695, 0.936,    6},
    {"sm_89",   &geforce,     512,       8,   128,    1,  2.52, 1.008,   72},
    {"sm_90",   &hopper,      512,       8,   132,    1, 1.755,  3.35,   50},
    {"sm_120",  &geforce,     512,       8,   170,    1,  2.41, 1.792,   96},
};
// clang-format on

const char *ckj_target_name(size_t index)
{
    return index < COUNT_OF(targets) ? targets[index].name : NULL;
}

ckj_status ckj_target_find(const char *name, const ckj_target **target, ckj_error *error)
{
    const size_t length = name ? strcspn(name, ":") : 0;
    for (const ckj_target *t = targets; name && t < targets + COUNT_OF(targets); t++) {
        if (strncasecmp(t->name, name, length) == 0 && !t->name[length]) {
            *target = t;
            return CKJ_OK;
        }
    }
    char known[COUNT_OF(targets) * 16];
    for (size_t i = 0, used = 0; i < COUNT_OF(targets); i++)
        used += (size_t)snprintf(known + used, sizeof known - used, " %s", targets[i].name);
    return ckj_fail(error, CKJ_INVALID, "unknown target '%.40s'; the targets are%s",
                    name ? name : "", known);
}

const ckj_mma *ckj_target_mma(const ckj_target *target, size_t index)
{
    for (const ckj_mma *const *list = target->family->mma; *list; list++)
        for (const ckj_mma *mma = *list; mma->k; mma++)
            if (index-- == 0)
                return mma;
    return NULL;
}

bool ckj_target_has(const ckj_target *target, const ckj_mma *mma)
{
    for (const ckj_mma *const *list = target->family->mma; *list; list++)
        for (const ckj_mma *row = *list; row->k; row++)
            if (row == mma)
                return true;
    return false;
}

const ckj_mma *ckj_target_mma_for(const ckj_target *target, ckj_type a, ckj_type b, int edge,
                                  int depth)
{
    for (const ckj_mma *const *list = target->family->mma; *list; list++)
        for (const ckj_mma *mma = *list; mma->k; mma++)
            if (mma->a_type == a && mma->b_type == b && mma->m == edge && depth % mma->k == 0)
                return mma;
    return NULL;
}

int ckj_target_occupancy(const ckj_target *target, int threads, int registers, int lds_bytes)
{
    const ckj_family *family = target->family;
    if (lds_bytes > family->lds_bytes)
        return 0;
    const int64_t waves = ceil_div(threads, family->wave_size);
    const int64_t allotted = round_up(max64(registers, 1), target->register_granule);
    int64_t groups =
        min64(family->max_waves, target->register_file / allotted) * family->simds / waves;
    if (lds_bytes)
        groups = min64(groups, family->unit_lds_bytes / round_up(lds_bytes, family->lds_granule));
    return (int)ceil_div(groups * waves, family->simds);
}

int ckj_bits_value(const ckj_bits *fields, int lane, int element)
{
    int value = 0;
    for (int shift = 0; fields->source != CKJ_BITS_END; shift += fields++->count) {
        const int source = fields->source == CKJ_BITS_LANE ? lane : element;
        if (fields->source != CKJ_BITS_ZERO)
            value |= (source >> fields->first & ((1 << fields->count) - 1)) << shift;
    }
    return value;
}

int ckj_bits_elements(const ckj_bits *fields)
{
    int count = 1;
    for (; fields->source != CKJ_BITS_END; fields++)
        if (fields->source == CKJ_BITS_ELEMENT)
            count <<= fields->count;
    return count;
}

int ckj_bits_run(const ckj_bits *fields)
{
    int count = 1;
    for (; fields->source == CKJ_BITS_ELEMENT; fields++)
        count <<= fields->count;
    return count;
}

int ckj_fragment_elements(const ckj_fragment_layout *layout)
{
    return ckj_bits_elements(layout->row) * ckj_bits_elements(layout->col);
}
