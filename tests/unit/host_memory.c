/* The host device's buffer range checks, atomics, copies into LDS and transposing reads. */
#include "tests/unit/host_kernel.h"

#include <sys/mman.h>

static ckj_error error;
static alignas(16) uint32_t counting[1024]; /* 1, 2, 3... */

static void count_up(void)
{
    for (uint32_t i = 0; i < COUNT_OF(counting); i++)
        counting[i] = i + 1;
}

#define BUFFER_LOAD(voffset, soffset)                                                    \
    "%v = call <4 x i32> @llvm.amdgcn.raw.buffer.load.v4i32(<4 x i32> %r, i32 " #voffset \
    ", i32 " #soffset ", i32 0)\n"                                                       \
    "store <4 x i32> %v, " GLOBAL " %b, align 4"

static const struct {
    const char *target, *body;
    uint32_t loaded[4];
    const char *failure;
} buffer_loads[] = {
    {"gfx942", CDNA_RESOURCE(32) BUFFER_LOAD(4, 8), .loaded = {4, 5, 6, 7}},
    {"gfx942", CDNA_RESOURCE(32) BUFFER_LOAD(24, 0), .loaded = {7, 8, 0, 0}},
    {"gfx942", CDNA_RESOURCE(32) BUFFER_LOAD(u0x80000001, 8), .loaded = {0}},
    {"gfx950", CDNA_RESOURCE(32) BUFFER_LOAD(0, 28), .loaded = {8, 0, 0, 0}},
    {"gfx1100", RDNA_RESOURCE(32) BUFFER_LOAD(0, 28), .loaded = {8, 0, 0, 0}},
    {"gfx950", CDNA_RESOURCE(6) BUFFER_LOAD(0, 0), .loaded = {1, 0, 0, 0}},
    {"gfx1201", RDNA_RESOURCE(32) BUFFER_LOAD(2, 0),
     .loaded = {2 << 16, 3 << 16, 4 << 16, 5 << 16}},
    {"gfx942", CDNA_RESOURCE(32) BUFFER_LOAD(0, 28), .failure = "unconfirmed"},
    {"gfx1201", RDNA_RESOURCE(32) BUFFER_LOAD(0, 28), .failure = "unconfirmed"},
    {"gfx90a", CDNA_RESOURCE(6) BUFFER_LOAD(0, 0), .failure = "unconfirmed"},
    {"gfx942", CDNA_RESOURCE(32) BUFFER_LOAD(2, 0), .failure = "not aligned to 4"},
    {"gfx1100", CDNA_RESOURCE(32) BUFFER_LOAD(0, 0), .failure = "flags 0x31004000"},
};

START_TEST(buffer_loads_check_each_dword)
{
    uint32_t out[4] = {9, 9, 9, 9};
    const ckj_status status = RUN(.target = buffer_loads[_i].target, .body = buffer_loads[_i].body,
                                  .a = counting, .b = out);
    if (buffer_loads[_i].failure) {
        assert_fails(status, CKJ_DEVICE_FAILED, buffer_loads[_i].failure);
    } else {
        assert_ok(status);
        for (int i = 0; i < 4; i++)
            ck_assert_uint_eq(out[i], buffer_loads[_i].loaded[i]);
    }
}

START_TEST(buffer_stores_out_of_range_are_dropped)
{
    int16_t out[64] = {0};
    assert_ok(RUN(.stride = 2, .a = out,
                  .body = CDNA_RESOURCE(10) "call void @llvm.amdgcn.raw.buffer.store.i16(i16 7, "
                                            "<4 x i32> %r, i32 %t.bytes, i32 0, i32 0)"));
    for (int i = 0; i < 64; i++)
        ck_assert_int_eq(out[i], i < 5 ? 7 : 0);
}

