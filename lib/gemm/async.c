/* Preparing in the background, from a copy of the description. */
#include "lib/gemm/problem.h"
#include "lib/runtime/runtime.h"

#include <stdlib.h>

struct ckj_pending {
    ckj_task task;
    ckj_context *context;
    ckj_gemm_desc desc;
    ckj_problem pointed_to;
    ckj_gemm *gemm;
    ckj_error outcome;
};

static void run_prepare(ckj_task *task)
{
    ckj_pending *pending = (ckj_pending *)task;
    pending->outcome.status =
        ckj_gemm_prepare(pending->context, &pending->desc, &pending->gemm, &pending->outcome);
}

static void abandon_prepare(ckj_task *task)
{
    ckj_pending *pending = (ckj_pending *)task;
    ckj_gemm_release(pending->gemm);
    pending->gemm = NULL;
    ckj_set_error(&pending->outcome, CKJ_INVALID,
                  "the context was destroyed before ckj_pending_finish");
}

static ckj_status copy_desc(ckj_pending *pending, const ckj_gemm_desc *desc, ckj_error *error)
{
    ckj_problem *copy = &pending->pointed_to;
    CKJ_TRY(ckj_problem_from_desc(desc, copy, error));
    pending->desc = *desc;
    pending->desc.a_formula = desc->a_formula ? &copy->a_formula : NULL;
    pending->desc.b_formula = desc->b_formula ? &copy->b_formula : NULL;
    pending->desc.epilogue = desc->epilogue ? &copy->epilogue : NULL;
    pending->desc.d = desc->d ? copy->d : NULL;
    return CKJ_OK;
}

ckj_status ckj_gemm_prepare_async(ckj_context *context, const ckj_gemm_desc *desc,
                                  ckj_pending **pending, ckj_error *error)
{
    if (!context || !pending)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    *pending = NULL;
    ckj_pending *made = calloc(1, sizeof *made);
    if (!made)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    made->task = (ckj_task){.run = run_prepare, .abandon = abandon_prepare};
    made->context = context;
    ckj_status status = copy_desc(made, desc, error);
    if (status == CKJ_OK)
        status = ckj_run_in_background(context, &made->task, error);
    if (status == CKJ_OK)
        *pending = made;
    else
        free(made);
    return status;
}

bool ckj_pending_is_ready(const ckj_pending *pending)
{
    return !pending || ckj_is_task_done(&pending->task);
}

ckj_status ckj_pending_finish(ckj_pending *pending, ckj_gemm **gemm, ckj_error *error)
{
    if (!pending)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    ckj_finish_task(&pending->task);
    const ckj_status status = pending->outcome.status;
    if (status != CKJ_OK && error)
        *error = pending->outcome;
    if (gemm)
        *gemm = pending->gemm;
    else
        ckj_gemm_release(pending->gemm);
    free(pending);
    return status;
}
