/* Measures what the library costs around a kernel: cache hits, a launch, a warm start, and how well
 * compiles overlap. The GPU is the tests' mock of HIP, so that HIP's own time is left out. Each
 * figure is a median. */
#include <ckjit/ckjit.h>
#include <err.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 21, REPEATS = 100000 };

static const char *const problems[] = {
    "gemm m=4096 n=4096 k=4096",
    "gemm m=4096 n=4096 k=4096 dynamic=m",
    "gemm m=4096 n=4096 k=4096 dynamic=m epilogue=bias,gelu",
    "gemm m=4096 n=4096 k=4096 dynamic=m,n,k,lda,ldb,ldc,alpha,beta",
    "gemm m=16 n=4096 k=4096 split_k=4",
};

static ckj_context *shared_context;
static ckj_error error;

static void must(ckj_status status)
{
    if (status != CKJ_OK)
        errx(EXIT_FAILURE, "%s", error.message);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + ((double)now.tv_nsec / 1e9);
}

static ckj_context *open_context(void)
{
    ckj_context *context;
    must(ckj_context_create(&(ckj_options){.device = CKJ_DEVICE_HIP}, &context, &error));
    return context;
}

static ckj_gemm *prepare(ckj_context *context, const ckj_gemm_case *problem)
{
    ckj_gemm *gemm;
    must(ckj_gemm_prepare(context, &problem->desc, &gemm, &error));
    return gemm;
}

static double memory_hit(const ckj_gemm_case *problem)
{
    const double start = seconds();
    for (int i = 0; i < REPEATS; i++)
        ckj_gemm_release(prepare(shared_context, problem));
    return (seconds() - start) / REPEATS;
}

static double launch(const ckj_gemm_case *problem)
{
    /* The mock reads no memory, but the tensors must not overlap. */
    enum { TENSOR_BYTES = 32 << 20 };
    static alignas(16) char tensors[5][TENSOR_BYTES];
    ckj_gemm_args args = problem->args;
    args.a = tensors[0];
    args.b = tensors[1];
    args.c = tensors[2];
    args.d[0] = problem->desc.d_count ? tensors[3] : NULL;
    args.workspace = tensors[4];
    args.workspace_bytes = SIZE_MAX;
    ckj_gemm *gemm = prepare(shared_context, problem);
    const double start = seconds();
    for (int i = 0; i < REPEATS; i++)
        must(ckj_gemm_launch(gemm, &args, NULL, &error));
    const double each = (seconds() - start) / REPEATS;
    ckj_gemm_release(gemm);
    return each;
}

static double prepare_from_disk(const ckj_gemm_case *problem)
{
    ckj_context *context = open_context();
    const double start = seconds();
    ckj_gemm_release(prepare(context, problem));
    const double taken = seconds() - start;
    ckj_context_destroy(context);
    return taken;
}

/* Finding, reading and checking the first kernel's entry. */
static double disk_hit(const ckj_gemm_case *problem)
{
    ckj_context *context = open_context();
    ckj_gemm *gemm = prepare(context, problem);
    const ckj_gemm_part *parts;
    ckj_gemm_parts(gemm, &parts);
    ckj_kernel_info info;
    ckj_kernel_inspect(parts[0].kernel, &info);
    if (info.origin != CKJ_FROM_DISK)
        errx(EXIT_FAILURE, "the kernel did not come from disk");
    ckj_gemm_release(gemm);
    ckj_context_destroy(context);
    return info.microseconds.disk / 1e6;
}

/* With an argument, this program prepares the first problem and ends. */
static double warm_process(const ckj_gemm_case *problem)
{
    (void)problem;
    char *const arguments[] = {"/proc/self/exe", "first-kernel", NULL};
    const double start = seconds();
    pid_t child;
    int status;
    if (posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ) != 0 ||
        waitpid(child, &status, 0) != child || status != 0)
        errx(EXIT_FAILURE, "the warm process failed");
    return seconds() - start;
}

/* Compiles kernels that no cache holds, all but equal in size, `width` at a time. There are many,
 * since some schedulers keep a short burst of work on one core. */
static double compile_many(ckj_gemm_desc desc, int width)
{
    enum { KERNELS = 128 };
    static int64_t serial;
    ckj_pending *pending[KERNELS];
    const int64_t k = desc.k;
    desc.align = 16;
    const double start = seconds();
    for (int i = 0; i < KERNELS + width; i++) {
        if (i >= width)
            must(ckj_pending_finish(pending[i - width], NULL, &error));
        desc.k = k + 256 * ++serial;
        if (i < KERNELS)
            must(ckj_gemm_prepare_async(shared_context, &desc, &pending[i], &error));
    }
    return seconds() - start;
}

static double parallel_share(const ckj_gemm_case *problem)
{
    const double serial = compile_many(problem->desc, 1);
    return compile_many(problem->desc, 2) / serial;
}

static int ascending(const void *x, const void *y)
{
    return (*(const double *)x > *(const double *)y) - (*(const double *)x < *(const double *)y);
}

static double median(double (*measure)(const ckj_gemm_case *), const ckj_gemm_case *problem)
{
    double samples[ROUNDS];
    measure(problem);
    for (int i = 0; i < ROUNDS; i++)
        samples[i] = measure(problem);
    qsort(samples, ROUNDS, sizeof samples[0], ascending);
    return samples[ROUNDS / 2];
}

static ckj_gemm_case *parse(const char *text)
{
    ckj_gemm_case *problem;
    must(ckj_gemm_parse(text, &problem, &error));
    return problem;
}

static void report_calls(const char *text)
{
    ckj_gemm_case *problem = parse(text);
    const double hit = median(memory_hit, problem);
    printf("%7.0f ns %7.0f ns %7.3f ms %7.3f ms  %s\n", hit * 1e9, median(launch, problem) * 1e9,
           median(disk_hit, problem) * 1e3, median(prepare_from_disk, problem) * 1e3, text);
    ckj_free(problem);
}

static void report(const ckj_gemm_case *first)
{
    must(ckj_cache_prune(shared_context, 0, NULL, &error));
    puts("   prepare     launch     kernel    prepare\n in memory              on disk    on disk");
    for (size_t i = 0; i < sizeof problems / sizeof problems[0]; i++)
        report_calls(problems[i]);
    printf("A whole process that prepares the first from disk: %.2f ms\n",
           median(warm_process, first) * 1e3);
    printf("Two compiles at once, over one after the other: %.2f\n", parallel_share(first));
}

int main(int argc, char **argv)
{
    (void)argv;
    setenv("CKJ_HIP", CKJ_BINARY_DIR "/tests/mocks/mock-driver.so", 1);
    setenv("CKJ_CACHE_DIR", CKJ_BINARY_DIR "/bench/cache", 1);
    shared_context = open_context();
    ckj_gemm_case *first = parse(problems[0]);
    if (argc > 1)
        ckj_gemm_release(prepare(shared_context, first));
    else
        report(first);
    ckj_free(first);
    ckj_context_destroy(shared_context);
    return EXIT_SUCCESS;
}
