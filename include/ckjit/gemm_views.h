/* A GEMM over the caller's own descriptors. A convolution or a tensor contraction is then a way of
 * seeing its tensors as matrices, and needs no kernel of its own. */
#ifndef CKJIT_GEMM_VIEWS_H
#define CKJIT_GEMM_VIEWS_H

#include <ckjit/builder.h>
#include <ckjit/gemm.h>

/* A is [m][k], B is [k][n] and C is [m][n]; a third dimension in front is the batch. Invalid
 * elements of A and B count as zero, and those of C are not written. Where a view is left zero, the
 * matrix is the one that the description gives. */
typedef struct ckj_gemm_views {
    ckj_view a, b, c;
} ckj_gemm_views;

/* Makes the builder's kernel this GEMM, threads and grid included. The plan is made for `context`,
 * and never splits K. An error is left in the builder.
 *
 * Types and sizes come from the views, and may be left zero in the description. Where the views' m
 * is known only at launch, the description's is the one to plan for. A view's `order` says which
 * way threads should run through it: any gives the right result.
 *
 * Whatever else the GEMM needs at launch, such as d0, becomes a parameter after the caller's own.
 * docs/kernels.md gives their order, and so does ckj_builder_print. */
CKJ_API void ckj_gemm_emit(const ckj_context *context, ckj_builder *builder,
                           const ckj_gemm_desc *desc, const ckj_gemm_views *views);

#endif
