/* A table of GEMMs that were timed on real GPUs, each with the fastest kernel found for it. */
#ifndef CKJ_BENCH_PLANNER_TABLE_H
#define CKJ_BENCH_PLANNER_TABLE_H

#include "lib/gemm/problem.h"
#include "tools/common/tool.h"

typedef struct {
    const ckj_target *target;
    int units;
    char family[32];
    ckj_gemm_desc desc;
    double microseconds;
    int tile_m, tile_n; /* the winner's; 0 if its name does not say */
    bool held_out;      /* its (n, k) pair is never fitted to */
} measurement;

typedef struct {
    size_t count;
    measurement *rows;
} table;

/* Free the rows even on failure. */
ckj_status table_read(const char *path, table *t, ckj_error *error);

#endif
