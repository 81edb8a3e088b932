/* Searches a short list of tiles. The generator fills in each one's waves,
 * instruction and pipeline, and a tile that does not fit is made shallower until it does. */
#include "lib/plan/search.h"

#include <math.h>
#include <string.h>

/* A split costs a workspace and another kernel, so it has to win by more than the model's noise. */
static constexpr double SPLIT_HANDICAP = 1.1;
enum { MAX_SPLIT = 32, MAX_WORKSPACE = 64 << 20, MIN_TILES_IN_SPLIT = 2 };

enum {
    NATURAL_ROW_BYTES = 128,
    MIN_ROW_BYTES = 64,
    MIN_TILE_K = 4,
    MAX_TILE_K = 512,
    MAX_WAVES = 8
};

/* With a matrix unit, tiles of so few rows are bound by memory, and keep more loads in flight. */
enum { STREAMING_ROWS = 32, STREAMING_STAGES = 4 };

/* A small tile that has a unit to itself may fill the unit's LDS with stages. */
enum { DEEP_AREA = 64 * 128, DEEP_STAGES = 6 };

typedef struct {
    int m, n;
    int row_bytes; /* along k; small tiles are deep, to keep enough bytes in flight */
} tile;

/* The smallest comes first, since it fits wherever any other does. */
static const tile tiles[] = {
    {16, 16, 512},   {16, 32, 512},   {16, 64, 256},   {16, 128, 256},  {32, 16, 512},
    {32, 32, 512},   {32, 64, 256},   {32, 128, 256},  {64, 16, 256},   {64, 32, 256},
    {64, 64, 256},   {64, 128, 128},  {64, 256, 128},  {96, 128, 128},  {128, 32, 128},
    {128, 64, 128},  {128, 128, 128}, {128, 128, 64},  {128, 256, 128}, {192, 128, 128},
    {192, 256, 128}, {224, 256, 128}, {256, 128, 128}, {256, 256, 128},
};
static_assert(2 * COUNT_OF(tiles) <= CKJ_MAX_DESIGNS, "every tile may give two designs");

static int depth_of(const ckj_model *model, int row_bytes)
{
    const ckj_gemm_desc *desc = &model->problem->desc;
    const int64_t bits = max64(ckj_types[desc->a.type].bits, ckj_types[desc->b.type].bits);
    const int64_t depth = row_bytes * INT64_C(8) / (desc->complex_storage ? 2 * bits : bits);
    return (int)max64(MIN_TILE_K, min64(depth, MAX_TILE_K));
}

static bool is_known(const ckj_search *search, const ckj_plan *plan)
{
    for (const ckj_design *d = search->designs; d < search->designs + search->count; d++)
        if (d->plan.tile_m == plan->tile_m && d->plan.tile_n == plan->tile_n &&
            d->plan.tile_k == plan->tile_k &&
            (plan->stages != DEEP_STAGES || d->plan.stages == DEEP_STAGES))
            return true;
    return false;
}

/* The generator makes a tile fit by any means; the planner would rather have a smaller tile. */
static bool is_cramped(const ckj_search *search, const ckj_plan *plan)
{
    return (!search->fixed.waves_m && plan->waves_m * plan->waves_n > MAX_WAVES) ||
           (!search->fixed.pipeline[0] &&
            !ckj_has_long_loop(&search->model.problem->desc, search->mma) &&
            strcmp(plan->pipeline, "basic") == 0);
}

/* True if the search then holds a design with the plan's tile. */
static bool add(ckj_search *search, const ckj_plan *plan, bool picky)
{
    if (is_known(search, plan))
        return true;
    ckj_design *design = &search->designs[search->count];
    const bool fits = ckj_design_make(&search->model, plan, design, NULL) == CKJ_OK &&
                      !(picky && is_cramped(search, &design->plan));
    search->count += fits;
    return fits;
}

/* Where direct copies take no registers and the driver compiles, a long loop costs little. */
static bool unrolls_cheaply(const ckj_model *model)
{
    return model->target->family->direct_scatters;
}

/* Without a matrix unit, or with MX numbers to scale one by one, a deep tile makes a loop so long
 * that it is slow to compile. */
