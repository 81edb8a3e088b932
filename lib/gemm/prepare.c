/* Prepares a GEMM: finds the operation in the memory cache under the description's own bytes, or
 * outlines it and gets its kernels. */
#include "lib/gemm/layout.h"
#include "lib/gemm/operation.h"
#include "lib/gemm/outline.h"
#include "lib/runtime/runtime.h"

#include <ckjit/problem.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ckj_context *context;
    const ckj_gemm_desc *desc;
} request;

static ckj_key kernel_key(const ckj_part_source *source)
{
    ckj_key key = ckj_key_of(source->problem, sizeof *source->problem);
    key = ckj_key_extend(key, &source->part->plan, sizeof source->part->plan);
    return ckj_key_extend(key, source->name, strlen(source->name));
}

/* The problem that would make this kernel again. */
static ckj_status write_label(const ckj_gemm_desc *desc, const ckj_part_source *source,
                              char **label, ckj_error *error)
{
    ckj_gemm_desc planned = *desc;
    planned.plan = source->part->plan;
    planned.align = source->problem->desc.align;
    return ckj_gemm_print(&planned, NULL, label, error);
}

static ckj_status get_kernels(const request *asked, const ckj_outline *outline,
                              ckj_kernel **kernels, ckj_error *error)
{
    ckj_part_source sources[CKJ_MAX_PARTS];
    ckj_recipe recipes[CKJ_MAX_PARTS];
    char *labels[CKJ_MAX_PARTS] = {0};
    ckj_status status = CKJ_OK;
    for (size_t i = 0; status == CKJ_OK && i < outline->count; i++) {
        sources[i] = ckj_outline_source(outline, i);
        status = write_label(asked->desc, &sources[i], &labels[i], error);
        recipes[i] = (ckj_recipe){kernel_key(&sources[i]), sources[i].name, labels[i],
                                  ckj_part_generate, &sources[i]};
        if (status == CKJ_OK)
            ckj_log(asked->context, "planned %s: %s", sources[i].name, labels[i]);
    }
    if (status == CKJ_OK && outline->count)
        status = ckj_kernels_get(asked->context, recipes, outline->count, kernels, error);
    for (size_t i = 0; i < outline->count; i++)
        free(labels[i]);
    return status;
}

/* The generator can only estimate registers, and compilers differ. So the plans of kernels that
 * spill give way to lighter ones. True if any did. */
static bool replan_spills(const request *asked, ckj_outline *outline, ckj_kernel *const *kernels)
{
    bool changed = false;
    for (size_t i = 0; i < outline->count; i++) {
        ckj_kernel_info info;
        ckj_kernel_inspect(kernels[i], &info);
        if (info.scratch_bytes < 0)
            ckj_log(asked->context, "%s has no readable metadata, and may spill", info.name);
        if (info.scratch_bytes > 0 &&
            ckj_outline_lighten(asked->context, &asked->desc->plan, outline, i)) {
            ckj_log(asked->context, "%s spills %d bytes, and is planned again", info.name,
                    info.scratch_bytes);
            changed = true;
        }
    }
    return changed;
}

/* The kernels that stay are held meanwhile, and so come from memory. */
static ckj_status get_final_kernels(const request *asked, ckj_outline *outline,
                                    ckj_kernel **kernels, ckj_error *error)
{
    ckj_status status = get_kernels(asked, outline, kernels, error);
    while (status == CKJ_OK && replan_spills(asked, outline, kernels)) {
        ckj_kernel *before[CKJ_MAX_PARTS];
        for (size_t i = 0; i < outline->count; i++)
            before[i] = kernels[i];
        status = get_kernels(asked, outline, kernels, error);
        for (size_t i = 0; i < outline->count; i++)
            ckj_kernel_release(before[i]);
    }
    return status;
}

