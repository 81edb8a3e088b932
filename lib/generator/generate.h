/* The kernels of a GEMM. Errors are left in the builder.
 *
 * Their parameters are only those that they use, named after the fields of ckj_gemm_args: "a",
 * "a_im", "m", "lda", "stride_c", "alpha", "beta_im", "scale_a_value", "a_fused0", "d0",
 * "group_rows", "workspace" and so on. "reads_c" is 1 if a dynamic beta is not zero, else 0. */
#ifndef CKJ_GENERATOR_GENERATE_H
#define CKJ_GENERATOR_GENERATE_H

#include "lib/generator/shape.h"

#include <ckjit/builder.h>

/* What a plan asks of the chip, and how its kernel goes about the work. */
typedef struct {
    const ckj_mma *mma;
    int mma_cycles; /* of one instruction, or of the f32 ones that stand in for it */
    int threads, occupancy, lds_bytes; /* the waves on a SIMD are an estimate */
    int tiles_in_flight;               /* K tiles between a load and its use */
    int a_bytes, b_bytes;              /* that one lane loads at a time */
} ckj_plan_needs;

/* Takes a plan whose tile is set. Fills in whatever else is zero (split_k with 1), and checks that
 * the kernel can be generated and fits the chip. Allocates nothing. `needs` may be NULL. */
ckj_status ckj_plan_complete(const ckj_problem *problem, const ckj_target *target, ckj_plan *plan,
                             ckj_plan_needs *needs, ckj_error *error);

/* The plan of the small general kernel, which fits every problem and target. */
ckj_plan ckj_plan_general(const ckj_problem *problem, const ckj_target *target);

/* The multiplication, for a plan that ckj_plan_complete accepted. With split_k > 1 it leaves its
 * sums in the workspace; or, under CKJ_ATOMIC_SPLIT, adds alpha times them to C. */
void ckj_gemm_generate(ckj_builder *builder, const ckj_problem *problem, const ckj_plan *plan);

enum { CKJ_SIZE_M, CKJ_SIZE_N, CKJ_SIZE_K, CKJ_SIZE_BATCH, CKJ_SIZES };

/* A caller's own views of A, B and C, as in ckj_gemm_views, and the sizes that follow from them.
 * Those that are set stand in for the problem's. */
typedef struct {
    ckj_view views[3];
    ckj_index sizes[CKJ_SIZES];
} ckj_given;

/* The multiplication from a shape, whose tables a test may have changed. `given` may be NULL. */
void ckj_gemm_generate_shape(ckj_builder *builder, const ckj_shape *shape, const ckj_given *given);

/* The other kernel of split-K. It follows the multiplication, adds up the workspace and runs the
 * epilogue; or, under CKJ_ATOMIC_SPLIT, goes first and multiplies C by beta. It does not depend on
 * the plan: the number of splits is its parameter "splits". */
void ckj_gemm_generate_finish(ckj_builder *builder, const ckj_problem *problem);

/* The bytes that one split leaves in the workspace, for these actual sizes. */
int64_t ckj_gemm_split_bytes(const ckj_problem *problem, int64_t m, int64_t n, int64_t batch);

/* The operands that are copied to the start of the workspace before they are multiplied. */
typedef struct {
    bool copies[SIDES];
    int64_t offsets[SIDES], bytes;
} ckj_realignment;

/* Decides on them, and makes the problem that of the copies. */
ckj_realignment ckj_realign(ckj_problem *problem, const ckj_target *target);

/* The kernel that makes the copies, given the problem as it was before. */
void ckj_gemm_generate_realign(ckj_builder *builder, const ckj_problem *problem);

#endif
