/* The cache in memory: sharing, bounds, and what eviction spares. */
#include "lib/cache/memory.h"
#include "lib/runtime/runtime.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <unistd.h>

enum { ITEM_BYTES = 100, FAILING = 13, SLOW = 14, HOLDER = 15 };

typedef struct {
    ckj_item item;
    int number;
    ckj_item *held;
} thing;

static ckj_memory_cache *cache;
static atomic_int made[16], alive;

static thing *get(int number);

static void destroy(ckj_item *item)
{
    if (((thing *)item)->held)
        ckj_item_release(((thing *)item)->held);
    alive--;
    free(item);
}

static ckj_status make(void *user, ckj_item **item, ckj_error *error)
{
    const int number = *(int *)user;
    made[number]++;
    if (number == FAILING || number == SLOW)
        usleep(20000);
    if (number == FAILING)
        return ckj_fail(error, CKJ_COMPILE_FAILED, "unlucky");
    thing *new = malloc(sizeof *new);
    *new = (thing){
        {.bytes = ITEM_BYTES, .destroy = destroy}, number, number == HOLDER ? &get(0)->item : NULL};
    alive++;
    *item = &new->item;
    return CKJ_OK;
}

static thing *get(int number)
{
    ckj_item *item;
    ckj_memory_get(cache, ckj_key_of(&number, sizeof number), make, &number, &item, NULL);
    return (thing *)item;
}

static ckj_status use(void *user, size_t index, ckj_error *error)
{
    (void)index;
    ckj_item *item;
    CKJ_TRY(ckj_memory_get(cache, ckj_key_of(user, sizeof(int)), make, user, &item, error));
    ck_assert_int_eq(((thing *)item)->number, *(int *)user);
    ckj_item_release(item);
    return CKJ_OK;
}

static void touch(int number)
{
    ck_assert_int_eq(use(&number, 0, NULL), CKJ_OK);
}

static void set_up(void)
{
    cache = ckj_memory_create(3UL * ITEM_BYTES);
}

static void tear_down(void)
{
    ckj_memory_destroy(cache);
    ck_assert_int_eq(alive, 0);
}

START_TEST(evicts_the_least_recently_used)
{
    static const int order[] = {0, 1, 2, 0, 3, 0, 2, 1};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        touch(order[i]);
    ck_assert_int_eq(alive, 3);
    ck_assert(made[0] == 1 && made[1] == 2 && made[2] == 1);
}

START_TEST(spares_what_is_in_use_or_held_by_another_item)
{
    thing *holder = get(HOLDER);
    for (int i = 1; i < 10; i++)
        touch(i);
    touch(0);
    touch(HOLDER);
    ck_assert(made[0] == 1 && made[HOLDER] == 1);
    ckj_item_release(&holder->item);
}

START_TEST(threads_share_one_making)
{
    ckj_error error = {0};
    assert_ok(ckj_parallel(16, 16, use, &(int){SLOW}, &error));
    ck_assert_int_eq(made[SLOW], 1);
}

START_TEST(a_failure_is_reported_but_not_remembered)
{
    ckj_error error = {0};
    assert_fails(ckj_parallel(8, 8, use, &(int){FAILING}, &error), CKJ_COMPILE_FAILED, "unlucky");
    const int before = made[FAILING];
    ck_assert_ptr_null(get(FAILING));
    ck_assert_int_eq(made[FAILING], before + 1);
}

static ckj_status use_one_of_many(void *user, size_t index, ckj_error *error)
{
    (void)user;
    return use(&(int){(int)(index * index % 11)}, 0, error);
}

START_TEST(threads_get_the_right_items_amid_evictions)
{
    ckj_error error = {0};
    assert_ok(ckj_parallel(4000, 8, use_one_of_many, NULL, &error));
    touch(12);
    ck_assert_int_le(alive, 3);
}

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, evicts_the_least_recently_used);
    tcase_add_test(tests, spares_what_is_in_use_or_held_by_another_item);
    tcase_add_test(tests, threads_share_one_making);
    tcase_add_test(tests, a_failure_is_reported_but_not_remembered);
    tcase_add_test(tests, threads_get_the_right_items_amid_evictions);
}
