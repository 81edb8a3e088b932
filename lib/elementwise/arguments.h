/* Checks an elementwise launch: no argument may be ignored, and the output may overlap nothing. */
#ifndef CKJ_ELEMENTWISE_ARGUMENTS_H
#define CKJ_ELEMENTWISE_ARGUMENTS_H

#include "lib/elementwise/extents.h"

/* `extents` are the launch's, before folding. */
ckj_status ckj_check_unused_arguments(const ckj_elementwise_desc *desc,
                                      const ckj_elementwise_args *args, const ckj_extents *extents,
                                      ckj_error *error);

/* Only an atomic store may write an element twice. Dynamic dimensions are left out. */
ckj_status ckj_check_output_layout(const ckj_extents *extents, ckj_update store, ckj_error *error);

/* For a launch that is not empty. `tensors` are the output and then the inputs. */
ckj_status ckj_check_overlaps(const ckj_elementwise_desc *desc, const ckj_extents *extents,
                              const void *const *tensors, ckj_error *error);

#endif
