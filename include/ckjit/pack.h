/* Getting weights ready on the host: conversion, import and pre-shuffling. These need no context,
 * are thread-safe, and take buffers that do not overlap, at any alignment. docs/problems.md gives
 * the packed formats, which no later release will change. */
#ifndef CKJIT_PACK_H
#define CKJIT_PACK_H

#include <ckjit/gemm.h>

/* Converts `count` elements. Rounds to nearest even; integers and floats of 8 bits or fewer
 * saturate, and NaN becomes 0 in a type that has none. Four-bit types go two to a byte. */
CKJ_API ckj_status ckj_from_floats(ckj_type type, const float *from, void *to, size_t count,
                                   ckj_error *error);
CKJ_API ckj_status ckj_to_floats(ckj_type type, const void *from, float *to, size_t count,
                                 ckj_error *error);

/* These read a description's n and k, which must be constants, b's type, order and ld, preshuffle
 * and k_block. They handle one matrix: pack a batch or the groups one after another. */
CKJ_API ckj_status ckj_packed_bytes(const ckj_gemm_desc *desc, size_t *bytes, ckj_error *error);
CKJ_API ckj_status ckj_pack_b(const ckj_gemm_desc *desc, const void *plain, void *packed,
                              ckj_error *error);

/* How other libraries store four-bit weights. */
typedef enum ckj_u4_format {
    CKJ_CK_PK_I4,          /* bytes [n][k/2], the even k in the high nibble */
    CKJ_CK_PK_I4_PERMUTED, /* words [n][k/8], holding k = 0 2 4 6 1 3 5 7 from the lowest nibble */
    CKJ_GPTQ,              /* words [k/8][n]; words of zero points are less 0x11111111 */
    CKJ_GPTQ_V2,           /* the same, with zero points as they are */
    CKJ_AWQ,               /* words [k][n/8], holding n = 0 2 4 6 1 3 5 7 from the lowest nibble */
} ckj_u4_format;

/* Writes plain CKJ_U4 weights: column-major, n * k / 2 bytes. */
CKJ_API ckj_status ckj_import_weights(ckj_u4_format format, int64_t n, int64_t k, const void *from,
                                      void *to, ckj_error *error);

/* Writes zero_b, [n][groups], from GPTQ's or AWQ's qzeros, words [groups][n/8]. */
CKJ_API ckj_status ckj_import_zeros(ckj_u4_format format, int64_t n, int64_t groups,
                                    const void *from, uint8_t *to, ckj_error *error);

/* Writes scale_b, [n][groups]. GPTQ and AWQ store [groups][n], and CK [n][groups]. `from_type` is
 * the checkpoint's type and `to_type` is A's; each is CKJ_F16 or CKJ_BF16. */
CKJ_API ckj_status ckj_import_scales_as(ckj_u4_format format, int64_t n, int64_t groups,
                                        ckj_type from_type, const void *from, ckj_type to_type,
                                        void *to, ckj_error *error);

/* The same for scales that already have A's type. */
CKJ_API ckj_status ckj_import_scales(ckj_u4_format format, int64_t n, int64_t groups,
                                     const void *from, void *to, ckj_error *error);

#endif
