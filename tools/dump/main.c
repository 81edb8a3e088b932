/* ck-jit-dump: shows a kernel at any stage, from its IR to its code object. It needs no GPU. */
#include "tools/common/files.h"

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char help[] =
    "Usage: ck-jit-dump [OPTION]... PROBLEM\n"
    "       ck-jit-dump [OPTION]... --ir FILE\n"
    "Shows the kernel of a GEMM, or one that is read from kernel IR. It needs no GPU.\n"
    "Example: ck-jit-dump --target gfx942 --emit asm gemm m=4096 n=4096 k=4096\n"
    "\n"
    "  --emit FORM       report        resources, hot loop, bank conflicts and plan (the default)\n"
    "                    json, html    the same for programs, and as a page with pictures\n"
    "                    ir            the kernel IR\n"
    "                    descriptors   each named descriptor's chain, offset and validity\n"
    "                    llvm          the LLVM IR\n"
    "                    asm           the assembly, with its hot loop marked\n"
    "                    hsaco         the code object, or PTX for an NVIDIA target\n"
    "  --after PASS      show the IR after this pass\n"
    "  --part NUMBER     which of the problem's kernels, from 0; default: the one for its sizes\n"
    "  --ir FILE         read kernel IR in place of a problem; - is standard input\n"
    "  --target NAME     such as gfx942; default: the IR's, else the device's\n"
    "  --compiler NAME   comgr or llvm\n"
    "  -o FILE           default: standard output\n"
    "  -h, --help, --version\n"
    "\n"
    "Exit status: 0 done, 1 failed, 2 bad usage or an invalid problem.\n";

enum { EMIT = TOOL_OWN, AFTER, PART, IR_FILE };
enum { RUNNERS_UP = 3, LARGE_M = 1 << 16 };

static const struct option options[] = {
    TOOL_OPTIONS,
    {"emit", required_argument, NULL, EMIT},
    {"after", required_argument, NULL, AFTER},
    {"part", required_argument, NULL, PART},
    {"ir", required_argument, NULL, IR_FILE},
    {0},
};

typedef enum { REPORT, JSON, HTML, ASM, HSACO, IR, DESCRIPTORS, LLVM, UNCHOSEN } form;
static const char *const forms[] = {"report", "json",        "html", "asm", "hsaco",
                                    "ir",     "descriptors", "llvm", NULL};

typedef struct {
    ckj_options options;
    form form;
    const char *after, *ir_file, *output;
    int64_t part;
    char **words;
    int word_count;
} command;

/* What the work has made so far. */
typedef struct {
    ckj_gemm_case *problem;
    ckj_context *context;
    ckj_builder *builder;
    size_t part;
    ckj_kernel *kernel;
    ckj_report *report;
    char *title, *explanation;
    double build_microseconds;
} job;

static void read_option(int option, command *c)
{
    switch (option) {
    case EMIT:
        c->form = tool_choice("--emit", optarg, forms);
        break;
    case AFTER:
        c->after = optarg;
        break;
    case PART:
        c->part = tool_number("--part", optarg, 0, CKJ_MAX_PARTS - 1);
        break;
    case IR_FILE:
        c->ir_file = optarg;
        break;
    case 'o':
        c->output = optarg;
        break;
    default:
        tool_option(option, help, &c->options);
    }
}

/* With no disk cache, the times in a report are those of a real compile. */
static command read_command(int argc, char **argv)
{
    command c = {.options = {.device = CKJ_DEVICE_NONE, .cache_dir = "", .read_only_dirs = ""},
                 .form = UNCHOSEN,
                 .output = "-",
                 .part = -1};
    for (int option; (option = getopt_long(argc, argv, "ho:", options, NULL)) != -1;)
        read_option(option, &c);
    c.words = argv + optind;
    c.word_count = argc - optind;
    if (c.form == UNCHOSEN)
        c.form = c.after ? IR : REPORT;
    if (c.after && c.form != IR)
        tool_usage("--after goes with --emit ir");
    if (c.ir_file && (c.word_count || c.part >= 0))
        tool_usage("--ir takes the place of a problem and its parts");
    if (c.form == HSACO && strcmp(c.output, "-") == 0 && isatty(STDOUT_FILENO))
        tool_usage("a code object is not text: give -o FILE");
    return c;
}

/* Where no device can be opened, the library's default target serves. */
static ckj_status open_context(ckj_options chosen, job *j, ckj_error *error)
{
    ckj_context *device = NULL;
    if (!chosen.target && ckj_context_create(NULL, &device, NULL) == CKJ_OK)
        chosen.target = ckj_context_target(device);
    const ckj_status status = ckj_context_create(&chosen, &j->context, error);
    ckj_context_destroy(device);
    return status;
}

static double microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* The title is the problem with the whole of its plan, which makes this kernel again. */
static ckj_status describe(job *j, const ckj_gemm_part *part, int64_t m, ckj_error *error)
{
    ckj_gemm_desc desc = j->problem->desc;
    if (part->role == CKJ_ROLE_FAST) {
        TRY(ckj_gemm_explain(j->context, &desc, m, RUNNERS_UP, &j->explanation, error));
        desc.plan = part->plan;
    }
    return ckj_gemm_print(&desc, &j->problem->args, &j->title, error);
}

