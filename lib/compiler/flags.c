/* An LLVM that does not know an option refuses to compile, so each names the first to have it. */
#include "lib/compiler/flags.h"

static const struct {
    const char *flag;
    int since; /* LLVM's major version */
    bool only_pinned;
} table[] = {
    /* A pinned kernel arrives in its final order, and the schedulers cost most of a compile. */
    {"-enable-misched=0", 18, true},
    {"-enable-post-misched=0", 18, true},
    /* The passes have already hoisted and shared the address arithmetic. */
    {"-amdgpu-scalar-ir-passes=0", 18, true},
    /* Sums that are split into scalars get copied within the loop. */
    {"-amdgpu-codegenprepare-break-large-phis=0", 18, false},
    /* Without this, sums wander between registers, and spill where they fill the matrix file. */
    {"-greedy-reverse-local-assignment", 18, true},
};

static_assert(COUNT_OF(table) <= CKJ_MAX_FLAGS, "raise CKJ_MAX_FLAGS");

size_t ckj_compiler_flags(int llvm_version, bool pinned, const char *flags[CKJ_MAX_FLAGS])
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(table); i++)
        if (llvm_version >= table[i].since && (pinned || !table[i].only_pinned))
            flags[count++] = table[i].flag;
    return count;
}
