/* GEMM over a caller's views, and the fused complex GEMM against four real ones. */
#include "ir/kernel.h"
#include "tests/kernels/rig/rig.h"

static double shifted(int64_t i)
{
    return small(i + 31);
}

static void pass_array(const array *x)
{
    pass((ckj_arg){.pointer = x->device});
}

/* A matrix in which the index of each pair of rows is cut in two, and the halves change places. */
static ckj_view shuffled(const array *x, ckj_index rows, ckj_index columns)
{
    const ckj_descriptor d = ckj_packed(b, 3, (ckj_index[]){fixed(2), ckj_divi(rows, 2), columns});
    return (ckj_view){x->buffer, ckj_merge(ckj_permute(d, (int[]){1, 0, 2}), 0, 2), 0};
}

static int64_t place_of(bool is_shuffled, int64_t row, int64_t rows, int64_t column,
                        int64_t columns)
{
    return (is_shuffled ? row % 2 * (rows / 2) + row / 2 : row) * columns + column;
}

/* Bit i of `given` says whether matrix i has a view. A size that a view gives is a run-time one. */
START_TEST(any_of_the_matrices_may_be_a_view)
{
    enum { M = 70, N = 38, K = 86 };
    const int given = 1 + _i % 7;
    start(targets[_i % MAIN_TARGETS]);
    array *x = array_of(given & 1 ? "x" : NULL, CKJ_F16, (int64_t)M * K, small);
    array *w = array_of(given & 2 ? "w" : NULL, CKJ_F16, (int64_t)K * N, shifted);
    array *y = array_of(given & 4 ? "y" : NULL, CKJ_F32, (int64_t)M * N, varied);
    ckj_index m = size_param("rows", M, 128, 2), n = size_param("columns", N, 64, 1);
    ckj_index k = size_param("depth", K, 1000, 2);
    const ckj_gemm_views views = {given & 1 ? shuffled(x, m, k) : (ckj_view){0},
                                  given & 2 ? shuffled(w, k, n) : (ckj_view){0},
                                  given & 4 ? shuffled(y, m, n) : (ckj_view){0}};
    const ckj_gemm_desc desc = {M,
                                N,
                                K,
                                .a.type = CKJ_F16,
                                .b.type = CKJ_F16,
                                .c.type = CKJ_F32,
                                .alpha.re = 2,
                                .beta.re = -1};
    ckj_gemm_emit(context, b, &desc, &views);
    for (int i = 0; i < 3; i++)
        if (!(given >> i & 1))
            pass_array((array *[]){x, w, y}[i]);
    run();
    for (int i = 0; i < M * N; i++) {
        double sum = 0;
        for (int j = 0; j < K; j++)
            sum += at(x, place_of(given & 1, i / N, M, j, K)) *
                   at(w, place_of(given & 2, j, K, i % N, N));
        const int64_t place = place_of(given & 4, i / N, M, i % N, N);
        ck_assert_double_eq_tol(at(y, place), 2 * sum - varied(place), 0.01);
    }
}

/* C[g][p][n][q] = sum over r and s of A[g][r][p][q][s] B[s][n][r], plus a D laid out like C. */
START_TEST(a_batched_contraction_needs_no_kernel)
{
    enum { G = 3, P = 5, Q = 9, N = 20, R = 7, S = 8 };
    start(targets[_i]);
    array *x = array_of("x", CKJ_BF16, (int64_t)G * R * P * Q * S, small);
    array *w = array_of("w", CKJ_BF16, (int64_t)S * N * R, shifted);
    array *y = array_of("y", CKJ_F32, (int64_t)G * P * N * Q, unwritten);
    ckj_index g = size_param("g", G, 1 << 20, 1);
    ckj_descriptor a = ckj_packed(b, 5, (ckj_index[]){g, fixed(R), fixed(P), fixed(Q), fixed(S)});
    a = ckj_merge(ckj_merge(ckj_permute(a, (int[]){0, 2, 3, 1, 4}), 3, 2), 1, 2);
    ckj_descriptor bt = ckj_packed(b, 3, (ckj_index[]){fixed(S), fixed(N), fixed(R)});
    bt = ckj_merge(ckj_permute(bt, (int[]){2, 0, 1}), 0, 2);
    ckj_descriptor c = ckj_packed(b, 4, (ckj_index[]){g, fixed(P), fixed(N), fixed(Q)});
    c = ckj_merge(ckj_permute(c, (int[]){0, 1, 3, 2}), 1, 2);
    ckj_formula epilogue;
    assert_ok(ckj_formula_parse("x0 + x1", &epilogue, &error));
    const ckj_gemm_desc desc = {
        .c.order = CKJ_COL_MAJOR, .epilogue = &epilogue, .d = &(ckj_d_tensor){0}, .d_count = 1};
    ckj_gemm_emit(context, b, &desc,
                  &(ckj_gemm_views){{x->buffer, a, 0}, {w->buffer, bt, 0}, {y->buffer, c, 0}});
    pass_array(array_of(NULL, CKJ_F32, y->count, varied));
    run();
    for (int i = 0; i < y->count; i++) {
        const int q = i % Q, n = i / Q % N, p = i / Q / N % P, batch = i / Q / N / P;
        double sum = varied(i);
        for (int j = 0; j < R * S; j++)
            sum += at(x, (((batch * R + j / S) * P + p) * Q + q) * S + j % S) *
                   at(w, (j % S * N + n) * R + j / S);
        ck_assert_double_eq_tol(at(y, i), sum, 0.01);
    }
}

