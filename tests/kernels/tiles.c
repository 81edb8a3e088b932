/* Runs tile copies, and products of fragments. */
#include "tests/kernels/rig/rig.h"

enum { THREADS = 128, ROWS = 50, COLUMNS = 72, TOP = 3, LEFT = 8 };

static const ckj_copy_desc copies[] = {
    {.tile = {32, 64}, .cluster = {16, 8}, {0}, 1, 8, 1, 8},    /* even */
    {.tile = {32, 64}, .cluster = {16, 8}, {1, 0}, 1, 2, 1, 8}, /* of unlike widths */
    {.tile = {32, 64}, .cluster = {8, 16}, {0}, 1, 4, 0, 4},    /* transposing */
    {.tile = {32, 64}, .cluster = {16, 8}, {1, 0}, 0, 2, 1, 8}, /* read across the lines */
    {.tile = {21, 40}, .cluster = {5, 7}, {0}, 1, 4, 1, 4},     /* a ragged cluster */
    {.tile = {22, 40}, .cluster = {3, 6}, {1, 0}, 1, 4, 0, 2},  /* which transposes */
    {.tile = {2, 3}, .cluster = {8, 16}, {0}, 1, 1, 1, 1},      /* larger than its tile */
};

START_TEST(a_copy_moves_its_window_and_nothing_else)
{
    for (size_t n = 0; n < COUNT_OF(copies); n++) {
        start(targets[_i]);
        ckj_copy_desc desc = copies[n];
        desc.rank = 2;
        array *x = array_of("x", CKJ_F16, (int64_t)ROWS * COLUMNS, varied);
        array *y = array_of("y", CKJ_F32, x->count, unwritten);
        const ckj_view from = matrix_view(x->buffer, ROWS, COLUMNS);
        ckj_view to = matrix_view(y->buffer, COLUMNS, ROWS);
        to.descriptor = ckj_permute(to.descriptor, (int[]){1, 0});
        ckj_threads(b, THREADS);
        ckj_copy copy = ckj_copy_create(b, &desc);
        ckj_copy_read(copy, 0, &from, (ckj_index[]){fixed(TOP), fixed(LEFT)});
        ckj_copy_write(copy, 0, to, NULL, CKJ_SET);
        run();
        for (int i = 0; i < y->count; i++) {
            const int row = i % ROWS, column = i / ROWS;
            const bool inside = row < desc.tile[0] && column < desc.tile[1];
            assert_element(y, i,
                           inside ? varied((row + TOP) * COLUMNS + column + LEFT) : UNWRITTEN);
        }
    }
}

START_TEST(several_sources_are_combined_by_a_formula)
{
    start(targets[_i]);
    enum { HEIGHT = 16, WIDTH = 64, VALID_ROWS = 11 };
    array *x = array_of("x", CKJ_F16, (int64_t)VALID_ROWS * WIDTH, varied);
    array *by_column = array_of("by_column", CKJ_I8, WIDTH, small);
    array *by_row = array_of("by_row", CKJ_F32, HEIGHT, varied);
    array *y = array_of("y", CKJ_I32, (int64_t)HEIGHT * WIDTH, small);
    const ckj_index lengths[] = {fixed(HEIGHT), fixed(WIDTH)};
    const ckj_descriptor short_x = matrix_view(x->buffer, VALID_ROWS, WIDTH).descriptor;
    const ckj_view sources[] = {
        {x->buffer, ckj_pad(short_x, 0, fixed(0), fixed(HEIGHT - VALID_ROWS)), 5},
        {by_column->buffer, ckj_strided(b, 2, lengths, (ckj_index[]){fixed(0), fixed(1)}), 0},
        {by_row->buffer, ckj_strided(b, 2, lengths, (ckj_index[]){fixed(1), fixed(0)}), 0}};
    ckj_formula formula;
    assert_ok(ckj_formula_parse("x0 * x1 - x2 + 100000001", &formula, &error));
    ckj_threads(b, THREADS);
    ckj_copy copy = ckj_copy_create(
        b, &(ckj_copy_desc){
               2, {HEIGHT, WIDTH}, {8, 16}, {0}, 1, 4, 1, 4, .sources = 3, .formula = &formula});
    ckj_copy_read(copy, 0, sources, NULL);
    ckj_copy_write(copy, 0, matrix_view(y->buffer, HEIGHT, WIDTH), NULL, CKJ_ACCUMULATE);
    run();
    for (int i = 0; i < y->count; i++)
        assert_element(y, i,
                       small(i) + (i < x->count ? varied(i) : 5) * small(i % WIDTH) -
                           varied(i / WIDTH) + 100000001);
}

/* Two stages run ahead of the writes. The first windows prove wider than those in the loop, or with
 * an odd `_i` narrower. */
