/* A GEMM's description after checking, and the kernels that can be generated from it. */
#ifndef CKJ_GEMM_PROBLEM_H
#define CKJ_GEMM_PROBLEM_H

#include "ir/target.h"

#include <ckjit/gemm.h>
#include <ckjit/kernel.h>
#include <float.h>
#include <math.h>

enum {
    CKJ_SCALE_BLOCK_SIZE = 128,
    CKJ_MX_BLOCK_SIZE = 32,
    CKJ_LANE_ROWS = 16, /* the columns of B that lane order interleaves, 16 bytes at a time */

    /* What a fast kernel assumes of a dynamic k and of leading dimensions that are not constants,
     * so that its offsets within a tile fit 31 bits. */
    CKJ_FAST_MAX_K = 1 << 24,
    CKJ_FAST_MAX_LD = 1 << 19,
};

/* Holds no pointers and no padding, and what is unused is zero: equal problems have equal bytes.
 *
 * In `desc`, the pointers are NULL and the plan is zero; batch is at least 1; alpha and beta are
 * CKJ_SCALAR_EXACT or _DYNAMIC; k_block is set if it applies; group is 0 for the whole column.
 * A leading dimension or stride is its value, CKJ_DYNAMIC, or CKJ_PACKED where it follows from a
 * dynamic size; a stride of 0 is 0. Pre-shuffled B is column-major with an ld of CKJ_PACKED.
 *
 * `align` is what the kernel may assume. With 16, pointers, dynamic leading dimensions and dynamic
 * strides are multiples of 16 bytes, as is any dynamic size along which a matrix is contiguous, and
 * the CKJ_FAST_ limits hold unless `is_large`. With less, pointers are multiples of that or of
 * their element, and nothing is assumed of dynamic values. */
typedef struct {
    ckj_gemm_desc desc;
    ckj_d_tensor d[CKJ_MAX_D];
    ckj_formula a_formula, b_formula, epilogue; /* count is 0 where there is none */
    int16_t view_bytes[2]; /* of one load of A and of B, where a caller's view stands for it */
    int16_t may_spill;     /* set if no plan fits the registers: slow is better than refused */
    uint16_t is_large;     /* the kernel takes every legal dynamic size and leading dimension */
} ckj_problem;

enum { CKJ_PACKED = -3 };

/* What holds of every checked problem, and of every launch. */
enum { CKJ_MAX_SIZE = INT32_MAX, CKJ_MAX_GROUPS = 4096 }; /* the first: m, n, k and batch */
constexpr int64_t CKJ_MAX_STRIDE = INT64_C(1) << 40;      /* and leading dimension, in elements */
constexpr int64_t CKJ_MAX_SPAN = INT64_C(1) << 44; /* the elements from a tensor's first to last */

/* The largest k at which a sum of i8 products cannot overflow i32. A complex sum has two products
 * for each k. */
static inline int64_t ckj_get_max_i32_sum_k(const ckj_gemm_desc *desc)
{
    return (desc->complex_storage ? 1 << 16 : 1 << 17) - 1;
}

static inline bool ckj_has_integer_sums(const ckj_gemm_desc *desc)
{
    return desc->a.type == CKJ_I8 && desc->scale != CKJ_SCALE_BLOCK;
}

/* The type of the finished sums, block scales included. Integer sums that could overflow i32 are
 * held in f64, which is exact for any legal k. */
ckj_type ckj_sum_type(const ckj_problem *problem);

static inline bool ckj_overflows_f32(double x)
{
    return fabs(x) > FLT_MAX && fabs(x) <= DBL_MAX;
}

/* CKJ_F32 or CKJ_F64: the type in which everything after the sum is computed. */
ckj_type ckj_get_epilogue_type(const ckj_problem *problem);

/* Checks a description, and resolves its defaults. An `align` of 0 becomes 16. */
ckj_status ckj_problem_from_desc(const ckj_gemm_desc *desc, ckj_problem *problem, ckj_error *error);

#endif
