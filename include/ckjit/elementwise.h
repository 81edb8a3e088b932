/* output = formula(inputs), element by element, over strided tensors that share one shape.
 * Describe it, prepare it once, launch it often. */
#ifndef CKJIT_ELEMENTWISE_H
#define CKJIT_ELEMENTWISE_H

#include <ckjit/gemm.h>

enum { CKJ_MAX_DIMS = 8, CKJ_MAX_INPUTS = 8 };

/* A stride counts elements, or is CKJ_BROADCAST or CKJ_DYNAMIC. By default it steps over the next
 * dimension that is not broadcast, and is 1 if there is none. */
typedef struct ckj_tensor {
    ckj_type type; /* of 8 bits or more; default for an input: the output's */
    int64_t strides[CKJ_MAX_DIMS];
} ckj_tensor;

typedef struct ckj_elementwise_desc {
    int32_t rank, input_count;
    int64_t lengths[CKJ_MAX_DIMS]; /* each may be CKJ_DYNAMIC */
    ckj_tensor output, inputs[CKJ_MAX_INPUTS];

    /* Computed in f32, or in f64 if a tensor is f64, i32 or i64. Default: the only input. */
    const ckj_formula *formula;

    /* With an atomic update the output may be broadcast, which reduces over those dimensions. */
    ckj_update store;
    uint64_t reserved[4];
} ckj_elementwise_desc;

/* Device pointers, and the values that the description left dynamic. Every other number must be
 * zero or the description's, and every other pointer NULL. The output may be an input with the same
 * type and strides, but must not overlap one otherwise. */
typedef struct ckj_elementwise_args {
    void *output;
    const void *inputs[CKJ_MAX_INPUTS];
    int64_t lengths[CKJ_MAX_DIMS];
    int64_t output_strides[CKJ_MAX_DIMS], input_strides[CKJ_MAX_INPUTS][CKJ_MAX_DIMS];
    uint64_t reserved[4];
} ckj_elementwise_args;

typedef struct ckj_elementwise ckj_elementwise;

/* As ckj_gemm_prepare: it may compile, keeps nothing of `desc`, and needs its own release. */
CKJ_API ckj_status ckj_elementwise_prepare(ckj_context *context, const ckj_elementwise_desc *desc,
                                           ckj_elementwise **operation, ckj_error *error);
CKJ_API void ckj_elementwise_release(ckj_elementwise *operation);

/* Only enqueues: it never allocates, synchronises or compiles. Thread-safe. */
CKJ_API ckj_status ckj_elementwise_launch(const ckj_elementwise *operation,
                                          const ckj_elementwise_args *args, ckj_stream stream,
                                          ckj_error *error);

/* The operation's own kernel that would run for these arguments; NULL if they are illegal or leave
 * nothing to do. */
CKJ_API const ckj_kernel *ckj_elementwise_kernel_for(const ckj_elementwise *operation,
                                                     const ckj_elementwise_args *args);

#endif
