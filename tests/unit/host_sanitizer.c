/* What the host sanitizer reports, and the nearest kernels about which it must stay silent. */
#include "tests/unit/host_kernel.h"

#include <sys/mman.h>

static ckj_error error;

#define WRITE "store i32 %t, " LDS " %lds.t ; store tile\n"
#define WRITE_ELSEWHERE \
    "%far = getelementptr i8, " LDS " %lds.t, i32 1024\nstore i32 %t, " LDS " %far\n"
#define READ_OWN "load i32, " LDS " %lds.t ; load tile\n"
#define READ_OTHERS                                           \
    "%mirror = xor i32 %t, 127\n"                             \
    "%other = getelementptr i32, " LDS " @lds, i32 %mirror\n" \
    "load i32, " LDS " %other ; load tile\n"
#define SYNC WAIT_FOR_LDS BARRIER
#define FENCE "fence syncscope(\"workgroup\") release\n"
#define ADD_TO_FIRST "atomicrmw add " LDS " @lds, i32 1 monotonic\n"

#define DIRECT_LOAD                                                                               \
    CDNA_RESOURCE(512)                                                                            \
    "%start = and i32 %t.bytes, 256\n"                                                            \
    "%to = getelementptr i8, " LDS " @lds, i32 %start\n"                                          \
    "call void @llvm.amdgcn.raw.buffer.load.lds(<4 x i32> %r, " LDS " %to, i32 4, i32 %t.bytes, " \
    "i32 0, i32 0, i32 0) ; copy a\n"
#define LATER_LOAD "call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %r, i32 0, i32 0, i32 0)\n"

#define ASYNC_COPY \
    "call void @llvm.nvvm.cp.async.ca.shared.global.4(" LDS " %lds.t, " GLOBAL " %a.t) ; copy a\n"
#define COMMIT "call void @llvm.nvvm.cp.async.commit.group()\n"
#define WAIT_GROUP(count) "call void @llvm.nvvm.cp.async.wait.group(i32 " #count ")\n"
#define BAR_SYNC "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)\n"

#define UNPUBLISHED "without a wait and then a barrier"

/* For 128 threads. */
static const struct {
    const char *target, *body, *report;
} kernels[] = {
    {"gfx942", WRITE SYNC READ_OTHERS, NULL},
    {"gfx942", WRITE FENCE BARRIER READ_OTHERS, NULL},
    {"gfx942", WRITE BARRIER READ_OTHERS, UNPUBLISHED},
    {"gfx942", WRITE BARRIER WAIT_FOR_LDS READ_OTHERS, UNPUBLISHED},
    {"gfx942", WRITE WAIT(0x0F70) BARRIER READ_OTHERS, UNPUBLISHED},
    {"gfx942", WRITE WRITE_ELSEWHERE WAIT(0xC17F) BARRIER READ_OTHERS, NULL},
    {"gfx942", WRITE_ELSEWHERE WRITE WAIT(0xC17F) BARRIER READ_OTHERS, UNPUBLISHED},
    {"gfx1030", WRITE WAIT(0xC07F) BARRIER READ_OTHERS, NULL},
    {"gfx1030", WRITE WAIT(0xD07F) BARRIER READ_OTHERS, UNPUBLISHED},
    {"gfx1100", WRITE WAIT(0xFC07) BARRIER READ_OTHERS, NULL},
    {"gfx1100", WRITE WAIT(0xC07F) BARRIER READ_OTHERS, UNPUBLISHED},
    {"gfx1201", WRITE "call void @llvm.amdgcn.s.wait.dscnt(i16 0)\n" BARRIER READ_OTHERS, NULL},
    {"gfx1201", WRITE "call void @llvm.amdgcn.s.wait.loadcnt(i16 0)\n" BARRIER READ_OTHERS,
     UNPUBLISHED},
    {"sm_80", WRITE BAR_SYNC READ_OTHERS, NULL},

    {"gfx942", WRITE SYNC READ_OTHERS BARRIER WRITE, NULL},
    {"gfx942", WRITE SYNC READ_OTHERS WRITE, "LDS race"},
    {"gfx942",
     WRITE SYNC READ_OTHERS "%last = icmp eq i32 %t, 127\n"
                            "br i1 %last, label %then, label %end\nthen:\n" WRITE
                            "br label %end\nend:",
     "wave 1, lane 63: LDS race: writes address 0x1fc, which wave 0 read with no barrier since"},
    {"gfx942", "store i32 %t, " LDS " @lds", "writes address 0x0, which wave 0 wrote"},
    {"gfx942", WRITE SYNC ADD_TO_FIRST SYNC READ_OWN, NULL},
    {"gfx942", WRITE SYNC ADD_TO_FIRST READ_OWN, "LDS race"},

    {"gfx942", READ_OWN, "reads LDS address 0x0, which nothing has written"},
    {"gfx942", "store i16 0, " LDS " %lds.t\n" READ_OWN, "address 0x2, which nothing has written"},
    {"gfx942", "%p = getelementptr i8, " LDS " %lds.t, i32 3588\nstore i32 0, " LDS " %p",
     "wave 1, lane 63: 4 bytes at LDS address 0x1000 are outside"},

    {"gfx942", DIRECT_LOAD WAIT(0x0F70) BARRIER READ_OTHERS, NULL},
    {"gfx942", DIRECT_LOAD LATER_LOAD WAIT(0x0F71) READ_OWN, NULL},
    {"gfx942", DIRECT_LOAD WAIT(0x0F71) READ_OWN, "has not waited for, by `copy a: call void"},
    {"gfx942", DIRECT_LOAD LATER_LOAD WAIT(0x4F70) READ_OWN, "has not waited for"},
    {"gfx942", DIRECT_LOAD FENCE SYNC WAIT(0x0F70) READ_OTHERS, "loaded directly " UNPUBLISHED},
    {"gfx942", DIRECT_LOAD WRITE, "has not waited for"},
    {"sm_90", ASYNC_COPY COMMIT COMMIT WAIT_GROUP(1) BAR_SYNC READ_OTHERS, NULL},
    {"sm_90", ASYNC_COPY COMMIT WAIT_GROUP(1) BAR_SYNC READ_OTHERS, UNPUBLISHED},
    {"sm_90", ASYNC_COPY WAIT_GROUP(0) READ_OWN, "has not waited for"},

    {"gfx942", "call i32 @llvm.amdgcn.readfirstlane.i32(i32 %t)", "must be uniform"},
};

