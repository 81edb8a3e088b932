/* The scales that come into the K loop: of int4 groups, of fp8 blocks and of MX. Each lane fetches
 * its own from memory, tiles ahead, by the same windows as the operands. */
#include "lib/generator/generator.h"

/* A lane's scales of one tensor for one tile: [set][step along k][fragment][row]. */
typedef struct {
    ckj_operand_view tensor;
    int side;
    const ckj_bits *rows; /* that a lane needs scales for; NULL for the fragment's first */
    ckj_index lane_k;
    int span; /* of k, from one step to the next */
    int row_count, count;
    ckj_value *fetched, *taken;
} stream;

struct ckj_scales {
    stream streams[2]; /* A's and B's; or, of int4 weights, their scales and zeros */
    int count;
    ckj_value exponents; /* two f16 of 1024 */
    ckj_value eight;     /* the default zero point */
};

/* Numbers the rows that a lane's elements lie in. */
static int row_number(const ckj_bits *rows, int element)
{
    int number = 0;
    for (int shift = 0; rows && rows->source; rows++) {
        if (rows->source == CKJ_BITS_ELEMENT) {
            number |= (element >> rows->first & ((1 << rows->count) - 1)) << shift;
            shift += rows->count;
        }
    }
    return number;
}

static int sets_of(const ckj_generator *g)
{
    return ckj_pipeline_sets(&g->shape->pipeline, CKJ_STEP_FETCH, CKJ_STEP_MULTIPLY);
}

static void add_stream(const ckj_generator *g, int which, stream s)
{
    s.span = (int)min64(s.span, g->shape->plan.tile_k);
    s.row_count = s.rows ? ckj_bits_elements(s.rows) : 1;
    s.count = g->shape->plan.tile_k / s.span * g->shape->sides[s.side].fragments * s.row_count;
    s.fetched = CKJ_NEW(g->builder, ckj_value, sets_of(g) * s.count);
    s.taken = CKJ_NEW(g->builder, ckj_value, s.count);
    g->scales->streams[which] = s;
    g->scales->count = which + 1;
}

static void add_int4(ckj_generator *g, ckj_scales *scales)
{
    ckj_builder *b = g->builder;
    const ckj_gemm_desc *desc = g->tensors.desc;
    const ckj_fragment_layout *layout = ckj_read_layout(g, SIDE_B);
    stream s = {
        .tensor = ckj_k_scales(&g->tensors, SIDE_B, "scale_b", desc->a.type, 1, desc->group),
        .side = SIDE_B,
        .rows = layout->row,
        .lane_k = ckj_bits_index(layout->col, ckj_lane(b), ckj_const(b, 0)),
        .span = desc->group ? (int)max64(desc->group, ckj_read_depth(g->shape)) : INT32_MAX};
    add_stream(g, 0, s);
    if (desc->flags & CKJ_ZERO_POINTS) {
        s.tensor = ckj_k_scales(&g->tensors, SIDE_B, "zero_b", CKJ_U8, 1, desc->group);
        add_stream(g, 1, s);
    }
    scales->eight = ckj_int4_bias(b, NULL, desc->a.type);
    /* An instruction that both masks and merges has room for only one constant, and compilers would
     * sooner use two instructions than a register. So they must not see that this is a constant. */
    ckj_value zero =
        ckj_with_bits(CKJ_SHR, ckj_value_of(ckj_add(b->block[0], ckj_lane(b)), CKJ_I32), 30);
    scales->exponents = ckj_with_bits(CKJ_XOR, ckj_unary(CKJ_NEG, zero), 0x64006400);
}

void ckj_scales_init(ckj_generator *g)
{
    ckj_builder *b = g->builder;
    const ckj_shape *s = g->shape;
    const ckj_scale kind = g->tensors.desc->scale;
    ckj_scales *scales = g->scales = CKJ_NEW(b, ckj_scales, 1);
    if (s->sides[SIDE_B].stored == CKJ_U4)
        add_int4(g, scales);
    for (int side = 0; side < SIDES; side++) {
        const char *name = side == SIDE_A ? "scale_a" : "scale_b";
        if (kind == CKJ_SCALE_BLOCK)
            add_stream(g, side,
                       (stream){ckj_k_scales(&g->tensors, side, name, CKJ_F32,
                                             side == SIDE_A ? 1 : CKJ_SCALE_BLOCK_SIZE,
                                             CKJ_SCALE_BLOCK_SIZE),
                                side, side == SIDE_A ? ckj_sum_bits(s, side) : NULL,
                                ckj_const(b, 0), .span = CKJ_SCALE_BLOCK_SIZE});
        if (kind == CKJ_SCALE_MX && !ckj_applies_mx(s))
            add_stream(
                g, side,
                (stream){ckj_k_scales(&g->tensors, side, name, CKJ_E8M0, 1, CKJ_MX_BLOCK_SIZE),
                         side, s->sides[side].layout->row,
                         ckj_muli(ckj_divi(ckj_lane(b), s->mma->m), CKJ_MX_BLOCK_SIZE),
                         .span = s->mma->k});
    }
}

