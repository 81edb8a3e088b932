/* Runs every buffer operation. The tests under lit/buffers check their instructions. */
#include "tests/kernels/rig/rig.h"

enum { THREADS = 128, VALID = 77 };

static const struct {
    ckj_type type;
    int width;
} vectors[] = {{CKJ_I8, 1},   {CKJ_I8, 2},  {CKJ_I8, 16}, {CKJ_F16, 1}, {CKJ_F16, 8},
               {CKJ_BF16, 4}, {CKJ_F32, 1}, {CKJ_F32, 8}, {CKJ_I32, 2}, {CKJ_F64, 2}};

/* A vector for each thread, valid for the first VALID of them. */
static ckj_place masked_place(int width)
{
    ckj_index thread = ckj_threads(b, THREADS);
    return (ckj_place){ckj_muli(thread, width),
                       ckj_less(thread, size_param("valid", VALID, THREADS, 1))};
}

START_TEST(invalid_elements_read_as_zero_or_the_fill)
{
    for (size_t v = 0; v < COUNT_OF(vectors); v++) {
        start(targets[_i]);
        const int width = vectors[v].width, valid = VALID * width, all = THREADS * width;
        array *x = array_of("x", vectors[v].type, valid, varied);
        array *zeroed = array_of("zeroed", x->type, all, unwritten);
        array *filled = array_of("filled", x->type, all, unwritten);
        const ckj_place place = masked_place(width), always = {place.offset, NULL};
        ckj_store(zeroed->buffer, always, ckj_load(x->buffer, place, width), CKJ_SET);
        ckj_store(filled->buffer, always, ckj_load_or(x->buffer, place, width, -7), CKJ_SET);
        run();
        for (int i = 0; i < all; i++) {
            assert_element(zeroed, i, i < valid ? varied(i) : 0);
            assert_element(filled, i, i < valid ? varied(i) : -7);
        }
    }
}

static double minus_zero(int64_t i)
{
    (void)i;
    return -0.0;
}

START_TEST(a_fill_of_minus_zero_keeps_its_sign)
{
    start(targets[_i]);
    array *x = array_of("x", CKJ_F32, THREADS, minus_zero);
    const ckj_place place = masked_place(1);
    ckj_store(x->buffer, (ckj_place){place.offset, NULL}, ckj_load_or(x->buffer, place, 1, -0.0),
              CKJ_SET);
    run();
    ck_assert(signbit(at(x, 0)) && signbit(at(x, THREADS - 1)));
}

START_TEST(masked_stores_set_and_add)
{
    for (size_t v = 0; v < COUNT_OF(vectors); v++) {
        start(targets[_i]);
        const int width = vectors[v].width, valid = VALID * width, all = THREADS * width;
        array *x = array_of("x", vectors[v].type, all, varied);
        array *set = array_of("set", x->type, all, unwritten);
        array *added = array_of("added", x->type, all, small);
        const ckj_place place = masked_place(width);
        ckj_value value = ckj_load(x->buffer, (ckj_place){place.offset, NULL}, width);
        ckj_store(set->buffer, place, value, CKJ_SET);
        ckj_store(added->buffer, place, value, CKJ_ACCUMULATE);
        run();
        for (int i = 0; i < all; i++) {
            assert_element(set, i, i < valid ? varied(i) : UNWRITTEN);
            assert_element(added, i, small(i) + (i < valid ? varied(i) : 0));
        }
    }
}

/* 96 + 0.25 is a tie in bf16, to which the addend alone would round. */
START_TEST(bf16_adds_in_f32_and_rounds_once)
{
    start(targets[_i]);
    array *x = array_of("x", CKJ_BF16, THREADS, unwritten);
    ckj_store(x->buffer, masked_place(1), ckj_number(b, CKJ_F32, 1, 0.25 + 0x1p-12),
              CKJ_ACCUMULATE);
    run();
    assert_element(x, 0, UNWRITTEN + 0.5);
}

static const struct {
    ckj_update update;
    ckj_type type;
    int width;
} atomics[] = {{CKJ_ATOMIC_ADD, CKJ_I32, 1},  {CKJ_ATOMIC_ADD, CKJ_F32, 2},
               {CKJ_ATOMIC_ADD, CKJ_F64, 1},  {CKJ_ATOMIC_ADD, CKJ_F16, 1},
               {CKJ_ATOMIC_ADD, CKJ_F16, 4},  {CKJ_ATOMIC_ADD, CKJ_BF16, 1},
               {CKJ_ATOMIC_ADD, CKJ_BF16, 2}, {CKJ_ATOMIC_MAX, CKJ_I32, 2},
               {CKJ_ATOMIC_MAX, CKJ_F32, 1},  {CKJ_ATOMIC_MAX, CKJ_F64, 2}};