START_TEST(any_host_pointer_is_device_memory)
{
    const size_t far = (size_t)5 << 30;
    char *sparse = mmap(NULL, far + 1, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert_ptr_ne(sparse, MAP_FAILED);
    assert_ok(RUN(.sanitize = true, .a = sparse, .n = far,
                  .body = "%p = getelementptr i8, " GLOBAL " %a, i64 %n\n"
                          "store i8 42, " GLOBAL " %p"));
    ck_assert_int_eq(sparse[far], 42);
    munmap(sparse, far + 1);
}

START_TEST(an_access_must_have_the_alignment_it_claims)
{
    assert_fails(RUN(.target = "sm_80", .stride = 8, .a = counting,
                     .body = "load <4 x i32>, " GLOBAL " %a.t, align 16"),
                 CKJ_DEVICE_FAILED, "is not aligned to 16 bytes");
}

START_TEST(fresh_lds_is_poison)
{
    float out = 0;
    assert_ok(
        RUN(.a = &out, .body = "%v = load float, " LDS " @lds\nstore float %v, " GLOBAL " %a"));
    ck_assert_float_nan(out);
}

/* 640 threads each do this once. */
static const struct {
    const char *body;
    uint64_t before, after;
} atomics[] = {
    {"atomicrmw add " GLOBAL " %a, i32 -1 monotonic", 0x100000000, 0x1FFFFFD80},
    {"atomicrmw max " GLOBAL " %a, i32 %t monotonic", 0xFFFFFFFF, 63},
    {"atomicrmw umin " GLOBAL " %a, i32 %t monotonic", 0xFFFFFFFF, 0},
    {"atomicrmw fadd " GLOBAL " %a, float 1.0 syncscope(\"agent\") monotonic", 0, 0x44200000},
    {"atomicrmw fadd " GLOBAL " %a, double 1.0 monotonic", 0, 0x4084000000000000},
    {"atomicrmw fmax " GLOBAL " %a, float -1.0 monotonic", 0x7FC00000, 0xBF800000},
    {"atomicrmw fadd " GLOBAL " %a, <2 x half> <half 1.0, half -2.0> monotonic", 0, 0xE5006100},
    /* 256 + 1 rounds back to 256. */
    {"atomicrmw fadd " GLOBAL " %a, <2 x bfloat> <bfloat 1.0, bfloat 0.0> monotonic", 0, 0x4380},
    {"store atomic i16 5, " GLOBAL " %a release, align 2", 0x12345678, 0x12340005},
    {"br label %retry\n"
     "retry:\n"
     "%old = load atomic i64, " GLOBAL " %a monotonic, align 8\n"
     "%new = add i64 %old, 1\n"
     "%pair = cmpxchg " GLOBAL " %a, i64 %old, i64 %new acq_rel monotonic\n"
     "%won = extractvalue {i64, i1} %pair, 1\n"
     "br i1 %won, label %done, label %retry\n"
     "done:",
     0, 640},
};

START_TEST(atomics_lose_no_update)
{
    uint64_t cell = atomics[_i].before;
    assert_ok(RUN(.grid = {10}, .body = atomics[_i].body, .a = &cell));
    ck_assert_uint_eq(cell, atomics[_i].after);
}

#define COPY_LDS_TO_B                       \
    "%v = load <4 x i32>, " LDS " %lds.t\n" \
    "store <4 x i32> %v, " GLOBAL " %b.t, align 4"

#define REVERSED_DIRECT_LOAD                                                                     \
    CDNA_RESOURCE(512)                                                                           \
    "%from = sub i32 1008, %t.bytes\n"                                                           \
    "call void @llvm.amdgcn.raw.buffer.load.lds(<4 x i32> %r, " LDS " @lds, i32 16, i32 %from, " \
    "i32 0, i32 0, i32 0)\n" WAIT(0x0F70) COPY_LDS_TO_B

START_TEST(direct_loads_fill_lds_in_lane_order)
{
    uint32_t out[256] = {0};
    assert_ok(RUN(.target = "gfx950", .sanitize = true, .stride = 16, .a = counting, .b = out,
                  .body = REVERSED_DIRECT_LOAD));
    for (int i = 0; i < 256; i++)
        ck_assert_int_eq(out[i], i < 128 ? 0 : 4 * (63 - i / 4) + i % 4 + 1);
    assert_fails(RUN(.stride = 16, .a = counting, .b = out, .body = REVERSED_DIRECT_LOAD),
                 CKJ_DEVICE_FAILED, "no direct load of 16 bytes");
}

START_TEST(async_copies_pad_with_zeros)
{
    uint32_t out[256] = {0};
    assert_ok(RUN(.target = "sm_80", .sanitize = true, .stride = 16, .a = counting, .b = out,
                  .body = "call void @llvm.nvvm.cp.async.cg.shared.global.16.s(" LDS
                          " %lds.t, " GLOBAL " %a.t, i32 12)\n"
                          "call void @llvm.nvvm.cp.async.commit.group()\n"
                          "call void @llvm.nvvm.cp.async.wait.group(i32 0)\n" COPY_LDS_TO_B));
    for (int i = 0; i < 256; i++)
        ck_assert_int_eq(out[i], i % 4 == 3 ? 0 : i + 1);
}

/* Sends the numbers 0, 1, 2... through LDS, where each lane reads its own address. */
static void read_through_lds(const char *target, int lanes, const char *type, const char *intrinsic,
                             uint16_t out[256])
{
    uint16_t in[256];
    for (uint16_t i = 0; i < 256; i++)
        in[i] = i;
    char body[512];
    snprintf(body, sizeof body,
             "%%in = load %s, " GLOBAL " %%a.t, align 2\n"
             "store %s %%in, " LDS " %%lds.t\n"
             "%%out = call %s @llvm.%s(" LDS " %%lds.t)\n"
             "store %s %%out, " GLOBAL " %%b.t, align 2",
             type, type, type, intrinsic, type);
    assert_ok(RUN(.target = target, .threads = lanes, .stride = 512 / lanes, .body = body, .a = in,
                  .b = out));
}

START_TEST(transposing_reads_work_within_16_lanes)
{
    uint16_t out[256] = {0};
    read_through_lds("gfx950", 64, "<4 x i16>", "amdgcn.ds.read.tr16.b64.v4i16", out);
    ck_assert_mem_eq(&out[4], ((uint16_t[]){1, 17, 33, 49}), 8);
    ck_assert_mem_eq(&out[252], ((uint16_t[]){207, 223, 239, 255}), 8);
}

START_TEST(ldmatrix_deals_rows_or_columns)
{
    uint16_t out[256] = {0};
    const char *const type = "{i32, i32, i32, i32}";
    read_through_lds("sm_80", 32, type, "nvvm.ldmatrix.sync.aligned.m8n8.x4.b16.p3", out);
    ck_assert_mem_eq(&out[48], ((uint16_t[]){12, 13, 76, 77, 140, 141, 204, 205}), 16);
    read_through_lds("sm_80", 32, type, "nvvm.ldmatrix.sync.aligned.m8n8.x4.trans.b16.p3", out);
    ck_assert_mem_eq(&out[48], ((uint16_t[]){33, 41, 97, 105, 161, 169, 225, 233}), 16);
}

void add_tests(TCase *tests)
{
    count_up();
    tcase_add_loop_test(tests, buffer_loads_check_each_dword, 0, COUNT_OF(buffer_loads));
    tcase_add_test(tests, buffer_stores_out_of_range_are_dropped);
    tcase_add_test(tests, any_host_pointer_is_device_memory);
    tcase_add_test(tests, an_access_must_have_the_alignment_it_claims);
    tcase_add_test(tests, fresh_lds_is_poison);
    tcase_add_loop_test(tests, atomics_lose_no_update, 0, COUNT_OF(atomics));
    tcase_add_test(tests, direct_loads_fill_lds_in_lane_order);
    tcase_add_test(tests, async_copies_pad_with_zeros);
    tcase_add_test(tests, transposing_reads_work_within_16_lanes);
    tcase_add_test(tests, ldmatrix_deals_rows_or_columns);
}
