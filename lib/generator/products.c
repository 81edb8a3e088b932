/* Builds the matrix instructions of one K tile: real, complex, or scaled block by block. */
#include "lib/generator/products.h"

/* Each word of weights is dequantised when its first is needed. */
static ckj_value weights_of(const ckj_generator *g, piece *pieces, int first, int count,
                            ckj_k_tile tile)
{
    const ckj_fragment_map *map = &g->products->maps[SIDE_B];
    ckj_value words[CKJ_MAX_VECTOR];
    int positions[CKJ_MAX_VECTOR];
    for (int i = 0; i < count; i++) {
        piece *x = &pieces[map->piece_of[first + i]];
        const int word = map->position[first + i] / WORD_NIBBLES;
        if (!x->weights[word])
            x->weights[word] = ckj_dequantise(
                g, ckj_extract(ckj_bitcast(*value_of(g, x, 0, tile), CKJ_I32), word, 1),
                x->fragment, first + i, x->round * ckj_read_depth(g->shape));
        words[i] = x->weights[word];
        positions[i] = i * WORD_NIBBLES + map->position[first + i] % WORD_NIBBLES;
    }
    return ckj_pick(words, count, positions, count);
}

static ckj_value operand_of(const ckj_generator *g, const product *x, int side, int plane,
                            ckj_k_tile tile)
{
    const ckj_products *p = g->products;
    const ckj_fragment_map *map = &p->maps[side];
    const int count = map->elements / p->per_round, first = x->depth % p->per_round * count;
    piece *pieces = pieces_of(g, side, x->depth / p->per_round, x->fragment[side]);
    if (g->shape->sides[side].stored == CKJ_U4)
        return weights_of(g, pieces, first, count, tile);
    ckj_value values[CKJ_MAX_VECTOR];
    for (int i = 0; i < map->pieces; i++)
        values[i] = *value_of(g, &pieces[i], plane, tile);
    return ckj_from_pieces(map, values, g->shape->sides[side].packing, first, count);
}

static void multiply(const ckj_generator *g, const product *x, const int planes[SIDES],
                     ckj_value *sum, ckj_k_tile tile)
{
    const ckj_shape *s = g->shape;
    const bool scaled = s->problem->desc.scale == CKJ_SCALE_MX && !ckj_applies_mx(s);
    ckj_value operands[5] = {[2] = *sum};
    for (int side = 0; side < SIDES; side++) {
        operands[side ^ s->swapped] = operand_of(g, x, side, planes[side], tile);
        if (scaled)
            operands[3 + (side ^ s->swapped)] =
                ckj_mx_scale(g, side, x->fragment[side], x->depth * s->mma->k);
    }
    ckj_keep_in(sum, s->exact_mma ? ckj_multiply(s->mma, operands[0], operands[1], operands[2])
                                  : ckj_multiply_all(s->mma, operands, scaled ? 5 : 3));
}

static bool conjugates_one(const ckj_gemm_desc *desc)
{
    return !(desc->flags & CKJ_CONJUGATE_A) != !(desc->flags & CKJ_CONJUGATE_B);
}

/* Of the four real products, two have the same sign and share the last sum. The other two have one
 * each and are subtracted at the end, so nothing is negated in the loop. */
static void multiply_complex(const ckj_generator *g, const product *x, ckj_k_tile tile)
{
    static const struct {
        int planes[SIDES], sum;
    } terms[2][4] = {{{{0, 1}, 2}, {{0, 0}, 0}, {{1, 1}, 1}, {{1, 0}, 2}},
                     {{{0, 0}, 2}, {{0, 1}, 0}, {{1, 0}, 1}, {{1, 1}, 2}}};
    const int which = conjugates_one(&g->shape->problem->desc);
    for (int i = 0; i < 4; i++)
        multiply(g, x, terms[which][i].planes, sums_at(g, x->fragment) + terms[which][i].sum, tile);
}

