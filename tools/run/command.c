#include "tools/run/command.h"
#include "tools/run/sweep.h"
#include "tools/run/tune.h"

#include <string.h>

static const char help[] =
    "Usage: ck-jit-run [OPTION]... PROBLEM\n"
    "       ck-jit-run [OPTION]... --list FILE | --sweep COUNT\n"
    "Runs a GEMM on random inputs, checks it against a reference, and prints the error and times.\n"
    "Example: ck-jit-run gemm m=256 n=256 k=512 c=f32 epilogue=bias,relu\n"
    "\n"
    "  --target NAME     such as gfx942; default: the device's\n"
    "  --units COUNT     the compute units to plan for; default: the GPU's, else the usual part's\n"
    "  --compiler NAME   comgr or llvm\n"
    "  --device NAME     host, hip or cuda; none only compiles. Default: a GPU, else the host\n"
    "  --sanitize        run on the host device, and check every access\n"
    "  --unguarded       put no guard bytes around tensors, for a sanitizer outside ck-jit\n"
    "  --misalign        align each pointer to its element only\n"
    "  --seed NUMBER     of the inputs and of a sweep; default: 1\n"
    "  --repeat COUNT    time that many more launches, and check that the bits repeat\n"
    "  --in NAME=FILE    take a tensor's raw bytes from a file; the result is then not checked\n"
    "  --out NAME=FILE   write a tensor's raw bytes after the launch\n"
    "  --list FILE       run each problem of a file, one a line\n"
    "  --sweep COUNT     run that many random problems\n"
    "  --features LIST   what those may use: all (the default), none, or some of types, u4, mx,\n"
    "                    complex, scale, preshuffle, fusion, epilogue, store, scalars, batch,\n"
    "                    groups, dynamic, align, split and plan\n"
    "  --tune            check and time other plans on a GPU, and record the fastest\n"
    "  --candidates N    how many plans that tries; default: 32\n"
    "  --tuning-file F   where tuned plans are kept; default: $CKJ_TUNING_FILE, else none, and\n"
    "                    for --tune ck-jit-tuning.json\n"
    "  --print           print the problems of a list, sweep or tuning, and run nothing\n"
    "  -h, --help, --version\n"
    "\n"
    "Exit status: 0 done, 1 failed, 2 bad usage or an invalid problem.\n";

enum {
    SANITIZE = TOOL_OWN,
    UNGUARDED,
    MISALIGN,
    SEED,
    REPEAT,
    IN,
    OUT,
    LIST,
    SWEEP,
    FEATURES,
    PRINT,
    TUNE,
    CANDIDATES,
    TUNING_FILE,
    UNITS
};

static const struct option options[] = {
    TOOL_OPTIONS,
    {"device", required_argument, NULL, TOOL_DEVICE},
    {"sanitize", no_argument, NULL, SANITIZE},
    {"unguarded", no_argument, NULL, UNGUARDED},
    {"misalign", no_argument, NULL, MISALIGN},
    {"seed", required_argument, NULL, SEED},
    {"repeat", required_argument, NULL, REPEAT},
    {"in", required_argument, NULL, IN},
    {"out", required_argument, NULL, OUT},
    {"list", required_argument, NULL, LIST},
    {"sweep", required_argument, NULL, SWEEP},
    {"features", required_argument, NULL, FEATURES},
    {"tune", no_argument, NULL, TUNE},
    {"candidates", required_argument, NULL, CANDIDATES},
    {"tuning-file", required_argument, NULL, TUNING_FILE},
    {"units", required_argument, NULL, UNITS},
    {"print", no_argument, NULL, PRINT},
    {0},
};

static void add_file(command *c, char *value, bool is_input)
{
    char *equals = strchr(value, '=');
    if (!equals || equals == value || !equals[1])
        tool_usage("--%s: expected NAME=FILE, not '%s'", is_input ? "in" : "out", value);
    if (c->file_count == TOOL_COUNT(c->files))
        tool_usage("more files than a problem has tensors");
    *equals = 0;
    c->files[c->file_count++] = (tensor_file){value, equals + 1, is_input};
    c->operands.for_files |= is_input;
    c->trial.unchecked |= is_input;
}

static int read_features(char *list)
{
    if (strcmp(list, "all") == 0 || strcmp(list, "none") == 0)
        return list[0] == 'a' ? SWEEP_ALL : 0;
    int mask = 0;
    while (list)
        mask |= 1 << tool_choice("--features", strsep(&list, ","), sweep_features);
    return mask;
}

static void read_option(int option, command *c)
{
    switch (option) {
    case SANITIZE:
        c->context.sanitize = c->operands.unguarded = true;
        break;
    case UNGUARDED:
        c->operands.unguarded = true;
        break;
    case MISALIGN:
        c->operands.misalign = true;
        break;
    case SEED:
        c->operands.seed = tool_number("--seed", optarg, 0, INT64_MAX);
        break;
    case REPEAT:
        c->trial.repeat = (int)tool_number("--repeat", optarg, 0, 1000000);
        break;
    case IN:
    case OUT:
        add_file(c, optarg, option == IN);
        break;
    case LIST:
        c->list = optarg;
        break;
    case SWEEP:
        c->sweep = tool_number("--sweep", optarg, 1, INT32_MAX);
        break;
    case FEATURES:
        c->features = read_features(optarg);
        break;
    case TUNE:
        c->tunes = c->operands.for_speed = true;
        break;
    case CANDIDATES:
        c->candidates = (int)tool_number("--candidates", optarg, 1, TUNE_MAX_CANDIDATES);
        break;
    case UNITS:
        c->context.compute_units = tool_number("--units", optarg, 1, INT32_MAX);
        break;
    case TUNING_FILE:
        c->context.tuning_file = optarg;
        break;
    case PRINT:
        c->print_only = true;
        c->context.device = c->context.device ? c->context.device : CKJ_DEVICE_NONE;
        break;
    default:
        tool_option(option, help, &c->context);
    }
}

void command_read(int argc, char **argv, command *c)
{
    *c = (command){.operands.seed = 1, .features = SWEEP_ALL};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        read_option(option, c);
    c->words = argv + optind;
    c->word_count = argc - optind;
    const bool many = c->list || c->sweep;
    if (!!c->list + !!c->sweep + !!c->word_count > 1)
        tool_usage("give only one of a problem, --list and --sweep");
    if (c->file_count && (many || c->context.device == CKJ_DEVICE_NONE))
        tool_usage("--in and --out go with a single problem, and need a device");
    if (c->print_only && !many && !c->tunes)
        tool_usage("--print goes with --list, --sweep or --tune");
    if (c->candidates && !c->tunes)
        tool_usage("--candidates goes with --tune");
    if (c->tunes && (c->sweep || c->file_count))
        tool_usage("--tune goes with a problem or --list, and draws its own inputs");
    /* Every kernel stays resident, so that no timing includes the events of an evictable one. */
    if (c->tunes || c->trial.repeat)
        c->context.memory_cache_bytes = INT64_MAX;
}
