/* Gets the sums from the lanes that hold them into wide vectors along C's lines, for the chain.
 *
 * They pass through LDS slice by slice, unrounded. Only the writes name registers, so only they are
 * unrolled; the rest is one short loop, however large the tile and however long the chain. Where a
 * lane's own sums are as wide as a store and the chain is short, LDS is left out. */
#include "lib/generator/generator.h"

/* Rough counts of operations: for a whole unrolled epilogue, and for one trip of a rolled one. */
enum { DIRECT_OPERATIONS = 640, TRIP_OPERATIONS = 160, MOST_LINES = 4 };

typedef struct {
    ckj_generator *generator;
    const ckj_shape *shape;
    ckj_chain *chain;
    int along, width;
    ckj_fragment_map map; /* of a fragment of C, as [m][n] */
    int lengths[SIDES], slices[SIDES];
    ckj_view lds[PLANES];
} epilogue;

/* The lines of one fragment. They count rows from the fragment numbered `from`. */
static void lines_of(const epilogue *e, const int fragment[SIDES], const int from[SIDES],
                     ckj_line *lines)
{
    ckj_value planes[PLANES];
    ckj_sums_of(e->generator, fragment, planes);
    for (int piece = 0; piece < e->map.pieces; piece++) {
        for (int side = 0; side < SIDES; side++)
            lines[piece].at[side] =
                ckj_fragment_row(e->generator, side, fragment[side] - from[side]);
        ckj_piece_corner(&e->map, piece, lines[piece].at);
        for (int plane = 0; plane < e->shape->planes; plane++)
            lines[piece].planes[plane] = ckj_piece_of(&e->map, piece, planes[plane]);
    }
}

static void run_direct(const epilogue *e)
{
    const int count = e->shape->sides[e->along].fragments, origin[SIDES] = {0};
    ckj_note(e->generator->builder, "epilogue: slice, straight from the lanes");
    ckj_line *lines = CKJ_NEW(e->generator->builder, ckj_line, count * e->map.pieces);
    int fragment[SIDES];
    for (fragment[!e->along] = 0; fragment[!e->along] < e->shape->sides[!e->along].fragments;
         fragment[!e->along]++) {
        for (fragment[e->along] = 0; fragment[e->along] < count; fragment[e->along]++)
            lines_of(e, fragment, origin, lines + (ptrdiff_t)fragment[e->along] * e->map.pieces);
        ckj_chain_run(e->chain, lines, count * e->map.pieces);
    }
}

/* Slices follow a snake through the tile, so that each lies beside the one before. */
static void place_slice(const epilogue *e, ckj_index number, ckj_index at[SIDES])
{
    const int across = e->slices[e->along];
    ckj_index step = ckj_modi(number, across);
    at[!e->along] = ckj_divi(number, across);
    at[e->along] =
        ckj_select(ckj_modi(at[!e->along], 2), ckj_addi(ckj_muli(step, -1), across - 1), step);
}

static void write_slice(const epilogue *e, int number)
{
    const int *size = e->shape->slice;
    ckj_index at[SIDES];
    place_slice(e, ckj_const(e->generator->builder, number), at);
    if (ckj_failed(e->generator->builder))
        return;
    const int first[SIDES] = {(int)at[0]->constant * size[0], (int)at[1]->constant * size[1]};
    for (int cell = 0; cell < size[0] * size[1]; cell++) {
        ckj_line lines[CKJ_MAX_VECTOR / 8];
        lines_of(e, (int[]){first[0] + cell / size[1], first[1] + cell % size[1]}, first, lines);
        for (int piece = 0; piece < e->map.pieces; piece++)
            for (int plane = 0; plane < e->shape->planes; plane++)
                ckj_store(e->lds[plane].buffer,
                          ckj_locate(e->lds[plane].descriptor, lines[piece].at),
                          lines[piece].planes[plane], CKJ_SET);
    }
}

static ckj_line read_line(const epilogue *e, ckj_index number, const ckj_index slice[SIDES])
{
    const int per_line = e->lengths[e->along] / e->width;
    ckj_line line;
    line.at[e->along] = ckj_muli(ckj_modi(number, per_line), e->width);
    line.at[!e->along] = ckj_divi(number, per_line);
    for (int plane = 0; plane < e->shape->planes; plane++)
        line.planes[plane] =
            ckj_load(e->lds[plane].buffer, ckj_locate(e->lds[plane].descriptor, line.at), e->width);
    for (int side = 0; side < SIDES; side++)
        line.at[side] = ckj_add(line.at[side], ckj_muli(slice[side], e->lengths[side]));
    return line;
}

