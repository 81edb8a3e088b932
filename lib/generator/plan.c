/* Completes a plan around its tile, and checks that the kernel can be made and fits the chip. */
#include "lib/generator/generate.h"
#include "lib/generator/shape.h"

#include <string.h>

enum { MAX_TILE = 512, MAX_TILE_K = 1024, MAX_WAVES = 16, MAX_PRODUCTS = 2048 };

static ckj_status check_numbers(const ckj_gemm_desc *desc, const ckj_plan *plan, ckj_error *error)
{
    if (plan->tile_m < 16 || plan->tile_n < 16 || (plan->tile_m | plan->tile_n) % 16 ||
        max64(plan->tile_m, plan->tile_n) > MAX_TILE || !is_pow2(plan->tile_k) ||
        plan->tile_k > MAX_TILE_K)
        return ckj_fail(error, CKJ_INVALID,
                        "the tile is %dx%dx%d, but its m and n must be multiples of 16 up to %d, "
                        "and its k a power of two up to %d",
                        plan->tile_m, plan->tile_n, plan->tile_k, MAX_TILE, MAX_TILE_K);
    const int64_t waves = (int64_t)plan->waves_m * plan->waves_n;
    if ((plan->waves_m || plan->waves_n) &&
        (plan->waves_m < 1 || !is_pow2(waves) || waves > MAX_WAVES))
        return ckj_fail(error, CKJ_INVALID,
                        "the waves are %dx%d, but must be powers of two, %d in all at most",
                        plan->waves_m, plan->waves_n, MAX_WAVES);
    if (plan->stages && (plan->stages < 2 || plan->stages > CKJ_MOST_STAGES))
        return ckj_fail(error, CKJ_INVALID, "stages is %d, but must be from 2 to %d", plan->stages,
                        CKJ_MOST_STAGES);
    if (plan->split_k < 0 || plan->split_k > (desc->groups ? 1 : CKJ_MAX_SPLIT_K))
        return ckj_fail(error, CKJ_INVALID,
                        "split_k is %d, but must be from 1 to %d, and 1 with groups", plan->split_k,
                        CKJ_MAX_SPLIT_K);
    if (ckj_types[desc->a.type].bits == 4 || ckj_types[desc->b.type].bits == 4 ||
        desc->scale == CKJ_SCALE_MX)
        if (plan->tile_k < 32)
            return ckj_fail(error, CKJ_INVALID,
                            "the tile's k is %d, but must be at least 32 for these types",
                            plan->tile_k);
    return CKJ_OK;
}

static ckj_status check_fit(const ckj_shape *s, ckj_error *error)
{
    const ckj_family *family = s->target->family;
    const ckj_plan *plan = &s->plan;
    const ckj_side *b = &s->sides[SIDE_B];
    if (s->lds_bytes > family->lds_bytes)
        return ckj_fail(error, CKJ_INVALID,
                        "the tile %dx%dx%d needs %d KiB of LDS with the pipeline %s, and %s has %d",
                        plan->tile_m, plan->tile_n, plan->tile_k, (int)ceil_div(s->lds_bytes, 1024),
                        s->pipeline.name, s->target->name, family->lds_bytes / 1024);
    const int apart = s->sums_apart ? s->sum_registers : 0;
    const bool fits = apart <= family->matrix_registers &&
                      s->registers - apart <= family->vector_registers && s->occupancy;
    if (!fits && !s->problem->may_spill)
        return ckj_fail(error, CKJ_INVALID,
                        "the tile %dx%dx%d on %dx%d waves needs about %d registers a lane with the "
                        "pipeline %s, more than %s has",
                        plan->tile_m, plan->tile_n, plan->tile_k, plan->waves_m, plan->waves_n,
                        s->registers, s->pipeline.name, s->target->name);
    if (s->sides[SIDE_A].fragments * b->fragments * (plan->tile_k / s->mma->k) > MAX_PRODUCTS)
        return ckj_fail(error, CKJ_INVALID,
                        "the tile takes more than %d matrix instructions a wave", MAX_PRODUCTS);
    if (b->stored == CKJ_U4 && ckj_bits_elements(b->layout->col) * s->pack < 8)
        return ckj_fail(error, CKJ_INVALID,
                        "the tile's k is %d, too short to give each lane a word of weights",
                        plan->tile_k);
    return CKJ_OK;
}

/* Splits the waves so that each has the least to read. B costs more where each wave unpacks it, or
 * fetches it from memory. */
