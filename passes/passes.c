/* The passes, in their order. */
#include "passes/passes.h"

#include "passes/llvm/emit.h"
#include "passes/pass.h"

#include <string.h>

static const struct {
    const char *name;
    void (*run)(ckj_builder *b);
} passes[] = {
    {"hazards", ckj_check_hazards},          /* barriers part a pipeline's LDS reads and writes */
    {"swizzle", ckj_swizzle_lds},            /* LDS layouts without bank conflicts */
    {"place", ckj_place_lds},                /* an address for each LDS buffer */
    {"order", ckj_order_regions},            /* memory work goes between the matrix instructions */
    {"math", ckj_expand_math},               /* activations become arithmetic */
    {"conversions", ckj_expand_conversions}, /* bf16 and fp8 become bit operations */
    {"addresses", ckj_split_addresses},      /* a lane's part, a wave's part and an immediate */
    {"masks", ckj_branch_on_masks},          /* branches, where there is no range check */
    {"waits", ckj_insert_waits},             /* the waits that barriers and copies need */
    {"merge-waits", ckj_merge_waits},        /* one wait for several loads */
};

const char *ckj_pass_name(size_t index)
{
    return index < COUNT_OF(passes) ? passes[index].name : NULL;
}

/* Runs the passes from `first` to before `end`. */
static ckj_status run(ckj_builder *b, int first, int end, ckj_error *error)
{
    ckj_verify(b);
    for (int i = first; i < end && !ckj_failed(b); i++) {
        passes[i].run(b);
        b->passes_run = i + 1;
    }
    ckj_verify(b);
    return ckj_builder_status(b, error);
}

static ckj_status find(const ckj_builder *b, const char *name, int *index, ckj_error *error)
{
    CKJ_TRY(ckj_builder_status(b, error));
    for (*index = 0; *index < (int)COUNT_OF(passes); ++*index) {
        if (strcmp(passes[*index].name, name) != 0)
            continue;
        if (*index < b->passes_run)
            return ckj_fail(error, CKJ_INVALID, "the kernel is already past the pass '%s'", name);
        return CKJ_OK;
    }
    char known[COUNT_OF(passes) * 16];
    for (size_t i = 0, used = 0; i < COUNT_OF(passes); i++)
        used += (size_t)snprintf(known + used, sizeof known - used, " %s", passes[i].name);
    return ckj_fail(error, CKJ_INVALID, "unknown pass '%.40s'; the passes are%s", name, known);
}

ckj_status ckj_run_passes(ckj_builder *b, const char *last, ckj_error *error)
{
    int index;
    CKJ_TRY(find(b, last, &index, error));
    return run(b, b->passes_run, index + 1, error);
}

ckj_status ckj_run_pass(ckj_builder *b, const char *name, ckj_error *error)
{
    int index;
    CKJ_TRY(find(b, name, &index, error));
    return run(b, index, index + 1, error);
}

ckj_status ckj_lower(ckj_builder *b, ckj_lowered *lowered, ckj_error *error)
{
    CKJ_TRY(ckj_builder_status(b, error));
    CKJ_TRY(run(b, b->passes_run, COUNT_OF(passes), error));
    ckj_text text;
    if (ckj_text_open(b, &text)) {
        ckj_write_llvm(b, text.out);
        ckj_text_close(b, &text);
    }
    CKJ_TRY(ckj_builder_status(b, error));
    *lowered = (ckj_lowered){text.bytes, text.size, *b->signature};
    return CKJ_OK;
}
