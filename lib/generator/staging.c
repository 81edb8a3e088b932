/* An operand's way from memory to LDS: one tile copy, which also fuses, converts, parts complex
 * numbers into planes and transposes. The copy sees a tile as [chunks][lines][along a line]. */
#include "lib/generator/generator.h"

enum { LINES = 1, ALONG = 2 };

typedef struct {
    const ckj_generator *generator;
    int side;
    bool ragged;
} combining;

/* For each element of a run, whether its k plus `extra` is inside the ragged tile. */
static ckj_value is_inside(const combining *c, const ckj_index *corner, int count, int extra)
{
    const ckj_generator *g = c->generator;
    const ckj_side *side = &g->shape->sides[c->side];
    ckj_index left =
        ckj_sub(g->tile.k_count, ckj_muli(ckj_addi(g->k_tiles, -1), g->shape->plan.tile_k));
    ckj_value flags[CKJ_MAX_VECTOR];
    for (int i = 0; i < count; i++) {
        ckj_index k = side->k_major ? ckj_addi(corner[ALONG], i) : corner[LINES];
        flags[i] =
            ckj_value_of(ckj_less(ckj_addi(ckj_muli(k, side->packing), extra), left), CKJ_BOOL);
    }
    return ckj_pick(flags, count, NULL, count);
}

/* Invalid elements load as zero. But a formula need not keep them so, and with an odd k the last
 * byte of a four-bit line is half padding. */
static ckj_value clear_padding(const combining *c, const ckj_index *corner, ckj_value x)
{
    const ckj_generator *g = c->generator;
    const ckj_side *side = &g->shape->sides[c->side];
    const bool half_byte = side->stored == CKJ_E2M1 && g->tensors.k->multiple % 2;
    if (!c->ragged || (!half_byte && !ckj_formula_of(g->shape->problem, c->side)->count))
        return x;
    ckj_value cleared = side->packing == 2 ? ckj_with_bits(CKJ_AND, x, 0x0F)
                                           : ckj_number(g->builder, x->type, x->count, 0);
    return ckj_ternary(CKJ_SELECT, is_inside(c, corner, x->count, side->packing - 1), x, cleared);
}

/* FNUZ's bias is one more, so x / 2 has the fields of x, four to a word. Only the special codes
 * differ: a zero loses its sign, and the NaN, a magnitude of all ones, carries over into 0x80. */
static ckj_value halve_to_fnuz(ckj_value x)
{
    ckj_value words = ckj_bitcast(x, CKJ_I32),
              magnitude = ckj_with_bits(CKJ_AND, words, 0x7F7F7F7F);
    ckj_value is_nan = ckj_with_bits(
        CKJ_AND, ckj_with_bits(CKJ_SHR, ckj_with_bits(CKJ_ADD, magnitude, 0x01010101), 7),
        0x01010101);
    ckj_value signs = ckj_binary(CKJ_AND, words, ckj_with_bits(CKJ_ADD, magnitude, 0x7F7F7F7F));
    words = ckj_binary(CKJ_OR, ckj_with_bits(CKJ_AND, signs, 0x80808080),
                       ckj_binary(CKJ_ADD, magnitude, is_nan));
    return ckj_bitcast(words, CKJ_E4M3FNUZ);
}

/* A run along k lies within one block. */
static ckj_value scales_of(const ckj_side *side, ckj_value run)
{
    return side->k_major ? ckj_extract(run, 0, 1) : run;
}

static void combine(const void *user, const ckj_index *corner, const ckj_value *inputs,
                    ckj_value *outputs)
{
    const combining *c = user;
    const ckj_shape *s = c->generator->shape;
    const ckj_side *side = &s->sides[c->side];
    const ckj_formula *formula = ckj_formula_of(s->problem, c->side);
    ckj_value x = inputs[0];
    if (formula->count)
        x = ckj_convert(
            ckj_apply(formula, side->stored == CKJ_F64 ? CKJ_F64 : CKJ_F32, inputs, side->sources),
            side->stored);
    if (ckj_applies_mx(s))
        x = ckj_apply_mx(x, side->stored, scales_of(side, inputs[side->sources]), side->held);
    x = clear_padding(c, corner, x);
    if (ckj_is_halved(side))
        x = halve_to_fnuz(x);
    for (int plane = 0; plane < s->planes; plane++) {
        const bool interleaved = s->problem->desc.complex_storage == CKJ_INTERLEAVED;
        ckj_value part = interleaved ? ckj_every(x, plane, PLANES, x->count / PLANES)
                         : plane     ? inputs[1]
                                     : x;
        outputs[plane] = ckj_convert(part, side->held);
    }
}