static bool split_waves(const ckj_gemm_desc *desc, int count, ckj_plan *plan)
{
    const int b_cost = desc->b.type == CKJ_U4 || desc->preshuffle == CKJ_LANE_ORDERED ? 4 : 1;
    int least = INT32_MAX;
    for (int m = 1; m <= count; m *= 2) {
        const int n = count / m, cost = plan->tile_m / m + b_cost * plan->tile_n / n;
        if (plan->tile_m % (m * plan->mma) == 0 && plan->tile_n % (n * plan->mma) == 0 &&
            cost < least) {
            least = cost;
            plan->waves_m = m;
            plan->waves_n = n;
        }
    }
    return least < INT32_MAX;
}

static ckj_status try_pipeline(ckj_shape *s, const ckj_pipeline *pipeline, int stages,
                               ckj_error *error)
{
    if (pipeline->staggered && s->plan.waves_m * s->plan.waves_n < 2)
        return ckj_fail(error, CKJ_INVALID, "the pipeline %s needs at least two waves",
                        pipeline->name);
    s->plan.stages = ckj_pipeline_has_stages(pipeline) ? stages : 0;
    strncpy(s->plan.pipeline, pipeline->name, sizeof s->plan.pipeline - 1);
    s->pipeline = ckj_pipeline_with(pipeline, stages);
    ckj_shape_derive(s);
    return check_fit(s, error);
}

static ckj_status try_stages(ckj_shape *s, const ckj_pipeline *pipeline, int wanted,
                             ckj_error *error)
{
    /* Each stage unrolls the loop once more, which costs little only where the driver compiles. */
    const bool deeper =
        pipeline->direct ? s->target->family->direct_scatters : ckj_pipeline_has_stages(pipeline);
    if (!wanted && deeper && try_pipeline(s, pipeline, pipeline->direct ? 3 : 4, NULL) == CKJ_OK)
        return CKJ_OK;
    return try_pipeline(s, pipeline, wanted ? wanted : 2, error);
}

static bool is_all_direct(const ckj_shape *s)
{
    bool direct = true;
    for (int i = 0; i < SIDES; i++)
        direct &= s->sides[i].bypasses || (s->sides[i].copies && s->sides[i].load_bytes == 16);
    return direct && (s->target->family->direct_scatters ||
                      s->sides[SIDE_A].vector * ckj_type_bytes(s->sides[SIDE_A].held) == 16);
}

static ckj_status try_default(ckj_shape *s, ckj_default_pipeline which, int stages,
                              ckj_error *error)
{
    return try_stages(s, ckj_pipeline_at(which), stages, error);
}

/* A large tile's products hide a later start of its copies, given a third stage. */
static bool can_spread(const ckj_shape *s)
{
    return s->plan.stages > 2 && s->plan.tile_m * s->plan.tile_n >= 128 * 128;
}

/* Reading a whole tile ahead takes the registers that only CDNA has to spare. */
static ckj_status try_best_pipeline(ckj_shape *s, int stages, ckj_error *error)
{
    const ckj_family *family = s->target->family;
    if (family->direct_bytes & 16 && try_default(s, CKJ_DIRECT, stages, NULL) == CKJ_OK &&
        is_all_direct(s))
        return !stages && can_spread(s) ? try_default(s, CKJ_DIRECT_SPREAD, 0, error) : CKJ_OK;
    if (stages)
        return try_default(s, CKJ_MEMORY, stages, error);
    if (s->problem->desc.preshuffle == CKJ_LANE_ORDERED &&
        try_default(s, CKJ_DEEP, 0, NULL) == CKJ_OK)
        return CKJ_OK;
    if (family->matrix_registers)
        return try_default(s, CKJ_COMPUTE, 0, error);
    if (!ckj_has_long_loop(&s->problem->desc, s->chosen) &&
        try_default(s, CKJ_ONE_BARRIER, 0, NULL) == CKJ_OK)
        return CKJ_OK;
    return try_default(s, CKJ_BASIC, 0, error);
}

/* Twice the waves each convert half as much, which halves a loop that is mostly conversions. */
static bool has_much_to_convert(const ckj_shape *s)
{
    const ckj_gemm_desc *desc = &s->problem->desc;
    if (ckj_mma_is_in_lanes(s->chosen))
        return false;
    if (desc->b.type == CKJ_U4)
        return s->chosen->form == CKJ_MMA_WMMA && s->plan.tile_m == 16 && s->plan.tile_n >= 128;
    return (ckj_lacks_mx(desc, s->chosen) || ckj_has_long_loop(desc, s->chosen)) &&
           s->plan.tile_m * s->plan.tile_n >= 128 * 128;
}

