/* Which tile of C and which range of k a workgroup computes, and the operands' windows onto them.
 */
#include "lib/generator/generator.h"

/* Workgroups are dealt to the dies in turn. This gives each die a run of consecutive numbers, so
 * that tiles that share operands also share an L2. */
static ckj_index gather_on_dies(ckj_index block, ckj_index count, int dies)
{
    ckj_index die = ckj_modi(block, dies);
    ckj_index before =
        ckj_add(ckj_mul(die, ckj_divi(count, dies)), ckj_min(die, ckj_modi(count, dies)));
    return ckj_mini(ckj_add(before, ckj_divi(block, dies)), count->max - 1);
}

/* Tiles are numbered down the columns of a band, band after band, so that those that run at one
 * time form a near square. The last band may be lower. */
static void walk_in_bands(ckj_index number, const ckj_index tiles[SIDES], int height,
                          ckj_index at[SIDES])
{
    ckj_index area = ckj_mini(ckj_muli(tiles[SIDE_B], height), number->max + 1);
    ckj_index band = ckj_div(number, area), within = ckj_mod(number, area);
    ckj_index whole = ckj_less(band, ckj_divi(tiles[SIDE_A], height));
    ckj_index last = ckj_maxi(ckj_modi(tiles[SIDE_A], height), 1);
    at[SIDE_A] = ckj_add(ckj_muli(band, height),
                         ckj_select(whole, ckj_modi(within, height), ckj_mod(within, last)));
    at[SIDE_B] = ckj_select(whole, ckj_divi(within, height), ckj_div(within, last));
    for (int side = 0; side < SIDES; side++) /* changes only what the simplifier knows */
        at[side] = ckj_mini(at[side], tiles[side]->max - 1);
}

static void place_tile(ckj_generator *g, ckj_index at[SIDES])
{
    const ckj_shape *s = g->shape;
    const ckj_tensors *t = &g->tensors;
    ckj_index tiles[SIDES];
    for (int side = 0; side < SIDES; side++)
        tiles[side] = ckj_maxi(ckj_ceil_divi(t->rows[side], s->sides[side].rows), 1);
    /* Each group may leave one tile part empty. */
    tiles[SIDE_A] = ckj_addi(tiles[SIDE_A], max64(t->desc->groups - 1, 0));
    ckj_index count = ckj_mul(tiles[SIDE_A], tiles[SIDE_B]);
    ckj_index empty = ckj_lessi(ckj_min(t->rows[SIDE_A], t->rows[SIDE_B]), 1);
    ckj_index block = ckj_blocks(g->builder, 0, ckj_select(empty, ckj_const(g->builder, 0), count));
    int height = 1;
    while (2 * height * height <= s->target->units / s->target->dies)
        height *= 2;
    walk_in_bands(gather_on_dies(block, ckj_mini(count, ckj_get_max_blocks(count)),
                                 t->desc->groups ? 1 : s->target->dies),
                  tiles, height, at);
}

/* Splits are whole tiles long, so the last ones may be short or empty. */
static void split_k(ckj_generator *g, ckj_index exists)
{
    const ckj_plan *plan = &g->shape->plan;
    ckj_index k = g->tensors.k;
    ckj_index length =
        ckj_muli(ckj_ceil_divi(k, (int64_t)plan->tile_k * plan->split_k), plan->tile_k);
    g->tile.k_first = ckj_mul(g->tile.split, length);
    ckj_index count =
        plan->split_k == 1 ? k : ckj_min(ckj_maxi(ckj_sub(k, g->tile.k_first), 0), length);
    g->tile.k_count = ckj_select(exists, count, ckj_const(g->builder, 0));
    g->k_tiles = ckj_maxi(ckj_ceil_divi(g->tile.k_count, plan->tile_k), 1);
    /* What else makes a tile ragged depends on m, and that must not change the order of a sum. */
    g->ragged =
        g->tile.k_count->multiple % plan->tile_k || g->tensors.desc->flags & CKJ_BATCH_INVARIANT;
}

void ckj_bound_tile(ckj_tile *tile, int side, ckj_index first, ckj_index end, int length)
{
    tile->first[side] = first;
    tile->rows[side] = ckj_mini(ckj_maxi(ckj_sub(end, first), 0), length);
}

void ckj_find_tile(ckj_generator *g)
{
    const ckj_shape *s = g->shape;
    ckj_builder *b = g->builder;
    ckj_tile *tile = &g->tile;
    ckj_threads(b, s->threads);
    g->wave[SIDE_A] = ckj_divi(ckj_wave(b), s->plan.waves_n);
    g->wave[SIDE_B] = ckj_modi(ckj_wave(b), s->plan.waves_n);

    ckj_index at[SIDES], exists = ckj_const(b, 1);
    place_tile(g, at);
    g->tensors.batch = ckj_blocks(b, 1, g->tensors.batches);
    tile->split = ckj_blocks(b, 2, ckj_const(b, s->plan.split_k));
    for (int side = 0; side < SIDES; side++)
        ckj_bound_tile(tile, side, ckj_muli(at[side], s->sides[side].rows), g->tensors.rows[side],
                       s->sides[side].rows);
    if (g->tensors.desc->groups) {
        ckj_find_group(g, at[SIDE_A]);
        exists = ckj_less(ckj_const(b, 0), tile->rows[SIDE_A]);
    }
    /* A workgroup with nothing to do has no rows and no k, and so passes through quickly. */
    tile->rows[SIDE_A] = ckj_select(exists, tile->rows[SIDE_A], ckj_const(b, 0));
    split_k(g, exists);
}