/* The operands have one element, so the sanitizer sees any read of them. */
START_TEST(a_size_may_be_zero_at_launch)
{
    start(targets[_i / 3]);
    const int empty = _i % 3;
    array *x = array_of("x", CKJ_F16, 1, small), *y = array_of("y", CKJ_F32, 64, unwritten);
    ckj_index m = size_param("rows", empty == 0 ? 0 : 8, 64, 1);
    ckj_index n = size_param("columns", empty == 1 ? 0 : 8, 64, 1);
    ckj_index k = size_param("depth", empty == 2 ? 0 : 8, 64, 1);
    ckj_gemm_emit(context, b, &(ckj_gemm_desc){0},
                  &(ckj_gemm_views){{x->buffer, ckj_packed(b, 2, (ckj_index[]){m, k}), 0},
                                    {x->buffer, ckj_packed(b, 2, (ckj_index[]){k, n}), 0},
                                    {y->buffer, ckj_packed(b, 2, (ckj_index[]){m, n}), 0}});
    run();
    for (int i = 0; i < y->count; i++)
        assert_element(y, i, empty == 2 ? 0 : UNWRITTEN);
}

/* As docs/kernels.md gives them. */
static double get_min_i8(int64_t i)
{
    (void)i;
    return INT8_MIN;
}

START_TEST(an_emitted_sum_of_i8_does_not_wrap)
{
    enum { K = 1 << 17 };
    start("gfx942");
    array *x = array_of("x", CKJ_I8, K, get_min_i8), *y = array_of("y", CKJ_F32, 1, unwritten);
    ckj_index k = size_param("depth", K, 1 << 20, 16);
    const ckj_gemm_views views = {{x->buffer, ckj_packed(b, 2, (ckj_index[]){fixed(1), k}), 0},
                                  {x->buffer, ckj_packed(b, 2, (ckj_index[]){k, fixed(1)}), 0},
                                  matrix_view(y->buffer, 1, 1)};
    ckj_gemm_emit(context, b, &(ckj_gemm_desc){}, &views);
    run();
    assert_element(y, 0, 0x1p31);
}

