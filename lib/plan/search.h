/* The designs that a problem may use, and the best of them for one m. */
#ifndef CKJ_PLAN_SEARCH_H
#define CKJ_PLAN_SEARCH_H

#include "lib/plan/model.h"

enum { CKJ_MAX_DESIGNS = 48 };

typedef struct {
    ckj_model model;
    ckj_plan fixed; /* the fields that the caller set, or that the problem leaves no choice in */
    const ckj_mma *mma; /* the best for these types */
    int count;
    ckj_design designs[CKJ_MAX_DESIGNS];
} ckj_search;

typedef struct {
    const ckj_design *design;
    int split_k;
    double cost; /* the estimate, raised a little if it splits */
} ckj_choice;

/* Finds at least one design that keeps what `wanted` sets, or says why there is none. */
ckj_status ckj_search_start(ckj_search *search, const ckj_model *model, const ckj_plan *wanted,
                            ckj_error *error);

/* Whether a complete plan keeps what is fixed. */
bool ckj_search_allows(const ckj_search *search, const ckj_plan *plan);

/* The most splits that a launch with up to `m` rows may have, unless they are fixed. */
int ckj_search_max_split(const ckj_search *search, int64_t m);

ckj_choice ckj_search_price(const ckj_search *search, const ckj_design *design, int64_t m,
                            int split_k);

/* The best choice for `m`, with no more than `max_split` splits. */
ckj_choice ckj_search_split(const ckj_search *search, const ckj_design *design, int64_t m,
                            int max_split);
ckj_choice ckj_search_best(const ckj_search *search, int64_t m, int max_split);

ckj_plan ckj_choice_plan(ckj_choice choice);

#endif