static ckj_status fill(ckj_gemm *gemm, const request *asked, ckj_error *error)
{
    ckj_outline outline;
    ckj_kernel *kernels[CKJ_MAX_PARTS] = {0};
    CKJ_TRY(ckj_outline_make(asked->context, asked->desc, &outline, error));
    CKJ_TRY(get_final_kernels(asked, &outline, kernels, error));
    gemm->problem = outline.given;
    gemm->realignment = outline.realignment;
    ckj_list_gemm_tensors(&gemm->problem, &gemm->tensors);
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++)
        gemm->is_dynamic |= CKJ_DESC_FIELD(&gemm->problem.desc, field) == CKJ_DYNAMIC;
    gemm->count = outline.count;
    for (size_t i = 0; i < gemm->count; i++) {
        gemm->parts[i] = outline.parts[i];
        gemm->parts[i].kernel = gemm->wirings[i].kernel = kernels[i];
        gemm->wirings[i].signature = ckj_kernel_signature(kernels[i]);
    }
    for (size_t i = 0; i < gemm->count; i++)
        CKJ_TRY(ckj_wiring_resolve(&gemm->wirings[i], error));
    return CKJ_OK;
}

static void destroy(ckj_item *item)
{
    ckj_gemm *gemm = (ckj_gemm *)item;
    for (size_t i = 0; i < gemm->count; i++)
        ckj_kernel_release(gemm->wirings[i].kernel);
    free(gemm);
}

static ckj_status make(void *user, ckj_item **item, ckj_error *error)
{
    ckj_gemm *gemm = calloc(1, sizeof *gemm);
    if (!gemm)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    gemm->item = (ckj_item){.bytes = sizeof *gemm, .destroy = destroy};
    const ckj_status status = fill(gemm, user, error);
    if (status == CKJ_OK)
        *item = &gemm->item;
    else
        destroy(&gemm->item);
    return status;
}

static char *put_formula(char *at, const ckj_formula *formula)
{
    if (!formula)
        return at;
    const int64_t terms = max64(0, min64(formula->count, CKJ_MAX_TERMS));
    return mempcpy(at, formula, offsetof(ckj_formula, terms) + terms * sizeof formula->terms[0]);
}

/* The description is not checked yet, so counts are clamped: a wrong one is still in the key. Its
 * pointers give way to whether they are set, and what they point to follows. */
static ckj_key operation_key(const ckj_gemm_desc *desc)
{
    if (!desc->a_formula && !desc->b_formula && !desc->epilogue && !desc->d)
        return ckj_key_of(desc, sizeof *desc);
    static const ckj_formula set;
    struct {
        ckj_gemm_desc desc;
        char rest[3 * sizeof(ckj_formula) + CKJ_MAX_D * sizeof(ckj_d_tensor)];
    } flat;
    flat.desc = *desc;
    flat.desc.a_formula = desc->a_formula ? &set : NULL;
    flat.desc.b_formula = desc->b_formula ? &set : NULL;
    flat.desc.epilogue = desc->epilogue ? &set : NULL;
    flat.desc.d = NULL;
    char *end = put_formula(flat.rest, desc->a_formula);
    end = put_formula(put_formula(end, desc->b_formula), desc->epilogue);
    if (desc->d)
        end = mempcpy(end, desc->d, max64(0, min64(desc->d_count, CKJ_MAX_D)) * sizeof *desc->d);
    return ckj_key_of(&flat, sizeof flat.desc + (end - flat.rest));
}

ckj_status ckj_gemm_prepare(ckj_context *context, const ckj_gemm_desc *desc, ckj_gemm **gemm,
                            ckj_error *error)
{
    if (!context || !desc || !gemm)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    request asked = {context, desc};
    ckj_item *item = NULL;
    const ckj_status status =
        ckj_get_cached_item(context, operation_key(desc), make, &asked, &item, error);
    *gemm = (ckj_gemm *)item;
    return status;
}

void ckj_gemm_release(ckj_gemm *gemm)
{
    if (gemm)
        ckj_item_release(&gemm->item);
}

size_t ckj_gemm_parts(const ckj_gemm *gemm, const ckj_gemm_part **parts)
{
    if (parts)
        *parts = gemm ? gemm->parts : NULL;
    return gemm ? gemm->count : 0;
}
