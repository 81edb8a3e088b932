/* Why the planner chose a plan, which others it could have, and plans that were found by timing.
 * docs/planner.md describes the model and the tuning file. */
#ifndef CKJIT_PLAN_H
#define CKJIT_PLAN_H

#include <ckjit/gemm.h>

/* A model's estimate for one launch, never a timing. Times are in microseconds. */
typedef struct ckj_estimate {
    double total;

    /* The K loop overlaps five things. Each is what the loop would take if it alone were slow. */
    double loop;
    double matrix;  /* matrix instructions, and conversions and scales beside them */
    double lds;     /* reads and writes of LDS */
    double cache;   /* from L2 to a compute unit */
    double memory;  /* from memory to L2 */
    double latency; /* waits for loads, given how many are in flight */

    /* These add to the loop. */
    double barriers;
    double ends; /* each workgroup's first loads and its stores */
    double launch;
    double split; /* the other kernel of split-K */

    double workgroups;
    double resident; /* workgroups that a compute unit holds at once */
    double rounds;   /* how often the busiest unit is filled */
    uint64_t reserved[4];
} ckj_estimate;

typedef struct ckj_plan_text {
    char text[192];
} ckj_plan_text;

/* A complete plan as a problem spells it, such as "tile=64x64x64 waves=2x2 mma=16 ...". */
CKJ_API ckj_plan_text ckj_plan_print(const ckj_plan *plan);

typedef struct ckj_candidate {
    ckj_plan plan; /* with nothing left to choose */
    ckj_estimate estimate;
} ckj_candidate;

/* The plans for a launch of `desc` with `m` rows; `m` is read only if the description's is dynamic.
 * The first is the one that the launch would use. The others follow by their estimates, and keep
 * what desc->plan sets. Writes up to `capacity` of them, and none if there is nothing to multiply.
 */
CKJ_API ckj_status ckj_gemm_candidates(ckj_context *context, const ckj_gemm_desc *desc, int64_t m,
                                       ckj_candidate *candidates, size_t capacity, size_t *count,
                                       ckj_error *error);

/* The first of those candidates term by term, and `runners_up` others, as lines of text for people
 * to read. Free the text with ckj_free. */
CKJ_API ckj_status ckj_gemm_explain(ckj_context *context, const ckj_gemm_desc *desc, int64_t m,
                                    size_t runners_up, char **text, ckj_error *error);

/* Records in the tuning file at `path` that `plan` took `microseconds` for `desc` with `m` rows on
 * the context's GPU, in place of any earlier record of the same. Contexts that are created later
 * with that file use the plan. The file is replaced whole, and processes may share it.
 *
 * Fails on a context that has no GPU. With a NULL `desc`, only creates or checks the file. */
CKJ_API ckj_status ckj_tuning_record(ckj_context *context, const char *path,
                                     const ckj_gemm_desc *desc, int64_t m, const ckj_plan *plan,
                                     double microseconds, ckj_error *error);

#endif