static ckj_index row_of(const ckj_generator *g, const stream *s, int fragment, int number)
{
    ckj_index first = ckj_fragment_row(g, s->side, fragment);
    int element = 0;
    while (row_number(s->rows, element) != number)
        element++;
    return s->rows ? ckj_add(first, ckj_bits_index(s->rows, ckj_lane(g->builder),
                                                   ckj_const(g->builder, element)))
                   : first;
}

void ckj_fetch_scales(ckj_generator *g, ckj_k_tile tile)
{
    for (const stream *s = g->scales->streams; s < g->scales->streams + g->scales->count; s++) {
        const ckj_view window = ckj_operand_window(g, &s->tensor, s->side, tile);
        const int fragments = g->shape->sides[s->side].fragments;
        for (int i = 0; i < s->count; i++) {
            const int cell = i / s->row_count;
            const ckj_index at[] = {row_of(g, s, cell % fragments, i % s->row_count),
                                    ckj_addi(s->lane_k, (int64_t)(cell / fragments) * s->span)};
            ckj_keep_in(&s->fetched[tile.phase % sets_of(g) * s->count + i],
                        ckj_read(window, at, 1, 1));
        }
    }
}

/* With a single set of registers, a copy frees them for the next tile's scales at once. */
void ckj_take_scales(ckj_generator *g, ckj_k_tile tile)
{
    for (const stream *s = g->scales->streams; s < g->scales->streams + g->scales->count; s++) {
        for (int i = 0; i < s->count; i++) {
            ckj_value x = s->fetched[tile.phase % sets_of(g) * s->count + i];
            if (x->type == CKJ_U8)
                s->taken[i] = ckj_int4_bias(g->builder, x, g->tensors.desc->a.type);
            else
                s->taken[i] = sets_of(g) == 1 ? ckj_copy_value(x) : x;
        }
    }
}

/* The scales of a fragment's rows. */
static const ckj_value *taken(const ckj_generator *g, int which, int fragment, int k)
{
    const stream *s = &g->scales->streams[which];
    return s->taken +
           (ptrdiff_t)(k / s->span * g->shape->sides[s->side].fragments + fragment) * s->row_count;
}

ckj_value ckj_mx_scale(const ckj_generator *g, int side, int fragment, int k)
{
    return *taken(g, side, fragment, k);
}

ckj_value ckj_block_scale(const ckj_generator *g, const int fragment[SIDES], int k)
{
    const stream *of_a = &g->scales->streams[SIDE_A];
    const int count = ckj_fragment_elements(g->shape->mma->c);
    ckj_value rows[CKJ_MAX_VECTOR];
    int positions[CKJ_MAX_VECTOR];
    for (int i = 0; i < of_a->row_count; i++)
        rows[i] = ckj_binary(CKJ_MUL, taken(g, SIDE_A, fragment[SIDE_A], k)[i],
                             *taken(g, SIDE_B, fragment[SIDE_B], k));
    for (int e = 0; e < count; e++)
        positions[e] = row_number(of_a->rows, e);
    return ckj_pick(rows, of_a->row_count, positions, count);
}

ckj_value ckj_dequantise(const ckj_generator *g, ckj_value word, int fragment, int element, int k)
{
    const ckj_scales *scales = g->scales;
    const int row = row_number(scales->streams[0].rows, element);
    const ckj_int4 weights = {
        word, g->tensors.desc->preshuffle != CKJ_PLAIN, taken(g, 0, fragment, k)[row],
        scales->count == 2 ? taken(g, 1, fragment, k)[row] : scales->eight, scales->exponents};
    return ckj_convert(ckj_unpack_int4(&weights), g->shape->sides[SIDE_B].computed);
}
