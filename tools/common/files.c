#include "tools/common/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool is_standard(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* One byte past the limit is read, so that the library refuses a text that is too long. */
static ckj_status read_text(const char *path, char *text, size_t *size, ckj_error *error)
{
    const bool standard = is_standard(path);
    FILE *file = standard ? stdin : fopen(path, "rb");
    *size = file ? fread(text, 1, CKJ_MAX_IR_BYTES + 1, file) : 0;
    ckj_status status = CKJ_OK;
    if (!file || ferror(file))
        status = tool_fail(error, CKJ_IO_FAILED, "cannot read %s: %s", path, strerror(errno));
    if (file && !standard)
        fclose(file);
    return status;
}

ckj_status tool_read_kernel(const char *path, const char *target, ckj_builder **builder,
                            ckj_error *error)
{
    char *text = malloc(CKJ_MAX_IR_BYTES + 1);
    if (!text)
        return tool_fail(error, CKJ_NO_MEMORY, "out of memory");
    size_t size;
    const ckj_status status = read_text(path, text, &size, error);
    if (status == CKJ_OK)
        *builder = ckj_builder_parse(text, size, target);
    free(text);
    ckj_error fault;
    if (status == CKJ_OK && ckj_builder_status(*builder, &fault) != CKJ_OK)
        return tool_fail(error, fault.status, "%s:%s", is_standard(path) ? "<stdin>" : path,
                         fault.message);
    return status;
}

ckj_status tool_write(const char *path, const void *bytes, size_t size, ckj_error *error)
{
    const bool standard = is_standard(path);
    FILE *file = standard ? stdout : fopen(path, "wb");
    bool written = file && fwrite(bytes, 1, size, file) == size;
    if (file && !standard)
        written &= fclose(file) == 0;
    return written ? CKJ_OK
                   : tool_fail(error, CKJ_IO_FAILED, "cannot write %s: %s", path, strerror(errno));
}

ckj_status tool_write_text(const char *path, const char *text, const ckj_builder *builder,
                           ckj_error *error)
{
    TRY(ckj_builder_status(builder, error));
    return tool_write(path, text, strlen(text), error);
}
