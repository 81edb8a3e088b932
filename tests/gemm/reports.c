/* Faults that users have reported in other GEMM libraries, each as a small input of our own. */
#include "tests/gemm/rig/rig.h"
#include "tests/support/runtime.h"

#include <math.h>
#include <sys/mman.h>
#include <unistd.h>

static ckj_error error;
static const char *const families[] = {"gfx942", "gfx1100"};
static const char *const orders[] = {"row", "col"};

START_TEST(odd_k_with_split_k)
{
    for (int m = 1; m <= 3; m += 2)
        assert_right(
            rig_open(host(families[_i]), "gemm m=%d n=40 k=1001 b=f16:row split_k=16 align=16", m));
    assert_right(rig_open(host(families[_i]), "gemm m=3 n=40 k=70 b=f16:row split_k=16 align=16"));
}

START_TEST(padding_after_a_k_tail_never_reaches_the_result)
{
    assert_right(rig_open(host(families[_i / 4]),
                          "gemm m=128 n=128 k=133 a=f16:%s b=f16:%s lda=144 ldb=144 align=16",
                          orders[_i % 2], orders[_i / 2 % 2]));
}

START_TEST(output_past_2_gib)
{
    assert_right(rig_open(host(families[_i]),
                          "gemm m=257 n=64 k=128 a=bf16 b=bf16 c=bf16 ldc=4194304 align=16"));
}

START_TEST(input_past_2_to_the_31_elements)
{
    static const char *const cases[] = {
        "m=513 lda=4194304 align=16",
        "m=513 lda=4194304 dynamic=m,lda",
        "m=33 batch=2 stride_a=4294967296 align=16",
        "m=33 batch=2 stride_b=4294967296 dynamic=stride_b",
    };
    assert_right(rig_open(host("gfx942"), "gemm n=24 k=64 a=bf16 b=bf16 c=bf16 %s", cases[_i]));
}

static void *ending_at_an_unmapped_page(const tensor *t)
{
    const size_t page = getpagesize(), size = round_up((int64_t)t->bytes, (int64_t)page);
    char *start =
        mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(start != MAP_FAILED && mprotect(start + size, page, PROT_NONE) == 0);
    return memcpy(start + size - t->bytes, t->host, t->bytes);
}

START_TEST(nothing_is_read_past_the_end)
{
    rig *r =
        rig_open(host(families[_i]), "gemm m=1 n=1536 k=128 a=bf16 b=bf16 c=bf16 no_workspace=1");
    assert_right(r);
    tensor *t = r->o.tensors;
    const ckj_gemm_args args = {.a = ending_at_an_unmapped_page(&t[TENSOR_A]),
                                .b = ending_at_an_unmapped_page(&t[TENSOR_B]),
                                .c = ending_at_an_unmapped_page(&t[TENSOR_C])};
    ckj_gemm *gemm = NULL;
    assert_ok(ckj_gemm_prepare(r->o.context, &r->problem->desc, &gemm, &error));
    assert_ok(ckj_gemm_launch(gemm, &args, NULL, &error));
    ck_assert_mem_eq(args.c, t[TENSOR_C].device, t[TENSOR_C].bytes);
    ckj_gemm_release(gemm);
}

START_TEST(split_k_keeps_no_state)
{
    rig *r = rig_open(host(families[_i]), "gemm m=20 n=40 k=512 c=f32 split_k=4 align=16");
    assert_ok(operands_upload(&r->o, &error));
    assert_ok(trial_run(&r->o, (trial_options){.repeat = 1}, &r->trial, &error));
    ck_assert_str_eq(r->trial.verdict.fault, "");
}

/* The two splits sum to 257, which bf16 cannot hold, and -256. */
START_TEST(split_k_rounds_once)
{
    rig *r = rig_open(host(families[_i]),
                      "gemm m=1 n=16 k=1024 a=bf16 b=bf16 c=bf16 split_k=2 align=16");
    rig_fill(r, TENSOR_A, 0);
    rig_fill(r, TENSOR_B, 1);
    number_put(CKJ_BF16, r->o.tensors[TENSOR_A].host, 0, 256);
    number_put(CKJ_BF16, r->o.tensors[TENSOR_A].host, 1, 1);
    number_put(CKJ_BF16, r->o.tensors[TENSOR_A].host, 1023, -256);
    assert_all(r, 1);
}

START_TEST(fp8_encodings_are_not_confused)
{
    for (int fnuz = 0; fnuz < 2; fnuz++) {
        const char *type = fnuz ? "e4m3fnuz" : "e4m3";
        rig *r = rig_open(host(ckj_target_name(_i)), "gemm m=16 n=16 k=32 a=%s b=%s c=f32 align=16",
                          type, type);
        tensor_set_bytes(&r->o.tensors[TENSOR_A], 0x38);
        tensor_set_bytes(&r->o.tensors[TENSOR_B], 0x38);
        assert_all(r, fnuz ? 8 : 32);
    }
}

START_TEST(beta_0_never_reads_c)
{
    static const char *const variants[] = {"", "dynamic=beta", "split_k=2",
                                           "split_k=2 atomic_split=1",
                                           "split_k=2 atomic_split=1 dynamic=beta"};
    rig *r = rig_open(host("gfx942"), "gemm m=17 n=19 k=23 align=16 %s", variants[_i]);
    ck_assert(isnan(tensor_get(&r->o.tensors[TENSOR_C], 0, 16, 18)));
    assert_right(r);
}