static ckj_index rescaled(ckj_index count, int shift)
{
    return shift < 0 ? ckj_ceil_divi(count, 1 << -shift) : ckj_muli(count, 1 << shift);
}

/* Copies that scatter pass L1 by, so every repeat of a row would go to L2. With few rows that is
 * most of the copies, and all workgroups queue for the same lines. */
static bool masks_rows(const ckj_generator *g, int side)
{
    enum { FEW_ROWS = 64 };
    const ckj_side *s = &g->shape->sides[side];
    return g->builder->family->direct_scatters && side == SIDE_A && s->copies && s->k_major &&
           s->rows <= FEW_ROWS;
}

/* The ragged tile holds an operand's last line, past whose end nothing may be read. */
static ckj_descriptor clamp_rows(const ckj_generator *g, const ckj_operand_view *x, int side,
                                 bool ragged)
{
    const ckj_side *s = &g->shape->sides[side];
    ckj_index rows = g->tile.rows[side];
    int64_t run = s->k_major ? 1 : pow2_factor(rows->multiple, s->vector);
    if (!ragged || s->k_major)
        run = max64(run, s->k_major ? x->row_run : min64(x->row_run, s->vector));
    ckj_descriptor d = ckj_slice(x->view.descriptor, 0, rescaled(g->tile.first[side], x->shift[0]),
                                 rescaled(rows, x->shift[0]));
    ckj_index all = rescaled(ckj_const(g->builder, s->rows), x->shift[0]);
    if (masks_rows(g, side))
        return ckj_pad(d, 0, ckj_const(g->builder, 0), ckj_sub(all, ckj_length(d, 0)));
    return ckj_pad_edge(d, 0, all, x->shift[0] > 0 ? run * PLANES : run);
}

static ckj_descriptor ragged_tile(const ckj_generator *g, const ckj_operand_view *x,
                                  ckj_descriptor d)
{
    const int tile_k = g->shape->plan.tile_k, shift = x->shift[1],
              run = (int)min64(x->k_run, tile_k);
    ckj_index before = ckj_muli(ckj_addi(g->k_tiles, -1), tile_k);
    ckj_index left = ckj_muli(ckj_ceil_divi(ckj_sub(g->tile.k_count, before), run), run);
    left = rescaled(ckj_mini(ckj_maxi(left, 0), tile_k), shift);
    d = ckj_slice(d, 1, rescaled(ckj_add(g->tile.k_first, before), shift), left);
    return ckj_pad(d, 1, ckj_const(g->builder, 0),
                   ckj_sub(rescaled(ckj_const(g->builder, tile_k), shift), left));
}

/* The pipeline runs on past the last tile. Masking that costs a buffer resource several scalar
 * instructions a trip, so a short run loads the last tile again instead. */
static ckj_descriptor whole_tile(const ckj_generator *g, const ckj_operand_view *x,
                                 ckj_descriptor d, ckj_index number)
{
    enum { SHORT_RUN = 3 };
    ckj_builder *b = g->builder;
    const int tile_k = g->shape->plan.tile_k, shift = x->shift[1];
    ckj_index zero = ckj_const(b, 0), one = ckj_const(b, 1),
              depth = rescaled(ckj_const(b, tile_k), shift);
    ckj_index count = ckj_addi(ckj_ceil_divi(g->tile.k_count, tile_k), -g->ragged);
    number = ckj_addi(number, -g->ragged);
    const bool repeats = b->family->buffer_word &&
                         ckj_pipeline_step(&g->shape->pipeline, CKJ_STEP_LOAD)->ahead <= SHORT_RUN;
    ckj_index valid = ckj_less(repeats ? zero : number, count);
    number = repeats ? ckj_min(number, ckj_maxi(ckj_addi(count, -1), 0)) : number;
    ckj_index first = ckj_add(rescaled(g->tile.k_first, shift), ckj_mul(number, depth));
    d = ckj_embed(d, 1, 2, (ckj_index[]){ckj_addi(first, 1), depth}, (ckj_index[]){one, one});
    return ckj_valid_if(ckj_freeze(d, 1, first), valid);
}

ckj_view ckj_operand_window(const ckj_generator *g, const ckj_operand_view *x, int side,
                            ckj_k_tile tile)
{
    ckj_descriptor d = clamp_rows(g, x, side, tile.ragged);
    d = tile.ragged ? ragged_tile(g, x, d) : whole_tile(g, x, d, tile.number);
    return (ckj_view){x->view.buffer, d, x->view.fill};
}

ckj_index ckj_fragment_row(const ckj_generator *g, int side, int fragment)
{
    return ckj_muli(ckj_addi(g->wave[side], (int64_t)fragment * g->shape->sides[side].waves),
                    g->shape->mma->m);
}

ckj_view ckj_c_window(const ckj_tile *tile, ckj_view view, int along, int shift, int run)
{
    enum { ANY_TILE = 1024 };
    ckj_builder *b = tile->split->builder;
    for (int side = 0; side < SIDES; side++) {
        const int by = side == along ? shift : 0, whole = side == along ? run : 1;
        ckj_index rows = ckj_muli(ckj_ceil_divi(tile->rows[side], whole), whole << by);
        view.descriptor = ckj_slice(view.descriptor, side, rescaled(tile->first[side], by), rows);
        view.descriptor = ckj_pad(view.descriptor, side, ckj_const(b, 0), ckj_const(b, ANY_TILE));
    }
    return view;
}