static ckj_view as_lines(const ckj_side *side, ckj_view view)
{
    const int dim = side->k_major;
    ckj_index chunks =
        ckj_const(view.buffer->builder, side->k_major ? 1 : side->rows / side->chunk);
    const ckj_index lengths[] = {chunks, ckj_div(ckj_length(view.descriptor, dim), chunks)};
    view.descriptor = ckj_permute(ckj_unmerge(view.descriptor, dim, 2, lengths),
                                  side->k_major ? (int[]){1, 0, 2} : (int[]){0, 2, 1});
    return view;
}

static ckj_copy create_copy(const ckj_generator *g, int index)
{
    const ckj_shape *s = g->shape;
    const ckj_side *side = &s->sides[index];
    const ckj_staging *staging = &g->staging[index];
    const bool transposes = side->k_major != side->lds_k_major;
    const ckj_copy_desc desc = {.rank = 3,
                                .tile = {side->k_major ? 1 : side->rows / side->chunk,
                                         side->k_major ? side->rows : s->plan.tile_k, side->chunk},
                                .cluster = {side->cluster[0], side->cluster[1], side->cluster[2]},
                                .read_dim = ALONG,
                                .read_width = side->vector,
                                .write_dim = transposes ? LINES : ALONG,
                                .write_width = side->written,
                                .sources = staging->source_count,
                                .stages =
                                    ckj_pipeline_sets(&s->pipeline, CKJ_STEP_LOAD, CKJ_STEP_WRITE)};
    ckj_copy copy = ckj_copy_create(g->builder, &desc);
    for (int i = 0; i < staging->source_count; i++)
        ckj_copy_rescale(copy, i, staging->sources[i].shift[side->k_major] + side->packing - 1);
    return copy;
}

static ckj_view source_window(const ckj_generator *g, int side, int source, ckj_k_tile tile)
{
    return as_lines(&g->shape->sides[side],
                    ckj_operand_window(g, &g->staging[side].sources[source], side, tile));
}

/* Weights that only one row of tiles reads should not push A out of the caches. A dynamic m gets
 * the lowest tile just when it is that small. */
static bool is_read_once(const ckj_generator *g, int side)
{
    const ckj_gemm_desc *desc = g->tensors.desc;
    const int rows = g->shape->plan.tile_m;
    const bool one_row = desc->m == CKJ_DYNAMIC ? rows == 16 : g->tensors.rows[SIDE_A]->max <= rows;
    return side == SIDE_B && one_row && (desc->batch == 1 || desc->b.stride) && !g->tensors.given;
}

