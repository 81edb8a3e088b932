#include "lib/elementwise/arguments.h"
#include "ir/type.h"
#include "lib/runtime/overlap.h"

#include <inttypes.h>

static_assert(+CKJ_MAX_DIMS <= CKJ_MAX_REGION_RANK);

static ckj_status check_number(const char *owner, const char *kind, int dim, int64_t value,
                               int64_t described, ckj_error *error)
{
    if (value == 0 || value == described)
        return CKJ_OK;
    return ckj_fail(error, CKJ_INVALID,
                    "%s: %s %d is %" PRId64 " in the arguments, but the description fixes it at "
                    "%" PRId64 "; make it CKJ_DYNAMIC there, or pass 0",
                    owner, kind, dim, value, described);
}

ckj_status ckj_check_unused_arguments(const ckj_elementwise_desc *desc,
                                      const ckj_elementwise_args *args, const ckj_extents *extents,
                                      ckj_error *error)
{
    if (args->reserved[0] | args->reserved[1] | args->reserved[2] | args->reserved[3])
        return ckj_fail(error, CKJ_INVALID, "the arguments' reserved words must be zero");
    for (int i = desc->input_count; i < CKJ_MAX_INPUTS; i++)
        if (args->inputs[i])
            return ckj_fail(error, CKJ_INVALID, "%s is set, but the description has %d inputs",
                            ckj_tensor_names[1 + i], desc->input_count);
    for (int dim = 0; dim < CKJ_MAX_DIMS; dim++)
        CKJ_TRY(check_number("elementwise", "length", dim, args->lengths[dim],
                             extents->lengths[dim], error));
    for (int t = 0; t < extents->tensors; t++) {
        const int64_t *strides = t ? args->input_strides[t - 1] : args->output_strides;
        for (int dim = 0; dim < extents->rank; dim++)
            if (extents->lengths[dim] > 1)
                CKJ_TRY(check_number(ckj_tensor_names[t], "stride", dim, strides[dim],
                                     extents->strides[t][dim], error));
    }
    return CKJ_OK;
}

static void get_region(const ckj_extents *extents, int tensor, const void *address,
                       int64_t element_bytes, ckj_region *region)
{
    region->address = (uintptr_t)address;
    region->element_bytes = element_bytes;
    region->rank = 0;
    for (int dim = 0; dim < extents->rank; dim++) {
        if (extents->lengths[dim] <= 1 || extents->strides[tensor][dim] == CKJ_DYNAMIC)
            continue;
        region->lengths[region->rank] = extents->lengths[dim];
        region->strides[region->rank++] = extents->strides[tensor][dim] * element_bytes;
    }
}

ckj_status ckj_check_output_layout(const ckj_extents *extents, ckj_update store, ckj_error *error)
{
    ckj_region output;
    get_region(extents, 0, NULL, 1, &output);
    bool is_empty = false;
    for (int dim = 0; dim < extents->rank; dim++)
        is_empty |= extents->lengths[dim] == 0;
    if (is_empty || store >= CKJ_ATOMIC_ADD || !ckj_region_overlaps_itself(&output))
        return CKJ_OK;
    return ckj_fail(error, CKJ_INVALID,
                    "output: its strides make elements overlap, which takes an atomic store");
}

/* Each thread then reads the very elements that it alone writes. */
static bool is_in_place(const ckj_region *output, const ckj_region *input)
{
    bool is_same =
        output->address == input->address && output->element_bytes == input->element_bytes;
    for (int dim = 0; is_same && dim < output->rank; dim++)
        is_same = output->strides[dim] == input->strides[dim];
    return is_same && !ckj_region_overlaps_itself(output);
}

ckj_status ckj_check_overlaps(const ckj_elementwise_desc *desc, const ckj_extents *extents,
                              const void *const *tensors, ckj_error *error)
{
    CKJ_TRY(ckj_check_output_layout(extents, desc->store, error));
    ckj_region output, input;
    get_region(extents, 0, tensors[0], ckj_type_bytes(desc->output.type), &output);
    for (int t = 1; t < extents->tensors; t++) {
        get_region(extents, t, tensors[t], ckj_type_bytes(ckj_tensor_at(desc, t)->type), &input);
        if (!is_in_place(&output, &input) && ckj_regions_overlap(&output, &input))
            return ckj_fail(error, CKJ_INVALID,
                            "output overlaps %s, which needs the same pointer, element size and "
                            "strides",
                            ckj_tensor_names[t]);
    }
    return CKJ_OK;
}
