/* The host device's lanes, waves and workgroups, and the intrinsics that work within a lane. */
#include "lib/runtime/locate.h"
#include "tests/unit/host_kernel.h"

#include <dlfcn.h>
#include <fenv.h>
#include <pthread.h>

static ckj_error error;

START_TEST(every_thread_of_the_grid_runs_once)
{
    static int32_t counts[2 * 3 * 5 * 100];
    assert_ok(RUN(.threads = 100, .grid = {5, 3, 2}, .a = counts,
                  .body = "%x = call i32 @llvm.amdgcn.workgroup.id.x()\n"
                          "%y = call i32 @llvm.amdgcn.workgroup.id.y()\n"
                          "%z = call i32 @llvm.amdgcn.workgroup.id.z()\n"
                          "%p = getelementptr [3 x [5 x [100 x i32]]], " GLOBAL
                          " %a.t, i32 %z, i32 %y, i32 %x\n"
                          "atomicrmw add " GLOBAL " %p, i32 1 monotonic"));
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        ck_assert_int_eq(counts[i], 1);
}

/* Lane t goes round t times, swapping two phis; then the whole wave must be together again. */
START_TEST(lanes_part_in_a_loop_and_meet_after_it)
{
    int32_t out[64] = {0}, first[64] = {0};
    assert_ok(RUN(.a = out, .b = first,
                  .body = "br label %head\n"
                          "head:\n"
                          "%i = phi i32 [0, %entry], [%next, %body]\n"
                          "%x = phi i32 [1000, %entry], [%y, %body]\n"
                          "%y = phi i32 [2000, %entry], [%x, %body]\n"
                          "%more = icmp ult i32 %i, %t\n"
                          "br i1 %more, label %body, label %done\n"
                          "body:\n"
                          "%next = add i32 %i, 1\n"
                          "br label %head\n"
                          "done:\n"
                          "%sum = add i32 %x, %i\n"
                          "store i32 %sum, " GLOBAL " %a.t\n"
                          "%first = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %sum)\n"
                          "store i32 %first, " GLOBAL " %b.t"));
    for (int t = 0; t < 64; t++) {
        ck_assert_int_eq(out[t], (t % 2 ? 2000 : 1000) + t);
        ck_assert_int_eq(first[t], 1000);
    }
}

START_TEST(a_wave_runs_in_lockstep)
{
    int32_t out[64] = {0};
    assert_ok(RUN(.sanitize = true, .a = out,
                  .body = "store i32 %t, " LDS " %lds.t\n"
                          "%other = xor i32 %t, 63\n"
                          "%p = getelementptr i32, " LDS " @lds, i32 %other\n"
                          "%v = load i32, " LDS " %p\n"
                          "store i32 %v, " GLOBAL " %a.t"));
    for (int t = 0; t < 64; t++)
        ck_assert_int_eq(out[t], 63 - t);
}

/* Wave 1 runs one barrier behind wave 0, and passes its last after wave 0 has ended. */
START_TEST(barriers_match_by_count)
{
    int32_t out[128] = {0};
    assert_ok(RUN(.sanitize = true, .threads = 128, .a = out,
                  .body = "%late = icmp uge i32 %t, 64\n"
                          "br i1 %late, label %extra, label %common\n"
                          "extra:\n"
                          "call void asm sideeffect \"s_barrier\", \"~{memory}\"()\n"
                          "br label %common\n"
                          "common:\n"
                          "store i32 %t, " LDS " %lds.t\n" WAIT_FOR_LDS BARRIER
                          "%lane = and i32 %t, 63\n"
                          "%p = getelementptr i32, " LDS " @lds, i32 %lane\n"
                          "%v = load i32, " LDS " %p\n"
                          "store i32 %v, " GLOBAL " %a.t"));
    for (int t = 0; t < 128; t++)
        ck_assert_int_eq(out[t], t % 64);
}

#define IN_LOW_LANES(code)                  \
    "%low = icmp ult i32 %t, 40\n"          \
    "br i1 %low, label %then, label %end\n" \
    "then:\n" code "br label %end\n"        \
    "end:"

START_TEST(whole_wave_instructions_need_every_lane)
{
    assert_fails(RUN(.body = IN_LOW_LANES(BARRIER)), CKJ_DEVICE_FAILED,
                 "lane 40: the lane branched around a barrier");
    assert_fails(RUN(.body = IN_LOW_LANES(
                         "call <4 x float> @llvm.amdgcn.mfma.f32.16x16x4f32(float 1.0, float 1.0, "
                         "<4 x float> zeroinitializer, i32 0, i32 0, i32 0)\n")),
                 CKJ_DEVICE_FAILED, "lane 40: the instruction needs all lanes");
}

/* Pieces of an intrinsic's result may be named in place, instead of being moved. */
#define BYTES_OF_X                                           \
    "%u = call i32 @llvm.amdgcn.readfirstlane.i32(i32 %x)\n" \
    "%bytes = bitcast i32 %u to <4 x i8>\n"
