/* The rules of a GEMM description, one feature to a function and one rule to a line. The first
 * function makes every enumeration safe to use as an index. */
#include "lib/gemm/rules.h"

#include <string.h>

#define REQUIRE(condition, ...)                               \
    do {                                                      \
        if (!(condition))                                     \
            return ckj_fail(error, CKJ_INVALID, __VA_ARGS__); \
    } while (0)

/* Sets of types, as masks. */
enum {
    HALVES = 1 << CKJ_F16 | 1 << CKJ_BF16,
    OCP_FP8 = 1 << CKJ_E4M3 | 1 << CKJ_E5M2,
    FP8 = OCP_FP8 | 1 << CKJ_E4M3FNUZ | 1 << CKJ_E5M2FNUZ,
    NIBBLES = 1 << CKJ_U4 | 1 << CKJ_E2M1,
    MX = OCP_FP8 | 1 << CKJ_E2M1,
    MIXABLE = HALVES | FP8 | 1 << CKJ_F32 | 1 << CKJ_E2M1,
    COMPLEX = HALVES | 1 << CKJ_F32 | 1 << CKJ_F64 | 1 << CKJ_I8,
    INPUTS = MIXABLE | COMPLEX,
    OUTPUTS = COMPLEX | FP8 | 1 << CKJ_I32,
    ATOMIC_MAX = 1 << CKJ_F32 | 1 << CKJ_F64 | 1 << CKJ_I32,
    ATOMIC_ADD = ATOMIC_MAX | HALVES,
    PRESHUFFLED = HALVES | FP8 | NIBBLES | 1 << CKJ_I8,
};

enum { MAX_SPLITS = 1024, MAX_TILE = 4096, MAX_SPARE = 512 };

static bool in(ckj_type type, int set)
{
    return ckj_is_type(type) && (set >> type & 1);
}

static bool both_in(const ckj_gemm_desc *desc, int set)
{
    return in(desc->a.type, set) && in(desc->b.type, set);
}

static const char *name(ckj_type type)
{
    return ckj_is_type(type) ? ckj_types[type].name : "(no type)";
}

static ckj_status check_enumerations(const ckj_gemm_desc *desc, ckj_error *error)
{
    static const ckj_gemm_desc zero;
    REQUIRE(memcmp(desc->reserved, zero.reserved, sizeof zero.reserved) == 0,
            "the description's reserved words must be zero");
    REQUIRE((unsigned)(desc->a.order | desc->b.order | desc->c.order) <= CKJ_COL_MAJOR,
            "an order must be CKJ_ROW_MAJOR or CKJ_COL_MAJOR");
    REQUIRE(desc->flags < 2 * CKJ_FLUSH_SUBNORMALS, "flags 0x%x has unknown bits", desc->flags);
    REQUIRE((unsigned)desc->complex_storage <= CKJ_INTERLEAVED, "complex_storage is unknown");
    REQUIRE((unsigned)desc->scale <= CKJ_SCALE_MX, "scale is unknown");
    REQUIRE((unsigned)desc->store <= CKJ_ATOMIC_MAX, "store is unknown");
    REQUIRE(desc->align == 0 || is_pow2(desc->align), "align is %d, but must be a power of two",
            desc->align);
    return CKJ_OK;
}

static ckj_status check_types(const ckj_gemm_desc *desc, ckj_error *error)
{
    const ckj_type a = desc->a.type, b = desc->b.type;
    REQUIRE(in(a, INPUTS), "a cannot be of type %s", name(a));
    REQUIRE(in(b, INPUTS | NIBBLES), "b cannot be of type %s", name(b));
    REQUIRE(in(desc->c.type, OUTPUTS), "c cannot be of type %s", name(desc->c.type));
    REQUIRE(b != CKJ_U4 || in(a, HALVES), "u4 weights need a of type f16 or bf16, not %s", name(a));
    REQUIRE(b == CKJ_U4 || a == b || both_in(desc, MIXABLE),
            "a of type %s cannot be multiplied by b of type %s: f64 and i8 do not mix with others",
            name(a), name(b));
    REQUIRE(!in(a, NIBBLES) || desc->a.order == CKJ_ROW_MAJOR,
            "a of type %s must be contiguous along k, which is row-major", name(a));
    REQUIRE(!in(b, NIBBLES) || desc->b.order == CKJ_COL_MAJOR,
            "b of type %s must be contiguous along k, which is column-major", name(b));
    return CKJ_OK;
}

