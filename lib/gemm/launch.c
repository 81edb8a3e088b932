/* Launches a prepared GEMM. Every check comes before the first kernel is enqueued, so a refused
 * launch has changed nothing. Nothing here allocates, locks or looks at a name. */
#include "lib/gemm/layout.h"
#include "lib/gemm/operation.h"
#include "lib/runtime/runtime.h"

/* Gives the description with the launch's dynamic values in it: the operation's own, or `storage`.
 */
static ckj_status bind_desc(const ckj_gemm *gemm, const ckj_gemm_args *args, ckj_gemm_desc *storage,
                            const ckj_gemm_desc **bound, ckj_error *error)
{
    if (!gemm || !args)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    uint64_t reserved_bits = 0;
    for (size_t i = 0; i < COUNT_OF(args->reserved); i++)
        reserved_bits |= args->reserved[i];
    if (reserved_bits)
        return ckj_fail(error, CKJ_INVALID, "the arguments' reserved words must be zero");
    *bound = &gemm->problem.desc;
    if (!gemm->is_dynamic)
        return CKJ_OK;
    *storage = gemm->problem.desc;
    *bound = storage;
    return ckj_layout_bind(storage, args, error);
}

static bool is_empty(const ckj_gemm_desc *bound)
{
    return !bound->m || !bound->n || !bound->batch;
}

static size_t workspace_of(const ckj_gemm *gemm, const ckj_gemm_part *part, int64_t m, int64_t n,
                           int64_t batch)
{
    const size_t copies = part->role == CKJ_ROLE_FAST ? gemm->realignment.bytes : 0;
    if (part->plan.split_k <= 1 || (gemm->problem.desc.flags & CKJ_ATOMIC_SPLIT))
        return copies;
    if (m > CKJ_MAX_SIZE || n == CKJ_DYNAMIC || batch == CKJ_DYNAMIC)
        return SIZE_MAX;
    return copies + part->plan.split_k * (size_t)ckj_gemm_split_bytes(&gemm->problem, m, n, batch);
}

size_t ckj_gemm_workspace_bytes(const ckj_gemm *gemm)
{
    size_t most = 0;
    for (size_t i = 0; gemm && i < gemm->count; i++) {
        const ckj_gemm_desc *desc = &gemm->problem.desc;
        const int64_t m = desc->m == CKJ_DYNAMIC ? gemm->parts[i].max_m : desc->m;
        const size_t bytes = workspace_of(gemm, &gemm->parts[i], m, desc->n, desc->batch);
        most = bytes > most ? bytes : most;
    }
    return most;
}

size_t ckj_gemm_workspace_for(const ckj_gemm *gemm, const ckj_gemm_args *args)
{
    ckj_gemm_desc storage;
    const ckj_gemm_desc *bound;
    if (bind_desc(gemm, args, &storage, &bound, NULL) != CKJ_OK || is_empty(bound))
        return 0;
    const ckj_gemm_part *part = &gemm->parts[ckj_find_bucket(gemm->parts, bound->m)];
    return workspace_of(gemm, part, bound->m, bound->n, bound->batch);
}

static ckj_status check_workspace(size_t needed, const ckj_gemm_args *args, ckj_error *error)
{
    if (needed && (!args->workspace || args->workspace_bytes < needed))
        return ckj_fail(error, CKJ_INVALID,
                        "the launch needs a workspace of %zu bytes, but has %zu: see "
                        "ckj_gemm_workspace_bytes, or prepare with CKJ_NO_WORKSPACE",
                        needed, args->workspace ? args->workspace_bytes : 0);
    if (needed && (uintptr_t)args->workspace % 16)
        return ckj_fail(error, CKJ_INVALID, "the workspace must be aligned to 16 bytes");
    return CKJ_OK;
}

/* One launch on its way: the kernels that it will enqueue, in order. */
typedef struct {
    const ckj_gemm *gemm;
    const ckj_gemm_desc *bound;
    ckj_gemm_desc bound_storage;
    ckj_launch_values values;
    const ckj_gemm_part *part; /* that multiplies; NULL if there is nothing to compute */
    bool has_fallback;         /* another part can take arguments that this one refuses */
    bool is_refused;
    int count;
    struct {
        const ckj_kernel *kernel;
        ckj_launch launch;
    } calls[3];
} route;

/* With k = 0 the tensors of A and B are empty, and allocators may give NULL for those. */
static bool may_be_null(const ckj_param *param, const ckj_gemm_desc *bound)
{
    return bound->k == 0 && (param->name[0] == 'a' || param->name[0] == 'b');
}

