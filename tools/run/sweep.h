/* Draws small random problems that are legal by construction. */
#ifndef CKJ_RUN_SWEEP_H
#define CKJ_RUN_SWEEP_H

#include "tools/common/tool.h"

/* What a problem may use beyond f16 and bf16, every order, and ragged sizes and padding. The list
 * ends with NULL, and bit i of a mask stands for its i-th name. */
extern const char *const sweep_features[];

enum { SWEEP_ALL = -1, SWEEP_TEXT_BYTES = 1024 };

/* Writes the index-th problem of a seed. With few features in the mask, most problems use them all.
 * Only the feature "plan" depends on the context, whose target must be able to follow the plan. */
void sweep_problem(ckj_context *context, int features, uint64_t seed, uint64_t index,
                   char text[SWEEP_TEXT_BYTES]);

#endif