static ckj_status check_scales(const ckj_gemm_desc *desc, ckj_error *error)
{
    const bool weights = desc->b.type == CKJ_U4;
    REQUIRE(!weights || !desc->scale, "u4 weights have their own scales: set group, not scale");
    REQUIRE(weights || !desc->group, "group needs b of type u4");
    REQUIRE(weights || !(desc->flags & CKJ_ZERO_POINTS), "zero points need b of type u4");
    REQUIRE(!desc->group || (is_pow2(desc->group) && desc->group >= 32),
            "group is %d, but must be a power of two from 32 up, or 0 for the whole column",
            desc->group);
    REQUIRE(desc->scale == CKJ_SCALE_MX || (desc->a.type != CKJ_E2M1 && desc->b.type != CKJ_E2M1),
            "type e2m1 needs MX scales");
    REQUIRE(desc->scale != CKJ_SCALE_MX || both_in(desc, MX),
            "MX scales need a and b of type e2m1, e4m3 or e5m2");
    REQUIRE(desc->scale != CKJ_SCALE_BLOCK || both_in(desc, FP8 | 1 << CKJ_I8),
            "block scales need a and b of an fp8 type or i8");
    return CKJ_OK;
}

ckj_status ckj_check_preshuffle(const ckj_gemm_desc *desc, ckj_error *error)
{
    REQUIRE((unsigned)desc->preshuffle <= CKJ_TILE_MAJOR, "preshuffle is unknown");
    REQUIRE(!desc->preshuffle || in(desc->b.type, PRESHUFFLED),
            "b of type %s cannot be pre-shuffled: that takes 4, 8 or 16 bits", name(desc->b.type));
    if (!desc->k_block)
        return CKJ_OK;
    REQUIRE(desc->preshuffle == CKJ_TILE_MAJOR, "k_block needs a tile-major pre-shuffle");
    const int64_t bytes = (int64_t)desc->k_block * ckj_types[desc->b.type].bits / 8;
    REQUIRE(is_pow2(desc->k_block) && bytes >= 16 && bytes <= 1024,
            "k_block is %d, but must be a power of two that takes 16 to 1024 bytes", desc->k_block);
    return CKJ_OK;
}

static ckj_status check_fusion(const ckj_gemm_desc *desc, ckj_error *error)
{
    REQUIRE(!desc->a_formula || !in(desc->a.type, NIBBLES), "a_formula cannot take a 4-bit type");
    REQUIRE(!desc->b_formula || !in(desc->b.type, NIBBLES), "b_formula cannot take a 4-bit type");
    REQUIRE(!desc->b_formula || !desc->preshuffle, "b_formula cannot take a pre-shuffled b");
    return CKJ_OK;
}

static ckj_status check_d_tensors(const ckj_gemm_desc *desc, ckj_error *error)
{
    REQUIRE(desc->d_count >= 0 && desc->d_count <= CKJ_MAX_D,
            "d_count is %d, but must be from 0 to %d", desc->d_count, CKJ_MAX_D);
    REQUIRE(!desc->d_count || desc->d, "d_count is %d, but d is NULL", desc->d_count);
    REQUIRE(!desc->d_count || desc->epilogue, "d tensors need an epilogue that reads them");
    for (int i = 0; i < desc->d_count; i++) {
        const ckj_d_tensor *d = &desc->d[i];
        REQUIRE(!d->type || in(d->type, OUTPUTS), "d%d cannot be of type %s", i, name(d->type));
        REQUIRE((unsigned)d->shape <= CKJ_PER_TENSOR, "the shape of d%d is unknown", i);
    }
    return CKJ_OK;
}

static ckj_status check_store(const ckj_gemm_desc *desc, ckj_error *error)
{
    const ckj_type c = desc->c.type;
    REQUIRE(desc->store != CKJ_ATOMIC_ADD || in(c, ATOMIC_ADD),
            "an atomic add needs c of type f16, bf16, f32, f64 or i32, not %s", name(c));
    REQUIRE(desc->store != CKJ_ATOMIC_MAX || in(c, ATOMIC_MAX),
            "an atomic maximum needs c of type f32, f64 or i32, not %s", name(c));
    if (!(desc->flags & CKJ_ATOMIC_SPLIT))
        return CKJ_OK;
    REQUIRE(in(c, ATOMIC_ADD), "an atomic split needs c of type f16, bf16, f32, f64 or i32, not %s",
            name(c));
    REQUIRE(!desc->epilogue && desc->store == CKJ_SET,
            "an atomic split takes no epilogue, and only the default store");
    REQUIRE(!(desc->flags & CKJ_BATCH_INVARIANT),
            "an atomic split cannot be batch-invariant: its bits vary from launch to launch");
    return CKJ_OK;
}

