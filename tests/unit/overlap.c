/* The search for shared bytes, against a map of the bytes of small random regions. */
#include "lib/runtime/overlap.h"
#include "tests/support/test.h"

#include <stdlib.h>

enum { MAP_BYTES = 2048, CASE_COUNT = 20000 };

static int64_t draw_below(unsigned *seed, int limit)
{
    return rand_r(seed) % limit;
}

static ckj_region draw_region(unsigned *seed)
{
    ckj_region region = {.element_bytes = 1 << draw_below(seed, 3)};
    region.address = (uintptr_t)draw_below(seed, 64);
    region.rank = (int)draw_below(seed, 5);
    for (int dim = 0; dim < region.rank; dim++) {
        region.lengths[dim] = 1 + draw_below(seed, 4);
        region.strides[dim] = draw_below(seed, 30) * region.element_bytes;
    }
    return region;
}

/* Counts how many elements cover each byte. */
static void mark_bytes(const ckj_region *region, int counts[MAP_BYTES])
{
    int64_t element_count = 1;
    for (int dim = 0; dim < region->rank; dim++)
        element_count *= region->lengths[dim];
    for (int64_t element = 0; element < element_count; element++) {
        int64_t address = (int64_t)region->address, rest = element;
        for (int dim = 0; dim < region->rank; rest /= region->lengths[dim++])
            address += rest % region->lengths[dim] * region->strides[dim];
        for (int64_t byte = 0; byte < region->element_bytes; byte++)
            counts[address + byte]++;
    }
}

START_TEST(overlaps_agree_with_a_map_of_bytes)
{
    unsigned seed = 1;
    int overlap_count = 0;
    for (int i = 0; i < CASE_COUNT; i++) {
        const ckj_region x = draw_region(&seed), y = draw_region(&seed);
        int x_counts[MAP_BYTES] = {}, y_counts[MAP_BYTES] = {};
        mark_bytes(&x, x_counts);
        mark_bytes(&y, y_counts);
        bool has_shared_byte = false, has_repeated_byte = false;
        for (int byte = 0; byte < MAP_BYTES; byte++) {
            has_shared_byte |= x_counts[byte] && y_counts[byte];
            has_repeated_byte |= x_counts[byte] > 1;
        }
        if (ckj_regions_overlap(&x, &y) != has_shared_byte ||
            ckj_region_overlaps_itself(&x) != has_repeated_byte)
            ck_abort_msg("case %d: expected %d and %d", i, has_shared_byte, has_repeated_byte);
        overlap_count += has_shared_byte;
    }
    ck_assert(overlap_count > CASE_COUNT / 10 && overlap_count < CASE_COUNT * 9 / 10);
}

START_TEST(column_blocks_of_a_large_matrix_are_told_apart)
{
    const ckj_region left = {0, 2, 3, {64, 1 << 20, 4096}, {1L << 34, 16384, 2}};
    ckj_region right = left;
    right.address = 8192;
    ck_assert(!ckj_regions_overlap(&left, &right) && !ckj_region_overlaps_itself(&left));
    right.address = (63L << 34) + 8190;
    ck_assert(ckj_regions_overlap(&left, &right));
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, overlaps_agree_with_a_map_of_bytes);
    tcase_add_test(tests, column_blocks_of_a_large_matrix_are_told_apart);
}