/* With no `pipeline`, each number of waves gets the best that fits. */
static ckj_status try_waves(ckj_shape *s, const ckj_plan *wanted, const ckj_pipeline *pipeline,
                            ckj_error *error)
{
    static const int counts[] = {4, 8, 2, 1, 16};
    const bool eight_first = (pipeline && pipeline->staggered) || has_much_to_convert(s);
    int tried = 0; /* fewer waves than these would each need more registers */
    for (size_t i = 0; i < (wanted->waves_m ? 1 : COUNT_OF(counts)); i++) {
        const int count = counts[eight_first && i < 2 ? !i : i];
        if (!wanted->waves_m && (count < tried || !split_waves(&s->problem->desc, count, &s->plan)))
            continue;
        tried = eight_first && i == 0 ? 0 : count;
        if ((pipeline ? try_stages(s, pipeline, wanted->stages, error)
                      : try_best_pipeline(s, wanted->stages, error)) == CKJ_OK)
            return CKJ_OK;
        error = NULL; /* the first refusal is the one to tell */
    }
    return CKJ_INVALID;
}

ckj_status ckj_shape_of(const ckj_problem *problem, const ckj_target *target, const ckj_plan *plan,
                        ckj_shape *s, ckj_error *error)
{
    const ckj_gemm_desc *desc = &problem->desc;
    CKJ_TRY(check_numbers(desc, plan, error));
    s->problem = problem;
    s->target = target;
    s->plan = *plan;
    s->chosen = ckj_choose_mma(desc, target, plan->mma, plan->tile_k);
    if (!s->chosen)
        return ckj_fail(error, CKJ_INVALID,
                        "%s has no matrix instruction of edge %d for %s times %s whose k divides "
                        "the tile's, %d",
                        target->name, plan->mma ? plan->mma : 16, ckj_type_name(desc->a.type),
                        ckj_type_name(desc->b.type), plan->tile_k);
    s->plan.mma = s->chosen->m;
    s->plan.split_k += !plan->split_k;
    if (plan->tile_m % (max64(plan->waves_m, 1) * s->plan.mma) ||
        plan->tile_n % (max64(plan->waves_n, 1) * s->plan.mma))
        return ckj_fail(error, CKJ_INVALID,
                        "the tile %dx%d does not divide among the waves in instructions of edge %d",
                        plan->tile_m, plan->tile_n, s->plan.mma);
    char name[sizeof plan->pipeline + 1] = {0};
    memcpy(name, plan->pipeline, sizeof plan->pipeline);
    const ckj_pipeline *pipeline = NULL;
    if (*name)
        CKJ_TRY(ckj_pipeline_find(name, &pipeline, error));
    if (try_waves(s, plan, pipeline, error) == CKJ_OK)
        return CKJ_OK;
    return pipeline || plan->stages ? CKJ_INVALID
                                    : try_waves(s, plan, ckj_pipeline_at(CKJ_BASIC), error);
}

ckj_status ckj_plan_complete(const ckj_problem *problem, const ckj_target *target, ckj_plan *plan,
                             ckj_plan_needs *needs, ckj_error *error)
{
    ckj_shape s;
    CKJ_TRY(ckj_shape_of(problem, target, plan, &s, error));
    *plan = s.plan;
    if (!needs)
        return CKJ_OK;
    int bytes[SIDES];
    for (int i = 0; i < SIDES; i++)
        bytes[i] = (int)min64(s.sides[i].load_bytes, s.sides[i].vector * s.sides[i].packing *
                                                         ckj_types[s.sides[i].stored].bits / 8);
    const int in_flight = s.pipeline.direct
                              ? s.pipeline.buffers - 1
                              : ckj_pipeline_sets(&s.pipeline, CKJ_STEP_LOAD, CKJ_STEP_WRITE);

    const int cycles =
        s.exact_mma ? s.exact_mma->cycles * s.mma->k / s.exact_mma->k : s.mma->cycles;
    *needs = (ckj_plan_needs){s.mma,       cycles,    s.threads,     s.occupancy,
                              s.lds_bytes, in_flight, bytes[SIDE_A], bytes[SIDE_B]};
    return CKJ_OK;
}

/* Shallow tiles are refused where the types need more k, and deep ones for their registers. */
ckj_plan ckj_plan_general(const ckj_problem *problem, const ckj_target *target)
{
    static const int depths[] = {32, 16, 8, 4, 64, 128};
    const ckj_mma *best = ckj_choose_mma(&problem->desc, target, 0, 0);
    const bool shallow = ckj_mma_is_in_lanes(best) || ckj_bits_of(problem->desc.a.type) > 16;
    ckj_plan plan = {.tile_m = 32, .tile_n = 32, .tile_k = best->k, .pipeline = "basic"};
    if (best->k > depths[0] && ckj_plan_complete(problem, target, &plan, NULL, NULL) == CKJ_OK)
        return plan;
    for (size_t i = 0; i < COUNT_OF(depths); i++) {
        plan.tile_k = depths[(i + shallow) % COUNT_OF(depths)];
        if (ckj_plan_complete(problem, target, &plan, NULL, NULL) == CKJ_OK)
            break;
    }
    return plan;
}