enum { BINS = 16, BLOCKS = 2 };

/* Mostly below zero, where the order of floats is the reverse of their bits'. */
static double lowered(int64_t i)
{
    return small(i) - 2;
}

static double low(int64_t i)
{
    return -4 - (double)(i % 2);
}

static double after_updates(ckj_update update, int width, int64_t element, int times)
{
    double result = low(element);
    for (int64_t i = element; i < (int64_t)VALID * width; i += (int64_t)BINS * width)
        result = update == CKJ_ATOMIC_MAX ? fmax(result, lowered(i)) : result + times * lowered(i);
    return result;
}

/* The system's policy rules out the instructions that fine-grained memory does not allow. */
START_TEST(atomics_in_global_memory_lose_no_update)
{
    const int n = _i / TARGETS;
    start(targets[_i % TARGETS]);
    const int width = atomics[n / 2].width;
    array *x = array_of("x", atomics[n / 2].type, (int64_t)VALID * width, lowered);
    array *bins = array_of("bins", x->type, (int64_t)BINS * width, low);
    ckj_blocks(b, 0, fixed(BLOCKS));
    const ckj_place place = masked_place(width);
    ckj_store(ckj_with_policy(bins->buffer, n % 2 ? CKJ_CACHE_SYSTEM : CKJ_CACHE_DEFAULT),
              (ckj_place){ckj_modi(place.offset, bins->count), place.valid},
              ckj_load(x->buffer, place, width), atomics[n / 2].update);
    run();
    for (int i = 0; i < bins->count; i++)
        assert_element(bins, i, after_updates(atomics[n / 2].update, width, i, BLOCKS));
}

START_TEST(atomics_in_lds_lose_no_update)
{
    const int n = _i / TARGETS;
    start(targets[_i % TARGETS]);
    const int width = atomics[n].width;
    array *x = array_of("x", atomics[n].type, (int64_t)VALID * width, lowered);
    array *bins = array_of("bins", x->type, (int64_t)BINS * width, low);
    ckj_buffer lds = ckj_lds(b, "shared", x->type, bins->count, false);
    const ckj_place place = masked_place(width);
    const ckj_place own = {place.offset, ckj_lessi(place.offset, bins->count)};
    ckj_store(lds, own, ckj_load(bins->buffer, own, width), CKJ_SET);
    ckj_barrier(b);
    ckj_store(lds, (ckj_place){ckj_modi(place.offset, bins->count), place.valid},
              ckj_load(x->buffer, place, width), atomics[n].update);
    ckj_barrier(b);
    ckj_store(bins->buffer, own, ckj_load(lds, own, width), CKJ_SET);
    run();
    for (int i = 0; i < bins->count; i++)
        assert_element(bins, i, after_updates(atomics[n].update, width, i, 1));
}

START_TEST(every_policy_moves_the_same_data)
{
    for (int policy = 0; policy <= CKJ_CACHE_SYSTEM; policy++) {
        start(targets[_i]);
        array *x = array_of("x", CKJ_F32, 4L * VALID, varied);
        array *y = array_of("y", CKJ_F32, 4L * THREADS, unwritten);
        const ckj_place place = masked_place(4);
        ckj_store(ckj_with_policy(y->buffer, policy), place,
                  ckj_load(ckj_with_policy(x->buffer, policy), place, 4), CKJ_SET);
        run();
        for (int i = 0; i < y->count; i++)
            assert_element(y, i, i < x->count ? varied(i) : UNWRITTEN);
    }
}

/* Each thread stores what the thread at the other end put in LDS. */
static void store_mirrored(ckj_buffer lds, const array *y, int width)
{
    ckj_index own = ckj_muli(ckj_threads(b, THREADS), width);
    ckj_barrier(b);
    ckj_value x = ckj_load(lds, (ckj_place){ckj_sub(fixed(y->count - width), own), NULL}, width);
    ckj_store(y->buffer, (ckj_place){own, NULL}, x, CKJ_SET);
    run();
    for (int i = 0; i < y->count; i++) {
        const int thread = THREADS - 1 - i / width;
        assert_element(y, i, thread < VALID ? varied(thread * width + i % width) : 0);
    }
}

START_TEST(vectors_pass_through_lds)
{
    for (size_t v = 0; v < COUNT_OF(vectors); v++) {
        start(targets[_i]);
        const int width = vectors[v].width;
        array *x = array_of("x", vectors[v].type, (int64_t)VALID * width, varied);
        array *y = array_of("y", x->type, (int64_t)THREADS * width, unwritten);
        ckj_buffer lds = ckj_lds(b, "shared", x->type, y->count, v % 2);
        const ckj_place place = masked_place(width);
        ckj_store(lds, (ckj_place){place.offset, NULL}, ckj_load(x->buffer, place, width), CKJ_SET);
        store_mirrored(lds, y, width);
    }
}

