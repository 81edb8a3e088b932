/* Values keep what they had when they were made, and parameters may have any name. */
#include "tests/kernels/rig/rig.h"

enum { THREADS = 64, WIDTH = 2, IDENTITY_COUNT = 6 };

/* Calls that change nothing, and could return their operand. */
static ckj_value apply_identity(int identity, ckj_value x)
{
    ckj_formula formula;
    assert_ok(ckj_formula_parse("x0", &formula, &error));
    switch (identity) {
    case 0:
        return ckj_convert(x, CKJ_F32);
    case 1:
        return ckj_extract(x, 0, WIDTH);
    case 2:
        return ckj_bitcast(x, CKJ_F32);
    case 3:
        return ckj_pick(&x, 1, (int[]){0, 1}, WIDTH);
    case 4:
        return ckj_apply(&formula, CKJ_F32, &x, 1);
    default:
        return ckj_variable(x);
    }
}

START_TEST(a_value_made_from_a_variable_survives_its_assignment)
{
    start("gfx942");
    array *x = array_of("x", CKJ_F32, (int64_t)THREADS * WIDTH, varied);
    array *y = array_of("y", CKJ_F32, x->count, unwritten);
    const ckj_place own = {ckj_muli(ckj_threads(b, THREADS), WIDTH), NULL};
    ckj_value variable = ckj_variable(ckj_load(x->buffer, own, WIDTH));
    ckj_value sum = ckj_variable(ckj_number(b, CKJ_F32, WIDTH, 0));
    ckj_for(fixed(0), size_param("trips", 3, 8, 1));
    ckj_value previous = apply_identity(_i, variable);
    ckj_assign(variable, ckj_binary(CKJ_ADD, variable, variable));
    ckj_assign(sum, ckj_binary(CKJ_ADD, sum, previous));
    ckj_end(b);
    ckj_store(y->buffer, own, sum, CKJ_SET);
    run();
    for (int i = 0; i < y->count; i++)
        assert_element(y, i, (1 + 2 + 4) * varied(i));
}

START_TEST(only_a_variable_can_be_assigned)
{
    start_on_host("gfx942");
    ckj_value variable = ckj_variable(ckj_number(b, CKJ_F32, WIDTH, 1));
    ckj_assign(apply_identity(_i, variable), variable);
    assert_fails(ckj_builder_status(b, &error), CKJ_INVALID, "ckj_variable");
}

static const char *const names[] = {"max", "min",   "block",   "lane",        "wave",   "select",
                                    "lds", "entry", "block_x", "first_block", "thread", "i0"};

START_TEST(a_parameter_may_have_the_name_of_a_built_in)
{
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        start(targets[_i]);
        array *y = array_of(names[(i + 1) % COUNT_OF(names)], CKJ_I32, 2L * THREADS, unwritten);
        ckj_index size = size_param(names[i], 70, 1000, 1);
        ckj_index index =
            ckj_add(ckj_muli(ckj_blocks(b, 0, fixed(2)), THREADS), ckj_threads(b, THREADS));
        ckj_store(y->buffer, (ckj_place){index, NULL}, ckj_value_of(ckj_max(index, size), CKJ_I32),
                  CKJ_SET);
        const char *text = ckj_builder_print(b);
        ckj_builder *parsed = ckj_builder_parse(text, strlen(text), NULL);
        assert_ok(ckj_builder_status(parsed, &error));
        ck_assert_str_eq(ckj_builder_print(parsed), text);
        ckj_builder_destroy(parsed);
        run();
        for (int j = 0; j < y->count; j++)
            assert_element(y, j, j < 70 ? 70 : j);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_value_made_from_a_variable_survives_its_assignment, 0,
                        IDENTITY_COUNT);
    tcase_add_loop_test(tests, only_a_variable_can_be_assigned, 0, IDENTITY_COUNT - 1);
    tcase_add_loop_test(tests, a_parameter_may_have_the_name_of_a_built_in, 0, MAIN_TARGETS);
}