START_TEST(stages_carry_a_moving_window_round_a_loop)
{
    start(targets[_i / 2]);
    enum { TILE = 512, TRIPS = 3, WINDOWS = 2 * TRIPS, STEP = TILE - 3 };
    const int lead = _i % 2, step = lead ? TILE : STEP;
    array *x = array_of("x", CKJ_F16, (WINDOWS + 3L) * TILE, varied);
    array *y = array_of("y", CKJ_F16, (int64_t)WINDOWS * TILE, unwritten);
    const ckj_view from = {x->buffer, ckj_packed(b, 1, (ckj_index[]){fixed(x->count)}), 0};
    const ckj_view to = {y->buffer, ckj_packed(b, 1, (ckj_index[]){fixed(y->count)}), 0};
    ckj_threads(b, THREADS);
    ckj_copy copy = ckj_copy_create(
        b, &(ckj_copy_desc){1, {TILE}, {THREADS}, .read_width = 4, .write_width = 4, .stages = 2});
    for (int stage = 0; stage < 2; stage++)
        ckj_copy_read(copy, stage, &from, (ckj_index[]){fixed(stage * TILE + lead)});
    ckj_index trip = ckj_for(fixed(0), size_param("trips", TRIPS, TRIPS, 1));
    for (int stage = 0; stage < 2; stage++) {
        ckj_index window = ckj_addi(ckj_muli(trip, 2), stage);
        ckj_copy_write(copy, stage, to, (ckj_index[]){ckj_muli(window, TILE)}, CKJ_SET);
        ckj_copy_read(copy, stage, &from, (ckj_index[]){ckj_muli(ckj_addi(window, 2), step)});
    }
    ckj_end(b);
    run();
    for (int i = 0; i < y->count; i++)
        assert_element(y, i, varied(i < 2 * TILE ? i + lead : i / TILE * step + i % TILE));
}

/* The first window is one element over and over, and the second is not. */
START_TEST(a_stage_takes_windows_of_unlike_kinds)
{
    start(targets[_i]);
    enum { TILE = 512 };
    array *x = array_of("x", CKJ_F32, TILE, varied), *y = array_of("y", CKJ_F32, 2L * TILE, small);
    const ckj_view to = {y->buffer, ckj_packed(b, 1, (ckj_index[]){fixed(y->count)}), 0};
    ckj_threads(b, THREADS);
    ckj_copy copy = ckj_copy_create(
        b, &(ckj_copy_desc){1, {TILE}, {THREADS}, .read_width = 4, .write_width = 4});
    for (int64_t stride = 0; stride < 2; stride++) {
        const ckj_descriptor d =
            ckj_strided(b, 1, (ckj_index[]){fixed(TILE)}, (ckj_index[]){fixed(stride)});
        ckj_copy_read(copy, 0, &(ckj_view){x->buffer, d, 0}, NULL);
        ckj_copy_write(copy, 0, to, (ckj_index[]){fixed(stride * TILE)}, CKJ_SET);
    }
    run();
    for (int i = 0; i < y->count; i++)
        assert_element(y, i, varied(i < TILE ? 0 : i - TILE));
}

static const struct {
    const char *target;
    int width;
} direct[] = {{"gfx942", 2}, {"gfx950", 8}, {"sm_90", 8}};

START_TEST(a_direct_copy_fills_swizzled_lds)
{
    start_on_exact_target(direct[_i].target);
    enum { HEIGHT = 64, WIDTH = 64 };
    const int width = direct[_i].width;
    array *x = array_of("x", CKJ_F16, (int64_t)ROWS * COLUMNS, varied);
    array *y = array_of("y", CKJ_F16, (int64_t)HEIGHT * WIDTH, unwritten);
    ckj_view from = matrix_view(x->buffer, ROWS, COLUMNS);
    from.descriptor = ckj_pad(from.descriptor, 0, fixed(0), fixed(HEIGHT));
    const ckj_view tile = matrix_view(ckj_lds(b, "tile", CKJ_F16, y->count, true), HEIGHT, WIDTH);
    ckj_threads(b, THREADS);
    const ckj_copy_desc in = {
        2, {HEIGHT, WIDTH},     {THREADS * width / WIDTH, WIDTH / width}, {0}, 1, width,
        1, .write_width = width};
    ckj_copy_direct(ckj_copy_create(b, &in), from, (ckj_index[]){fixed(TOP), fixed(LEFT)}, tile);
    ckj_await(tile.buffer);
    ckj_barrier(b);
    ckj_copy out = ckj_copy_create(
        b, &(ckj_copy_desc){2, {HEIGHT, WIDTH}, {64, 2}, {1, 0}, 1, 8, 1, .write_width = 8});
    ckj_copy_read(out, 0, &tile, NULL);
    ckj_copy_write(out, 0, matrix_view(y->buffer, HEIGHT, WIDTH), NULL, CKJ_SET);
    run();
    for (int i = 0; i < y->count; i++) {
        const int row = i / WIDTH + TOP;
        assert_element(y, i, row < ROWS ? varied(row * COLUMNS + i % WIDTH + LEFT) : 0);
    }
}

