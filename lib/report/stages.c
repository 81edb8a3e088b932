/* What a builder can show without a compiler: its LLVM IR and its named descriptors. */
#include "ir/kernel.h"
#include "lib/runtime/thread.h"
#include "passes/passes.h"

#include <stdlib.h>
#include <string.h>

const char *ckj_builder_target(const ckj_builder *b)
{
    return b && b->target ? b->target->name : NULL;
}

typedef struct {
    ckj_builder *builder;
    const char *text;
} lowering;

static ckj_status lower_to_text(void *user, ckj_error *error)
{
    lowering *l = user;
    ckj_lowered lowered;
    CKJ_TRY(ckj_lower(l->builder, &lowered, error));
    l->text = ckj_keep(l->builder, lowered.text, lowered.size + 1);
    free(lowered.text);
    return CKJ_OK;
}

const char *ckj_builder_llvm(ckj_builder *b)
{
    lowering l = {b, ""};
    if (ckj_call_with_large_stack(lower_to_text, &l, NULL) != CKJ_OK && b)
        ckj_refuse(b, "cannot start a thread to lower the kernel");
    return l.text;
}

/* The list has the newest first. */
static void print_descriptors(FILE *out, const ckj_named_descriptor *named)
{
    if (!named)
        return;
    print_descriptors(out, named->next);
    const char *text = ckj_descriptor_text(named->descriptor);
    fprintf(out, "%s%s:\n", named->next ? "\n" : "", named->name);
    while (*text) {
        const size_t length = strcspn(text, "\n");
        fprintf(out, "  %.*s\n", (int)length, text);
        text += length + (text[length] == '\n');
    }
}

const char *ckj_builder_descriptors(ckj_builder *b)
{
    ckj_builder_llvm(b); /* the passes name some of their own */
    ckj_text text;
    if (!ckj_text_open(b, &text))
        return "";
    print_descriptors(text.out, b->descriptors);
    return ckj_text_keep(b, &text);
}