#define PAIR_TO_Y "%i = bitcast <2 x i8> %pair to i16\n%y = zext i16 %i to i32"
#define REBUILD(first, second)                               \
    "%p = extractelement <4 x i8> %bytes, i32 " #first "\n"  \
    "%q = extractelement <4 x i8> %bytes, i32 " #second "\n" \
    "%half = insertelement <2 x i8> poison, i8 %p, i32 0\n"  \
    "%pair = insertelement <2 x i8> %half, i8 %q, i32 1\n" PAIR_TO_Y
#define SHUFFLE(first, second)                                          \
    "%pair = shufflevector <4 x i8> %bytes, <4 x i8> zeroinitializer, " \
    "<2 x i32> <i32 " #first ", i32 " #second ">\n" PAIR_TO_Y

/* Each body turns the word %x into the word %y. */
static const struct {
    const char *target, *body;
    uint32_t x, y;
} words[] = {
    {"gfx942", "%y = call i32 @llvm.amdgcn.perm(i32 u0x77665544, i32 u0xB3221100, i32 %x)",
     0x07040301, 0x7744B311},
    {"gfx942", "%y = call i32 @llvm.amdgcn.perm(i32 u0x77665544, i32 u0xB3221100, i32 %x)",
     0x0D0C0908, 0xFF00FF00},
    {"sm_80", "%y = call i32 @llvm.nvvm.prmt(i32 u0xB3221100, i32 u0x77665544, i32 %x)", 0x7B93,
     0x77FF00B3},
    {"gfx1030", "%y = call i32 @llvm.amdgcn.sdot4(i32 %x, i32 u0x04030201, i32 200, i1 false)",
     0x0101FF80, 200 - 128 - 2 + 3 + 4},
    {"gfx1030",
     "%h = bitcast i32 %x to <2 x half>\n"
     "%f = call float @llvm.amdgcn.fdot2(<2 x half> %h, <2 x half> <half 3.0, half 5.0>, "
     "float 1.0, i1 false)\n"
     "%y = fptosi float %f to i32",
     0x40003C00, 14},
    {"gfx942",
     "%f = call float @llvm.amdgcn.cvt.f32.fp8(i32 %x, i32 2)\n%y = fptosi float %f to i32",
     0x007F0000, 240},
    {"gfx950",
     "%v = call <2 x float> @llvm.amdgcn.cvt.pk.f32.fp8(i32 %x, i1 true)\n"
     "%f = extractelement <2 x float> %v, i32 1\n%y = fptosi float %f to i32",
     0x7E000000, 448},
    {"gfx1201",
     "%f = call float @llvm.amdgcn.cvt.f32.bf8(i32 %x, i32 0)\n%y = bitcast float %f to i32", 0xFC,
     0xFF800000},
    {"gfx942",
     "%f = call float @llvm.amdgcn.cvt.f32.bf8(i32 %x, i32 0)\n%y = bitcast float %f to i32", 0x01,
     0x37000000},
    {"gfx942",
     "%f = uitofp i32 %x to float\n%e = call float @llvm.amdgcn.exp2.f32(float %f)\n"
     "%r = call float @llvm.amdgcn.rcp.f32(float %e)\n%y = bitcast float %r to i32",
     3, 0x3E000000},
    {"sm_90",
     "%f = uitofp i32 %x to float\n%e = call float @llvm.nvvm.ex2.approx.ftz.f32(float %f)\n"
     "%r = call float @llvm.nvvm.rcp.approx.ftz.f(float %e)\n%y = bitcast float %r to i32",
     127, 0},
    {"gfx950",
     "%f = bitcast i32 %x to float\n%h = fptrunc float %f to bfloat\n"
     "%i = bitcast bfloat %h to i16\n%y = zext i16 %i to i32",
     0x3F818000, 0x3F82},
    {"gfx942",
     "%f = uitofp i32 %x to double\n%h = fptrunc double %f to half\n"
     "%i = bitcast half %h to i16\n%y = zext i16 %i to i32",
     2051, 0x6802},
    {"gfx942",
     "%f = uitofp i32 %x to float\n%e = call float @llvm.exp2.f32(float %f)\n"
     "%s = call float @llvm.ldexp.f32.i32(float %e, i32 2)\n"
     "%y = call i32 @llvm.fptosi.sat.i32.f32(float %s)",
     5, 128},
    {"gfx942", "%v = call i32 asm \"\", \"=v,0\"(i32 %x)\n%y = add i32 %v, 1", 6, 7},
    {"gfx942", BYTES_OF_X REBUILD(2, 3), 0x44332211, 0x4433},
    {"gfx942", BYTES_OF_X REBUILD(1, 2), 0x44332211, 0x3322},
    {"gfx942", BYTES_OF_X REBUILD(2, 1), 0x44332211, 0x2233},
    {"gfx942", BYTES_OF_X REBUILD(0, 0), 0x44332211, 0x1111},
    {"gfx942", BYTES_OF_X SHUFFLE(2, 3), 0x44332211, 0x4433},
    {"gfx942", BYTES_OF_X SHUFFLE(3, 4), 0x44332211, 0x0044},
    {"gfx942", BYTES_OF_X SHUFFLE(4, 5), 0x44332211, 0x0000},
    {"gfx942", /* the last lane's store stays */
     "%l = call i32 @llvm.amdgcn.mbcnt.lo(i32 %x, i32 100)\n"
     "%y = call i32 @llvm.amdgcn.mbcnt.hi(i32 %x, i32 %l)",
     0x80000003, 105},
    {"gfx942", "%q = udiv i32 7, %x\n%y = and i32 %q, 0", 0, 0}, /* and no signal */
};

