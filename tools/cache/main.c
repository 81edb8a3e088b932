/* ck-jit-cache: warms, lists, verifies and prunes the disk cache. */
#include "tools/cache/warm.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>
#include <unistd.h>

static const char help[] =
    "Usage: ck-jit-cache warm [OPTION]... FILE     compile a file's problems, one a line\n"
    "       ck-jit-cache list                      show the entries, least recently used first\n"
    "       ck-jit-cache verify                    name the damaged entries\n"
    "       ck-jit-cache prune [--max-size SIZE]   remove those, and the oldest beyond SIZE\n"
    "The cache is $CKJ_CACHE_DIR, else $XDG_CACHE_HOME/ck-jit, else ~/.cache/ck-jit.\n"
    "\n"
    "  --target NAME     such as gfx942; default: the GPU's, else gfx942\n"
    "  --compiler NAME   comgr or llvm\n"
    "  --units COUNT     the compute units to plan for; default: the GPU's, else the usual part's\n"
    "  -j, --jobs COUNT  compiles at once; default: one for each core\n"
    "  --max-size SIZE   in bytes, or with K, M or G; 0 empties the cache\n"
    "  -h, --help, --version\n"
    "\n"
    "Exit status: 0 done, 1 failed or found damage, 2 bad usage or an invalid problem.\n";

typedef struct {
    enum { WARM, LIST, VERIFY, PRUNE } action;
    const char *file;
    ckj_options options;
    uint64_t max_bytes;
} command;

static uint64_t read_size(const char *text)
{
    static const char *const units[][2] = {{"", "B"}, {"K", "KiB"}, {"M", "MiB"}, {"G", "GiB"}};
    char *unit;
    double bytes = strtod(text, &unit);
    for (size_t i = 0; unit != text && bytes >= 0 && i < TOOL_COUNT(units); i++) {
        if (strcasecmp(unit, units[i][0]) == 0 || strcasecmp(unit, units[i][1]) == 0)
            return bytes < 1e18 ? (uint64_t)bytes : UINT64_MAX;
        bytes *= 1024;
    }
    tool_usage("--max-size: '%s' is not a number of bytes, or of K, M or G, such as 500M", text);
}

static void read_options(int argc, char **argv, command *c)
{
    enum { UNITS = TOOL_OWN, MAX_SIZE };
    static const struct option options[] = {
        TOOL_OPTIONS,
        {"jobs", required_argument, NULL, 'j'},
        {"units", required_argument, NULL, UNITS},
        {"max-size", required_argument, NULL, MAX_SIZE},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "hj:", options, NULL)) != -1;)
        if (option == 'j')
            c->options.compile_jobs = (int)tool_number("-j", optarg, 1, MAX_JOBS);
        else if (option == UNITS)
            c->options.compute_units = tool_number("--units", optarg, 1, INT32_MAX);
        else if (option == MAX_SIZE)
            c->max_bytes = read_size(optarg);
        else
            tool_option(option, help, &c->options);
}

static command read_command(int argc, char **argv)
{
    static const char *const actions[] = {"warm", "list", "verify", "prune", NULL};
    const long cores = sysconf(_SC_NPROCESSORS_ONLN);
    command c = {.max_bytes = UINT64_MAX};
    c.options.compile_jobs = cores < MAX_JOBS ? (int)cores : MAX_JOBS;
    read_options(argc, argv, &c);
    if (optind == argc)
        tool_usage("expected a command: warm, list, verify or prune");
    c.action = tool_choice("the command", argv[optind++], actions);
    if (argc - optind != (c.action == WARM))
        tool_usage("%s takes %s", actions[c.action], c.action == WARM ? "one file" : "no file");
    if (c.action == PRUNE && c.options.target)
        tool_usage("prune works on all targets at once, and takes no --target");
    c.file = argv[optind];
    return c;
}

/* Warming is for this machine's GPU if that can run the target. It loads nothing onto it. */
static ckj_status open_context(command *c, ckj_context **context, ckj_error *error)
{
    ckj_context *probe = NULL;
    if (c->action == WARM) {
        TRY(ckj_context_create(&c->options, &probe, error));
        c->options.target = ckj_context_target(probe);
        c->options.compute_units = ckj_context_compute_units(probe);
    }
    c->options.device = CKJ_DEVICE_NONE;
    c->options.read_only_dirs = "";
    c->options.disk_cache_bytes = UINT64_MAX;
    const ckj_status status = ckj_context_create(&c->options, context, error);
    ckj_context_destroy(probe);
    return status;
}

typedef struct {
    bool show_all;
    size_t count, damaged;
    uint64_t bytes;
} tally;

static void show(void *user, const ckj_cache_entry *entry)
{
    tally *seen = user;
    seen->count++;
    seen->bytes += entry->bytes;
    if (entry->state == CKJ_ENTRY_DAMAGED) {
        seen->damaged++;
        printf("damaged: %s\n", entry->path);
    } else if (seen->show_all) {
        char used[32] = "";
        struct tm calendar;
        if (localtime_r(&(time_t){entry->last_used}, &calendar))
            strftime(used, sizeof used, "%F %R", &calendar);
        printf("%s %5" PRIu64 " KiB  %-7s  %-11s  %s%s\n", used, entry->bytes / 1024, entry->target,
               entry->compiler, entry->label,
               entry->state == CKJ_ENTRY_OTHER_BUILD ? "  (for another build of ck-jit)" : "");
    }
}

static ckj_status survey(const ckj_context *context, bool verify, ckj_error *error)
{
    tally seen = {.show_all = !verify};
    TRY(ckj_cache_list(context, show, &seen, error));
    printf("entries in %s: %zu (%.1f MiB), %zu damaged\n", ckj_cache_dir(context), seen.count,
           (double)seen.bytes / (1 << 20), seen.damaged);
    if (verify && seen.damaged)
        return tool_fail(error, CKJ_IO_FAILED, "the cache has damaged entries; prune removes them");
    return CKJ_OK;
}

static ckj_status perform(const command *c, ckj_context *context, ckj_error *error)
{
    if (!ckj_cache_dir(context))
        return tool_fail(error, CKJ_IO_FAILED,
                         "the default cache folder is unknown, or open to other users; "
                         "name one in CKJ_CACHE_DIR");
    if (c->action == WARM)
        return warm(context, c->file, c->options.compile_jobs, error);
    if (c->action != PRUNE)
        return survey(context, c->action == VERIFY, error);
    size_t removed;
    TRY(ckj_cache_prune(context, c->max_bytes, &removed, error));
    printf("entries removed from %s: %zu\n", ckj_cache_dir(context), removed);
    return CKJ_OK;
}

int main(int argc, char **argv)
{
    command c = read_command(argc, argv);
    ckj_context *context = NULL;
    ckj_error error;
    ckj_status status = open_context(&c, &context, &error);
    if (status == CKJ_OK)
        status = perform(&c, context, &error);
    ckj_context_destroy(context);
    return tool_finish(status, &error);
}
