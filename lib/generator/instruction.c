/* Which matrix instruction computes a problem: the operands' own if the chip has it, else that of
 * the narrowest type that holds them exactly. */
#include "lib/generator/shape.h"

#include "ir/kernel.h"

/* Whether the matrix unit sees every number of a stored type unchanged as a `wider` one. */
static bool holds(ckj_type wider, ckj_type stored, const ckj_family *family)
{
    if (wider == stored || wider == CKJ_F32)
        return true;
    const bool tiny = ckj_types[stored].bias + ckj_types[stored].mantissa > ckj_types[CKJ_F16].bias;
    return ckj_types[stored].bits <= 8 && !(wider == CKJ_F16 && tiny && family->flushes_subnormals);
}

/* Half of any OCP E4M3 number is an FNUZ one. */
static ckj_type halved(ckj_type type)
{
    return type == CKJ_E4M3 ? CKJ_E4M3FNUZ : type;
}

const ckj_mma *ckj_choose_mma(const ckj_gemm_desc *desc, const ckj_target *target, int edge,
                              int tile_k)
{
    const ckj_type a = desc->a.type, b = desc->b.type == CKJ_U4 ? a : desc->b.type;
    const bool mx = desc->scale == CKJ_SCALE_MX;
    edge = edge ? edge : 16;
    const ckj_mma *mma = ckj_target_mma_for(target, a, b, edge, tile_k);
    if (!mma && !mx && (a == CKJ_E4M3 || b == CKJ_E4M3))
        mma = ckj_target_mma_for(target, halved(a), halved(b), edge, tile_k);
    if (mma && (!mx || mma->form == CKJ_MMA_MFMA_SCALED))
        return mma;
    if (a == CKJ_I8 || a == CKJ_F64 || (a == b && !mx && ckj_target_mma_for(target, a, b, 16, 0)))
        return NULL;
    /* An MX scale is applied before the product, and f16 lacks the range for that. */
    static const ckj_type wider[] = {CKJ_F16, CKJ_BF16, CKJ_F32};
    for (size_t i = mx; i < COUNT_OF(wider); i++)
        if (holds(wider[i], a, target->family) && holds(wider[i], b, target->family) &&
            ckj_target_mma_for(target, wider[i], wider[i], 16, 0))
            return ckj_target_mma_for(target, wider[i], wider[i], edge, tile_k);
    return NULL;
}

/* Eight-bit floats widen to normal numbers, unless an MX scale makes them smaller. */
const ckj_mma *ckj_choose_exact_mma(const ckj_gemm_desc *desc, const ckj_target *target,
                                    const ckj_mma *mma)
{
    const bool has_subnormals = ckj_types[desc->a.type].bits == 16 ||
                                ckj_types[desc->b.type].bits == 16 || desc->scale == CKJ_SCALE_MX;
    return has_subnormals && !(desc->flags & CKJ_FLUSH_SUBNORMALS) ? ckj_find_exact_mma(target, mma)
                                                                   : NULL;
}

bool ckj_has_long_loop(const ckj_gemm_desc *desc, const ckj_mma *mma)
{
    const bool converts =
        desc->a.type != mma->a_type || (desc->b.type != mma->b_type && desc->b.type != CKJ_U4);
    return ckj_mma_is_in_lanes(mma) || (converts && mma->form == CKJ_MMA_WMMA);
}