START_TEST(k_0_gives_beta_times_c)
{
    rig *r = rig_open(host("gfx942"), "gemm m=17 n=19 k=0 beta=2 %s", _i ? "dynamic=k" : "");
    rig_fill(r, TENSOR_C, 1.5);
    assert_all(r, 3);
}

START_TEST(int4_zero_points_are_subtracted)
{
    rig *r = rig_open(host("gfx942"), "gemm m=3 n=20 k=256 b=u4 c=f32 group=%d zeros=1 align=16",
                      32 << _i);
    rig_fill(r, TENSOR_A, 1.0 / 256);
    rig_fill(r, TENSOR_B, 0);
    rig_fill(r, TENSOR_ZERO_B, 15);
    rig_fill(r, TENSOR_SCALE_B, 0.5);
    assert_all(r, -7.5);
}

static ckj_gemm *prepare(ckj_context *context, const char *text)
{
    ckj_gemm_case *problem = NULL;
    ckj_gemm *gemm = NULL;
    assert_ok(ckj_gemm_parse(text, &problem, &error));
    assert_ok(ckj_gemm_prepare(context, &problem->desc, &gemm, &error));
    ckj_free(problem);
    return gemm;
}

START_TEST(m_0_launches_nothing)
{
    const mock_state *mock = use_mock_driver();
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_HIP});
    ckj_gemm *gemm =
        prepare(context, _i ? "gemm n=19 k=23 dynamic=m tile=32x32x32" : "gemm m=0 n=19 k=23");
    assert_ok(ckj_gemm_launch(gemm, &(ckj_gemm_args){0}, NULL, &error));
    ck_assert_int_eq(mock->launches, 0);
    ckj_gemm_release(gemm);
    ckj_context_destroy(context);
}

START_TEST(the_first_launch_only_enqueues)
{
    mock_state *mock = use_mock_driver();
    ckj_context *context = open_context((ckj_options){.device = CKJ_DEVICE_HIP});
    ckj_gemm *gemm = prepare(context, "gemm m=8 n=64 k=512 split_k=2");
    static alignas(16) char input[1 << 17], c[1 << 10], workspace[1 << 16];
    ckj_gemm_args args = {.a = input,
                          .b = input,
                          .c = c,
                          .workspace = workspace,
                          .workspace_bytes = ckj_gemm_workspace_bytes(gemm)};
    mock->capturing = true;
    assert_ok(ckj_gemm_launch(gemm, &args, &args, &error));
    ck_assert_int_eq(mock->launches, 2);
    args.a = input + 2;
    assert_ok(ckj_gemm_launch(gemm, &args, &args, &error));
    ck_assert(mock->launches == 3 && mock->last.stream == &args);
    mock->capturing = false;
    ckj_gemm_release(gemm);
    ckj_context_destroy(context);
}

START_TEST(less_common_chips_get_a_kernel)
{
    static const char *const chips[] = {"gfx1030", "gfx1036", "gfx1103", "gfx942:sramecc+:xnack-"};
    static const char text[] = "gemm m=33 n=47 k=65 align=16";
    ckj_context *context = open_context((ckj_options){CKJ_DEVICE_NONE, .target = chips[_i]});
    ckj_gemm_release(prepare(context, text));
    ckj_context_destroy(context);
    assert_right(rig_open(host(chips[_i]), text));
}

START_TEST(a_made_up_chip_gets_the_list_of_targets)
{
    ckj_context *context = NULL;
    assert_fails(ckj_context_create(&(ckj_options){.target = "gfx1999"}, &context, &error),
                 CKJ_INVALID, "gfx942");
}

void add_tests(TCase *tests)
{
    int targets = 0;
    while (ckj_target_name(targets))
        targets++;
    tcase_add_loop_test(tests, odd_k_with_split_k, 0, 2);
    tcase_add_loop_test(tests, padding_after_a_k_tail_never_reaches_the_result, 0, 8);
    tcase_add_loop_test(tests, output_past_2_gib, 0, 2);
    tcase_add_loop_test(tests, input_past_2_to_the_31_elements, 0, 4);
    tcase_add_loop_test(tests, nothing_is_read_past_the_end, 0, 2);
    tcase_add_loop_test(tests, split_k_keeps_no_state, 0, 2);
    tcase_add_loop_test(tests, split_k_rounds_once, 0, 2);
    tcase_add_loop_test(tests, fp8_encodings_are_not_confused, 0, targets);
    tcase_add_loop_test(tests, beta_0_never_reads_c, 0, 5);
    tcase_add_loop_test(tests, k_0_gives_beta_times_c, 0, 2);
    tcase_add_loop_test(tests, int4_zero_points_are_subtracted, 0, 3);
    tcase_add_loop_test(tests, m_0_launches_nothing, 0, 2);
    tcase_add_test(tests, the_first_launch_only_enqueues);
    tcase_add_loop_test(tests, less_common_chips_get_a_kernel, 0, 4);
    tcase_add_test(tests, a_made_up_chip_gets_the_list_of_targets);
}