static ckj_status check_complex(const ckj_gemm_desc *desc, ckj_error *error)
{
    if (!desc->complex_storage) {
        REQUIRE(!(desc->flags & (CKJ_CONJUGATE_A | CKJ_CONJUGATE_B)),
                "conjugation needs a complex GEMM");
        REQUIRE(desc->alpha.im == 0 && desc->beta.im == 0,
                "a complex alpha or beta needs a complex GEMM");
        return CKJ_OK;
    }
    REQUIRE(desc->a.type == desc->b.type && in(desc->a.type, COMPLEX),
            "a complex GEMM needs a and b of one type: f16, bf16, f32, f64 or i8");
    REQUIRE(!desc->scale, "a complex GEMM takes no scales");
    REQUIRE(!desc->preshuffle, "a complex GEMM takes no pre-shuffled b");
    REQUIRE(!desc->a_formula && !desc->b_formula && !desc->epilogue,
            "a complex GEMM takes no epilogue or operand formula");
    REQUIRE(desc->store == CKJ_SET || desc->store == CKJ_ACCUMULATE,
            "a complex GEMM takes no atomic store");
    return CKJ_OK;
}

static ckj_status check_groups(const ckj_gemm_desc *desc, ckj_error *error)
{
    REQUIRE(desc->groups >= 0 && desc->groups <= CKJ_MAX_GROUPS,
            "groups is %d, but must be from 0 to %d", desc->groups, CKJ_MAX_GROUPS);
    REQUIRE(!desc->groups || desc->batch == 0 || desc->batch == 1, "groups need a batch of 1");
    REQUIRE(!desc->groups || desc->plan.split_k <= 1, "groups need a split_k of 1");
    return CKJ_OK;
}

ckj_status ckj_check_features(const ckj_gemm_desc *desc, ckj_error *error)
{
    CKJ_TRY(check_enumerations(desc, error));
    CKJ_TRY(check_types(desc, error));
    CKJ_TRY(check_complex(desc, error));
    CKJ_TRY(check_scales(desc, error));
    CKJ_TRY(ckj_check_preshuffle(desc, error));
    CKJ_TRY(check_fusion(desc, error));
    CKJ_TRY(check_d_tensors(desc, error));
    CKJ_TRY(check_store(desc, error));
    return check_groups(desc, error);
}

static bool all_up_to(int32_t limit, int32_t x, int32_t y, int32_t z)
{
    return min64(x, min64(y, z)) >= 0 && max64(x, max64(y, z)) <= limit;
}

ckj_status ckj_check_wishes(const ckj_gemm_desc *desc, ckj_error *error)
{
    static const ckj_plan zero;
    const ckj_plan *plan = &desc->plan;
    REQUIRE(memcmp(plan->reserved, zero.reserved, sizeof zero.reserved) == 0,
            "the plan's reserved words must be zero");
    REQUIRE(all_up_to(MAX_TILE, plan->tile_m, plan->tile_n, plan->tile_k),
            "the tile is %dx%dx%d, but its sides must be from 1 to %d", plan->tile_m, plan->tile_n,
            plan->tile_k, MAX_TILE);
    REQUIRE(all_up_to(32, plan->waves_m, plan->waves_n, plan->stages),
            "waves and stages must be from 1 to 32");
    REQUIRE(plan->mma == 0 || plan->mma == 16 || plan->mma == 32, "mma is %d, but must be 16 or 32",
            plan->mma);
    REQUIRE(plan->split_k >= 0 && plan->split_k <= MAX_SPLITS,
            "split_k is %d, but must be from 1 to %d", plan->split_k, MAX_SPLITS);
    REQUIRE(plan->split_k <= 1 || !(desc->flags & CKJ_NO_WORKSPACE) ||
                (desc->flags & CKJ_ATOMIC_SPLIT),
            "split_k needs a workspace or an atomic split");
    REQUIRE(plan->spare >= 0 && plan->spare <= MAX_SPARE, "spare is %d, but must be from 0 to %d",
            plan->spare, MAX_SPARE);
    REQUIRE((unsigned)plan->ordering <= CKJ_GROUPS, "the plan's ordering is unknown");
    REQUIRE((unsigned)plan->lds <= CKJ_LINEAR, "the plan's LDS layout is unknown");
    REQUIRE(memchr(plan->pipeline, 0, sizeof plan->pipeline), "the pipeline's name has no end");
    return CKJ_OK;
}
