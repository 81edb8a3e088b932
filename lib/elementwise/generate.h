/* The kernel of an elementwise operation. */
#ifndef CKJ_ELEMENTWISE_GENERATE_H
#define CKJ_ELEMENTWISE_GENERATE_H

#include "lib/elementwise/extents.h"

#include <ckjit/builder.h>

/* Holds no pointers and no padding: equal kernels have equal bytes. */
typedef struct {
    ckj_extents extents; /* folded */
    ckj_type types[CKJ_MAX_TENSORS];
    ckj_update store;
    ckj_formula formula; /* its count is 0 if there is none */

    /* The fast kernel assumes what wide accesses and 31-bit arithmetic need, and its signature says
     * so. The general one assumes nothing. */
    int64_t fast;
} ckj_elementwise_source;

enum { CKJ_MAX_ELEMENTWISE_ARGS = 1 + CKJ_MAX_DIMS + CKJ_MAX_TENSORS * (1 + CKJ_MAX_DIMS) };

/* `source` is a ckj_elementwise_source. */
void ckj_elementwise_generate(ckj_builder *builder, const void *source);

/* The kernel's arguments for a launch's folded extents and its tensors. */
void ckj_elementwise_arguments(const ckj_elementwise_source *source, const ckj_extents *actual,
                               const void *const *tensors, ckj_arg *args);

#endif
