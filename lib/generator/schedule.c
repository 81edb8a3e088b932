/* Turns a pipeline's table into a prologue, a hot loop and tails.
 *
 * The prologue runs the trips before the first, without the steps that would work on tiles before
 * the first. The loop is unrolled until every buffer and register set is back where it began. It
 * needs no draining: what the steps load past the last tile is harmless, and never used. */
#include "lib/generator/generator.h"

typedef struct {
    ckj_generator *generator;
    const ckj_pipeline *pipeline;
    int unroll;
    ckj_timing timing;
} schedule;

/* Spreads the accesses from `first` on over the step's window. What leads up to one goes with it.
 */
static void spread(ckj_inst *first, const ckj_step *step)
{
    int count = 0, rank = 0;
    for (const ckj_inst *inst = first; inst; inst = inst->next)
        count += !!inst->access.buffer;
    for (ckj_inst *inst = first; inst && count; inst = inst->next) {
        inst->time += ckj_time_within(step, (int)min64(rank, count - 1), count);
        rank += !!inst->access.buffer;
    }
}

static void await_tile(const ckj_generator *g, int phase)
{
    for (int side = 0; side < SIDES; side++)
        if (g->staging[side].direct)
            ckj_await(g->staging[side].lds[phase % g->shape->pipeline.buffers]);
}

static void run_step(ckj_generator *g, const ckj_step *step, ckj_k_tile tile, int start)
{
    ckj_builder *b = g->builder;
    if (ckj_failed(b))
        return;
    ckj_inst **first = b->cursor;
    b->time = start;
    switch (step->kind) {
    case CKJ_STEP_LOAD:
    case CKJ_STEP_WRITE:
        for (int side = 0; side < SIDES; side++)
            (step->kind == CKJ_STEP_LOAD ? ckj_load_tile : ckj_write_tile)(g, side, tile);
        spread(*first, step);
        break;
    case CKJ_STEP_AWAIT:
        b->time += ckj_sixteenths(step->from);
        await_tile(g, tile.phase);
        break;
    case CKJ_STEP_BARRIER:
        b->time += ckj_sixteenths(step->from);
        ckj_barrier(b);
        break;
    case CKJ_STEP_FETCH:
        ckj_fetch_scales(g, tile);
        ckj_fetch_fragments(g, tile);
        break;
    case CKJ_STEP_MULTIPLY:
        ckj_take_scales(g, tile);
        ckj_multiply_tile(g, tile);
        break;
    default:
        ckj_read_fragments(g, step, tile);
    }
}

static ckj_k_tile early_tile(const ckj_generator *g, int number)
{
    return (ckj_k_tile){ckj_const(g->builder, number), number, g->ragged && number == 0};
}

/* Nothing is read before the last of these trips, so only that one needs its barriers. Fetches go
 * first, as in the loop, whose waits must be right for both ways into it. */
static void run_prologue(const schedule *s)
{
    ckj_generator *g = s->generator;
    const ckj_step *fetch = ckj_pipeline_step(s->pipeline, CKJ_STEP_FETCH);
    bool written = false;
    for (int trip = -ckj_pipeline_step(s->pipeline, CKJ_STEP_LOAD)->ahead; trip < 0; trip++) {
        if (trip + fetch->ahead >= 0)
            run_step(g, fetch, early_tile(g, trip + fetch->ahead), 0);
        for (const ckj_step *step = s->pipeline->steps; step->kind; step++) {
            const int number = trip + step->ahead;
            if (step->kind == CKJ_STEP_BARRIER ? trip < -1 || !written
                                               : number < 0 || step == fetch)
                continue;
            written = step->kind == CKJ_STEP_WRITE || (written && step->kind != CKJ_STEP_BARRIER);
            run_step(g, step, early_tile(g, number), 0);
        }
    }
}

/* Leaves out the steps that are `reach` or more tiles ahead. */
static void run_trip(const schedule *s, ckj_index first, int phase, int64_t reach)
{
    for (const ckj_step *step = s->pipeline->steps; step->kind; step++)
        if (step->ahead < reach)
            run_step(s->generator, step,
                     (ckj_k_tile){ckj_addi(first, phase + step->ahead), phase + step->ahead, false},
                     phase * CKJ_TRIP);
}