static ckj_status build_part(const command *c, job *j, size_t index, const ckj_gemm_part *part,
                             ckj_error *error)
{
    const double start = microseconds();
    TRY(ckj_gemm_build(j->context, &j->problem->desc, index, &j->builder, error));
    j->build_microseconds = microseconds() - start;
    int64_t m = j->problem->args.m;
    if (m <= 0 || c->part >= 0) /* any m that this part takes */
        m = part->max_m < INT32_MAX ? part->max_m : LARGE_M;
    return c->form <= HTML ? describe(j, part, m, error) : CKJ_OK;
}

static ckj_status build_gemm(const command *c, job *j, ckj_error *error)
{
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    size_t count;
    TRY(ckj_gemm_outline(j->context, &j->problem->desc, parts, &count, error));
    j->part = (size_t)c->part;
    if (c->part < 0)
        TRY(ckj_gemm_find_part(j->context, &j->problem->desc, &j->problem->args, &j->part, error));
    return build_part(c, j, j->part, &parts[j->part], error);
}

static void drop_kernel(job *j)
{
    ckj_kernel_release(j->kernel);
    ckj_builder_destroy(j->builder);
    ckj_free(j->title);
    ckj_free(j->explanation);
    *j = (job){.problem = j->problem, .context = j->context};
}

static ckj_status build(const command *c, job *j, ckj_error *error)
{
    ckj_options chosen = c->options;
    if (c->ir_file) {
        TRY(tool_read_kernel(c->ir_file, chosen.target, &j->builder, error));
        chosen.target = ckj_builder_target(j->builder);
        return open_context(chosen, j, error);
    }
    TRY(tool_problem(c->word_count, c->words, &j->problem, error));
    TRY(open_context(chosen, j, error));
    return build_gemm(c, j, error);
}

static ckj_status compile(const command *c, job *j, bool *spills, ckj_error *error)
{
    if (c->form != HSACO) {
        TRY(ckj_report_make(j->context, j->builder, &j->report, error));
        *spills = j->report->scratch_bytes > 0;
        return CKJ_OK;
    }
    TRY(ckj_kernel_compile(j->context, j->builder, &j->kernel, error));
    ckj_kernel_info info;
    ckj_kernel_inspect(j->kernel, &info);
    *spills = info.scratch_bytes > 0;
    return CKJ_OK;
}

/* Preparing plans again where a kernel spills, and the kernel to show is the one that would run. */
static ckj_status follow_prepare(const command *c, job *j, ckj_error *error)
{
    ckj_gemm *gemm;
    const ckj_gemm_part *parts;
    TRY(ckj_gemm_prepare(j->context, &j->problem->desc, &gemm, error));
    ckj_gemm_parts(gemm, &parts);
    const ckj_gemm_part part = parts[j->part];
    /* A whole plan leaves one m bucket, which the part for large sizes follows. */
    const size_t index = j->part > 0 && parts[j->part - 1].max_m == INT64_MAX;
    ckj_gemm_release(gemm);
    if (part.role != CKJ_ROLE_FAST || part.plan.spare == j->problem->desc.plan.spare)
        return CKJ_OK;
    drop_kernel(j);
    j->problem->desc.plan = part.plan;
    TRY(build_part(c, j, index, &part, error));
    return compile(c, j, &(bool){false}, error);
}

static ckj_status show_compiled(const command *c, const job *j, ckj_error *error)
{
    static const char *(*const writers[])(const ckj_report *) = {
        [REPORT] = ckj_report_text, [JSON] = ckj_report_json, [HTML] = ckj_report_html};
    if (c->form == HSACO) {
        ckj_kernel_info info;
        ckj_kernel_inspect(j->kernel, &info);
        return tool_write(c->output, info.image, info.image_size, error);
    }
    j->report->title = j->title;
    j->report->explanation = j->explanation;
    j->report->microseconds.build = j->build_microseconds;
    const char *text = c->form == ASM ? j->report->assembly : writers[c->form](j->report);
    return tool_write_text(c->output, text, j->builder, error);
}

static ckj_status dump(const command *c, job *j, ckj_error *error)
{
    static const char *(*const stages[])(ckj_builder *) = {[IR] = ckj_builder_print,
                                                           [DESCRIPTORS] = ckj_builder_descriptors,
                                                           [LLVM] = ckj_builder_llvm};
    TRY(build(c, j, error));
    if (c->after)
        TRY(ckj_run_passes(j->builder, c->after, error));
    if (stages[c->form])
        return tool_write_text(c->output, stages[c->form](j->builder), j->builder, error);
    bool spills = false;
    TRY(compile(c, j, &spills, error));
    if (spills && j->problem)
        TRY(follow_prepare(c, j, error));
    return show_compiled(c, j, error);
}

int main(int argc, char **argv)
{
    const command c = read_command(argc, argv);
    job j = {0};
    ckj_error error;
    const ckj_status status = dump(&c, &j, &error);
    drop_kernel(&j);
    ckj_context_destroy(j.context);
    ckj_free(j.problem);
    return tool_finish(status, &error);
}
