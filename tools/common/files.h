/* Kernel IR from a file, and output to one. A path of "-" is the standard stream. */
#ifndef CKJ_TOOLS_FILES_H
#define CKJ_TOOLS_FILES_H

#include "tools/common/tool.h"

/* `target` may be NULL. The caller destroys the builder, even after an error. */
ckj_status tool_read_kernel(const char *path, const char *target, ckj_builder **builder,
                            ckj_error *error);

ckj_status tool_write(const char *path, const void *bytes, size_t size, ckj_error *error);

/* Writes text that a builder gave, unless the builder has failed. */
ckj_status tool_write_text(const char *path, const char *text, const ckj_builder *builder,
                           ckj_error *error);

#endif