static void set_timing(const schedule *s)
{
    if (!ckj_failed(s->generator->builder))
        s->generator->builder->last->number = s->timing;
}

/* Each tail lies within the one before. */
static void run_tails(const schedule *s, ckj_index first, ckj_index count)
{
    ckj_builder *b = s->generator->builder;
    for (int phase = 0; phase < count->max; phase++) {
        ckj_if(ckj_less(ckj_const(b, phase), count));
        set_timing(s);
        run_trip(s, first, phase, count->max - phase);
    }
    for (int phase = 0; phase < count->max; phase++)
        ckj_end(b);
}

/* Barriers match by count, so one more for half of the waves holds them a phase behind. */
static void stagger(const schedule *s, bool begins)
{
    ckj_builder *b = s->generator->builder;
    if (!s->pipeline->staggered)
        return;
    ckj_index leads = ckj_lessi(ckj_wave(b), s->generator->shape->threads / ckj_wave_size(b) / 2);
    ckj_if(begins ? ckj_lessi(leads, 1) : leads);
    ckj_barrier(b);
    ckj_end(b);
}

static int lcm(int x, int y)
{
    int multiple = x;
    while (multiple % y)
        multiple += x;
    return multiple;
}

static int unrolling(const ckj_generator *g)
{
    const ckj_pipeline *p = &g->shape->pipeline;
    int unroll = lcm(p->buffers, ckj_pipeline_sets(p, CKJ_STEP_LOAD, CKJ_STEP_WRITE));
    unroll = lcm(unroll, ckj_pipeline_sets(p, CKJ_STEP_READ, CKJ_STEP_MULTIPLY));
    return lcm(unroll, ckj_pipeline_sets(p, CKJ_STEP_FETCH, CKJ_STEP_MULTIPLY));
}

static void emit_hot_loop(const schedule *s, ckj_index begin, ckj_index end)
{
    const ckj_generator *g = s->generator;
    ckj_note(g->builder, "hot loop");
    ckj_index trip = ckj_for(begin, end);
    set_timing(s);
    for (int phase = 0; phase < s->unroll; phase++)
        run_trip(s, ckj_muli(trip, s->unroll), phase, g->k_tiles->max - phase);
    ckj_end(g->builder);
}

static void emit_loop_with_carries(const schedule *s, ckj_index trips)
{
    const ckj_generator *g = s->generator;
    const int64_t interval = max64(CKJ_CARRY_INTERVAL / (s->unroll * g->shape->plan.tile_k), 1);
    ckj_index first =
        ckj_muli(ckj_for(ckj_const(g->builder, 0), ckj_ceil_divi(trips, interval)), interval);
    emit_hot_loop(s, first, ckj_min(ckj_addi(first, interval), trips));
    ckj_carry_sums(g);
    ckj_end(g->builder);
}

void ckj_run_pipeline(ckj_generator *g)
{
    ckj_builder *b = g->builder;
    const schedule s = {g, &g->shape->pipeline, unrolling(g),
                        g->shape->plan.ordering == CKJ_GROUPS ? CKJ_TIMED_GROUPS
                                                              : CKJ_TIMED_PINNED};
    ckj_note(b, ckj_format(b, "pipeline %s: prologue", s.pipeline->name));
    run_prologue(&s);
    stagger(&s, true);

    const bool loops = g->k_tiles->max > s.unroll;
    ckj_index trips = loops ? ckj_divi(g->k_tiles, s.unroll) : ckj_const(b, 0);
    if (loops && g->shape->carries)
        emit_loop_with_carries(&s, trips);
    else if (loops)
        emit_hot_loop(&s, ckj_const(b, 0), trips);
    run_tails(&s, ckj_muli(trips, s.unroll), loops ? ckj_modi(g->k_tiles, s.unroll) : g->k_tiles);
    stagger(&s, false);

    /* Even a copy that loads nothing writes its zeros. */
    for (int phase = 0; phase < s.pipeline->buffers; phase++)
        await_tile(g, phase);
}
