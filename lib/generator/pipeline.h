/* A pipeline is a table of the steps of one trip round the K loop. On trip t a step works on tile
 * t + ahead, and tile t lives in LDS buffer t % buffers.
 *
 * Read in order, the steps are a right program: schedule.c derives the prologue, the register sets,
 * the unrolling and the tails from them. Their windows only say how they are to be interleaved. */
#ifndef CKJ_GENERATOR_PIPELINE_H
#define CKJ_GENERATOR_PIPELINE_H

#include "ir/base.h"

typedef enum {
    CKJ_STEP_END,
    CKJ_STEP_LOAD,  /* from memory into staging registers */
    CKJ_STEP_WRITE, /* from those into LDS; or, for a direct operand, from memory into LDS */
    CKJ_STEP_AWAIT, /* a direct operand's copies */
    CKJ_STEP_BARRIER,
    CKJ_STEP_READ_EARLY, /* from LDS, the fragments that a tile's first instructions need */
    CKJ_STEP_READ,       /* from LDS, the others */
    CKJ_STEP_FETCH,      /* from memory, what bypasses LDS: scales and lane-ordered weights */
    CKJ_STEP_MULTIPLY,
} ckj_step_kind;

enum { CKJ_MAX_STEPS = 12, CKJ_MOST_STAGES = 8 };

/* In `ahead` and `buffers`, this stands for the plan's number of stages. */
enum { CKJ_STAGES = 64 };

typedef struct {
    ckj_step_kind kind;
    int ahead;
    int from, to; /* in sixteenths of the tile's matrix work */
} ckj_step;

typedef struct {
    const char *name, *ck_name;
    int buffers;
    int early;       /* the sixteenths whose fragments are read early */
    bool reads_late; /* fragments are read shortly before their use, and so take few registers */
    bool direct;     /* operands skip the staging registers where they can */
    bool interwave;  /* reads and products alternate in clusters, the products at high priority */
    bool staggered;  /* half of the waves run one barrier behind the others */
    ckj_step steps[CKJ_MAX_STEPS];
} ckj_pipeline;

/* The indices of those that the generator chooses by itself. */
typedef enum {
    CKJ_BASIC,
    CKJ_MEMORY,
    CKJ_COMPUTE,
    CKJ_DEEP,
    CKJ_ONE_BARRIER,
    CKJ_DIRECT,
    CKJ_DIRECT_SPREAD,
} ckj_default_pipeline;

/* The index-th pipeline, or NULL past the last. */
const ckj_pipeline *ckj_pipeline_at(size_t index);

/* Takes either name, in any letter case. The error lists the pipelines. */
ckj_status ckj_pipeline_find(const char *name, const ckj_pipeline **pipeline, ckj_error *error);

bool ckj_pipeline_has_stages(const ckj_pipeline *pipeline);

/* A copy with CKJ_STAGES replaced by their number. */
ckj_pipeline ckj_pipeline_with(const ckj_pipeline *pipeline, int stages);

/* The first step of a kind, or NULL. */
const ckj_step *ckj_pipeline_step(const ckj_pipeline *pipeline, ckj_step_kind kind);

/* The sets of registers that are needed between one kind of step and another. */
int ckj_pipeline_sets(const ckj_pipeline *pipeline, ckj_step_kind fills, ckj_step_kind empties);

#endif
