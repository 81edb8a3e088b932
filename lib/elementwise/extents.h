/* The lengths and strides of an elementwise operation, and the fewest dimensions that give them. */
#ifndef CKJ_ELEMENTWISE_EXTENTS_H
#define CKJ_ELEMENTWISE_EXTENTS_H

#include "ir/base.h"

#include <ckjit/elementwise.h>

enum { CKJ_MAX_TENSORS = 1 + CKJ_MAX_INPUTS }; /* the output is the first */

/* Each is a plain number, or CKJ_DYNAMIC where only a launch can tell. What is unused is zero. */
typedef struct {
    int32_t rank, tensors;
    int64_t lengths[CKJ_MAX_DIMS];
    int64_t strides[CKJ_MAX_TENSORS][CKJ_MAX_DIMS];
} ckj_extents;

/* The dimensions that count, the slowest first, and whether each is one with the next. */
typedef struct {
    int32_t count;
    int32_t dims[CKJ_MAX_DIMS];
    bool joins_next[CKJ_MAX_DIMS];
} ckj_folding;

static inline const ckj_tensor *ckj_tensor_at(const ckj_elementwise_desc *desc, int tensor)
{
    return tensor ? &desc->inputs[tensor - 1] : &desc->output;
}

/* "output", "input0" and so on. */
extern const char *const ckj_tensor_names[CKJ_MAX_TENSORS];

/* Checks them against the limits, and works out the packed strides. The description's rank and
 * count of inputs are in range. Without `args`, whatever depends on them stays dynamic. */
ckj_status ckj_extents_resolve(const ckj_elementwise_desc *desc, const ckj_elementwise_args *args,
                               ckj_extents *extents, ckj_error *error);

/* From extents that were resolved without arguments; it is right for every launch. */
ckj_folding ckj_folding_find(const ckj_elementwise_desc *desc, const ckj_extents *extents);
ckj_extents ckj_extents_fold(const ckj_extents *extents, const ckj_folding *folding);

/* The runs of `width` elements, the last of a line perhaps short, that cover folded extents. */
int64_t ckj_extents_runs(const ckj_extents *extents, int width);

#endif
