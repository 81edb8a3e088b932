/* The model. Workgroups are dealt evenly to the compute units, and the kernel takes as long as the
 * busiest unit. Its K loop is limited by five things at once, which overlap imperfectly: their
 * times combine as the root of the sum of their squares, so the largest decides and the others
 * count a little. docs/planner.md explains each term. */
#include "lib/plan/model.h"

#include <math.h>

/* Each row is what `bench-planner --fit` finds. */
const ckj_constants ckj_default_constants[] = {
    /* launch, latency, barrier, matrix, memory, unit, vector */
    [CKJ_ISA_AMDGPU] = {2.86, 0.6, 242, 0.7, 0.825, 62, 2.4},
    [CKJ_ISA_PTX] = {4.1, 0.455, 12.4, 1, 0.755, 64, 3.55},
};

enum { NOMINAL_SIZE = 4096, NOMINAL_BATCH = 8, FULL_LOAD_BYTES = 8 };

/* Unlike fmin and fmax, these are one instruction. */
static double least(double x, double y)
{
    return x < y ? x : y;
}

static double most(double x, double y)
{
    return x > y ? x : y;
}

/* Rounds up, for 0 <= x < 2^63, in half the instructions of ceil. */
static double up(double x)
{
    const double whole = (double)(int64_t)x;
    return whole < x ? whole + 1 : whole;
}

static double nominal(int64_t size, int fallback)
{
    return size == CKJ_DYNAMIC ? fallback : (double)max64(size, 1);
}

static double bytes_of(ckj_type type)
{
    return ckj_types[type].bits / 8.0;
}

static int planes_of(const ckj_gemm_desc *desc)
{
    return desc->complex_storage ? 2 : 1;
}

ckj_model ckj_model_of(const ckj_problem *problem, const ckj_target *target, int units,
                       const ckj_constants *constants)
{
    const ckj_gemm_desc *desc = &problem->desc;
    const ckj_constants *c = constants ? constants : &ckj_default_constants[target->family->isa];
    const double cycle = 1e-3 / target->gigahertz;
    return (ckj_model){
        .problem = problem,
        .target = target,
        .constants = c,
        .units = units ? units : target->units,
        .n = nominal(desc->n, NOMINAL_SIZE),
        .k = nominal(desc->k, NOMINAL_SIZE),
        .batch = nominal(desc->batch, NOMINAL_BATCH),
        .a_bytes = planes_of(desc) * bytes_of(desc->a.type),
        .b_bytes = planes_of(desc) * bytes_of(desc->b.type),
        .c_bytes = planes_of(desc) * bytes_of(desc->c.type),
        .sum_bytes = (double)ckj_gemm_split_bytes(problem, 16, 16, 1) / (16 * 16),
        .cycle = cycle,
        .unit_byte = cycle / c->unit_bytes,
        .memory_byte = 1e-6 / (target->terabytes_per_second * c->memory_share),
    };
}

/* ---- One K tile of one workgroup ---- */

/* Then each wave loads its own B. */
static bool b_skips_lds(const ckj_gemm_desc *desc)
{
    return desc->preshuffle == CKJ_LANE_ORDERED;
}

/* An operand that the instruction cannot take is converted, and block scales multiply the sums. */
static double vector_elements(const ckj_gemm_desc *desc, const ckj_plan *plan, const ckj_mma *mma)
{
    const int unpackers = desc->b.type == CKJ_U4 ? plan->waves_m : 1;
    const int converted = (desc->a.type != mma->a_type ? plan->tile_m : 0) +
                          (desc->b.type != mma->b_type ? plan->tile_n * unpackers : 0);
    const int scaled = desc->scale == CKJ_SCALE_BLOCK ? plan->tile_m * plan->tile_n : 0;
    return plan->tile_k * converted + scaled * up((double)plan->tile_k / CKJ_SCALE_BLOCK_SIZE);
}

