/* What the command-line tools share: their common options, messages and exit statuses. A tool that
 * meets bad usage, --help or --version exits there and then. */
#ifndef CKJ_TOOLS_TOOL_H
#define CKJ_TOOLS_TOOL_H

#include <ckjit/ckjit.h>
#include <getopt.h>

enum { EXIT_USAGE = 2 };

#define TOOL_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define TOOL_PRINTF(string, first) __attribute__((format(printf, string, first)))

/* Returns from the calling function unless `call` gives CKJ_OK. */
#define TRY(call)                  \
    do {                           \
        ckj_status tried = (call); \
        if (tried != CKJ_OK)       \
            return tried;          \
    } while (0)

/* Fills in `error`, as an expression whose value is `status`. */
#define tool_fail(error, status, ...) (tool_set_error(error, status, __VA_ARGS__), (status))
void tool_set_error(ckj_error *error, ckj_status status, const char *format, ...) TOOL_PRINTF(3, 4);

/* Rows for getopt_long. A tool's own options take other values, such as TOOL_OWN and up. */
enum { TOOL_TARGET = 256, TOOL_COMPILER, TOOL_DEVICE, TOOL_VERSION, TOOL_OWN };
#define TOOL_OPTIONS                                                                \
    {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, TOOL_VERSION}, \
        {"target", required_argument, NULL, TOOL_TARGET},                           \
    {                                                                               \
        "compiler", required_argument, NULL, TOOL_COMPILER                          \
    }

/* Handles what getopt_long returned, if it is none of the tool's own options. */
void tool_option(int option, const char *help, ckj_options *options);

[[noreturn]] void tool_usage(const char *format, ...) TOOL_PRINTF(1, 2);

/* The position of `value` in `names`, which ends with NULL; and a whole number in a range. */
int tool_choice(const char *option, const char *value, const char *const *names);
int64_t tool_number(const char *option, const char *value, int64_t min, int64_t max);

/* Reads the problem that the remaining words of the command line spell. Free it with ckj_free. */
ckj_status tool_problem(int count, char *const *words, ckj_gemm_case **parsed, ckj_error *error);

/* What main returns. Prints the error of a failure, which includes losing standard output. */
int tool_finish(ckj_status status, const ckj_error *error);

/* ckj_problem_list_read, for which an empty list is an error: nothing would be checked or built. */
ckj_status tool_read_list(const char *path, ckj_problem_list **list, ckj_error *error);

#endif
