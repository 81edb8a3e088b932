/* ck-jit-opt: runs passes on kernel IR. It needs no compiler, so the tests of the passes use it. */
#include "passes/passes.h"
#include "tools/common/files.h"

#include <stdio.h>

static const char help[] =
    "Usage: ck-jit-opt [OPTION]... [FILE]\n"
    "Reads kernel IR from FILE or standard input, runs passes on it, and prints it.\n"
    "Example: ck-jit-dump --emit ir gemm m=256 n=256 k=256 | ck-jit-opt --through order\n"
    "\n"
    "  --pass NAME       run just this pass; may be repeated, in the passes' order\n"
    "  --through NAME    run the passes up to and including this one\n"
    "  --emit FORM       ir (the default), or llvm, which runs the remaining passes\n"
    "  --target NAME     in place of the one that the IR names\n"
    "  --list-passes     print the passes, in their order\n"
    "  -o FILE           default: standard output\n"
    "  -h, --help, --version\n"
    "\n"
    "Exit status: 0 done, 1 failed, 2 bad usage or invalid IR.\n";

enum { PASS = TOOL_OWN, THROUGH, EMIT, LIST_PASSES };
enum { MOST_STEPS = 32 };

static const struct option options[] = {
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, TOOL_VERSION},
    {"target", required_argument, NULL, TOOL_TARGET},
    {"pass", required_argument, NULL, PASS},
    {"through", required_argument, NULL, THROUGH},
    {"emit", required_argument, NULL, EMIT},
    {"list-passes", no_argument, NULL, LIST_PASSES},
    {0},
};

typedef struct {
    ckj_status (*run)(ckj_builder *builder, const char *pass, ckj_error *error);
    const char *pass;
} step;

typedef struct {
    ckj_options common;
    const char *input, *output;
    bool to_llvm, lists_passes;
    step steps[MOST_STEPS];
    int step_count;
} command;

static void read_option(int option, command *c)
{
    static const char *const forms[] = {"ir", "llvm", NULL};
    switch (option) {
    case PASS:
    case THROUGH:
        if (c->step_count == MOST_STEPS)
            tool_usage("more passes are named than there are");
        c->steps[c->step_count++] = (step){option == PASS ? ckj_run_pass : ckj_run_passes, optarg};
        break;
    case EMIT:
        c->to_llvm = tool_choice("--emit", optarg, forms);
        break;
    case LIST_PASSES:
        c->lists_passes = true;
        break;
    case 'o':
        c->output = optarg;
        break;
    default:
        tool_option(option, help, &c->common);
    }
}

static ckj_status transform(const command *c, ckj_builder **builder, ckj_error *error)
{
    TRY(tool_read_kernel(c->input, c->common.target, builder, error));
    for (int i = 0; i < c->step_count; i++)
        TRY(c->steps[i].run(*builder, c->steps[i].pass, error));
    const char *text = c->to_llvm ? ckj_builder_llvm(*builder) : ckj_builder_print(*builder);
    return tool_write_text(c->output, text, *builder, error);
}

int main(int argc, char **argv)
{
    command c = {.output = "-"};
    for (int option; (option = getopt_long(argc, argv, "ho:", options, NULL)) != -1;)
        read_option(option, &c);
    if (argc - optind > 1)
        tool_usage("expected one file, not %d", argc - optind);
    c.input = optind < argc ? argv[optind] : "-";
    for (size_t i = 0; c.lists_passes && ckj_pass_name(i); i++)
        puts(ckj_pass_name(i));

    ckj_error error;
    ckj_builder *builder = NULL;
    const ckj_status status = c.lists_passes ? CKJ_OK : transform(&c, &builder, &error);
    ckj_builder_destroy(builder);
    return tool_finish(status, &error);
}