static int64_t deepest(const ckj_search *search, tile t)
{
    enum { MOST_PRODUCTS = 1 << 16, NIBBLE_DEPTH = 32, MOST_SCALED = 1 << 14 };
    const ckj_gemm_desc *desc = &search->model.problem->desc;
    if (!ckj_mma_is_in_lanes(search->mma))
        return ckj_lacks_mx(desc, search->mma) ? 1 << log2_of(max64(MOST_SCALED / (t.m + t.n), 64))
                                               : MAX_TILE_K;
    const int64_t products = (int64_t)t.m * t.n * (desc->complex_storage ? 4 : 1);
    const int64_t most = MOST_PRODUCTS
                         << (search->mma->form == CKJ_MMA_DOT || desc->complex_storage);
    const int64_t depth = search->mma->k << log2_of(max64(most / products, MIN_TILE_K));
    return desc->b.type == CKJ_U4 || desc->scale == CKJ_SCALE_MX ? max64(depth, NIBBLE_DEPTH)
                                                                 : depth;
}

static ckj_plan plan_of(const ckj_search *search, tile t)
{
    const int natural = depth_of(&search->model, NATURAL_ROW_BYTES);
    const bool streams_nibbles = t.m <= STREAMING_ROWS && unrolls_cheaply(&search->model) &&
                                 search->model.problem->desc.b.type == CKJ_U4;
    int depth = depth_of(&search->model, t.row_bytes << streams_nibbles);
    while (depth > natural && depth >= 2 * search->model.k)
        depth /= 2;
    depth = (int)min64(depth, deepest(search, t));
    ckj_plan plan = search->fixed;
    plan.tile_m = plan.tile_m ? plan.tile_m : t.m;
    plan.tile_n = plan.tile_n ? plan.tile_n : t.n;
    plan.tile_k = plan.tile_k ? plan.tile_k : depth;
    return plan;
}

static void add_tile(ckj_search *search, tile t, bool picky)
{
    const int shallowest = picky ? depth_of(&search->model, MIN_ROW_BYTES) : MIN_TILE_K;
    ckj_plan plan = plan_of(search, t), streaming = plan;
    streaming.stages = STREAMING_STAGES;
    if (plan.tile_m <= STREAMING_ROWS && !plan.stages && !plan.pipeline[0] &&
        !ckj_mma_is_in_lanes(search->mma) && search->model.k > 2 * plan.tile_k &&
        add(search, &streaming, picky))
        return;
    while (!add(search, &plan, picky) && !search->fixed.tile_k && plan.tile_k > shallowest)
        plan.tile_k /= 2;
}

static void add_deep_tile(ckj_search *search, tile t)
{
    if (!unrolls_cheaply(&search->model))
        return;
    ckj_plan plan = plan_of(search, t);
    const ckj_model *model = &search->model;
    const int64_t tiles_m = ceil_div(max64(model->problem->desc.m, 1), plan.tile_m);
    if (plan.stages || plan.pipeline[0] || plan.tile_m * plan.tile_n > DEEP_AREA ||
        model->k < 2 * DEEP_STAGES * plan.tile_k ||
        (double)tiles_m * ceil(model->n / plan.tile_n) * model->batch > model->units)
        return;
    plan.stages = DEEP_STAGES;
    const int count = search->count;
    add(search, &plan, true);
    if (search->count > count && strcmp(search->designs[count].plan.pipeline, "direct") != 0)
        search->count = count;
}

/* Whether a tile of half the size would cover a constant side. */
static bool is_too_large(int side, int64_t size)
{
    return size != CKJ_DYNAMIC && side >= 2 * round_up(max64(size, 1), 16);
}

/* The sums may take half of the registers of one wave on each SIMD; or of two, where no loads need
 * to pass through registers. Sums that block scales multiply cannot sit in matrix registers. */
static double most_sums(const ckj_model *model)
{
    const ckj_family *family = model->target->family;
    const int threads = family->simds * family->wave_size * (family->direct_scatters ? 2 : 1);
    const int apart = model->problem->desc.scale == CKJ_SCALE_BLOCK ? 0 : family->matrix_registers;
    return 0.5 * threads * 4 * (double)round_up(family->vector_registers + apart, 8) /
           model->sum_bytes;
}

