/* Reads the pieces of operands into registers: from LDS, or past it from memory. */
#include "lib/generator/products.h"

static ckj_value read_piece(const ckj_generator *g, const piece *x, ckj_view view)
{
    const ckj_side *side = &g->shape->sides[x->side];
    const ckj_fragment_map *map = &g->products->maps[x->side];
    ckj_index corner[] = {ckj_fragment_row(g, x->side, x->fragment),
                          ckj_const(g->builder, (int64_t)x->round * ckj_read_depth(g->shape))};
    ckj_piece_corner(map, x->piece, corner);
    corner[1] = ckj_divi(corner[1], side->packing);
    if (side->bypasses)
        return ckj_read(view, corner, 1, map->run / side->packing);
    const ckj_place place = ckj_locate(view.descriptor, corner);
    return side->shared ? ckj_load_shared(view.buffer, place.offset, side->shared)
                        : ckj_load_piece(view.buffer, place, map->run / side->packing);
}

static bool is_read_in(const ckj_generator *g, const piece *x, const ckj_step *step)
{
    const ckj_pipeline *pipeline = &g->shape->pipeline;
    const ckj_step *ahead = ckj_pipeline_step(pipeline, CKJ_STEP_READ_EARLY);
    const bool early = ahead && x->first_use < ckj_sixteenths(pipeline->early) &&
                       x->last_use < ckj_sixteenths(ahead->from);
    return !g->shape->sides[x->side].bypasses && early == (step == ahead);
}

/* Reads come in good time for their first use. If registers allow, they come sooner, spread over
 * the step's window. */
static int read_time(const ckj_generator *g, const piece *x, const ckj_step *step, int rank,
                     int count)
{
    const ckj_products *p = g->products;
    const int run = CKJ_TRIP / (g->shape->plan.tile_k / g->shape->mma->k) * p->per_run;
    if (g->shape->pipeline.interwave)
        return (int)min64(x->first_use - x->first_use % run, ckj_sixteenths(step->to));
    const int spread = ckj_time_within(step, rank, count);
    const bool tight =
        !g->shape->sums_apart && g->shape->registers > g->builder->family->vector_registers - 8;
    const int latest = g->shape->pipeline.reads_late ? ckj_sixteenths(step->to) : spread;
    return step->ahead ? spread
                       : (int)max64(min64(latest, x->first_use - ckj_sixteenths(tight ? 1 : 2)), 0);
}

void ckj_read_fragments(ckj_generator *g, const ckj_step *step, ckj_k_tile tile)
{
    const ckj_products *p = g->products;
    const int start = g->builder->time;
    ckj_view views[SIDES][PLANES] = {0};
    int count = 0;
    for (int i = 0; i < p->piece_count; i++)
        count += is_read_in(g, p->by_first_use[i], step);
    for (int i = 0, rank = 0; i < p->piece_count; i++) {
        piece *x = p->by_first_use[i];
        if (!is_read_in(g, x, step))
            continue;
        g->builder->time = start + read_time(g, x, step, rank++, count);
        for (int plane = 0; plane < g->shape->planes; plane++) {
            ckj_view *view = &views[x->side][plane];
            *view = view->buffer ? *view : ckj_lds_view(g, x->side, plane, tile);
            ckj_value *slot = value_of(g, x, plane, tile);
            *slot = step->ahead ? *slot : NULL; /* only what is read ahead is carried round */
            ckj_keep_in(slot, read_piece(g, x, *view));
        }
    }
}

void ckj_fetch_fragments(ckj_generator *g, ckj_k_tile tile)
{
    if (!g->shape->sides[SIDE_B].bypasses)
        return;
    const ckj_view window = ckj_operand_window(g, &g->staging[SIDE_B].sources[0], SIDE_B, tile);
    for (int i = 0; i < g->products->piece_count; i++) {
        piece *x = g->products->by_first_use[i];
        if (x->side == SIDE_B)
            ckj_keep_in(value_of(g, x, 0, tile), read_piece(g, x, window));
    }
}
