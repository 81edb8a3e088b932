/* ck-jit-run --tune: times the planner's candidates, and records the fastest. */
#ifndef CKJ_RUN_TUNE_H
#define CKJ_RUN_TUNE_H

#include "tools/run/command.h"

enum { TUNE_MAX_CANDIDATES = 100 };

/* Takes one problem, or else a list. */
ckj_status tune(const command *c, const ckj_gemm_case *problem, const ckj_problem_list *list,
                ckj_error *error);

#endif
