/* The kernels that a GEMM needs, decided before any of them is built. */
#ifndef CKJ_GEMM_OUTLINE_H
#define CKJ_GEMM_OUTLINE_H

#include "lib/generator/generate.h"

typedef struct {
    ckj_problem given, fast, large, general;
    ckj_realignment realignment; /* from `given` to `fast` */
    size_t count;
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    bool settled[CKJ_MAX_PARTS]; /* by the caller or by a tuning file */
} ckj_outline;

ckj_status ckj_outline_make(const ckj_context *context, const ckj_gemm_desc *desc,
                            ckj_outline *outline, ckj_error *error);

/* The fast parts are those of the m buckets, and perhaps one for large dynamic sizes after them. */
static inline size_t ckj_find_bucket(const ckj_gemm_part *parts, int64_t m)
{
    size_t index = 0;
    while (parts[index].max_m < m)
        index++;
    return index;
}

static inline bool ckj_is_large_part(const ckj_gemm_part *parts, size_t index)
{
    return index > 0 && parts[index].role == CKJ_ROLE_FAST && parts[index - 1].max_m == INT64_MAX;
}

/* The part that takes the arguments which part `index` refuses; `count` if there is none. */
static inline size_t ckj_find_fallback(const ckj_gemm_part *parts, size_t count, size_t index)
{
    do
        index++;
    while (index < count && !ckj_is_large_part(parts, index) &&
           parts[index].role != CKJ_ROLE_GENERAL);
    return index;
}

/* Gives a fast part a plan that keeps more registers free, and what `requested` sets. False if
 * there is none, or its plan is settled. */
bool ckj_outline_lighten(const ckj_context *context, const ckj_plan *requested,
                         ckj_outline *outline, size_t index);

/* One part as the generator sees it, and its kernel's symbol. */
typedef struct {
    const ckj_problem *problem;
    const ckj_gemm_part *part;
    char name[64];
} ckj_part_source;

ckj_part_source ckj_outline_source(const ckj_outline *outline, size_t index);

/* `source` is a ckj_part_source. */
void ckj_part_generate(ckj_builder *builder, const void *source);

#endif
