/* The lists of matrix instructions that the chip families of target.c are made from. */
#ifndef CKJ_IR_MMA_H
#define CKJ_IR_MMA_H

#include "ir/target.h"

extern const ckj_mma ckj_mfma_f32[], ckj_mfma_f64[], ckj_mfma_cdna1[], ckj_mfma_cdna2[],
    ckj_mfma_cdna3[], ckj_mfma_fnuz[], ckj_mfma_cdna4[];
extern const ckj_mma ckj_wmma_gfx11[], ckj_wmma_gfx12[], ckj_mma_sync[];
extern const ckj_mma ckj_dot_wave32[], ckj_fma_wave32[], ckj_fma_wave64[];

#endif