static double matrix_cycles(const ckj_model *model, const ckj_plan *plan,
                            const ckj_plan_needs *needs)
{
    const ckj_gemm_desc *desc = &model->problem->desc;
    const ckj_family *family = model->target->family;
    const ckj_mma *mma = needs->mma;
    const double products = planes_of(desc) * planes_of(desc) * plan->tile_m * plan->tile_n;
    const double matrix = products * plan->tile_k * needs->mma_cycles / (mma->m * mma->n * mma->k);
    const int lanes = family->wave_size == 64 ? 16 : 32; /* that a SIMD serves in a cycle */
    /* Each wave widens its own fragments for f32 instructions that stand in for the type's own. */
    const int widened =
        needs->mma_cycles == mma->cycles
            ? 0
            : plan->tile_k * (plan->tile_m * plan->waves_n + plan->tile_n * plan->waves_m);
    const double vector =
        (vector_elements(desc, plan, mma) + widened) * model->constants->vector_cost / lanes;
    return (matrix + vector) / (family->simds * model->constants->matrix_share);
}

/* A tile is written once, and read by each wave that shares it; where the lanes of a wave hold
 * copies of a fragment, each copy is read. */
static double lds_cycles(const ckj_model *model, const ckj_plan *plan, const ckj_mma *mma)
{
    const ckj_gemm_desc *desc = &model->problem->desc;
    const ckj_family *family = model->target->family;
    const double copies =
        (double)family->wave_size * ckj_fragment_elements(mma->a) / (mma->m * mma->k);
    const double a = plan->tile_m * bytes_of(mma->a_type) * (1 + copies * plan->waves_n);
    const ckj_type b_held = desc->b.type == CKJ_U4 ? CKJ_U4 : mma->b_type;
    const double b = plan->tile_n * bytes_of(b_held) * (1 + copies * plan->waves_m);
    const double rate =
        4.0 * family->lds_read[2].banks * family->unit_lds_bytes / family->lds_bytes;
    return planes_of(desc) * plan->tile_k * (a + (b_skips_lds(desc) ? 0 : b)) / rate;
}

/* Narrow loads take as long to issue as wider ones. */
static double row_time(const ckj_model *model, double bytes, int load_bytes)
{
    return bytes * model->unit_byte * most(1, (double)FULL_LOAD_BYTES / most(load_bytes, 1));
}

static double pace_of(const ckj_model *model, const ckj_design *d)
{
    const double cache = d->plan.tile_m * d->a_row + d->b_tile;
    return sqrt(d->matrix * d->matrix + d->lds * d->lds + cache * cache) * d->tiles_k * d->tiles_n *
           model->batch / (d->plan.tile_m * model->units);
}

ckj_status ckj_design_make(const ckj_model *model, const ckj_plan *plan, ckj_design *design,
                           ckj_error *error)
{
    const ckj_family *family = model->target->family;
    ckj_plan_needs needs;
    design->plan = *plan;
    plan = &design->plan;
    CKJ_TRY(ckj_plan_complete(model->problem, model->target, &design->plan, &needs, error));

    const double unit_lds = family->unit_lds_bytes;
    design->tiles_n = up(model->n / plan->tile_n);
    design->tiles_k = up(model->k / plan->tile_k);
    design->simds = (double)needs.threads / (family->wave_size * family->simds);
    design->most_resident = most(1, (double)(int64_t)(least(needs.occupancy / design->simds,
                                                            unit_lds / most(needs.lds_bytes, 1))));
    design->matrix = matrix_cycles(model, plan, &needs) * model->cycle;
    design->lds = lds_cycles(model, plan, needs.mma) * model->cycle;
    design->a_row = row_time(model, plan->tile_k * model->a_bytes, needs.a_bytes);
    design->b_tile = row_time(model, plan->tile_k * model->b_bytes, needs.b_bytes) *
                     least(plan->tile_n, model->n) *
                     (b_skips_lds(&model->problem->desc) ? plan->waves_m : 1);
    design->latency = model->constants->latency / most(needs.tiles_in_flight, 1);
    design->pace = pace_of(model, design);
    design->alone = sqrt(design->matrix * design->matrix + design->lds * design->lds +
                         design->b_tile * design->b_tile);
    design->barrier = model->constants->barrier * model->cycle;
    return CKJ_OK;
}