void ckj_staging_init(ckj_generator *g, int index)
{
    ckj_builder *b = g->builder;
    const ckj_shape *s = g->shape;
    const ckj_side *side = &s->sides[index];
    ckj_staging *staging = &g->staging[index];
    const char letter = index == SIDE_A ? 'a' : 'b';
    const int tensors = s->problem->desc.complex_storage == CKJ_PLANAR ? PLANES : side->sources;
    for (int i = 0; i < tensors; i++) {
        ckj_operand_view *x = &staging->sources[staging->source_count++];
        *x = ckj_operand_of_side(&g->tensors, index, i);
        if (is_read_once(g, index))
            x->view.buffer = ckj_with_policy(x->view.buffer, CKJ_CACHE_STREAM);
    }
    if (ckj_applies_mx(s))
        staging->sources[staging->source_count++] = ckj_k_scales(
            &g->tensors, index, ckj_format(b, "scale_%c", letter), CKJ_E8M0, 1, CKJ_MX_BLOCK_SIZE);

    const int64_t wanted_run = min64(staging->sources[0].row_run, side->vector);
    g->ragged |= !side->k_major && g->tile.rows[index]->multiple % wanted_run;
    g->ragged |= ckj_formula_of(s->problem, index)->count && g->tile.k_count->min == 0;
    if (side->bypasses)
        return;

    for (int i = 0; i < s->pipeline.buffers; i++) {
        staging->lds[i] =
            ckj_lds(b, ckj_format(b, "lds_%c%d", letter, i), side->held,
                    (int64_t)side->lds_elements * s->planes, s->plan.lds == CKJ_SWIZZLED);
        if (!ckj_failed(b))
            staging->lds[i]->staged = true;
    }
    staging->copy = create_copy(g, index);
    staging->ragged_copy = create_copy(g, index);
    const ckj_k_tile any = {.number = ckj_symbol(b, "tile", CKJ_ON_LOOP, 1, INT16_MAX, 1)};
    const ckj_run run = ckj_copy_probe(staging->copy, source_window(g, index, 0, any), NULL);
    staging->direct = side->copies && run.width == side->vector && !run.repeats &&
                      staging->sources[0].view.fill == 0;
    ckj_name_descriptor(ckj_format(b, "lds_%c", letter), ckj_lds_view(g, index, 0, any).descriptor);
}

ckj_view ckj_lds_view(const ckj_generator *g, int index, int plane, ckj_k_tile tile)
{
    ckj_builder *b = g->builder;
    const ckj_shape *s = g->shape;
    const ckj_side *side = &s->sides[index];
    const ckj_index lengths[] = {ckj_const(b, s->planes), ckj_const(b, side->rows),
                                 ckj_const(b, s->plan.tile_k / side->packing)};
    const ckj_index strides[] = {ckj_const(b, side->lds_elements),
                                 ckj_const(b, side->lds_k_major ? side->lds_pitch : 1),
                                 ckj_const(b, side->lds_k_major ? 1 : side->lds_pitch)};
    return (ckj_view){g->staging[index].lds[tile.phase % s->pipeline.buffers],
                      ckj_freeze(ckj_strided(b, 3, lengths, strides), 0, ckj_const(b, plane)), 0};
}

static int stage_of(const ckj_generator *g, ckj_k_tile tile)
{
    return tile.phase % ckj_pipeline_sets(&g->shape->pipeline, CKJ_STEP_LOAD, CKJ_STEP_WRITE);
}

/* The ragged tile always goes through registers, where it can be loaded in narrow pieces. */
void ckj_load_tile(ckj_generator *g, int side, ckj_k_tile tile)
{
    const ckj_staging *staging = &g->staging[side];
    if (!staging->copy || (staging->direct && !tile.ragged))
        return;
    ckj_view windows[CKJ_MAX_SOURCES];
    for (int i = 0; i < staging->source_count; i++)
        windows[i] = source_window(g, side, i, tile);
    ckj_copy_read(tile.ragged ? staging->ragged_copy : staging->copy, stage_of(g, tile), windows,
                  NULL);
}

void ckj_write_tile(ckj_generator *g, int side, ckj_k_tile tile)
{
    const ckj_staging *staging = &g->staging[side];
    if (!staging->copy)
        return;
    ckj_view planes[PLANES];
    for (int plane = 0; plane < g->shape->planes; plane++) {
        planes[plane] = as_lines(&g->shape->sides[side], ckj_lds_view(g, side, plane, tile));
        if (staging->direct && !tile.ragged)
            ckj_copy_direct(staging->copy, source_window(g, side, plane, tile), NULL,
                            planes[plane]);
    }
    if (!staging->direct || tile.ragged)
        ckj_copy_write_all(tile.ragged ? staging->ragged_copy : staging->copy, stage_of(g, tile),
                           (ckj_combiner){combine, &(combining){g, side, tile.ragged}}, planes,
                           g->shape->planes, NULL, CKJ_SET);
}
