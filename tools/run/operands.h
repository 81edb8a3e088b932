/* All the tensors of one problem, on the device and mirrored on the host. Inputs lie in NaN, and C
 * between guards; a C that the problem does not read starts as NaN too. */
#ifndef CKJ_RUN_OPERANDS_H
#define CKJ_RUN_OPERANDS_H

#include "tools/run/tensor.h"

/* A matrix's imaginary plane, and the tensors that are fused with it, follow it. */
enum { IMAGINARY = 1, FUSED = 2 };
enum {
    TENSOR_A = 0,
    TENSOR_B = TENSOR_A + FUSED + CKJ_MAX_FUSED,
    TENSOR_C = TENSOR_B + FUSED + CKJ_MAX_FUSED,
    TENSOR_D = TENSOR_C + FUSED,
    TENSOR_SCALE_A = TENSOR_D + CKJ_MAX_D,
    TENSOR_SCALE_B = TENSOR_SCALE_A + 1,
    TENSOR_ZERO_B = TENSOR_SCALE_B + 1,
    TENSOR_GROUP_ROWS = TENSOR_ZERO_B + 1,
    TENSOR_PACKED_B = TENSOR_GROUP_ROWS + 1,
    TENSOR_COUNT = TENSOR_PACKED_B + 1,
};

typedef struct {
    uint64_t seed;
    bool misalign;  /* pointers are aligned to their element only */
    bool for_speed; /* otherwise as an allocator would align them, whatever the problem promises */
    bool unguarded; /* each tensor is an allocation of its exact size, for the sanitizer */
    bool for_files; /* C starts as zeros, and all its padding is copied back */
} operand_options;

typedef struct {
    ckj_context *context;
    const ckj_gemm_case *problem;
    operand_options options;
    tensor tensors[TENSOR_COUNT];
    ckj_gemm_args args;    /* set by operands_upload; without a workspace */
    int64_t rows_in_use;   /* m, or what the groups add up to; likewise */
    int64_t scale_block_k; /* the k that share a scale */
    int64_t scale_block_n;
} operands;

/* Allocates the tensors and draws their elements, which the caller may then change in the mirrors.
 * The problem must outlive them. Free them even on failure. */
ckj_status operands_create(operands *o, ckj_context *context, const ckj_gemm_case *problem,
                           operand_options options, ckj_error *error);
void operands_free(operands *o);

/* The tensor that the command line calls `name`. */
ckj_status operands_find(operands *o, const char *name, tensor **found, ckj_error *error);

/* Packs B if the problem wants it so, and copies every input to the device. */
ckj_status operands_upload(operands *o, ckj_error *error);

/* Allocates a tensor of plain bytes, guarded and aligned as the options say. */
ckj_status operands_allocate_bytes(const operands *o, const char *name, size_t bytes, tensor *t,
                                   ckj_error *error);

/* Whether the result depends on what C holds before the launch. */
static inline bool operands_read_c(const operands *o)
{
    return o->problem->args.beta != 0 || o->problem->args.beta_im != 0 || o->problem->desc.store;
}

static inline bool is_present(const tensor *t)
{
    return t->name[0] != 0;
}

#endif