static void drain_slice(const epilogue *e, const ckj_index slice[SIDES])
{
    ckj_builder *b = e->generator->builder;
    const int threads = e->shape->threads,
              each = e->lengths[0] * e->lengths[1] / e->width / threads;
    int together = (int)pow2_factor(each, MOST_LINES);
    while (together > 1 && together * e->width * ckj_chain_cost(e->chain) > TRIP_OPERATIONS)
        together /= 2;
    ckj_index trip = ckj_for(ckj_const(b, 0), ckj_const(b, each / together));
    ckj_note(b, "epilogue: load from LDS");
    ckj_line lines[MOST_LINES];
    for (int i = 0; i < together; i++)
        lines[i] = read_line(e,
                             ckj_add(ckj_muli(ckj_addi(ckj_muli(trip, together), i), threads),
                                     ckj_threads(b, threads)),
                             slice);
    ckj_chain_run(e->chain, lines, together);
    ckj_end(b);
}

static void make_room(epilogue *e)
{
    ckj_builder *b = e->generator->builder;
    const ckj_shape *s = e->shape;
    for (int side = 0; side < SIDES; side++) {
        e->lengths[side] = s->slice[side] * s->sides[side].waves * s->mma->m;
        e->slices[side] = s->sides[side].fragments / s->slice[side];
    }
    const int area = e->lengths[0] * e->lengths[1];
    e->width = (int)min64(e->width, pow2_factor(area / s->threads, e->width));
    ckj_buffer lds = ckj_lds(b, "lds_c", ckj_sum_type(s->problem), (int64_t)area * s->planes,
                             s->plan.lds != CKJ_LINEAR);
    if (!ckj_failed(b))
        lds->staged = true;
    const ckj_index lengths[] = {ckj_const(b, s->planes), ckj_const(b, e->lengths[!e->along]),
                                 ckj_const(b, e->lengths[e->along])};
    for (int plane = 0; plane < s->planes; plane++) {
        ckj_descriptor d = ckj_freeze(ckj_packed(b, 3, lengths), 0, ckj_const(b, plane));
        e->lds[plane] = (ckj_view){lds, ckj_permute(d, (int[]){!e->along, e->along}), 0};
    }
}

static void run_through_lds(epilogue *e)
{
    ckj_builder *b = e->generator->builder;
    make_room(e);
    const int count = e->slices[0] * e->slices[1];
    ckj_barrier(b); /* the operands' LDS is free */
    ckj_index number = ckj_for(ckj_const(b, 0), ckj_const(b, count)), slice[SIDES];
    ckj_note(b, ckj_format(b, "epilogue: slice, %d of %dx%d", count, e->lengths[SIDE_A],
                           e->lengths[SIDE_B]));
    ckj_note(b, "epilogue: store to LDS");
    for (int i = 0; i < count; i++) {
        ckj_if(ckj_equal(number, ckj_const(b, i)));
        write_slice(e, i);
        ckj_end(b);
    }
    ckj_barrier(b);
    place_slice(e, number, slice);
    drain_slice(e, slice);
    ckj_note(b, "epilogue: move windows");
    if (count > 1)
        ckj_barrier(b);
    ckj_end(b);
}

void ckj_run_epilogue(ckj_generator *g)
{
    const ckj_shape *s = g->shape;
    const ckj_gemm_desc *desc = &s->problem->desc;
    ckj_chain_role role = desc->flags & CKJ_ATOMIC_SPLIT ? CKJ_CHAIN_ATOMIC : CKJ_CHAIN_PARTIAL;
    role = s->plan.split_k > 1 ? role : CKJ_CHAIN_WHOLE;
    epilogue e = {g, s, ckj_chain_create(&g->tensors, &g->tile, role, s),
                  .along = ckj_c_side(desc)};
    e.width = ckj_chain_width(e.chain);

    ckj_fragment_layout layout;
    for (int field = 0; field < CKJ_MAX_FIELDS; field++) {
        layout.row[field] = ckj_sum_bits(s, SIDE_A)[field];
        layout.col[field] = ckj_sum_bits(s, SIDE_B)[field];
    }
    ckj_map_fragment(&e.map, &layout, e.along, CKJ_MAX_VECTOR, NULL);
    const int sums = s->sides[SIDE_A].fragments * s->sides[SIDE_B].fragments * e.map.elements;
    if (e.map.run >= e.width &&
        sums * (ckj_chain_cost(e.chain) + 4 / e.width) <= DIRECT_OPERATIONS && e.width >= 2)
        run_direct(&e);
    else
        run_through_lds(&e);
}