static const struct {
    const char *target;
    ckj_type type;
    int edge;
} products[] = {{"gfx908", CKJ_BF16, 32},     {"gfx90a", CKJ_F64, 16},  {"gfx942", CKJ_F16, 16},
                {"gfx942", CKJ_F16, 32},      {"gfx942", CKJ_I8, 32},   {"gfx942", CKJ_F32, 16},
                {"gfx942", CKJ_E4M3FNUZ, 16}, {"gfx950", CKJ_BF16, 16}, {"gfx950", CKJ_E4M3, 32},
                {"gfx1030", CKJ_F16, 16},     {"gfx1100", CKJ_F16, 16}, {"gfx1100", CKJ_I8, 16},
                {"gfx1100", CKJ_F32, 16},     {"gfx1201", CKJ_F16, 16}, {"sm_90", CKJ_BF16, 16},
                {"sm_90", CKJ_I8, 16}};

static double shifted(int64_t i)
{
    return small(i + 31);
}

/* Each of two waves adds a tile of A times B to a tile of C, which it first reads as a fragment. */
START_TEST(fragments_multiply_as_matrices)
{
    start_on_exact_target(products[_i].target);
    const ckj_type type = products[_i].type;
    ckj_matrix_op op = ckj_matrix_find(b, type, type, products[_i].edge);
    const int64_t n = products[_i].edge, m = 2 * n, depth = ckj_matrix_depth(op), k = 3 * depth;
    array *x = array_of("x", type, m * k, small), *w = array_of("w", type, k * n, shifted);
    array *y = array_of("y", ckj_value_type(ckj_fragment_zero(b, op)), m * n, varied);
    const ckj_view a = matrix_view(x->buffer, m, k), c = matrix_view(y->buffer, m, n);
    ckj_view bt = matrix_view(w->buffer, k, n);
    bt.descriptor = ckj_permute(bt.descriptor, (int[]){1, 0});

    ckj_threads(b, 2 * ckj_wave_size(b));
    ckj_index row = ckj_muli(ckj_wave(b), n), zero = fixed(0);
    ckj_value sum = ckj_variable(ckj_fragment_read(op, CKJ_C, c, row, zero));
    ckj_index first = ckj_muli(ckj_for(zero, fixed(3)), depth);
    ckj_assign(sum, ckj_multiply(op, ckj_fragment_read(op, CKJ_A, a, row, first),
                                 ckj_fragment_read(op, CKJ_B, bt, zero, first), sum));
    ckj_end(b);
    ckj_fragment_write(op, c, row, zero, sum, CKJ_SET);
    run();
    for (int64_t i = 0; i < y->count; i++) {
        double expected = varied(i);
        for (int64_t j = 0; j < k; j++)
            expected += small(i / n * k + j) * shifted(j * n + i % n);
        ck_assert_double_eq_tol(at(y, i), expected, 0.01);
    }
}

static double make_subnormal_f16(int64_t i)
{
    return small(i) * 0x1p-24;
}

START_TEST(a_product_flushes_subnormals_only_on_request)
{
    const bool may_flush = _i;
    start_on_exact_target("gfx90a");
    ckj_matrix_op op = ckj_matrix_find(b, CKJ_F16, CKJ_F16, 16);
    const int64_t k = ckj_matrix_depth(op);
    array *x = array_of("x", CKJ_F16, 16 * k, make_subnormal_f16),
          *w = array_of("w", CKJ_F16, 16 * k, shifted);
    array *y = array_of("y", CKJ_F32, 16L * 16, unwritten);
    ckj_threads(b, ckj_wave_size(b));
    ckj_index zero = fixed(0);
    ckj_value product = (may_flush ? ckj_multiply_flushing : ckj_multiply)(
        op, ckj_fragment_read(op, CKJ_A, matrix_view(x->buffer, 16, k), zero, zero),
        ckj_fragment_read(op, CKJ_B, matrix_view(w->buffer, 16, k), zero, zero),
        ckj_fragment_zero(b, op));
    ckj_fragment_write(op, matrix_view(y->buffer, 16, 16), zero, zero, product, CKJ_SET);
    run();
    for (int64_t i = 0; i < y->count; i++) {
        double expected = 0;
        for (int64_t j = 0; j < k && !may_flush; j++)
            expected += make_subnormal_f16(i / 16 * k + j) * shifted(i % 16 * k + j);
        assert_element(y, i, expected);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_product_flushes_subnormals_only_on_request, 0, 2);
    tcase_add_loop_test(tests, a_copy_moves_its_window_and_nothing_else, 0, MAIN_TARGETS);
    tcase_add_loop_test(tests, several_sources_are_combined_by_a_formula, 0, MAIN_TARGETS);
    tcase_add_loop_test(tests, stages_carry_a_moving_window_round_a_loop, 0, 2 * MAIN_TARGETS);
    tcase_add_loop_test(tests, a_stage_takes_windows_of_unlike_kinds, 0, MAIN_TARGETS);
    tcase_add_loop_test(tests, a_direct_copy_fills_swizzled_lds, 0, COUNT_OF(direct));
    tcase_add_loop_test(tests, fragments_multiply_as_matrices, 0, COUNT_OF(products));
}
