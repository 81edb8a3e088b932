/* The pipelines. Those with a second name follow Composable Kernel's of that name. */
#include "lib/generator/pipeline.h"

#include <stdio.h>
#include <strings.h>

#define LOAD(ahead, from, to) {CKJ_STEP_LOAD, ahead, from, to}
#define WRITE(ahead, from, to) {CKJ_STEP_WRITE, ahead, from, to}
#define AWAIT(ahead, at) {CKJ_STEP_AWAIT, ahead, at, at}
#define BARRIER(at) {CKJ_STEP_BARRIER, 0, at, at}
#define READ_EARLY(ahead, from, to) {CKJ_STEP_READ_EARLY, ahead, from, to}
#define READ(ahead, from, to) {CKJ_STEP_READ, ahead, from, to}
#define MULTIPLY {CKJ_STEP_MULTIPLY, 0, 0, 16}
#define FETCH(ahead) {CKJ_STEP_FETCH, ahead, 0, 0} /* as soon as its registers are free */

/* The next tile is loaded while this one is multiplied. */
#define BASIC_STEPS \
    {LOAD(1, 0, 0), BARRIER(0), READ(0, 0, 16), MULTIPLY, FETCH(1), BARRIER(16), WRITE(1, 16, 16)}

/* Several tiles are on their way at once, for problems that memory bounds. */
#define MEMORY_STEPS    \
    {BARRIER(0),        \
     READ(0, 0, 12),    \
     MULTIPLY,          \
     FETCH(CKJ_STAGES), \
     BARRIER(16),       \
     WRITE(1, 16, 16),  \
     LOAD(CKJ_STAGES + 1, 16, 16)}

/* One LDS buffer is emptied, filled and read again while the matrix unit works from registers. */
#define COMPUTE_STEPS(prefetch)                                                                 \
    {READ(0, 0, 3),         BARRIER(5),  WRITE(1, 5, 10),      LOAD(prefetch, 5, 10), MULTIPLY, \
     FETCH((prefetch) - 1), BARRIER(11), READ_EARLY(1, 12, 15)}

// clang-format off
static const ckj_pipeline pipelines[] = {
    [CKJ_BASIC]   = {"basic",   "v1", .buffers = 1, .reads_late = true, .steps = BASIC_STEPS},
    [CKJ_MEMORY]  = {"memory",  "v2", .buffers = 1, .reads_late = true, .steps = MEMORY_STEPS},
    [CKJ_COMPUTE] = {"compute", "v3", .buffers = 1, .early = 8, .steps = COMPUTE_STEPS(2)},
    [CKJ_DEEP]    = {"deep",    "v5", .buffers = 1, .early = 8, .steps = COMPUTE_STEPS(3)},

    /* A second LDS buffer stands in for the registers that reading far ahead would take. */
    [CKJ_ONE_BARRIER] =
    {"one-barrier", .buffers = 2, .early = 2, .reads_late = true,
     .steps = {FETCH(1), READ(0, 0, 12), WRITE(1, 4, 10), LOAD(2, 4, 10), MULTIPLY, BARRIER(14),
               READ_EARLY(1, 14, 14)}},

    /* Copies refill a buffer as soon as it has been read. */
    [CKJ_DIRECT] =
    {"direct", .buffers = CKJ_STAGES, .early = 4, .reads_late = true, .direct = true,
     .steps = {FETCH(CKJ_STAGES - 1), READ(0, 0, 10), MULTIPLY, AWAIT(1, 12), BARRIER(12),
               WRITE(CKJ_STAGES, 12, 15), LOAD(CKJ_STAGES + 1, 12, 15), READ_EARLY(1, 12, 15)}},

    /* The same copies start later, and are dealt out among most of a tile's products. */
    [CKJ_DIRECT_SPREAD] =
    {"direct-spread", .buffers = CKJ_STAGES, .early = 4, .reads_late = true, .direct = true,
     .steps = {FETCH(CKJ_STAGES - 1), WRITE(CKJ_STAGES - 1, 0, 11), LOAD(CKJ_STAGES, 0, 11),
               READ(0, 0, 10), MULTIPLY, AWAIT(1, 12), BARRIER(12), READ_EARLY(1, 12, 15)}},

    {"basic-interwave",  "v1-interwave", .buffers = 1, .reads_late = true, .interwave = true, .steps = BASIC_STEPS},
    {"memory-interwave", "v2-interwave", .buffers = 1, .reads_late = true, .interwave = true, .steps = MEMORY_STEPS},

    /* A whole tile of fragments is read while the one before is multiplied. */
    {"double-lds", "v4", .buffers = 2,
     .steps = {BARRIER(0), READ(1, 0, 7), WRITE(2, 7, 14), LOAD(3, 7, 14), MULTIPLY, FETCH(2)}},

    /* On each SIMD one wave multiplies while the other does all of its memory work. */
    {"ping-pong", .buffers = 2, .interwave = true, .staggered = true,
     .steps = {FETCH(1), READ(0, 0, 0), WRITE(1, 0, 0), LOAD(2, 0, 0), BARRIER(0), MULTIPLY,
               BARRIER(16)}},
};
// clang-format on

const ckj_pipeline *ckj_pipeline_at(size_t index)
{
    return index < COUNT_OF(pipelines) ? &pipelines[index] : NULL;
}

ckj_status ckj_pipeline_find(const char *name, const ckj_pipeline **pipeline, ckj_error *error)
{
    for (const ckj_pipeline *p = pipelines; p < pipelines + COUNT_OF(pipelines); p++) {
        if (strcasecmp(p->name, name) == 0 || (p->ck_name && strcasecmp(p->ck_name, name) == 0)) {
            *pipeline = p;
            return CKJ_OK;
        }
    }
    char known[COUNT_OF(pipelines) * 48];
    size_t used = 0;
    for (const ckj_pipeline *p = pipelines; p < pipelines + COUNT_OF(pipelines); p++)
        used += (size_t)snprintf(known + used, sizeof known - used, "%s %s%s%s", used ? "," : "",
                                 p->name, p->ck_name ? " or " : "", p->ck_name ? p->ck_name : "");
    return ckj_fail(error, CKJ_INVALID, "unknown pipeline '%s'; the pipelines are%s", name, known);
}

bool ckj_pipeline_has_stages(const ckj_pipeline *pipeline)
{
    return ckj_pipeline_step(pipeline, CKJ_STEP_LOAD)->ahead >= CKJ_STAGES;
}

static int with_stages(int count, int stages)
{
    return count > CKJ_MOST_STAGES ? count - CKJ_STAGES + stages : count;
}

ckj_pipeline ckj_pipeline_with(const ckj_pipeline *pipeline, int stages)
{
    ckj_pipeline fixed = *pipeline;
    fixed.buffers = with_stages(fixed.buffers, stages);
    for (ckj_step *step = fixed.steps; step->kind; step++)
        step->ahead = with_stages(step->ahead, stages);
    return fixed;
}

const ckj_step *ckj_pipeline_step(const ckj_pipeline *pipeline, ckj_step_kind kind)
{
    const ckj_step *step = pipeline->steps;
    while (step->kind && step->kind != kind)
        step++;
    return step->kind ? step : NULL;
}

int ckj_pipeline_sets(const ckj_pipeline *pipeline, ckj_step_kind fills, ckj_step_kind empties)
{
    const ckj_step *first = ckj_pipeline_step(pipeline, fills),
                   *last = ckj_pipeline_step(pipeline, empties);
    return first ? first->ahead - last->ahead + (first < last) : 1;
}