/* Asking the generator about a tile is most of the planner's time, so this rules out what it can.
 * Odd heights pay by filling the last round, which takes a known m. Small tiles pay only where C is
 * too small to give each unit many of them, and small tall ones only where it is narrow. */
static bool is_likely(const ckj_model *model, tile t, double most)
{
    const ckj_gemm_desc *desc = &model->problem->desc;
    const double area = t.m * t.n, side = (double)max64(t.m, t.n);
    if (area > most || side * side > 2 * most || is_too_large(t.m, desc->m) ||
        is_too_large(t.n, desc->n))
        return false;
    const bool small = 8 * area < most;
    if (desc->m == CKJ_DYNAMIC)
        return is_pow2(t.m) && !(small && t.m > t.n && model->n >= 16 * t.m);
    const bool could_grow = desc->m >= 4L * t.m && model->n >= 4 * t.n && !desc->groups;
    return !(small && could_grow && (double)desc->m * model->n > 8 * model->units * area);
}

static void add_likely_tiles(ckj_search *search)
{
    const double most = most_sums(&search->model);
    for (const tile *t = tiles; t < tiles + COUNT_OF(tiles); t++) {
        if (!is_likely(&search->model, *t, most))
            continue;
        add_tile(search, *t, true);
        add_deep_tile(search, *t);
    }
}

/* What the caller set, or what the problem needs, may rule out all the likely tiles. */
static ckj_status add_any_tile(ckj_search *search, int row_bytes, ckj_error *error)
{
    for (const tile *t = tiles; !search->count && t < tiles + COUNT_OF(tiles); t++)
        add_tile(search, (tile){t->m, t->n, row_bytes}, false);
    if (search->count)
        return CKJ_OK;
    const ckj_plan plan = plan_of(search, (tile){64, 64, NATURAL_ROW_BYTES});
    search->count = 1;
    return ckj_design_make(&search->model, &plan, search->designs, error);
}

/* The order of a row's sum follows from the depth, the instruction and the split. They are chosen
 * for a dynamic m and a fairly large tile, so that they are the same whatever m is. */
static ckj_status fix_order_of_sums(ckj_search *search, ckj_error *error)
{
    ckj_problem any_m = *search->model.problem;
    any_m.desc.m = CKJ_DYNAMIC;
    /* A constant m would show through the alignment of these. */
    any_m.desc.a.ld = any_m.desc.a.stride = any_m.desc.c.ld = any_m.desc.c.stride = CKJ_PACKED;
    ckj_search probe = {.model = search->model, .fixed = search->fixed, .mma = search->mma};
    probe.model.problem = &any_m;
    for (int side = 128; !probe.count && side > 16; side /= 2)
        add_tile(&probe, (tile){side, side, NATURAL_ROW_BYTES}, true);
    CKJ_TRY(add_any_tile(&probe, NATURAL_ROW_BYTES, error));
    search->fixed.tile_k = probe.designs[0].plan.tile_k;
    search->fixed.mma = probe.designs[0].plan.mma;
    search->fixed.split_k = probe.designs[0].plan.split_k;
    return CKJ_OK;
}

ckj_status ckj_search_start(ckj_search *search, const ckj_model *model, const ckj_plan *wanted,
                            ckj_error *error)
{
    search->model = *model;
    search->fixed = *wanted;
    search->count = 0;
    search->mma = ckj_choose_mma(&model->problem->desc, model->target, 0, 0);
    if (model->problem->desc.flags & CKJ_BATCH_INVARIANT)
        CKJ_TRY(fix_order_of_sums(search, error));
    if (!wanted->tile_m || !wanted->tile_n || !wanted->tile_k)
        add_likely_tiles(search);
    return add_any_tile(search, 4 * NATURAL_ROW_BYTES, error);
}

bool ckj_search_allows(const ckj_search *search, const ckj_plan *plan)
{
#define KEEPS(field) (!search->fixed.field || search->fixed.field == plan->field)
    return KEEPS(tile_m) && KEEPS(tile_n) && KEEPS(tile_k) && KEEPS(waves_m) && KEEPS(waves_n) &&
           KEEPS(mma) && KEEPS(split_k) && KEEPS(stages) && KEEPS(ordering) && KEEPS(lds) &&
           KEEPS(spare) &&
           (!search->fixed.pipeline[0] ||
            strcmp(search->designs[0].plan.pipeline, plan->pipeline) == 0);
#undef KEEPS
}

