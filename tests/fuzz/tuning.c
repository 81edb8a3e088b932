/* Fuzzes the reading of tuning files: whatever is accepted must give sound ranges of m, for the
 * problem that the seeds tune. */
#include <ckjit/ckjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static void plan(ckj_context *context, int64_t m)
{
    const ckj_gemm_desc desc = {.m = m,
                                .n = 4096,
                                .k = 1024,
                                .a = {.type = CKJ_F16},
                                .b = {.type = CKJ_F16, .order = CKJ_COL_MAJOR},
                                .c = {.type = CKJ_F16}};
    ckj_gemm_part parts[CKJ_MAX_PARTS];
    size_t count = 0;
    if (ckj_gemm_outline(context, &desc, parts, &count, NULL) != CKJ_OK)
        abort();
    int64_t served = 0;
    for (size_t i = 0; i < count && parts[i].role == CKJ_ROLE_FAST; i++) {
        if (parts[i].max_m <= served)
            abort();
        served = parts[i].max_m;
    }
    if (served != INT64_MAX)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const int file = memfd_create("tuning", 0);
    if (write(file, data, size) != (ssize_t)size)
        abort();
    char path[64];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    const ckj_options options = {
        .device = CKJ_DEVICE_NONE, .target = "gfx942", .cache_dir = "", .tuning_file = path};
    ckj_context *context = NULL;
    ckj_error error = {0};
    if (ckj_context_create(&options, &context, &error) == CKJ_OK) {
        plan(context, 48);
        plan(context, CKJ_DYNAMIC);
    } else if (!error.message[0]) {
        abort();
    }
    ckj_context_destroy(context);
    close(file);
    return 0;
}