/* ---- One launch ---- */

/* `count` products of `rows` rows each. Groups are taken to be of one size. */
typedef struct {
    double rows, count;
} stack;

static stack stack_of(const ckj_model *model, int64_t m)
{
    const int64_t groups = min64(model->problem->desc.groups, m);
    return groups ? (stack){(double)ceil_div(m, groups), (double)groups}
                  : (stack){(double)m, model->batch};
}

double ckj_design_tiles(const ckj_model *model, const ckj_design *design, int64_t m)
{
    const stack s = stack_of(model, m);
    return up(s.rows / design->plan.tile_m) * design->tiles_n * s.count;
}

/* An operand of `bytes` that is wanted `reads` times; if it fits in half of L2, once by each die.
 */
static double operand_traffic(const ckj_model *model, double bytes, double reads)
{
    const bool stays = bytes < model->target->l2_mebibytes * (1 << 19);
    return bytes * most(stays ? least(reads, model->target->dies) : reads, 1);
}

/* The workgroups that run together on a die share their loads through its L2. They cover a block of
 * C that is as square as the matrix allows. */
static double memory_time(const ckj_model *model, const ckj_plan *plan, stack s, double together)
{
    const double area = most(together / model->target->dies, 1) * plan->tile_m * plan->tile_n;
    const double side = sqrt(area);
    const double a = operand_traffic(model, s.rows * model->k * model->a_bytes,
                                     least(model->n / side, model->n * s.rows / area));
    const double b = operand_traffic(model, model->n * model->k * model->b_bytes,
                                     least(s.rows / side, model->n * s.rows / area));
    return s.count * (a + b + s.rows * model->n * model->c_bytes) * model->memory_byte;
}

/* Each split's sums go to memory and come back. */
static double sums_time(const ckj_model *model, stack s)
{
    return 2 * s.count * s.rows * model->n * model->sum_bytes * model->memory_byte;
}

ckj_floor ckj_floor_of(const ckj_model *model, int64_t m)
{
    const stack s = stack_of(model, m);
    const double bytes = s.rows * (model->k * model->a_bytes + model->n * model->c_bytes) +
                         model->n * model->k * model->b_bytes;
    return (ckj_floor){m, model->constants->launch + model->constants->latency,
                       s.count * bytes * model->memory_byte, sums_time(model, s)};
}

double ckj_design_estimate(const ckj_model *model, const ckj_design *design, int64_t m, int split_k,
                           ckj_estimate *estimate)
{
    ckj_estimate *e = estimate;
    const ckj_constants *c = model->constants;
    const stack s = stack_of(model, m);
    e->workgroups = ckj_design_tiles(model, design, m) * split_k;
    const double share = up(e->workgroups / model->units); /* of the busiest unit */
    e->resident = least(share, design->most_resident);
    e->rounds = up(share / e->resident);

    const double steps = up(design->tiles_k / split_k), rows = least(design->plan.tile_m, s.rows);
    e->matrix = share * steps * design->matrix / least(e->resident * design->simds, 1);
    e->lds = share * steps * design->lds;
    e->cache = share * steps * (rows * design->a_row + design->b_tile);
    e->memory =
        memory_time(model, &design->plan, s, least(e->workgroups, e->resident * model->units));
    e->latency = e->rounds * (steps - 1) * design->latency;
    e->loop = sqrt(e->matrix * e->matrix + e->lds * e->lds + e->cache * e->cache +
                   e->memory * e->memory + e->latency * e->latency);

    const double stored =
        rows * design->plan.tile_n * (split_k > 1 ? model->sum_bytes : model->c_bytes);
    e->barriers = e->rounds * steps * design->barrier;
    e->ends = e->rounds * c->latency + share * stored * model->unit_byte;
    e->launch = c->launch;
    e->split = split_k > 1 ? c->launch + c->latency + split_k * sums_time(model, s) : 0;
    return e->total = e->loop + e->barriers + e->ends + e->launch + e->split;
}
