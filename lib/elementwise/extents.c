/* Resolves lengths and strides, the same way when preparing and when launching. Every number that
 * comes out is within its limit, so no later product overflows. */
#include "lib/elementwise/extents.h"
#include "lib/gemm/problem.h"

#include <inttypes.h>

const char *const ckj_tensor_names[] = {"output", "input0", "input1", "input2", "input3",
                                        "input4", "input5", "input6", "input7"};

/* Saturates just past the limit. */
static int64_t product(int64_t x, int64_t y)
{
    int64_t result;
    if (x == CKJ_DYNAMIC || y == CKJ_DYNAMIC)
        return CKJ_DYNAMIC;
    return __builtin_mul_overflow(x, y, &result) ? CKJ_MAX_SPAN + 1
                                                 : min64(result, CKJ_MAX_SPAN + 1);
}

static ckj_status resolve_number(const char *owner, const char *what, int dim, int64_t described,
                                 const int64_t *launched, int64_t *value, ckj_error *error)
{
    const bool dynamic = described == CKJ_DYNAMIC;
    *value = dynamic && launched ? launched[dim] : described;
    if ((!dynamic || launched) && (*value < 0 || *value > CKJ_MAX_SPAN))
        return ckj_fail(error, CKJ_INVALID, "%s: %s %d is %" PRId64 ", but must be from 0 to 2^44",
                        owner, what, dim, *value);
    return CKJ_OK;
}

static ckj_status resolve_strides(const char *name, const int64_t *described,
                                  const int64_t *launched, const ckj_extents *extents,
                                  int64_t *strides, ckj_error *error)
{
    int64_t packed = 1, span = 0;
    for (int dim = CKJ_MAX_DIMS - 1; dim >= 0; dim--) {
        if (dim >= extents->rank || described[dim] == CKJ_BROADCAST)
            continue;
        strides[dim] = min64(packed, CKJ_MAX_SPAN);
        if (described[dim])
            CKJ_TRY(resolve_number(name, "stride", dim, described[dim], launched, &strides[dim],
                                   error));
        packed = product(strides[dim], extents->lengths[dim]);
        span += product(max64(strides[dim], 0), max64(extents->lengths[dim] - 1, 0));
    }
    if (span >= CKJ_MAX_SPAN)
        return ckj_fail(error, CKJ_INVALID, "%s spans more than the limit of 2^44 elements", name);
    return CKJ_OK;
}

static ckj_status check_output(const ckj_extents *extents, ckj_update store, ckj_error *error)
{
    int64_t elements = 1;
    for (int dim = 0; dim < extents->rank; dim++)
        elements = product(elements, extents->lengths[dim] < 0 ? 1 : extents->lengths[dim]);
    if (elements > CKJ_MAX_SPAN)
        return ckj_fail(error, CKJ_INVALID, "the lengths multiply to more than the limit of 2^44");
    for (int dim = 0; elements && store < CKJ_ATOMIC_ADD && dim < extents->rank; dim++)
        if (extents->strides[0][dim] == 0 && extents->lengths[dim] > 1)
            return ckj_fail(error, CKJ_INVALID,
                            "output: stride %d is zero, which takes an atomic store", dim);
    return CKJ_OK;
}

ckj_status ckj_extents_resolve(const ckj_elementwise_desc *desc, const ckj_elementwise_args *args,
                               ckj_extents *extents, ckj_error *error)
{
    *extents = (ckj_extents){.rank = desc->rank, .tensors = 1 + desc->input_count};
    for (int dim = 0; dim < desc->rank; dim++)
        CKJ_TRY(resolve_number("elementwise", "length", dim, desc->lengths[dim],
                               args ? args->lengths : NULL, &extents->lengths[dim], error));
    for (int t = 0; t < extents->tensors; t++) {
        const int64_t *launched = NULL;
        if (args)
            launched = t ? args->input_strides[t - 1] : args->output_strides;
        CKJ_TRY(resolve_strides(ckj_tensor_names[t], ckj_tensor_at(desc, t)->strides, launched,
                                extents, extents->strides[t], error));
    }
    return check_output(extents, desc->store, error);
}

/* ---- Folding ---- */

/* Whether a packed stride is that of the inner dimension times its length, whatever they are. */
static bool packs_over(const int64_t *described, const int64_t *lengths, int outer, int inner)
{
    bool packs = outer < inner && described[outer] == 0 && described[inner] != CKJ_BROADCAST;
    for (int dim = outer + 1; dim < inner; dim++)
        packs &= described[dim] == CKJ_BROADCAST || (described[dim] == 0 && lengths[dim] == 1);
    return packs;
}

static bool can_join(const ckj_elementwise_desc *desc, const ckj_extents *e, int outer, int inner)
{
    bool joins = true;
    for (int t = 0; t < e->tensors; t++) {
        const int64_t *strides = e->strides[t];
        const int64_t over = strides[inner] ? product(strides[inner], e->lengths[inner]) : 0;
        joins &= (over != CKJ_DYNAMIC && strides[outer] == over) ||
                 packs_over(ckj_tensor_at(desc, t)->strides, e->lengths, outer, inner);
    }
    return joins;
}

/* Threads follow the output through memory, as far as its strides are known. */
ckj_folding ckj_folding_find(const ckj_elementwise_desc *desc, const ckj_extents *extents)
{
    const int64_t *strides = extents->strides[0];
    ckj_folding f = {0};
    for (int dim = 0; dim < extents->rank; dim++) {
        if (extents->lengths[dim] == 1)
            continue;
        int at = f.count++;
        for (; at > 0 && strides[f.dims[at - 1]] > 0 &&
               (strides[f.dims[at - 1]] < strides[dim] || strides[f.dims[at - 1]] == 1);
             at--)
            f.dims[at] = f.dims[at - 1];
        f.dims[at] = dim;
    }
    for (int i = 0; i + 1 < f.count; i++)
        f.joins_next[i] = can_join(desc, extents, f.dims[i], f.dims[i + 1]);
    return f;
}

ckj_extents ckj_extents_fold(const ckj_extents *extents, const ckj_folding *folding)
{
    ckj_extents folded = {.rank = 1, .tensors = extents->tensors, .lengths = {1}};
    for (int i = 0; i < folding->count; i++) {
        const int from = folding->dims[i], to = folded.rank - 1;
        folded.lengths[to] = product(folded.lengths[to], extents->lengths[from]);
        for (int t = 0; t < extents->tensors; t++)
            folded.strides[t][to] = extents->strides[t][from];
        if (!folding->joins_next[i] && i + 1 < folding->count)
            folded.lengths[folded.rank++] = 1;
    }
    return folded;
}

int64_t ckj_extents_runs(const ckj_extents *extents, int width)
{
    const int64_t line = extents->lengths[extents->rank - 1];
    int64_t runs = line == CKJ_DYNAMIC ? line : ceil_div(line, width);
    for (int dim = 0; dim + 1 < extents->rank; dim++)
        runs = product(runs, extents->lengths[dim]);
    return runs;
}
