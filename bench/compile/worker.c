/* ck-jit's side of the compile benchmarks: one process for a target, which answers each line of its
 * input with JSON and then an empty line.
 *
 *   prepare PROBLEM        times ckj_gemm_prepare, with the disk cache that $CKJ_CACHE_DIR names
 *   report PROBLEM         the time that planning takes, and the report on the kernel for its m
 *   analyse THREADS FILE   the same analysis of another compiler's f16 code object
 *
 * At the end of its input it gives the peak memory of the helper process. */
#include "lib/compiler/compilers.h"
#include "lib/compiler/metadata.h"
#include "lib/report/report.h"
#include "lib/runtime/runtime.h"
#include "tools/common/tool.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { LARGEST_OBJECT = 1 << 22 };

static ckj_status prepare(ckj_context *context, const ckj_gemm_case *problem, ckj_error *error)
{
    ckj_gemm *gemm;
    double mark = ckj_microseconds();
    TRY(ckj_gemm_prepare(context, &problem->desc, &gemm, error));
    const double total = ckj_lap(&mark);
    const ckj_gemm_part *parts;
    ckj_gemm_parts(gemm, &parts);
    ckj_kernel_info info;
    ckj_kernel_inspect(parts[0].kernel, &info);
    const ckj_phases *t = &info.microseconds;
    printf("{\"compiler\": \"%s\", \"total\": %f, \"build\": %f, \"lower\": %f, \"codegen\": %f, "
           "\"link\": %f, \"disk\": %f}\n",
           info.compiler, total, t->build, t->lower, t->codegen, t->link, t->disk);
    const bool cold = info.origin == CKJ_COMPILED;
    ckj_gemm_release(gemm);
    return cold ? CKJ_OK : tool_fail(error, CKJ_INVALID, "the kernel came from a cache");
}

static ckj_status report(ckj_context *context, const ckj_gemm_case *problem, ckj_error *error)
{
    const ckj_gemm_desc *desc = &problem->desc;
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    size_t count, part = 0;
    double mark = ckj_microseconds();
    TRY(ckj_gemm_outline(context, desc, parts, &count, error));
    const double plan = ckj_lap(&mark);
    while (part < count && problem->args.m > parts[part].max_m)
        part++;
    ckj_builder *builder;
    TRY(ckj_gemm_build(context, desc, part, &builder, error));
    const double plan_and_build = ckj_lap(&mark);

    ckj_report *made;
    const ckj_status status = ckj_report_make(context, builder, &made, error);
    if (status == CKJ_OK) {
        const ckj_plan_text title = ckj_plan_print(&parts[part].plan);
        made->title = title.text;
        made->microseconds.build = plan_and_build > plan ? plan_and_build - plan : 0;
        printf("{\"plan\": %f, \"report\": %s}\n", plan, ckj_report_json(made));
    }
    ckj_builder_destroy(builder);
    return status;
}

static ckj_status analyse(ckj_context *context, const char *words, ckj_error *error)
{
    static char image[LARGEST_OBJECT];
    char *path;
    const int threads = (int)strtol(words, &path, 10);
    FILE *file = fopen(++path, "rb");
    if (!file)
        return tool_fail(error, CKJ_IO_FAILED, "cannot read %s", path);
    const ckj_bytes object = {image, fread(image, 1, sizeof image, file)};
    fclose(file);
    char *assembly;
    TRY(ckj_disassemble(context->compilers, object, &assembly, error));

    ckj_analysis a = {.builder = ckj_builder_create(context->target->name, "other"),
                      .mma = ckj_target_mma_for(context->target, CKJ_F16, CKJ_F16, 16, 0),
                      .report.hot_loop.k_tiles = 1};
    const ckj_kernel_info info = {.compiler = "other",
                                  .image = image,
                                  .image_size = object.size,
                                  .threads = threads,
                                  .scratch_bytes = ckj_metadata(object, CKJ_SCRATCH_KEY)};
    ckj_analyse_code(&a, &info, assembly);
    printf("{\"report\": %s}\n", ckj_report_json(&a.report));
    ckj_builder_destroy(a.builder);
    free(assembly);
    return CKJ_OK;
}

static ckj_status answer(ckj_context *context, char *line, ckj_error *error)
{
    const char *verb = strsep(&line, " ");
    if (line && strcmp(verb, "analyse") == 0)
        return analyse(context, line, error);
    ckj_gemm_case *problem;
    TRY(ckj_gemm_parse(line, &problem, error));
    const ckj_status status =
        (strcmp(verb, "prepare") == 0 ? prepare : report)(context, problem, error);
    ckj_free(problem);
    return status;
}

int main(int argc, char **argv)
{
    static const struct option options[] = {TOOL_OPTIONS, {0}};
    ckj_options chosen = {.device = CKJ_DEVICE_NONE, .compile_jobs = 1};
    for (int option; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;)
        tool_option(option, "Run by bench/compile/versus-triton and survey.\n", &chosen);

    ckj_error error;
    ckj_context *context;
    const ckj_status status = ckj_context_create(&chosen, &context, &error);
    for (char line[1024]; status == CKJ_OK && fgets(line, sizeof line, stdin); fflush(stdout)) {
        line[strcspn(line, "\n")] = 0;
        if (answer(context, line, &error) != CKJ_OK)
            printf("error: %s\n", error.message);
        putchar('\n');
    }
    ckj_context_destroy(context);
    struct rusage helpers;
    getrusage(RUSAGE_CHILDREN, &helpers);
    printf("{\"peak_kib\": %ld}\n\n", helpers.ru_maxrss);
    return tool_finish(status, &error);
}
