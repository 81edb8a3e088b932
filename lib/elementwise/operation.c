/* Prepares and launches elementwise operations. Each has a fast kernel, and a general one for the
 * arguments that the fast one's signature refuses. Nothing in it changes after it is made. */
#include "lib/elementwise/arguments.h"
#include "lib/elementwise/generate.h"
#include "lib/formula/formula.h"
#include "lib/runtime/runtime.h"

#include <stdlib.h>
#include <string.h>

enum { FAST, GENERAL, KERNELS };

/* A description after checking, with nothing in it that makes no difference. */
typedef struct {
    ckj_elementwise_desc desc;
    ckj_formula formula;
} problem;

struct ckj_elementwise {
    ckj_item item;
    ckj_elementwise_desc desc;
    ckj_folding folding;
    ckj_elementwise_source sources[KERNELS];
    ckj_kernel *kernels[KERNELS]; /* NULL if a length is the constant 0 */
};

/* ---- Preparing ---- */

static ckj_status check_counts(const ckj_elementwise_desc *desc, ckj_error *error)
{
    if (desc->reserved[0] | desc->reserved[1] | desc->reserved[2] | desc->reserved[3])
        return ckj_fail(error, CKJ_INVALID, "elementwise: the reserved words must be zero");
    if (desc->rank < 0 || desc->rank > CKJ_MAX_DIMS)
        return ckj_fail(error, CKJ_INVALID, "elementwise: the rank is %d, and must be 0 to %d",
                        desc->rank, CKJ_MAX_DIMS);
    if (desc->input_count < 1 || desc->input_count > CKJ_MAX_INPUTS)
        return ckj_fail(error, CKJ_INVALID, "elementwise: %d inputs, where 1 to %d are possible",
                        desc->input_count, CKJ_MAX_INPUTS);
    if (desc->input_count > 1 && !desc->formula)
        return ckj_fail(error, CKJ_INVALID, "elementwise: %d inputs need a formula to combine them",
                        desc->input_count);
    if ((unsigned)desc->store > CKJ_ATOMIC_MAX)
        return ckj_fail(error, CKJ_INVALID, "elementwise: the store is unknown");
    return CKJ_OK;
}

static ckj_status check(const ckj_elementwise_desc *desc, problem *p, ckj_error *error)
{
    CKJ_TRY(check_counts(desc, error));
    const size_t bytes = desc->rank * sizeof(int64_t);
    memset(p, 0, sizeof *p); /* its padding too, which is part of the key */
    p->desc.rank = desc->rank;
    p->desc.input_count = desc->input_count;
    p->desc.store = desc->store;
    memcpy(p->desc.lengths, desc->lengths, bytes);
    for (int t = 0; t <= desc->input_count; t++) {
        const ckj_tensor *from = ckj_tensor_at(desc, t);
        ckj_tensor *to = t ? &p->desc.inputs[t - 1] : &p->desc.output;
        to->type = from->type ? from->type : desc->output.type;
        memcpy(to->strides, from->strides, bytes);
        if (ckj_type_bits(to->type) < 8)
            return ckj_fail(error, CKJ_INVALID, "%s needs a type of 8 bits or more",
                            ckj_tensor_names[t]);
    }
    if (!desc->formula)
        return CKJ_OK;
    return ckj_formula_check(desc->formula, "the formula", desc->input_count, &p->formula, error);
}

typedef struct {
    ckj_context *context;
    problem problem;
} request;

static ckj_status fill(ckj_elementwise *operation, const request *asked, ckj_error *error)
{
    static const char *const names[] = {"ckj_elementwise", "ckj_elementwise_general"};
    const ckj_elementwise_desc *desc = &asked->problem.desc;
    ckj_extents extents;
    CKJ_TRY(ckj_extents_resolve(desc, NULL, &extents, error));
    CKJ_TRY(ckj_check_output_layout(&extents, desc->store, error));
    operation->desc = *desc;
    operation->folding = ckj_folding_find(desc, &extents);
    ckj_recipe recipes[KERNELS];
    for (int i = 0; i < KERNELS; i++) {
        ckj_elementwise_source *source = &operation->sources[i];
        *source = (ckj_elementwise_source){ckj_extents_fold(&extents, &operation->folding),
                                           .store = desc->store, .formula = asked->problem.formula,
                                           .fast = i == FAST};
        for (int t = 0; t < extents.tensors; t++)
            source->types[t] = ckj_tensor_at(desc, t)->type;
        recipes[i] = (ckj_recipe){ckj_key_of(source, sizeof *source), names[i], names[i],
                                  ckj_elementwise_generate, source};
    }
    if (ckj_extents_runs(&operation->sources[FAST].extents, 1) == 0)
        return CKJ_OK;
    return ckj_kernels_get(asked->context, recipes, KERNELS, operation->kernels, error);
}