START_TEST(computes_a_word)
{
    char body[512];
    uint32_t y = 0xDEAD;
    snprintf(body, sizeof body, "%%x = trunc i64 %%n to i32\n%s\nstore i32 %%y, " GLOBAL " %%a",
             words[_i].body);
    assert_ok(RUN(.target = words[_i].target, .body = body, .a = &y, .n = words[_i].x));
    ck_assert_uint_eq(y, words[_i].y);
}

START_TEST(the_callers_rounding_mode_is_neither_used_nor_lost)
{
    float out = 0;
    fesetround(FE_UPWARD);
    assert_ok(RUN(.a = &out, .n = (1 << 24) + 1,
                  .body = "%f = sitofp i64 %n to float\nstore float %f, " GLOBAL " %a"));
    ck_assert_int_eq(fegetround(), FE_UPWARD);
    ck_assert_float_eq(out, 0x1p24F);
}

START_TEST(refuses_what_it_cannot_run)
{
    assert_fails(RUN(.body = "call void @llvm.amdgcn.s.sethalt(i32 1)"), CKJ_COMPILE_FAILED,
                 "does not know llvm.amdgcn.s.sethalt");
    assert_fails(RUN(.body = "call void @llvm.amdgcn.s.wait.dscnt(i16 0)"), CKJ_COMPILE_FAILED,
                 "the target has no llvm.amdgcn.s.wait.dscnt");
    assert_fails(RUN(.body = "call void asm sideeffect \"s_nop 0\", \"\"()"), CKJ_COMPILE_FAILED,
                 "s_nop 0");
    assert_fails(RUN(.body = "%x = alloca i32"), CKJ_COMPILE_FAILED, "%x = alloca");
    assert_fails(RUN(.body = "%x = load <vscale x 4 x i32>, " GLOBAL " %a"), CKJ_COMPILE_FAILED,
                 "plain numbers");
    assert_fails(RUN(.body = "%x = add i32 %y, 1\n%y = add i32 %t, 1"), CKJ_COMPILE_FAILED,
                 "dominate");
    assert_fails(RUN(.body = "nonsense"), CKJ_COMPILE_FAILED, "expected instruction");
    assert_fails(RUN(.body = "", .target = "gfx803"), CKJ_INVALID, "gfx803");
    assert_fails(RUN(.body = "", .threads = 1025), CKJ_INVALID, "1025 threads");
}

static int32_t total;

static void *add_to_total(void *device)
{
    const test_kernel kernel = {.device = device,
                                .grid = {50},
                                .a = &total,
                                .body = "atomicrmw add " GLOBAL " %a, i32 1 monotonic"};
    run_kernel(kernel, NULL);
    return NULL;
}

START_TEST(threads_load_and_launch_at_once)
{
    ckj_device *device;
    pthread_t threads[4];
    assert_ok(ckj_host_open("gfx942", true, &device, &error));
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, add_to_total, device), 0);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    device->ops->close(device);
    ck_assert_int_eq(total, 12800);
}

/* comgr brings an LLVM of its own. */
static char comgr[PATH_MAX];

START_TEST(runs_beside_another_llvm)
{
    int32_t out[64] = {0};
    ck_assert_ptr_nonnull(dlopen(comgr, RTLD_NOW | RTLD_GLOBAL));
    assert_ok(RUN(.a = out, .body = "store i32 %t.bytes, " GLOBAL " %a.t"));
    ck_assert_int_eq(out[63], 252);
}

void add_tests(TCase *tests)
{
    if (ckj_locate_library("libamd_comgr.so.3", comgr) ||
        ckj_locate_library("libamd_comgr.so.2", comgr))
        tcase_add_test(tests, runs_beside_another_llvm);
    tcase_add_test(tests, every_thread_of_the_grid_runs_once);
    tcase_add_test(tests, lanes_part_in_a_loop_and_meet_after_it);
    tcase_add_test(tests, a_wave_runs_in_lockstep);
    tcase_add_test(tests, barriers_match_by_count);
    tcase_add_test(tests, whole_wave_instructions_need_every_lane);
    tcase_add_loop_test(tests, computes_a_word, 0, COUNT_OF(words));
    tcase_add_test(tests, the_callers_rounding_mode_is_neither_used_nor_lost);
    tcase_add_test(tests, refuses_what_it_cannot_run);
    tcase_add_test(tests, threads_load_and_launch_at_once);
}
