/* Estimates how long a plan takes, from the chip's table and a few constants. */
#ifndef CKJ_PLAN_MODEL_H
#define CKJ_PLAN_MODEL_H

#include "lib/generator/generate.h"

#include <ckjit/plan.h>

/* What a data sheet does not say. Times are in microseconds. */
typedef struct {
    double launch;       /* of a kernel that does nothing */
    double latency;      /* of a load that misses every cache */
    double barrier;      /* the cycles that a workgroup loses on each K tile */
    double matrix_share; /* of the peak rate, that a long kernel keeps up */
    double memory_share; /* likewise, of the peak bandwidth */
    double unit_bytes;   /* that a compute unit gets from L2 in a cycle */
    double vector_cost;  /* the instructions that convert or scale one element */
} ckj_constants;

/* For each ckj_isa. */
extern const ckj_constants ckj_default_constants[];

/* A problem on a chip. Dynamic sizes other than m have nominal values. */
typedef struct {
    const ckj_problem *problem;
    const ckj_target *target;
    const ckj_constants *constants;
    double units;
    double n, k, batch;
    double a_bytes, b_bytes, c_bytes, sum_bytes; /* moved for each element */
    double cycle, unit_byte, memory_byte;        /* the time that each takes */
} ckj_model;

/* `units` and `constants` may be zero, for the target's own. */
ckj_model ckj_model_of(const ckj_problem *problem, const ckj_target *target, int units,
                       const ckj_constants *constants);

/* A complete plan, and what it costs whatever m and split_k are. */
typedef struct {
    ckj_plan plan;
    double tiles_n, tiles_k;
    double simds, most_resident; /* the share of a unit's SIMDs that one workgroup can fill */
    double matrix, lds, a_row, b_tile, latency, barrier; /* times for one K tile */
    double alone; /* the least that its work takes, with a unit to itself */
    double pace;  /* the time for one row of C, were the work spread perfectly */
} ckj_design;

/* Completes a plan whose tile is set; fails as ckj_plan_complete does. */
ckj_status ckj_design_make(const ckj_model *model, const ckj_plan *plan, ckj_design *design,
                           ckj_error *error);

/* The workgroups of a launch that does not split. */
double ckj_design_tiles(const ckj_model *model, const ckj_design *design, int64_t m);

/* What a launch of m rows takes whatever the design is. */
typedef struct {
    int64_t m;
    double ends;       /* of one kernel: its launch and a first load */
    double memory;     /* to move each tensor once */
    double each_split; /* for its sums to go to memory and come back */
} ckj_floor;

ckj_floor ckj_floor_of(const ckj_model *model, int64_t m);

/* A quick test, which is false only if the estimate would be at least `time`. */
static inline bool ckj_design_may_beat(const ckj_design *design, const ckj_floor *floor,
                                       int split_k, double time)
{
    const double steps = design->tiles_k / split_k;
    const double split = split_k > 1 ? floor->ends + split_k * floor->each_split : 0;
    const double loop = time - floor->ends - split - steps * design->barrier;
    const double spread = (double)floor->m * design->pace, alone = steps * design->alone;
    const double work = spread > alone ? spread : alone;
    const double waiting = steps > 1 ? (steps - 1) * design->latency : 0;
    return loop > 0 &&
           loop * loop > work * work + floor->memory * floor->memory + waiting * waiting;
}

/* Sets all but the reserved words, and returns the total. */
double ckj_design_estimate(const ckj_model *model, const ckj_design *design, int64_t m, int split_k,
                           ckj_estimate *estimate);

#endif
