/* bench-planner: holds the planner against a table of GEMMs that AMD timed. It needs no GPU. */
#include "bench/planner/checks.h"

#include <stdlib.h>

static const char help[] =
    "Usage: bench-planner [--fit | --compile | --compile-all] [--compiler NAME] TABLE.csv\n"
    "Compares the planner's model with measured GEMMs, and times the planner.\n"
    "docs/planner.md describes the table.\n"
    "\n"
    "  --fit          find the model's constants, from half of the (n, k) pairs\n"
    "  --compile      check that each distinct plan compiles without scratch memory\n"
    "  --compile-all  the same for every row, with its own sizes\n";

enum { FIT = TOOL_OWN, COMPILE, COMPILE_ALL };

static const struct option options[] = {
    TOOL_OPTIONS,
    {"fit", no_argument, NULL, FIT},
    {"compile", no_argument, NULL, COMPILE},
    {"compile-all", no_argument, NULL, COMPILE_ALL},
    {0},
};

static ckj_status run(int task, const table *t, const ckj_options *context, ckj_error *error)
{
    if (task == FIT)
        return fit_constants(t, error);
    if (task)
        return check_scratch(t, context, task == COMPILE_ALL, error);
    TRY(check_accuracy(t, error));
    return check_planning(t, error);
}

int main(int argc, char **argv)
{
    ckj_options context = {0};
    int task = 0;
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option >= TOOL_OWN)
            task = option;
        else
            tool_option(option, help, &context);
    }
    if (optind + 1 != argc)
        tool_usage("expected the path of one table");
    table t;
    ckj_error error;
    ckj_status status = table_read(argv[optind], &t, &error);
    if (status == CKJ_OK)
        status = run(task, &t, &context, &error);
    free(t.rows);
    return tool_finish(status, &error);
}
