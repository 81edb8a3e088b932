#include "tools/common/tool.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

void tool_set_error(ckj_error *error, ckj_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    error->status = status;
}

[[noreturn]] static void suggest_help(void)
{
    fprintf(stderr, "Try '%s --help'.\n", program_invocation_short_name);
    exit(EXIT_USAGE);
}

void tool_usage(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, args);
    va_end(args);
    fputc('\n', stderr);
    suggest_help();
}

int tool_choice(const char *option, const char *value, const char *const *names)
{
    char known[256] = "";
    for (int i = 0; names[i]; i++) {
        if (strcasecmp(value, names[i]) == 0)
            return i;
        const size_t used = strlen(known);
        snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : "", names[i]);
    }
    tool_usage("%s: '%s' is none of %s", option, value, known);
}

int64_t tool_number(const char *option, const char *value, int64_t min, int64_t max)
{
    char *end = NULL;
    errno = 0;
    const int64_t number = strtoll(value, &end, 10);
    if (end == value || *end || errno || number < min || number > max)
        tool_usage("%s: '%s' is not a whole number from %" PRId64 " to %" PRId64, option, value,
                   min, max);
    return number;
}

void tool_option(int option, const char *help, ckj_options *options)
{
    static const char *const compilers[] = {"auto", "comgr", "llvm", NULL};
    static const char *const devices[] = {"auto", "host", "hip", "cuda", "none", NULL};
    switch (option) {
    case TOOL_TARGET:
        options->target = optarg;
        return;
    case TOOL_COMPILER:
        options->compiler = tool_choice("--compiler", optarg, compilers);
        return;
    case TOOL_DEVICE:
        options->device = tool_choice("--device", optarg, devices);
        return;
    case TOOL_VERSION:
        printf("%s %s\n", program_invocation_short_name, ckj_version());
        exit(tool_finish(CKJ_OK, NULL));
    case 'h':
        fputs(help, stdout);
        exit(tool_finish(CKJ_OK, NULL));
    default:
        suggest_help(); /* getopt_long has named the fault */
    }
}

ckj_status tool_problem(int count, char *const *words, ckj_gemm_case **parsed, ckj_error *error)
{
    if (count == 0)
        tool_usage("expected a problem, such as: gemm m=256 n=256 k=256");
    /* One byte past the limit is kept, so that the library refuses a text that is too long. */
    char text[CKJ_MAX_PROBLEM_BYTES + 2];
    size_t used = 0;
    for (int i = 0; i < count && used < sizeof text; i++)
        used += snprintf(text + used, sizeof text - used, "%s%s", i ? " " : "", words[i]);
    return ckj_gemm_parse(text, parsed, error);
}

int tool_finish(ckj_status status, const ckj_error *error)
{
    const bool lost_output = fflush(stdout) != 0 || ferror(stdout);
    if (status == CKJ_OK && !lost_output)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s: %s\n", program_invocation_short_name,
            status == CKJ_OK ? "cannot write to standard output" : error->message);
    return status == CKJ_INVALID ? EXIT_USAGE : EXIT_FAILURE;
}

ckj_status tool_read_list(const char *path, ckj_problem_list **list, ckj_error *error)
{
    TRY(ckj_problem_list_read(path, list, error));
    if ((*list)->count)
        return CKJ_OK;
    ckj_free(*list);
    *list = NULL;
    return tool_fail(error, CKJ_INVALID, "the list %s has no problems", path);
}