static const struct {
    const char *target;
    int width;
} direct[] = {{"gfx942", 2}, {"gfx950", 2}, {"gfx950", 8},
              {"sm_90", 2},  {"sm_90", 4},  {"sm_90", 8}};

START_TEST(direct_copies_zero_what_is_invalid)
{
    start_on_exact_target(direct[_i].target);
    const int width = direct[_i].width;
    array *x = array_of("x", CKJ_F16, (int64_t)VALID * width, varied);
    array *y = array_of("y", CKJ_F16, (int64_t)THREADS * width, unwritten);
    ckj_buffer lds = ckj_lds(b, "shared", CKJ_F16, y->count, false);
    const ckj_place place = masked_place(width);
    ckj_copy_to_lds(lds, place.offset, x->buffer, place, width);
    ckj_await(lds);
    store_mirrored(lds, y, width);
}

START_TEST(registers_take_every_update_and_carry_round_loops)
{
    start(targets[_i]);
    array *x = array_of("x", CKJ_F32, 2L * THREADS, varied);
    array *y = array_of("y", CKJ_F32, 8L * THREADS, unwritten);
    const ckj_place place = masked_place(2);
    ckj_value value = ckj_load(x->buffer, (ckj_place){place.offset, NULL}, 2);
    ckj_buffer registers = ckj_registers(b, CKJ_F32, 8);
    ckj_for(fixed(0), size_param("trips", 3, 100, 1));
    for (int update = 0; update <= CKJ_ATOMIC_MAX; update++)
        ckj_store(registers, (ckj_place){fixed(2L * update), place.valid}, value, update);
    ckj_end(b);
    ckj_index loads = ckj_lessi(ckj_threads(b, THREADS), THREADS - 1);
    ckj_store(y->buffer, (ckj_place){ckj_muli(place.offset, 4), NULL},
              ckj_load_or(registers, (ckj_place){fixed(0), loads}, 8, -1), CKJ_SET);
    run();
    for (int i = 0; i < y->count; i++) {
        const double own = i / 8 < VALID ? varied(i / 8 * 2 + i % 2) : 0;
        const double by_update[] = {own, 3 * own, 3 * own, fmax(own, 0)};
        assert_element(y, i, i / 8 < THREADS - 1 ? by_update[i % 8 / 2] : -1);
    }
}

/* What a load gave must not change when the registers are written afterwards. */
START_TEST(registers_can_be_swapped)
{
    start(targets[_i]);
    array *y = array_of("y", CKJ_I32, 2L * THREADS, varied);
    const ckj_place own = {ckj_muli(ckj_threads(b, THREADS), 2), NULL};
    const ckj_place first = {fixed(0), NULL}, second = {fixed(1), NULL};
    ckj_buffer registers = ckj_registers(b, CKJ_I32, 2);
    ckj_store(registers, first, ckj_load(y->buffer, own, 2), CKJ_SET);
    ckj_value kept = ckj_load(registers, first, 1);
    ckj_store(registers, first, ckj_load(registers, second, 1), CKJ_SET);
    ckj_store(registers, second, kept, CKJ_SET);
    ckj_store(y->buffer, own, ckj_load(registers, first, 2), CKJ_SET);
    run();
    for (int i = 0; i < y->count; i++)
        assert_element(y, i, varied(i ^ 1));
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, invalid_elements_read_as_zero_or_the_fill, 0, TARGETS);
    tcase_add_loop_test(tests, a_fill_of_minus_zero_keeps_its_sign, 0, MAIN_TARGETS);
    tcase_add_loop_test(tests, masked_stores_set_and_add, 0, TARGETS);
    tcase_add_loop_test(tests, bf16_adds_in_f32_and_rounds_once, 0, TARGETS);
    tcase_add_loop_test(tests, atomics_in_global_memory_lose_no_update, 0,
                        2 * COUNT_OF(atomics) * TARGETS);
    tcase_add_loop_test(tests, atomics_in_lds_lose_no_update, 0, COUNT_OF(atomics) * TARGETS);
    tcase_add_loop_test(tests, every_policy_moves_the_same_data, 0, TARGETS);
    tcase_add_loop_test(tests, vectors_pass_through_lds, 0, TARGETS);
    tcase_add_loop_test(tests, direct_copies_zero_what_is_invalid, 0, COUNT_OF(direct));
    tcase_add_loop_test(tests, registers_take_every_update_and_carry_round_loops, 0, TARGETS);
    tcase_add_loop_test(tests, registers_can_be_swapped, 0, TARGETS);
}