int ckj_search_max_split(const ckj_search *search, int64_t m)
{
    const ckj_model *model = &search->model;
    const ckj_gemm_desc *desc = &model->problem->desc;
    if (desc->groups || m == INT64_MAX || desc->n == CKJ_DYNAMIC || desc->k == CKJ_DYNAMIC ||
        desc->batch == CKJ_DYNAMIC)
        return 1;
    if (desc->flags & (CKJ_ATOMIC_SPLIT | CKJ_NO_WORKSPACE))
        return desc->flags & CKJ_ATOMIC_SPLIT ? MAX_SPLIT : 1;
    const double fit = MAX_WORKSPACE / ((double)m * model->n * model->batch * model->sum_bytes);
    return fit < MAX_SPLIT ? (int)max64((int64_t)fit, 1) : MAX_SPLIT;
}

ckj_choice ckj_search_price(const ckj_search *search, const ckj_design *design, int64_t m,
                            int split_k)
{
    ckj_estimate estimate;
    const double total = ckj_design_estimate(&search->model, design, m, split_k, &estimate);
    return (ckj_choice){design, split_k, total * (split_k > 1 ? SPLIT_HANDICAP : 1)};
}

/* The search for one m. */
typedef struct {
    const ckj_search *search;
    ckj_floor floor;
    ckj_choice best;
} contest;

static contest start_contest(const ckj_search *search, const ckj_design *first, int64_t m)
{
    return (contest){
        search, ckj_floor_of(&search->model, m), {first, first->plan.split_k, INFINITY}};
}

static bool may_win(const contest *c, const ckj_design *design, int split_k)
{
    return ckj_design_may_beat(design, &c->floor, split_k,
                               c->best.cost * (split_k > 1 ? 1 / SPLIT_HANDICAP : 1));
}

/* A tie goes to the one that enters later: the smaller or wider tile, or fewer splits. */
static void enter(contest *c, const ckj_design *design, int split_k)
{
    if (!may_win(c, design, split_k))
        return;
    const ckj_choice choice = ckj_search_price(c->search, design, c->floor.m, split_k);
    c->best = c->best.cost < choice.cost ? c->best : choice;
}

/* Tries the splits that give each unit two workgroups, or one, and leave none of them empty. */
static void enter_splits(contest *c, const ckj_design *design, int max_split)
{
    const ckj_model *model = &c->search->model;
    if (c->search->fixed.split_k || max_split == 1 ||
        c->best.cost < 2 * c->floor.ends + c->floor.memory)
        return;
    const double spare = model->units / ckj_design_tiles(model, design, c->floor.m);
    const int depth = (int)design->tiles_k;
    int limit = (int)min64(max_split, depth / MIN_TILES_IN_SPLIT);
    for (int each = 2; each > 0; each--) {
        const int split = (int)min64((int64_t)(each * spare), limit);
        if (split < 2)
            break;
        const int longest = (depth - 1) / split + 1;
        enter(c, design, (depth - 1) / longest + 1);
        limit = split / 2;
    }
}

ckj_choice ckj_search_split(const ckj_search *search, const ckj_design *design, int64_t m,
                            int max_split)
{
    contest c = start_contest(search, design, m);
    enter(&c, design, design->plan.split_k);
    enter_splits(&c, design, max_split);
    return c.best;
}

/* Large tiles go first and splits last, since a good choice spares looking at most others. */
ckj_choice ckj_search_best(const ckj_search *search, int64_t m, int max_split)
{
    const ckj_design *designs = search->designs;
    contest c = start_contest(search, designs, m);
    for (int splits = 0; splits < 2; splits++) {
        for (int i = search->count - 1; i >= 0; i--) {
            if (i > 0 && is_too_large(designs[i].plan.tile_m, m))
                continue;
            if (splits)
                enter_splits(&c, &designs[i], max_split);
            else
                enter(&c, &designs[i], designs[i].plan.split_k);
        }
    }
    return c.best;
}

ckj_plan ckj_choice_plan(ckj_choice choice)
{
    ckj_plan plan = choice.design->plan;
    plan.split_k = choice.split_k;
    return plan;
}