START_TEST(judges_a_kernel)
{
    static uint32_t input[128];
    const ckj_status status = RUN(.sanitize = true, .target = kernels[_i].target, .threads = 128,
                                  .grid = {3}, .body = kernels[_i].body, .a = input);
    if (kernels[_i].report)
        assert_fails(status, CKJ_DEVICE_FAILED, kernels[_i].report);
    else
        assert_ok(status);
}

START_TEST(a_report_names_both_operations)
{
    RUN(.sanitize = true, .threads = 128, .grid = {9, 9},
        .body = WRITE BARRIER "\n; aside\n" READ_OTHERS);
    ck_assert_str_eq(error.message,
                     "test, workgroup (0, 0, 0), wave 0, lane 0: LDS race: reads address 0x1fc, "
                     "which wave 1 wrote without a wait and then a barrier since, by "
                     "`store tile: store i32 %t, ptr addrspace(3) %lds.t`; at "
                     "`load tile: load i32, ptr addrspace(3) %other`");
}

#define LOAD_AT_N "%p = getelementptr i8, " GLOBAL " %a, i64 %n\nload i16, " GLOBAL " %p ; load a"

START_TEST(accesses_stay_in_the_allocation_they_derive_from)
{
    ckj_device *device;
    void *a, *b;
    assert_ok(ckj_host_open("gfx942", true, &device, &error));
    assert_ok(device->ops->alloc(device, 101, &a, &error));
    assert_ok(device->ops->alloc(device, 256, &b, &error));

    assert_ok(RUN(.device = device, .body = LOAD_AT_N, .a = a, .n = 98));
    assert_ok(RUN(.device = device, .body = LOAD_AT_N, .a = (char *)a + 50, .n = -50));
    assert_fails(RUN(.device = device, .body = LOAD_AT_N, .a = a, .n = 100), CKJ_DEVICE_FAILED,
                 "at offset 100 of an allocation of 101; at `load a:");
    assert_fails(RUN(.device = device, .body = LOAD_AT_N, .a = a, .n = -2), CKJ_DEVICE_FAILED,
                 "at offset -2 of");
    assert_fails(
        RUN(.device = device, .body = LOAD_AT_N, .a = a, .b = b, .n = (intptr_t)b - (intptr_t)a),
        CKJ_DEVICE_FAILED, "of an allocation of 101");
    assert_fails(RUN(.device = device, .a = a,
                     .body = CDNA_RESOURCE(2000000000) "call i32 @llvm.amdgcn.raw.buffer.load.i32("
                                                       "<4 x i32> %r, i32 1000000, i32 0, i32 0)"),
                 CKJ_DEVICE_FAILED, "at offset 1000000 of");
    assert_fails(RUN(.device = device, .a = (void *)&a,
                     .body = "%p = load " GLOBAL ", " GLOBAL " %a\n"
                             "%q = getelementptr i32, " GLOBAL " %p, i32 %t\n"
                             "store i32 0, " GLOBAL " %q"),
                 CKJ_DEVICE_FAILED, "lane 25: 4 bytes");
    device->ops->free(device, a);
    device->ops->free(device, b);
    device->ops->close(device);
}

START_TEST(foreign_memory_must_be_mapped)
{
    const size_t half = 65536;
    char *pages = mmap(NULL, 2 * half, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_int_eq(mprotect(pages + half, half, PROT_NONE), 0);
    assert_ok(RUN(.sanitize = true, .body = LOAD_AT_N, .a = pages, .n = half - 2));
    assert_fails(RUN(.sanitize = true, .body = LOAD_AT_N, .a = pages, .n = half), CKJ_DEVICE_FAILED,
                 "are not mapped");
    assert_fails(RUN(.sanitize = true, .body = LOAD_AT_N), CKJ_DEVICE_FAILED, "are not mapped");
    munmap(pages, 2 * half);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, judges_a_kernel, 0, COUNT_OF(kernels));
    tcase_add_test(tests, a_report_names_both_operations);
    tcase_add_test(tests, accesses_stay_in_the_allocation_they_derive_from);
    tcase_add_test(tests, foreign_memory_must_be_mapped);
}
