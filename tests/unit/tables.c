/* The hardware tables are consistent in themselves. */
#include "ir/kernel.h"
#include "tests/support/test.h"

static const ckj_target *target_at(int index)
{
    const ckj_target *target;
    ckj_error error = {0};
    assert_ok(ckj_target_find(ckj_target_name((size_t)index), &target, &error));
    return target;
}

/* How many times the wave holds each element of the tile, which must be the same for all. */
static int copies_held(const ckj_mma *mma, const ckj_fragment_layout *layout, int lanes, int rows,
                       int columns)
{
    int held[32][128] = {0};
    for (int lane = 0; lane < lanes; lane++) {
        for (int e = 0; e < ckj_fragment_elements(layout); e++) {
            const int row = ckj_bits_value(layout->row, lane, e);
            const int column = ckj_bits_value(layout->col, lane, e);
            if (row >= rows || column >= columns)
                ck_abort_msg("%s: lane %d holds (%d, %d)", mma->intrinsic, lane, row, column);
            held[row][column]++;
        }
    }
    for (int i = 0; i < rows * columns; i++)
        if (held[i / columns][i % columns] != held[0][0])
            ck_abort_msg("%s covers its tile unevenly", mma->intrinsic);
    return held[0][0];
}

/* gfx11 wants its operands in both halves of the wave, and without a matrix unit each lane needs
 * its own copy of whatever it multiplies. */
START_TEST(each_fragment_layout_covers_its_tile_once)
{
    const ckj_target *target = target_at(_i);
    const int lanes = target->family->wave_size;
    const ckj_mma *mma;
    for (size_t i = 0; (mma = ckj_target_mma(target, i)); i++) {
        const int a = copies_held(mma, mma->a, lanes, mma->m, mma->k);
        const int b = copies_held(mma, mma->b, lanes, mma->n, mma->k);
        const int copies = strncmp(target->name, "gfx11", 5) == 0 ? 2 : 1;
        ck_assert_int_eq(copies_held(mma, mma->c, lanes, mma->m, mma->n), 1);
        if (mma->form >= CKJ_MMA_DOT)
            ck_assert_int_eq((intmax_t)a * b, lanes);
        else
            ck_assert_msg(a == copies && b == copies, "%s: %d, %d", mma->intrinsic, a, b);
    }
}
END_TEST

START_TEST(a_layout_as_an_expression_has_the_same_values)
{
    const ckj_target *target = target_at(_i);
    ckj_builder *b = ckj_builder_create(target->name, "k");
    const ckj_fragment_layout *layout = ckj_target_mma(target, 0)->c;
    const int elements = ckj_fragment_elements(layout);
    ckj_index element = ckj_size(b, "e", 0, elements - 1, 1);
    ckj_index row = ckj_bits_index(layout->row, b->lane, element);
    for (int i = 0; i < target->family->wave_size * elements; i++) {
        const ckj_binding at[] = {{b->lane, i / elements}, {element, i % elements}};
        ck_assert_int_eq(ckj_sample(row, at, 2),
                         ckj_bits_value(layout->row, i / elements, i % elements));
    }
    ckj_builder_destroy(b);
}
END_TEST

static void check_groups(const ckj_lane_groups *groups, int bytes)
{
    uint32_t seen = 0;
    for (size_t g = 0; g < COUNT_OF(groups->groups); g++) {
        ck_assert_uint_eq(seen & groups->groups[g], 0);
        ck_assert_int_le((intmax_t)__builtin_popcount(groups->groups[g]) * bytes / 4,
                         groups->banks);
        seen |= groups->groups[g];
    }
    ck_assert_uint_eq(seen, UINT32_MAX);
}

START_TEST(lane_groups_part_the_lanes_and_fit_the_banks)
{
    const ckj_family *family = target_at(_i)->family;
    for (int width = 0; width < 3; width++) {
        check_groups(&family->lds_read[width], 4 << width);
        check_groups(&family->lds_write[width], 4 << width);
    }
}
END_TEST

START_TEST(the_largest_kernel_of_a_target_can_run)
{
    const ckj_target *target = target_at(_i);
    const ckj_family *family = target->family;
    const int threads = family->wave_size * family->simds;
    ck_assert_int_eq(ckj_target_occupancy(target, threads, 1, 0), family->max_waves);
    ck_assert_int_ge(
        ckj_target_occupancy(target, threads, family->vector_registers, family->lds_bytes), 1);
    ck_assert_int_eq(ckj_target_occupancy(target, threads, 1, family->lds_bytes + 1), 0);
}
END_TEST

void add_tests(TCase *tests)
{
    int targets = 0;
    while (ckj_target_name((size_t)targets))
        targets++;
    tcase_add_loop_test(tests, each_fragment_layout_covers_its_tile_once, 0, targets);
    tcase_add_loop_test(tests, a_layout_as_an_expression_has_the_same_values, 0, targets);
    tcase_add_loop_test(tests, lane_groups_part_the_lanes_and_fit_the_banks, 0, targets);
    tcase_add_loop_test(tests, the_largest_kernel_of_a_target_can_run, 0, targets);
}
