/* The host device's speed: how long it takes to load a GEMM kernel, and its GFLOP/s on the clock
 * and for each second of CPU time. Each figure is the best of three.
 *
 * Usage: bench-host [--sanitize] [PROBLEM] */
#include "tools/common/tool.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RUNS = 3 };

typedef struct {
    size_t lines;
    double load, wall, cpu; /* seconds */
} figures;

static double now(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static size_t count_lines(const char *text)
{
    size_t lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

/* The values do not change the speed, so the tensors are left as they come. */
static ckj_status time_launch(ckj_context *context, const ckj_gemm *gemm, ckj_gemm_args args,
                              figures *best, ckj_error *error)
{
    const size_t sizes[] = {8 * args.m * args.k, 8 * args.k * args.n, 8 * args.m * args.n,
                            ckj_gemm_workspace_for(gemm, &args) + 1};
    void *memory[TOOL_COUNT(sizes)];
    for (size_t i = 0; i < TOOL_COUNT(sizes); i++)
        TRY(ckj_device_alloc(context, sizes[i], &memory[i], error));
    args.a = memory[0], args.b = memory[1], args.c = memory[2];
    args.workspace = memory[3], args.workspace_bytes = sizes[3];

    const double wall = now(CLOCK_MONOTONIC), cpu = now(CLOCK_PROCESS_CPUTIME_ID);
    TRY(ckj_gemm_launch(gemm, &args, NULL, error));
    best->wall = fmin(best->wall, now(CLOCK_MONOTONIC) - wall);
    best->cpu = fmin(best->cpu, now(CLOCK_PROCESS_CPUTIME_ID) - cpu);

    ckj_kernel_info info;
    ckj_kernel_inspect(ckj_gemm_part_for(gemm, &args)->kernel, &info);
    best->load = fmin(best->load, info.microseconds.load / 1e6);
    best->lines = count_lines(info.image);
    for (size_t i = 0; i < TOOL_COUNT(sizes); i++)
        ckj_device_free(context, memory[i]);
    return CKJ_OK;
}

/* In a context of its own, so that the kernel is loaded anew. */
static ckj_status measure(const ckj_options *options, const ckj_gemm_case *problem, figures *best,
                          ckj_error *error)
{
    ckj_context *context;
    ckj_gemm *gemm;
    TRY(ckj_context_create(options, &context, error));
    TRY(ckj_gemm_prepare(context, &problem->desc, &gemm, error));
    TRY(time_launch(context, gemm, problem->args, best, error));
    ckj_gemm_release(gemm);
    ckj_context_destroy(context);
    return CKJ_OK;
}

static ckj_status measure_targets(ckj_options options, const ckj_gemm_case *problem,
                                  ckj_error *error)
{
    static const char *const targets[] = {"gfx90a",  "gfx942",  "gfx950", "gfx1030",
                                          "gfx1100", "gfx1201", "sm_90"};
    const ckj_gemm_args *args = &problem->args;
    const double gigaflop = 2e-9 * (double)args->m * (double)args->n * (double)args->k;
    printf("target   IR lines  load, ms  GFLOP/s  per CPU second\n");
    for (size_t i = 0; i < TOOL_COUNT(targets); i++) {
        figures best = {0, INFINITY, INFINITY, INFINITY};
        options.target = targets[i];
        for (int run = 0; run < RUNS; run++)
            TRY(measure(&options, problem, &best, error));
        printf("%-8s %8zu %9.1f %8.1f %15.1f\n", targets[i], best.lines, best.load * 1e3,
               gigaflop / best.wall, gigaflop / best.cpu);
    }
    return CKJ_OK;
}

int main(int argc, char **argv)
{
    const int sanitize = argc > 1 && strcmp(argv[1], "--sanitize") == 0, first = 1 + sanitize;
    const ckj_options options = {.device = CKJ_DEVICE_HOST, .sanitize = sanitize, .cache_dir = ""};
    ckj_gemm_case *problem = NULL;
    ckj_error error;
    ckj_status status =
        argc > first ? tool_problem(argc - first, argv + first, &problem, &error)
                     : ckj_gemm_parse("gemm m=1024 n=1024 k=1024 align=16", &problem, &error);
    if (status == CKJ_OK)
        status = measure_targets(options, problem, &error);
    ckj_free(problem);
    return tool_finish(status, &error);
}