START_TEST(the_gemms_own_parameters_follow_in_order)
{
    static const char *const names[] = {"x",        "n",    "batch",   "b",       "ldb",
                                        "stride_b", "c",    "ldc",     "scale_a", "scale_b",
                                        "alpha",    "beta", "reads_c", "d0",      "d1"};
    start_on_host("gfx942");
    ckj_formula epilogue;
    assert_ok(ckj_formula_parse("x0 + x1 * x2", &epilogue, &error));
    const ckj_gemm_desc desc = {.n = CKJ_DYNAMIC,
                                .batch = CKJ_DYNAMIC,
                                .b = {CKJ_F16, CKJ_COL_MAJOR, CKJ_DYNAMIC, CKJ_DYNAMIC},
                                .c = {CKJ_F16, .ld = CKJ_DYNAMIC},
                                .alpha.kind = CKJ_SCALAR_DYNAMIC,
                                .beta.kind = CKJ_SCALAR_DYNAMIC,
                                .scale = CKJ_SCALE_ROWCOL,
                                .epilogue = &epilogue,
                                .d = (ckj_d_tensor[2]){{0}},
                                .d_count = 2};
    ckj_gemm_emit(context, b, &desc,
                  &(ckj_gemm_views){.a = matrix_view(ckj_global(b, "x", CKJ_F16, 16), 64, 64)});
    assert_ok(ckj_builder_status(b, &error));
    ck_assert_int_eq(b->signature->param_count, COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        ck_assert_str_eq(b->signature->params[i].name, names[i]);
}

static ckj_gemm_desc desc;
static ckj_gemm_views views;

static void set_up(void)
{
    start_on_host("gfx942");
    desc = (ckj_gemm_desc){0};
    ckj_buffer x = ckj_global(b, "x", CKJ_F16, 16);
    views = (ckj_gemm_views){matrix_view(x, 8, 16), matrix_view(x, 16, 24), matrix_view(x, 8, 24)};
}

#define REFUSED(words, ...)                   \
    set_up();                                 \
    __VA_ARGS__;                              \
    ckj_gemm_emit(context, b, &desc, &views); \
    assert_fails(ckj_builder_status(b, &error), CKJ_INVALID, words)

static ckj_descriptor with_rows(ckj_index rows)
{
    return ckj_packed(b, 2, (ckj_index[]){rows, fixed(16)});
}

START_TEST(faults_are_named)
{
    start_on_host("gfx942");
    REFUSED("B's k is 15, but an earlier view's is 16",
            views.b = matrix_view(views.b.buffer, 15, 24));
    REFUSED("C's m is 8, but an earlier view's is rows",
            views.a.descriptor = with_rows(ckj_size(b, "rows", 0, 8, 1)));
    REFUSED("could pass the limit",
            views.a.descriptor = with_rows(ckj_size(b, "r", 0, 1L << 31, 1)));
    REFUSED("may only depend on parameters", views.a.descriptor = with_rows(ckj_lane(b)));
    REFUSED("A has rank 1", views.a.descriptor = ckj_merge(views.a.descriptor, 0, 2));
    REFUSED("B needs a buffer and a descriptor", views.b.buffer = NULL);
    REFUSED("A must be in global memory", views.a.buffer = ckj_lds(b, "l", CKJ_F16, 128, false));
    REFUSED("have no fill", views.a.fill = 1);
    REFUSED("C's buffer holds f16", desc.c.type = CKJ_F32);
    REFUSED("takes no ld", desc.a.ld = 32);
    REFUSED("the description's n is 25, the views' 24", desc.n = 25);
    REFUSED("i8", views.b.buffer = ckj_global(b, "w", CKJ_I8, 16));
    REFUSED("cannot split K", desc.plan.split_k = 2);
    REFUSED("complex numbers", desc.complex_storage = CKJ_PLANAR);
    REFUSED("a pre-shuffled B", desc.preshuffle = CKJ_TILE_MAJOR);
    REFUSED("unless C's has rank 3", desc.batch = 2);
    REFUSED("sets the threads", ckj_threads(b, 64));
    REFUSED("a context for gfx942", ckj_gemm_emit(NULL, b, &desc, &views));
}

/* ---- Complex GEMM ---- */

static int count_loads(ckj_gemm_desc problem, int *scratch_bytes, const char *target)
{
    ckj_context *compiler = NULL;
    ckj_builder *builder = NULL;
    ckj_report *report = NULL;
    assert_ok(
        ckj_context_create(&(ckj_options){CKJ_DEVICE_NONE, .target = target}, &compiler, &error));
    assert_ok(ckj_gemm_build(compiler, &problem, 0, &builder, &error));
    assert_ok(ckj_report_make(compiler, builder, &report, &error));
    ck_assert_int_eq(report->hot_loop.mix[CKJ_KIND_VMEM] % report->hot_loop.k_tiles, 0);
    const int loads = report->hot_loop.mix[CKJ_KIND_VMEM] / report->hot_loop.k_tiles;
    *scratch_bytes = report->scratch_bytes;
    ckj_builder_destroy(builder);
    ckj_context_destroy(compiler);
    return loads;
}

START_TEST(the_fused_complex_gemm_loads_half_as_much_and_does_not_spill)
{
    static const struct {
        const char *target;
        ckj_type type;
        ckj_plan plan;
    } cases[] = {{"gfx942", CKJ_F16, {128, 128, 32, 2, 2, 16, .split_k = 1, .pipeline = "v3"}},
                 {"gfx942", CKJ_F32, {64, 64, 16, 2, 2, 16, .split_k = 1, .pipeline = "v3"}},
                 {"gfx1100", CKJ_F16, {64, 32, 32, 2, 2, 16, .split_k = 1, .pipeline = "v3"}}};
    const ckj_type type = cases[_i].type;
    ckj_gemm_desc problem = {4096,
                             4096,
                             4096,
                             .a.type = type,
                             .b = {type, .order = CKJ_COL_MAJOR},
                             .c.type = type,
                             .align = 16,
                             .plan = cases[_i].plan};
    int scratch_bytes = 0;
    const int of_one_real = count_loads(problem, &scratch_bytes, cases[_i].target);
    problem.complex_storage = CKJ_PLANAR;
    const int fused = count_loads(problem, &scratch_bytes, cases[_i].target);
    ck_assert_int_gt(fused, 0);
    ck_assert_int_le(2L * fused, 4L * of_one_real);
    ck_assert_int_eq(scratch_bytes, 0);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, any_of_the_matrices_may_be_a_view, 0, 7 * MAIN_TARGETS);
    tcase_add_loop_test(tests, a_batched_contraction_needs_no_kernel, 0, TARGETS);
    tcase_add_loop_test(tests, a_size_may_be_zero_at_launch, 0, 3 * MAIN_TARGETS);
    tcase_add_test(tests, an_emitted_sum_of_i8_does_not_wrap);
    tcase_add_test(tests, the_gemms_own_parameters_follow_in_order);
    tcase_add_test(tests, faults_are_named);
    tcase_add_loop_test(tests, the_fused_complex_gemm_loads_half_as_much_and_does_not_spill, 0, 3);
}
