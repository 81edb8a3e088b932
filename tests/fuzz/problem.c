/* Any text is either refused, or prints as a text that reads back and prints the same. */
#include <ckjit/problem.h>
#include <stdlib.h>
#include <string.h>

static char *reprint(const char *text)
{
    ckj_error error;
    ckj_gemm_case *parsed = NULL;
    char *printed = NULL;
    if (ckj_gemm_parse(text, &parsed, &error) != CKJ_OK)
        return NULL;
    if (ckj_gemm_print(&parsed->desc, &parsed->args, &printed, &error) != CKJ_OK)
        abort();
    ckj_free(parsed);
    return printed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = strndup((const char *)data, size);
    char *once = reprint(text), *twice = once ? reprint(once) : NULL;
    if (once && (!twice || strcmp(once, twice) != 0))
        abort();
    free(text);
    ckj_free(once);
    ckj_free(twice);
    return 0;
}
