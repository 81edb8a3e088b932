/* The tuning file. version-1.json stands for what users hold, and is never to be changed. The
 * tiles here are ones that the model does not consider, and the times are made up. */
#include "tests/plan/outline.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define VERSION_1 CKJ_SOURCE_DIR "/tests/plan/version-1.json"
#define HEAD "{\"format\": \"ck-jit tuning\", \"version\": 1, \"entries\": ["
#define ENTRY(problem) \
    "{\"target\": \"gfx942\", \"compute_units\": 304, \"problem\": \"gemm " problem "\"}"

static char path[512];

static const char *file_with(const char *text)
{
    snprintf(path, sizeof path, "%s/tuning.json", scratch_folder());
    FILE *file = fopen(path, "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return path;
}

static bool file_holds(const char *words)
{
    static char text[1 << 16];
    FILE *file = fopen(path, "r");
    ck_assert(file);
    text[fread(text, 1, sizeof text - 1, file)] = 0;
    fclose(file);
    return strstr(text, words);
}

static ckj_options reading(const char *file)
{
    return (ckj_options){.device = CKJ_DEVICE_NONE, .target = "gfx942", .tuning_file = file};
}

static int tile_m_with(ckj_options options, const char *problem)
{
    ckj_context *context = open_context(options);
    const ckj_plan plan = plan_of(context, "gemm %s", problem);
    ckj_context_destroy(context);
    return plan.tile_m;
}

static ckj_context *mock_gpu(void)
{
    use_mock_driver();
    return open_context((ckj_options){.device = CKJ_DEVICE_HIP, .compute_units = 304});
}

static ckj_status record(ckj_context *context, const char *text, int tile_m, ckj_error *error)
{
    ckj_gemm_case *problem = parse(text);
    const ckj_plan plan = {.tile_m = tile_m, .tile_n = 64, .tile_k = 32};
    const ckj_status status =
        ckj_tuning_record(context, path, &problem->desc, problem->args.m, &plan, 2.5, error);
    ckj_free(problem);
    return status;
}

START_TEST(version_1_serves_a_constant_m)
{
    ckj_context *context = open_context(reading(VERSION_1));
    const ckj_plan plan = plan_of(context, "gemm k=1024 n=4096 m=48 lda=1024 align=16");
    const ckj_plan_text printed = ckj_plan_print(&plan);
    ck_assert_str_eq(printed.text,
                     "tile=48x64x64 waves=1x4 mma=16 pipeline=memory stages=3 split_k=2");
    static const char *const others[] = {"m=47", "m=48 c=f32", "m=48 lda=1032", "m=48 split_k=1",
                                         "m=48 no_workspace=1"};
    for (size_t i = 0; i < COUNT_OF(others); i++)
        ck_assert_int_ne(plan_of(context, "gemm n=4096 k=1024 %s", others[i]).tile_m, 48);
    ckj_context_destroy(context);
}
END_TEST

START_TEST(version_1_serves_a_dynamic_m)
{
    ckj_context *context = open_context(reading(VERSION_1));
    const outline o = outline_of(context, "gemm dynamic=m n=4096 k=1024");
    ck_assert(plan_at(o, 40).tile_m == 48 && plan_at(o, 48).tile_m == 48);
    ck_assert(plan_at(o, 600).tile_m == 80 && plan_at(o, 1000).tile_m == 80);
    ck_assert(plan_at(o, 49).tile_m != 48 && plan_at(o, 1001).tile_m != 80);
    ckj_context_destroy(context);
}
END_TEST

START_TEST(entries_are_for_one_chip)
{
    const char *const problem = "m=48 n=4096 k=1024";
    ckj_options options = reading(NULL);
    setenv("CKJ_TUNING_FILE", VERSION_1, 1);
    ck_assert_int_eq(tile_m_with(options, problem), 48);
    ck_assert_int_ne(tile_m_with(reading(""), problem), 48);
    options.compute_units = 228;
    ck_assert_int_ne(tile_m_with(options, problem), 48);
    options.compute_units = 304, options.target = "gfx950";
    ck_assert_int_ne(tile_m_with(options, problem), 48);
    unsetenv("CKJ_TUNING_FILE");
}
END_TEST

START_TEST(a_plan_that_does_not_fit_or_is_not_invariant_is_passed_over)
{
    file_with(HEAD ENTRY("m=48 n=64 k=64 tile=512x512x512") "," ENTRY(
        "m=48 n=64 k=4096 batch_invariant=1 tile=48x64x64 split_k=4") "]}");
    ck_assert_int_le(tile_m_with(reading(path), "m=48 n=64 k=64"), 64);
    ck_assert_int_ne(tile_m_with(reading(path), "m=48 n=64 k=4096 batch_invariant=1"), 48);
}
END_TEST

START_TEST(a_tuned_split_keeps_the_workspace_bounded)
{
    static const char *const dynamic_sizes[] = {"m", "n", "m,n", "batch"};
    char text[512], problem_text[96];
    snprintf(problem_text, sizeof problem_text, "gemm m=48 n=64 k=4096 batch=2 dynamic=%s",
             dynamic_sizes[_i]);
    snprintf(text, sizeof text, HEAD ENTRY("%s tile=48x64x64 split_k=4") "]}",
             problem_text + strlen("gemm "));
    use_mock_comgr();
    ckj_context *context = open_context(reading(file_with(text)));
    ckj_gemm_case *problem = parse(problem_text);
    ckj_gemm *gemm = NULL;
    ckj_error error;
    assert_ok(ckj_gemm_prepare(context, &problem->desc, &gemm, &error));
    ck_assert_uint_lt(ckj_gemm_workspace_bytes(gemm), 1 << 30);
    ckj_gemm_release(gemm);
    ckj_free(problem);
    ckj_context_destroy(context);
}
END_TEST

START_TEST(entries_that_release_0_1_accepted_still_apply)
{
    file_with(HEAD ENTRY(
        "m=9 n=64 k=64 tile=80x64x32 waves=0x0 split_k=0 stages=0") ","
                                                                    "{\"target\": \"sm_80\", "
                                                                    "\"compute_units\": 128, "
                                                                    "\"problem\": \"gemm m=9 n=64 "
                                                                    "k=64 tile=48x64x32\"}]}");
    ckj_options options = reading(path);
    ck_assert_int_eq(tile_m_with(options, "m=9 n=64 k=64"), 80);
    options.target = "sm_89", options.compute_units = 128;
    ck_assert_int_eq(tile_m_with(options, "m=9 n=64 k=64"), 48);
}
END_TEST

START_TEST(files_as_editors_save_them_are_read)
{
    file_with("\xEF\xBB\xBF" HEAD "\r\n" ENTRY("m=9 n=64 k=64 tile=80x64x32") ",\r\n" ENTRY(
        "M=9  K=64 N=64 TILE=48x64x32") "]}\r\n\r\n");
    ck_assert_int_eq(tile_m_with(reading(path), "m=9 n=64 k=64"), 48);
    ck_assert_int_eq(tile_m_with(reading(file_with("\n")), "m=9 n=64 k=64"), 16);
}
END_TEST

static const char *const damaged[][2] = {
    {HEAD "\n\n{", "line 3"},
    {"{\"name\": \"something else\"}", "not a tuning file"},
    {"{\"format\": \"ck-jit tuning\", \"version\": 2}", "later release"},
    {"{\"format\": \"ck-jit tuning\", \"version\": 1}", "\"entries\""},
    {HEAD "{\"target\": \"gfx942\"}]}", "compute_units"},
    {HEAD ENTRY("m=1 n=1 k=1 tile=16x16x16") "," ENTRY("m=1 n=1 k=1 tyle=3") "]}", "entry 2"},
    {HEAD ENTRY("m=1 n=1 k=1") "]}", "needs a tile"},
    {"\xFF\xFE{", "UTF-16"},
    {HEAD "{\"target\": \"gfx924\", \"compute_units\": 304, \"problem\": \"\"}]}",
     "unknown target 'gfx924'"},
    {HEAD "{\"target\": \"MI300X\", \"compute_units\": 304, \"problem\": \"\"}]}",
     "unknown target 'MI300X'"},
};

START_TEST(a_damaged_file_is_named_and_never_overwritten)
{
    ckj_error error;
    ckj_context *context = NULL;
    const ckj_options options = reading(file_with(damaged[_i][0]));
    assert_fails(ckj_context_create(&options, &context, &error), CKJ_INVALID, damaged[_i][1]);
    ck_assert(strstr(error.message, path));
    context = mock_gpu();
    assert_fails(record(context, "gemm m=1 n=1 k=1", 48, &error), CKJ_INVALID, damaged[_i][1]);
    ck_assert(file_holds(damaged[_i][0]));
    ckj_context_destroy(context);
}
END_TEST

START_TEST(what_is_no_file_is_refused)
{
    ckj_error error;
    ckj_context *context = NULL;
    ckj_options options = reading(file_with(""));
    ck_assert_int_eq(truncate(path, 17 << 20), 0);
    assert_fails(ckj_context_create(&options, &context, &error), CKJ_INVALID, "16 MiB");
    unlink(path);
    assert_fails(ckj_context_create(&options, &context, &error), CKJ_IO_FAILED, "No such file");
    ck_assert_int_eq(mkfifo(path, 0600), 0);
    assert_fails(ckj_context_create(&options, &context, &error), CKJ_INVALID, "plain file");
}
END_TEST

START_TEST(recording_merges)
{
    ckj_error error;
    ckj_context *context = mock_gpu();
    file_with(HEAD "{\"target\": \"gfx9999\", \"compute_units\": 1, \"problem\": \"conv\"}],"
                   "\"note\": \"mine\"}");
    chmod(path, 0640);
    assert_ok(record(context, "gemm m=100 n=64 k=64 c=f16:col", 80, &error));
    assert_ok(record(context, "gemm m=200 n=64 k=64 c=f16:col", 112, &error));
    assert_ok(record(context, "gemm dynamic=m m=100 n=64 k=64 c=f16:col", 48, &error));
    ck_assert(file_holds("\"conv\"") && file_holds("\"mine\"") && !file_holds("80x64"));
    ck_assert_int_eq(tile_m_with(reading(path), "m=100 n=64 k=64 c=f16:col"), 48);
    ck_assert_int_eq(tile_m_with(reading(path), "m=200 n=64 k=64 c=f16:col"), 112);
    struct stat facts;
    ck_assert(stat(path, &facts) == 0 && (facts.st_mode & 0777) == 0640);
    ckj_context_destroy(context);
}
END_TEST

enum { WRITERS = 4, RECORDS = 15 };

[[noreturn]] static void record_many(int n)
{
    ckj_context *context = mock_gpu();
    int failures = 0;
    for (int m = 1; m <= RECORDS; m++) {
        char text[64];
        snprintf(text, sizeof text, "gemm m=%d n=%d k=64", m, n);
        failures += record(context, text, 32 + 16 * m, NULL) != CKJ_OK;
    }
    _exit(failures);
}

START_TEST(processes_that_share_a_file_lose_nothing)
{
    unlink(file_with(""));
    for (int n = 1; n <= WRITERS; n++)
        if (fork() == 0)
            record_many(n);
    for (int status = 0; wait(&status) > 0;)
        ck_assert_int_eq(status, 0);
    ckj_context *context = open_context(reading(path));
    for (int n = 1; n <= WRITERS; n++) {
        for (int m = 1; m <= RECORDS; m++)
            ck_assert_int_eq(plan_of(context, "gemm m=%d n=%d k=64", m, n).tile_m, 32 + 16 * m);
        ck_assert_uint_eq(outline_of(context, "gemm dynamic=m n=%d k=64", n).count, 6);
    }
    ckj_context_destroy(context);
}
END_TEST

START_TEST(only_a_gpu_may_record)
{
    ckj_error error;
    unlink(file_with(""));
    ckj_context *context = open_context(reading(""));
    assert_fails(record(context, "gemm m=1 n=1 k=1", 48, &error), CKJ_UNAVAILABLE, "needs a GPU");
    ck_assert_int_ne(access(path, F_OK), 0);
    ckj_context_destroy(context);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, version_1_serves_a_constant_m);
    tcase_add_test(tests, version_1_serves_a_dynamic_m);
    tcase_add_test(tests, entries_are_for_one_chip);
    tcase_add_test(tests, a_plan_that_does_not_fit_or_is_not_invariant_is_passed_over);
    tcase_add_loop_test(tests, a_tuned_split_keeps_the_workspace_bounded, 0, 4);
    tcase_add_test(tests, entries_that_release_0_1_accepted_still_apply);
    tcase_add_test(tests, files_as_editors_save_them_are_read);
    tcase_add_loop_test(tests, a_damaged_file_is_named_and_never_overwritten, 0, COUNT_OF(damaged));
    tcase_add_test(tests, what_is_no_file_is_refused);
    tcase_add_test(tests, recording_merges);
    tcase_add_test(tests, processes_that_share_a_file_lose_nothing);
    tcase_add_test(tests, only_a_gpu_may_record);
}
