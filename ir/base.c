#include "ir/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void ckj_set_error(ckj_error *error, ckj_status status, const char *format, ...)
{
    if (!error)
        return;
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    error->status = status;
}

const char *ckj_version(void)
{
    return CKJ_VERSION;
}

void ckj_free(void *memory)
{
    free(memory);
}