static void destroy(ckj_item *item)
{
    ckj_elementwise *operation = (ckj_elementwise *)item;
    for (int i = 0; i < KERNELS; i++)
        ckj_kernel_release(operation->kernels[i]);
    free(operation);
}

static ckj_status make(void *user, ckj_item **item, ckj_error *error)
{
    ckj_elementwise *operation = calloc(1, sizeof *operation);
    if (!operation)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    operation->item = (ckj_item){.bytes = sizeof *operation, .destroy = destroy};
    const ckj_status status = fill(operation, user, error);
    if (status == CKJ_OK)
        *item = &operation->item;
    else
        destroy(&operation->item);
    return status;
}

ckj_status ckj_elementwise_prepare(ckj_context *context, const ckj_elementwise_desc *desc,
                                   ckj_elementwise **operation, ckj_error *error)
{
    static const char tag[] = "elementwise";
    if (!context || !desc || !operation)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    *operation = NULL;
    request asked;
    asked.context = context;
    CKJ_TRY(check(desc, &asked.problem, error));
    const ckj_key key =
        ckj_key_extend(ckj_key_of(&asked.problem, sizeof asked.problem), tag, sizeof tag);
    ckj_item *item = NULL;
    CKJ_TRY(ckj_get_cached_item(context, key, make, &asked, &item, error));
    *operation = (ckj_elementwise *)item;
    return CKJ_OK;
}

void ckj_elementwise_release(ckj_elementwise *operation)
{
    if (operation)
        ckj_item_release(&operation->item);
}

/* ---- Launching ---- */

typedef struct {
    const ckj_kernel *kernel; /* NULL if there is nothing to do */
    ckj_launch launch;
} call;

static_assert(+CKJ_MAX_ELEMENTWISE_ARGS + 2 * CKJ_MAX_DIMS <= CKJ_MAX_PARAMS,
              "a kernel takes every argument, and a divisor for each dimension");

static ckj_status choose(const ckj_elementwise *operation, const ckj_elementwise_args *args,
                         call *chosen, ckj_error *error)
{
    chosen->kernel = NULL;
    if (!operation || !args)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    ckj_extents extents;
    CKJ_TRY(ckj_extents_resolve(&operation->desc, args, &extents, error));
    CKJ_TRY(ckj_check_unused_arguments(&operation->desc, args, &extents, error));
    extents = ckj_extents_fold(&extents, &operation->folding);
    if (ckj_extents_runs(&extents, 1) == 0)
        return CKJ_OK;
    const void *tensors[CKJ_MAX_TENSORS];
    for (int t = 0; t < extents.tensors; t++) {
        tensors[t] = t ? args->inputs[t - 1] : args->output;
        if (!tensors[t])
            return ckj_fail(error, CKJ_INVALID, "%s is NULL", ckj_tensor_names[t]);
    }
    CKJ_TRY(ckj_check_overlaps(&operation->desc, &extents, tensors, error));
    ckj_status status = CKJ_INVALID;
    for (int i = 0; i < KERNELS && status != CKJ_OK; i++) {
        ckj_launch *launch = &chosen->launch;
        chosen->kernel = operation->kernels[i];
        ckj_elementwise_arguments(&operation->sources[i], &extents, tensors, launch->args);
        status = ckj_signature_bind(ckj_kernel_signature(chosen->kernel), launch->args, launch,
                                    i == GENERAL ? error : NULL);
    }
    return status;
}

ckj_status ckj_elementwise_launch(const ckj_elementwise *operation,
                                  const ckj_elementwise_args *args, ckj_stream stream,
                                  ckj_error *error)
{
    call chosen;
    CKJ_TRY(choose(operation, args, &chosen, error));
    return chosen.kernel ? ckj_enqueue_kernel(chosen.kernel, &chosen.launch, stream, error)
                         : CKJ_OK;
}

const ckj_kernel *ckj_elementwise_kernel_for(const ckj_elementwise *operation,
                                             const ckj_elementwise_args *args)
{
    call chosen;
    return choose(operation, args, &chosen, NULL) == CKJ_OK ? chosen.kernel : NULL;
}