static ckj_status add_call(route *r, size_t part_index, ckj_error *error)
{
    const ckj_wiring *wiring = &r->gemm->wirings[part_index];
    const ckj_signature *signature = wiring->signature;
    ckj_launch *launch = &r->calls[r->count].launch;
    r->calls[r->count++].kernel = wiring->kernel;
    for (int i = 0; i < signature->param_count; i++) {
        const ckj_param *param = &signature->params[i];
        launch->args[i] = ckj_get_wired_argument(wiring, &r->values, i);
        if (!launch->args[i].pointer && param->kind == CKJ_PARAM_BUFFER &&
            !may_be_null(param, r->bound))
            return ckj_fail(error, CKJ_INVALID, "argument %s is NULL", param->name);
    }
    const ckj_status status =
        ckj_signature_bind(signature, launch->args, launch, r->has_fallback ? NULL : error);
    r->is_refused = status != CKJ_OK;
    return status;
}

static size_t find_part_in_role(const ckj_gemm *gemm, ckj_role role)
{
    size_t index = gemm->count - 1;
    while (gemm->parts[index].role != role)
        index--;
    return index;
}

/* The calls that follow see the copies, and the rest of the workspace. */
static ckj_status add_realignment(route *r, ckj_error *error)
{
    const ckj_realignment *realignment = &r->gemm->realignment;
    ckj_gemm_args *args = &r->values.args;
    char *workspace = args->workspace;
    CKJ_TRY(add_call(r, find_part_in_role(r->gemm, CKJ_ROLE_REALIGN), error));
    args->a = realignment->copies[SIDE_A] ? workspace + realignment->offsets[SIDE_A] : args->a;
    args->b = realignment->copies[SIDE_B] ? workspace + realignment->offsets[SIDE_B] : args->b;
    args->workspace = workspace + realignment->bytes;
    return CKJ_OK;
}

static ckj_status add_calls(route *r, size_t index, ckj_error *error)
{
    if (r->part->role == CKJ_ROLE_FAST && r->gemm->realignment.bytes)
        CKJ_TRY(add_realignment(r, error));
    if (r->part->plan.split_k <= 1)
        return add_call(r, index, error);
    r->values.splits = r->part->plan.split_k;
    const size_t finish = find_part_in_role(r->gemm, CKJ_ROLE_FINISH);
    const bool finish_first = r->bound->flags & CKJ_ATOMIC_SPLIT;
    CKJ_TRY(add_call(r, finish_first ? finish : index, error));
    return add_call(r, finish_first ? index : finish, error);
}

static ckj_status route_through(route *r, size_t index, const ckj_gemm_args *args, ckj_error *error)
{
    const ckj_gemm_desc *bound = r->bound;
    r->values.args = *args;
    r->part = &r->gemm->parts[index];
    r->count = 0;
    r->is_refused = false;
    const size_t workspace_bytes = workspace_of(r->gemm, r->part, bound->m, bound->n, bound->batch);
    CKJ_TRY(check_workspace(workspace_bytes, args, error));
    CKJ_TRY(add_calls(r, index, error));
    return ckj_check_gemm_overlaps(&r->gemm->tensors, bound, args, workspace_bytes, error);
}

/* Takes the first part whose kernels accept the arguments. */
static ckj_status find_route(route *r, const ckj_gemm *gemm, const ckj_gemm_args *args,
                             ckj_error *error)
{
    CKJ_TRY(bind_desc(gemm, args, &r->bound_storage, &r->bound, error));
    CKJ_TRY(ckj_check_gemm_arguments(&gemm->problem, &gemm->tensors, r->bound, args, error));
    r->gemm = gemm;
    r->part = NULL;
    r->count = 0;
    if (is_empty(r->bound))
        return CKJ_OK;
    r->values.reads_c = args->beta != 0 || args->beta_im != 0;
    for (size_t index = ckj_find_bucket(gemm->parts, r->bound->m);;) {
        const size_t fallback = ckj_find_fallback(gemm->parts, gemm->count, index);
        r->has_fallback = fallback < gemm->count;
        const ckj_status status = route_through(r, index, args, error);
        if (!r->is_refused || !r->has_fallback)
            return status;
        index = fallback;
    }
}

ckj_status ckj_gemm_launch(const ckj_gemm *gemm, const ckj_gemm_args *args, ckj_stream stream,
                           ckj_error *error)
{
    route r;
    CKJ_TRY(find_route(&r, gemm, args, error));
    for (int i = 0; i < r.count; i++)
        CKJ_TRY(ckj_enqueue_kernel(r.calls[i].kernel, &r.calls[i].launch, stream, error));
    return CKJ_OK;
}

const ckj_gemm_part *ckj_gemm_part_for(const ckj_gemm *gemm, const ckj_gemm_args *args)
{
    route r;
    return find_route(&r, gemm, args, NULL) == CKJ_OK ? r.part : NULL;
}
