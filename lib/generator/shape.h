/* All the numbers of a GEMM kernel: what follows from a problem, a plan and a target. */
#ifndef CKJ_GENERATOR_SHAPE_H
#define CKJ_GENERATOR_SHAPE_H

#include "lib/gemm/problem.h"
#include "lib/generator/pipeline.h"

/* A and B are treated alike, as matrices of rows along m or n, and columns along k. */
enum { SIDE_A, SIDE_B, SIDES };

enum { CKJ_MAX_SPLIT_K = 1024 };

typedef struct {
    ckj_type stored;            /* in memory */
    ckj_type held;              /* in LDS and in fragments; four-bit numbers are held as bytes */
    ckj_type computed;          /* by the matrix unit */
    int packing;                /* numbers in one held element */
    int sources;                /* the tensors that are combined as they are loaded */
    int rows, waves, fragments; /* the tile's rows, the waves along them, and each one's share */

    int load_bytes;   /* the most that alignment lets one load move */
    bool k_major;     /* k is the contiguous index in memory */
    bool lds_k_major; /* and in LDS */
    bool bypasses;    /* fragments come straight from memory */
    bool copies;      /* nothing stands against direct copies to LDS, given alignment */

    /* A thread loads `vector` held elements along memory's lines and writes `written` at a time: if
     * it transposes, one from each of that many lines. The cluster deals the lines out in chunks:
     * [chunks][lines][vectors in a chunk]. */
    int vector, written, chunk, cluster[3];

    const ckj_fragment_layout *layout; /* of one instruction */
    const ckj_shared_read *shared;
    int lds_pitch, lds_elements; /* of one plane of one buffer */
} ckj_side;

typedef struct {
    const ckj_problem *problem;
    const ckj_target *target;
    ckj_plan plan;
    ckj_pipeline pipeline;    /* with its stages filled in */
    const ckj_mma *chosen;    /* for A times B */
    const ckj_mma *mma;       /* the same, for the operands in their order */
    const ckj_mma *exact_mma; /* see ckj_choose_exact_mma */
    bool carries;             /* a workgroup's i32 sums could overflow: see ckj_carry_sums */
    ckj_side sides[SIDES];
    int threads;
    int planes;       /* 2 for complex numbers */
    bool swapped;     /* B is the instruction's first operand */
    int pack;         /* instructions whose operands are read together, with k renumbered; 0 for the
                         layout's own k */
    int slice[SIDES]; /* the fragments of each wave that pass through LDS together in the epilogue
                       */
    int lds_bytes, registers, sum_registers; /* the registers of a lane are an estimate */
    int occupancy; /* the waves on a SIMD that those allow; 0 if it cannot run */
    bool sums_apart;
} ckj_shape;

static inline const ckj_matrix *ckj_matrix_of(const ckj_gemm_desc *desc, int side)
{
    return side == SIDE_A ? &desc->a : &desc->b;
}

static inline const ckj_formula *ckj_formula_of(const ckj_problem *problem, int side)
{
    return side == SIDE_A ? &problem->a_formula : &problem->b_formula;
}

/* The side along whose rows C is contiguous. */
static inline int ckj_c_side(const ckj_gemm_desc *desc)
{
    return desc->c.order == CKJ_ROW_MAJOR ? SIDE_B : SIDE_A;
}

/* The k that one round of fragment reads covers. */
static inline int ckj_read_depth(const ckj_shape *shape)
{
    return shape->mma->k * (shape->pack ? shape->pack : 1);
}

/* A complex product has three: see multiply_complex. */
static inline int ckj_sums_per_fragment(const ckj_shape *shape)
{
    return shape->planes == 2 ? 3 : 1;
}

/* Where each lane's elements of C lie along a side's rows. */
static inline const ckj_bits *ckj_sum_bits(const ckj_shape *shape, int side)
{
    return (side == SIDE_B) == shape->swapped ? shape->mma->c->row : shape->mma->c->col;
}

/* Whether MX scales must be multiplied in on the way to LDS, for lack of an instruction. */
static inline bool ckj_lacks_mx(const ckj_gemm_desc *desc, const ckj_mma *mma)
{
    return desc->scale == CKJ_SCALE_MX && mma->form != CKJ_MMA_MFMA_SCALED;
}

static inline bool ckj_applies_mx(const ckj_shape *shape)
{
    return ckj_lacks_mx(&shape->problem->desc, shape->mma);
}

/* Whether the matrix unit gets half of each number, which the epilogue makes up for. */
static inline bool ckj_is_halved(const ckj_side *side)
{
    return side->stored == CKJ_E4M3 && side->computed == CKJ_E4M3FNUZ;
}

/* The best instruction of this edge, 0 for any, that computes the problem exactly; or NULL. */
const ckj_mma *ckj_choose_mma(const ckj_gemm_desc *desc, const ckj_target *target, int edge,
                              int tile_k);

/* The f32 instruction that stands in for `mma` to keep the problem's subnormals; or NULL. */
const ckj_mma *ckj_choose_exact_mma(const ckj_gemm_desc *desc, const ckj_target *target,
                                    const ckj_mma *mma);

/* Whether vector instructions would fill the loop: for lack of a matrix unit, or by converting
 * operands on a chip whose matrix unit shares the vector one's time. It is then not unrolled. */
bool ckj_has_long_loop(const ckj_gemm_desc *desc, const ckj_mma *mma);

/* Fills in a shape whose members up to `chosen` are set, and whose waves divide its tile. */
void ckj_shape_derive(ckj_shape *shape);

/* Its last step: the epilogue's slices, the LDS and the registers. */
void ckj_count_resources(ckj_shape *shape);

/* Completes a plan, as ckj_plan_complete does. */
ckj_status ckj_shape_of(const ckj_problem *problem, const ckj_target *target, const ckj_plan *plan,
                        ckj_shape *shape, ckj_error *error);

#endif
