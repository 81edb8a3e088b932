/* Runs small kernels, written as LLVM IR, on the host device. */
#ifndef CKJ_TESTS_HOST_KERNEL_H
#define CKJ_TESTS_HOST_KERNEL_H

#include "lib/device/device.h"
#include "tests/support/test.h"

#include <stdio.h>
#include <stdlib.h>

enum { LDS_BYTES = 4096 };

#define GLOBAL "ptr addrspace(1)"
#define LDS "ptr addrspace(3)"

/* A body has the parameters %a, %b, %c, %d and %n, the array @lds, and the thread's number %t.
 * %a.t to %d.t point `stride` bytes per thread into the buffers, and %lds.t likewise into LDS. */
typedef struct {
    const char *target; /* default: gfx942 */
    const char *body;
    int threads; /* default: 64 */
    int stride;  /* default: 4 */
    uint32_t grid[3];
    bool sanitize;
    ckj_device *device; /* default: one for this launch alone */
    void *a, *b, *c, *d;
    int64_t n;
} test_kernel;

static inline char *kernel_text(const char *target, const test_kernel *kernel)
{
    const bool nvidia = target[0] == 's';
    char *text;
    const int length = asprintf(&text,
                                "@lds = internal addrspace(3) global [%d x i8] undef, align 16\n"
                                "define %s void @test(" GLOBAL " %%a, " GLOBAL " %%b, " GLOBAL
                                " %%c, " GLOBAL " %%d, i64 %%n) {\n"
                                "entry:\n"
                                "  %%t = call i32 @llvm.%s.x()\n"
                                "  %%t.bytes = mul i32 %%t, %d\n"
                                "  %%a.t = getelementptr i8, " GLOBAL " %%a, i32 %%t.bytes\n"
                                "  %%b.t = getelementptr i8, " GLOBAL " %%b, i32 %%t.bytes\n"
                                "  %%c.t = getelementptr i8, " GLOBAL " %%c, i32 %%t.bytes\n"
                                "  %%d.t = getelementptr i8, " GLOBAL " %%d, i32 %%t.bytes\n"
                                "  %%lds.t = getelementptr i8, " LDS " @lds, i32 %%t.bytes\n"
                                "%s\n"
                                "  ret void\n"
                                "}\n",
                                LDS_BYTES, nvidia ? "ptx_kernel" : "amdgpu_kernel",
                                nvidia ? "nvvm.read.ptx.sreg.tid" : "amdgcn.workitem.id",
                                kernel->stride ? kernel->stride : 4, kernel->body);
    ck_assert_int_gt(length, 0);
    return text;
}

static inline ckj_status run_kernel(test_kernel kernel, ckj_error *error)
{
    const char *target = kernel.target ? kernel.target : "gfx942";
    const ckj_signature signature = {
        .name = "test", .threads = kernel.threads ? kernel.threads : 64, .lds_bytes = LDS_BYTES};
    ckj_launch launch = {
        .count = 5,
        .args = {{kernel.a}, {kernel.b}, {kernel.c}, {kernel.d}, {.integer = kernel.n}}};
    for (int i = 0; i < 3; i++)
        launch.grid[i] = kernel.grid[i] ? kernel.grid[i] : 1;

    ckj_device *device = kernel.device;
    if (!device)
        CKJ_TRY(ckj_host_open(target, kernel.sanitize, &device, error));
    char *text = kernel_text(target, &kernel);
    void *function;
    ckj_status status = device->ops->load(device, &signature, text, strlen(text), &function, error);
    if (status == CKJ_OK) {
        status = device->ops->launch(device, function, &signature, &launch, NULL, error);
        device->ops->unload(device, function);
    }
    free(text);
    if (!kernel.device)
        device->ops->close(device);
    return status;
}

#define RUN(...) run_kernel((test_kernel){__VA_ARGS__}, &error)

/* Defines %r: a resource for `bytes` bytes of %a, with this last word. */
#define RESOURCE(bytes, word)                                           \
    "%r.a = ptrtoint " GLOBAL " %a to i64\n"                            \
    "%r.b = insertelement <2 x i64> zeroinitializer, i64 %r.a, i32 0\n" \
    "%r.c = bitcast <2 x i64> %r.b to <4 x i32>\n"                      \
    "%r.d = insertelement <4 x i32> %r.c, i32 " #bytes ", i32 2\n"      \
    "%r = insertelement <4 x i32> %r.d, i32 u" #word ", i32 3\n"
#define CDNA_RESOURCE(bytes) RESOURCE(bytes, 0x00020000)
#define RDNA_RESOURCE(bytes) RESOURCE(bytes, 0x31004000)

#define BARRIER "call void @llvm.amdgcn.s.barrier()\n"
#define WAIT(counts) "call void @llvm.amdgcn.s.waitcnt(i32 u" #counts ")\n"
#define WAIT_FOR_LDS WAIT(0xC07F)

#endif
