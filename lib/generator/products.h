/* A wave's matrix instructions for one K tile, and the pieces of operands that feed them.
 * sequence.c lays them out, reads.c builds the reads, and products.c the instructions. */
#ifndef CKJ_GENERATOR_PRODUCTS_H
#define CKJ_GENERATOR_PRODUCTS_H

#include "lib/generator/generator.h"

enum { WORD_NIBBLES = 8 };

typedef struct {
    int depth; /* which instruction along k */
    int fragment[SIDES];
    int quadrant; /* the position at which its quadrant starts */
} product;

/* A piece of an operand, as one read brings it. */
typedef struct {
    int side, round, fragment, piece;
    int first_use, last_use; /* times; the first is that of a quadrant's start */
    ckj_value values[CKJ_MOST_STAGES][PLANES];
    ckj_value weights[CKJ_MAX_VECTOR / 2 / WORD_NIBBLES]; /* its words, dequantised for this tile */
} piece;

struct ckj_products {
    ckj_fragment_map maps[SIDES];
    int per_round, per_run; /* instructions along k that are read together, and issued together */
    product *order;
    int count;
    piece *pieces[SIDES]; /* [round][fragment][piece] */
    piece **by_first_use;
    int piece_count;
    ckj_value
        *sums; /* [fragment of A][fragment of B][sum]; with carries, their high parts follow */
    int sum_count;
};

static inline bool scales_blocks(const ckj_shape *s)
{
    return s->problem->desc.scale == CKJ_SCALE_BLOCK;
}

static inline int time_of(const ckj_products *p, int position)
{
    return (2 * position + 1) * (CKJ_TRIP / 2) / p->count;
}

static inline piece *pieces_of(const ckj_generator *g, int side, int round, int fragment)
{
    const ckj_products *p = g->products;
    return p->pieces[side] +
           (ptrdiff_t)(round * g->shape->sides[side].fragments + fragment) * p->maps[side].pieces;
}

static inline ckj_value *sums_at(const ckj_generator *g, const int fragment[SIDES])
{
    const int cell = fragment[SIDE_A] * g->shape->sides[SIDE_B].fragments + fragment[SIDE_B];
    return g->products->sums + (ptrdiff_t)cell * ckj_sums_per_fragment(g->shape);
}

static inline ckj_value *value_of(const ckj_generator *g, piece *x, int plane, ckj_k_tile tile)
{
    const ckj_step_kind fills = g->shape->sides[x->side].bypasses ? CKJ_STEP_FETCH : CKJ_STEP_READ;
    return &x->values[tile.phase % ckj_pipeline_sets(&g->shape->pipeline, fills, CKJ_STEP_MULTIPLY)]
                     [plane];
}

#endif
