/* Writes a description as text: its checked form goes back into a draft, less the defaults. */
#include "ir/float_mode.h"
#include "lib/formula/formula.h"
#include "lib/gemm/keys.h"

#include <string.h>

/* Whether a constant is what leaving it out would give. */
static bool is_default(const ckj_gemm_desc *checked, const ckj_field *field)
{
    if (field->kind == CKJ_FIELD_SIZE)
        return field->in_desc == offsetof(ckj_gemm_desc, batch) && checked->batch == 1;
    ckj_gemm_desc packed = *checked;
    CKJ_DESC_FIELD(&packed, field) = CKJ_PACKED;
    return ckj_layout_resolve(&packed, NULL) == CKJ_OK &&
           CKJ_DESC_FIELD(&packed, field) == CKJ_DESC_FIELD(checked, field);
}

static void set_numbers(ckj_gemm_case *draft, const ckj_gemm_args *args)
{
    ckj_gemm_desc *desc = &draft->desc;
    for (const ckj_field *field = ckj_fields; field < ckj_fields + CKJ_FIELD_COUNT; field++) {
        const int64_t value = CKJ_DESC_FIELD(desc, field);
        if (value == CKJ_DYNAMIC && args)
            CKJ_ARGS_FIELD(&draft->args, field) = CKJ_ARGS_FIELD(args, field);
        else if (value >= 0 && !is_default(desc, field))
            CKJ_ARGS_FIELD(&draft->args, field) = value;
    }
    if (desc->alpha.kind == CKJ_SCALAR_DYNAMIC) {
        desc->alpha.re = args ? args->alpha : 1;
        desc->alpha.im = args && desc->complex_storage ? args->alpha_im : 0;
    }
    if (desc->beta.kind == CKJ_SCALAR_DYNAMIC && args) {
        desc->beta.re = args->beta;
        desc->beta.im = desc->complex_storage ? args->beta_im : 0;
    }
}

static ckj_status make_draft(const ckj_gemm_desc *desc, const ckj_gemm_args *args, ckj_draft *draft,
                             ckj_error *error)
{
    ckj_problem problem;
    CKJ_TRY(ckj_problem_from_desc(desc, &problem, error));
    *draft = ckj_draft_empty();
    draft->head.desc = problem.desc;
    draft->formulas[0] = problem.a_formula;
    draft->formulas[1] = problem.b_formula;
    draft->formulas[2] = problem.epilogue;
    memcpy(draft->d, problem.d, sizeof draft->d);
    set_numbers(&draft->head, args);

    ckj_gemm_desc *written = &draft->head.desc;
    written->plan = desc->plan;
    written->align = desc->align ? problem.desc.align : 0;
    written->k_block = 0;
    if (ckj_k_block(written) != problem.desc.k_block)
        written->k_block = problem.desc.k_block;
    return CKJ_OK;
}

ckj_status ckj_gemm_print(const ckj_gemm_desc *desc, const ckj_gemm_args *args, char **text,
                          ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    if (!text)
        return ckj_fail(error, CKJ_INVALID, "the place for the text is NULL");
    *text = NULL;
    ckj_draft draft;
    CKJ_TRY(make_draft(desc, args, &draft, error));
    size_t size = 0;
    FILE *out = open_memstream(text, &size);
    if (!out)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    fputs(desc->complex_storage ? "cgemm" : "gemm", out);
    for (const ckj_text_key *key = ckj_text_keys; key->name; key++)
        key->kind->write(key, &draft, out);
    return ckj_finish_text(out, text, error);
}
