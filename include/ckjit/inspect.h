/* Seeing a kernel: its IR as text at any stage, its descriptors and its LLVM IR. */
#ifndef CKJIT_INSPECT_H
#define CKJIT_INSPECT_H

#include <ckjit/builder.h>
#include <ckjit/kernel.h>

enum { CKJ_MAX_IR_BYTES = 1 << 26 };

/* Reads what ckj_builder_print writes, into a new builder. Never NULL: an error is left in the
 * builder, and starts with "line:column: ". `target` replaces the text's, unless it is NULL. */
CKJ_API ckj_builder *ckj_builder_parse(const char *text, size_t size, const char *target);

/* NULL if the builder has failed for want of one. */
CKJ_API const char *ckj_builder_target(const ckj_builder *builder);

/* The name of the index-th pass, or NULL past the last. */
CKJ_API const char *ckj_pass_name(size_t index);

/* Runs the passes up to and including `last`. The kernel may then be printed or compiled, but not
 * added to. */
CKJ_API ckj_status ckj_run_passes(ckj_builder *builder, const char *last, ckj_error *error);

/* These give text that the builder owns; "" after an error. Both run the remaining passes. */
CKJ_API const char *ckj_builder_llvm(ckj_builder *builder);
CKJ_API const char *ckj_builder_descriptors(ckj_builder *builder);

#endif
