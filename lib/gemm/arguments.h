/* Checks a launch's arguments against the description: none may be ignored, and no tensor that the
 * launch writes may overlap another. */
#ifndef CKJ_GEMM_ARGUMENTS_H
#define CKJ_GEMM_ARGUMENTS_H

#include "lib/gemm/problem.h"

enum { CKJ_MAX_GEMM_TENSORS = 10 + 2 * CKJ_MAX_FUSED + CKJ_MAX_D };

typedef enum : uint8_t {
    CKJ_LAYOUT_A,
    CKJ_LAYOUT_B,
    CKJ_LAYOUT_C,
    CKJ_LAYOUT_PACKED_M, /* [m][blocks of k] */
    CKJ_LAYOUT_PACKED_N, /* [blocks of n][blocks of k] */
    CKJ_LAYOUT_SINGLE,
} ckj_tensor_layout;

typedef struct {
    char name[12];
    uint16_t offset; /* of its pointer in ckj_gemm_args */
    ckj_tensor_layout layout;
    uint8_t bits; /* of an element */
    uint8_t row_block_log2,
        k_block_log2; /* of a packed tensor; no k dimension if the second is 0 */
    bool is_per_group, is_per_batch;
    bool may_alias_c; /* each element is read before the same element of C is written */
} ckj_gemm_tensor;

/* The pointers that a problem takes. C and its imaginary plane come first. */
typedef struct {
    int count, output_count, unused_count;
    ckj_gemm_tensor used[CKJ_MAX_GEMM_TENSORS], unused[CKJ_MAX_GEMM_TENSORS];
    uintptr_t unused_mask[CKJ_MAX_GEMM_TENSORS]; /* by word, from `a_im` in ckj_gemm_args on */
} ckj_gemm_tensors;

void ckj_list_gemm_tensors(const ckj_problem *problem, ckj_gemm_tensors *tensors);

/* In both, `bound` is the problem's description with the launch's dynamic values in it. */
ckj_status ckj_check_gemm_arguments(const ckj_problem *problem, const ckj_gemm_tensors *tensors,
                                    const ckj_gemm_desc *bound, const ckj_gemm_args *args,
                                    ckj_error *error);
ckj_status ckj_check_gemm_overlaps(const ckj_gemm_tensors *tensors, const ckj_gemm_desc *bound,
                                   const ckj_gemm_args *args, size_t workspace_bytes,
                                   ckj_error *error);

#endif