/* The block's total is scaled a little later, once the matrix unit has delivered it. */
static void add_block(const ckj_generator *g, int position, ckj_value total, int start)
{
    const ckj_products *p = g->products;
    const product *x = &p->order[position];
    g->builder->time =
        start + time_of(p, (int)min64(position + max64(p->per_run, 2), p->count - 1));
    ckj_value *sum = sums_at(g, x->fragment),
              scale = ckj_block_scale(g, x->fragment, x->depth * g->shape->mma->k);
    ckj_keep_in(sum, ckj_fma_each(ckj_convert(total, CKJ_F32), scale, *sum));
}

static void set_priority(const ckj_generator *g, int priority)
{
    if (g->shape->pipeline.interwave && g->builder->family->takes_order)
        ckj_append(g->builder, (ckj_inst){.opcode = CKJ_I_PRIORITY, .number = priority});
}

void ckj_multiply_tile(ckj_generator *g, ckj_k_tile tile)
{
    const ckj_shape *s = g->shape;
    const ckj_products *p = g->products;
    const int start = g->builder->time, real[SIDES] = {0};
    const int run = s->pipeline.staggered
                        ? p->count
                        : p->per_run * s->sides[SIDE_A].fragments * s->sides[SIDE_B].fragments;
    for (int i = 0; i < p->piece_count; i++)
        for (size_t word = 0; word < COUNT_OF(p->by_first_use[i]->weights); word++)
            p->by_first_use[i]->weights[word] = NULL;

    ckj_value block = NULL;
    for (int position = 0; position < p->count; position++) {
        const product *x = &p->order[position];
        g->builder->time = start + time_of(p, position);
        if (position % run == 0)
            set_priority(g, 1);
        if (scales_blocks(s) && x->depth % p->per_run == 0)
            block = ckj_fragment_zero(g->builder, s->mma);
        if (s->planes == PLANES)
            multiply_complex(g, x, tile);
        else
            multiply(g, x, real, block ? &block : sums_at(g, x->fragment), tile);
        if (position % run == run - 1)
            set_priority(g, 0);
        if (block && x->depth % p->per_run == p->per_run - 1)
            add_block(g, position, block, start);
    }
}

/* A sum is high * 2^16 + low. Adding 2^31 makes the logical shift an arithmetic one. */
enum { CARRY_SHIFT = 16 };

void ckj_carry_sums(const ckj_generator *g)
{
    const ckj_products *p = g->products;
    for (int i = 0; i < p->sum_count; i++) {
        ckj_value *low = &p->sums[i], *high = low + p->sum_count;
        ckj_value biased_carry =
            ckj_with_bits(CKJ_SHR, ckj_with_bits(CKJ_XOR, *low, 1U << 31), CARRY_SHIFT);
        ckj_keep_in(high, ckj_with_bits(CKJ_SUB, ckj_binary(CKJ_ADD, *high, biased_carry),
                                        1U << (31 - CARRY_SHIFT)));
        ckj_keep_in(low, ckj_with_bits(CKJ_AND, *low, (1U << CARRY_SHIFT) - 1));
    }
}

/* In the type of the problem's sums. */
static ckj_value get_total(const ckj_generator *g, const ckj_value *sum)
{
    ckj_value low = ckj_convert(*sum, ckj_sum_type(g->shape->problem));
    if (!g->shape->carries)
        return low;
    return ckj_ternary(CKJ_FMA, ckj_convert(sum[g->products->sum_count], CKJ_F64),
                       ckj_number(g->builder, CKJ_F64, 1, 1 << CARRY_SHIFT), low);
}

void ckj_sums_of(const ckj_generator *g, const int fragment[SIDES], ckj_value planes[PLANES])
{
    const ckj_gemm_desc *desc = &g->shape->problem->desc;
    ckj_value sums[3] = {};
    for (int i = 0; i < ckj_sums_per_fragment(g->shape); i++)
        sums[i] = get_total(g, sums_at(g, fragment) + i);
    const bool of_b = desc->flags & CKJ_CONJUGATE_B;
    if (g->shape->planes == 1) {
        planes[0] = sums[0];
    } else if (conjugates_one(desc)) {
        planes[0] = sums[2];
        planes[1] = ckj_binary(CKJ_SUB, sums[of_b], sums[!of_b]);
    } else {
        planes[0] = ckj_binary(CKJ_SUB, sums[0], sums[1]);
        planes[1] = of_b ? ckj_unary(CKJ_NEG, sums[2]) : sums[2];
    }
}
