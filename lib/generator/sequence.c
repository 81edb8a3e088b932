/* The order of a wave's matrix instructions, and when each piece of an operand is in use.
 *
 * The instructions go through k in short runs, and through the wave's part of C by quadrants. So
 * some operands are finished with early and others are needed late, and each can be read again
 * while the others are in use: reading ahead takes no second set of registers. */
#include "lib/generator/products.h"

/* Renumbers k so that a lane's elements of `pack` instructions follow one another. */
static ckj_fragment_layout packed_layout(const ckj_fragment_layout *layout, int pack)
{
    ckj_fragment_layout packed = *layout;
    ckj_bits *out = packed.col;
    for (const ckj_bits *field = layout->col; field->source; field++)
        if (field->source == CKJ_BITS_ELEMENT)
            *out++ = *field;
    *out++ = (ckj_bits)CKJ_ELEMENT_BITS((uint8_t)log2_of(ckj_fragment_elements(layout)),
                                        (uint8_t)log2_of(pack));
    for (const ckj_bits *field = layout->col; field->source; field++)
        if (field->source != CKJ_BITS_ELEMENT)
            *out++ = *field;
    return packed;
}

static void map_operand(const ckj_shape *s, const ckj_side *side, ckj_fragment_map *map)
{
    const ckj_fragment_layout layout =
        s->pack ? packed_layout(side->layout, s->pack) : *side->layout;
    const int bytes = side->shared ? side->shared->bytes : 16;
    ckj_map_fragment(map, &layout, 1, bytes * side->packing / ckj_type_bytes(side->held),
                     side->shared);
}

/* Products that add to one sum are kept apart, unless a block scale waits for their total. */
static void order_quadrant(const ckj_shape *s, ckj_products *p, int depth, int quadrant)
{
    int first[SIDES], count[SIDES];
    for (int side = 0; side < SIDES; side++) {
        const int all = s->sides[side].fragments, half = (all + 1) / 2;
        const bool second = quadrant >> (side == SIDE_A) & 1;
        first[side] = second ? half : 0;
        count[side] = second ? all - half : half;
    }
    const int cells = count[SIDE_A] * count[SIDE_B], start = p->count;
    for (int i = 0; i < cells * p->per_run; i++) {
        const int cell = scales_blocks(s) ? i / p->per_run : i % cells;
        p->order[p->count++] =
            (product){depth + (scales_blocks(s) ? i % p->per_run : i / cells),
                      {first[SIDE_A] + cell / count[SIDE_B], first[SIDE_B] + cell % count[SIDE_B]},
                      start};
    }
}

static void note_uses(ckj_generator *g, int side, int position)
{
    ckj_products *p = g->products;
    const product *x = &p->order[position];
    const int round = x->depth / p->per_round, elements = p->maps[side].elements / p->per_round;
    for (int e = 0; e < elements; e++) {
        const int number = p->maps[side].piece_of[x->depth % p->per_round * elements + e];
        piece *used = pieces_of(g, side, round, x->fragment[side]) + number;
        if (!used->last_use) {
            *used = (piece){side, round, x->fragment[side], number,
                            .first_use = x->quadrant * CKJ_TRIP / p->count};
            p->by_first_use[p->piece_count++] = used;
        }
        used->last_use = time_of(p, position);
    }
}

void ckj_products_init(ckj_generator *g)
{
    ckj_builder *b = g->builder;
    const ckj_shape *s = g->shape;
    ckj_products *p = g->products = CKJ_NEW(b, ckj_products, 1);
    const int depth = s->plan.tile_k / s->mma->k,
              cells = s->sides[SIDE_A].fragments * s->sides[SIDE_B].fragments;
    p->per_run = p->per_round = ckj_read_depth(s) / s->mma->k;
    int pieces = 0;
    for (int side = 0; side < SIDES; side++) {
        ckj_fragment_map *map = &p->maps[side];
        map_operand(s, &s->sides[side], map);
        const int count = depth / p->per_round * s->sides[side].fragments * map->pieces;
        p->pieces[side] = CKJ_NEW(b, piece, count);
        pieces += count;
        const int in_16_bytes = 16 * s->sides[side].packing / ckj_type_bytes(s->sides[side].held);
        p->per_run = (int)min64(
            p->per_run, max64(in_16_bytes / ckj_bits_elements(s->sides[side].layout->col), 1));
    }
    if (scales_blocks(s))
        p->per_run = (int)min64(depth, CKJ_SCALE_BLOCK_SIZE / s->mma->k);

    p->order = CKJ_NEW(b, product, depth * cells);
    for (int first = 0; first < depth; first += p->per_run)
        for (int quadrant = 0; quadrant < 4; quadrant++)
            order_quadrant(s, p, first, quadrant);
    p->by_first_use = CKJ_NEW(b, piece *, pieces);
    for (int position = 0; position < p->count; position++)
        for (int side = 0; side < SIDES; side++)
            note_uses(g, side, position);

    p->sum_count = cells * ckj_sums_per_fragment(s);
    const int value_count = p->sum_count * (s->carries ? 2 : 1);
    p->sums = CKJ_NEW(b, ckj_value, value_count);
    for (int i = 0; i < value_count; i++)
        p->sums[i] = ckj_number(b, scales_blocks(s) ? CKJ_F32 : s->mma->c_type,
                                ckj_fragment_elements(s->mma->c), 0);
}

const ckj_fragment_layout *ckj_read_layout(const ckj_generator *g, int side)
{
    return &g->products->maps[side].layout;
}
