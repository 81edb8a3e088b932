/* Building, reading and writing formulas. */
#include "lib/formula/formula.h"
#include "tests/support/test.h"
#include "tools/run/bounds.h"
#include "tools/run/numbers.h"

#include <math.h>
#include <stdlib.h>

static ckj_error error;

static const struct {
    const char *text, *printed;
    double value; /* at x0 = 3, x1 = -2 */
} readings[] = {
    {" x0 + x1 * 2 ", "x0+x1*2", -1},
    {"(x0 + x1) * 2", "(x0+x1)*2", 2},
    {"x0 - x1 - 1", "x0-x1-1", 4},
    {"x0 - (x1 - 1)", "x0-(x1-1)", 6},
    {"x0 / x1 / 4", "x0/x1/4", -0.375},
    {"-x0 * -2", "neg(x0)*-2", 6},
    {"x0--1", "x0--1", 4},
    {"RELU(X1) + Abs(x1)", "relu(x1)+abs(x1)", 2},
    {"x0 > x1", "less(x1,x0)", 1},
    {"x0 + 1 == 4", "equal(x0+1,4)", 1},
    {"select(x0 < 0, 1, fma(x0, x1, 0.1))", "select(less(x0,0),1,fma(x0,x1,0.1))", -5.9},
    {"gelu_tanh(0) + gelu(0)", "gelu_tanh(0)+gelu(0)", 0},
    {"(x0 + 1) * (x0 + 1)", "t2=x0+1;t2*t2", 16},
    {"t0 = x0 + 1; t1 = t0 * 9; t0", "x0+1", 4},
    {"max(x1, -inf)", "max(x1,-inf)", -2},
};

START_TEST(text_has_its_value_and_one_printed_form)
{
    ckj_formula formula;
    char *text = NULL;
    assert_ok(ckj_formula_parse(readings[_i].text, &formula, &error));
    assert_ok(ckj_formula_print(&formula, &text, &error));
    ck_assert_str_eq(text, readings[_i].printed);
    const ball inputs[] = {{3, 0}, {-2, 0}};
    ck_assert_double_eq_tol(ball_formula(&formula, inputs, CKJ_F32).mid, readings[_i].value, 1e-6);
    ckj_free(text);
}

static const char *const mistakes[][2] = {
    {"", "expected a number"},
    {"x0 +", "at its end"},
    {"x0 x1", "expected an operator, at 'x1'"},
    {"(x0", "expected ')'"},
    {"min(x0)", "another operand"},
    {"relu(x0, x1)", "expected ')'"},
    {"log(x0)", "at 'log(x0)'"},
    {"xor(x0, x1)", "known function"},
    {"t3 + 1", "no value yet"},
    {"t0 = x0 t0", "expected ';'"},
    {"x99999999999999999999", "too large"},
    {"nan", "is NaN"},
};

START_TEST(a_mistake_in_text_is_named)
{
    ckj_formula formula;
    assert_fails(ckj_formula_parse(mistakes[_i][0], &formula, &error), CKJ_INVALID,
                 mistakes[_i][1]);
}

START_TEST(text_past_the_limits_is_refused)
{
    static char text[100001];
    ckj_formula formula;
    memset(text, '(', sizeof text - 1);
    assert_fails(ckj_formula_parse(text, &formula, &error), CKJ_INVALID, "nested too deeply");
    char *end = stpcpy(text, "x0");
    for (int i = 0; i < CKJ_MAX_TERMS; i++)
        end = stpcpy(end, "+x0");
    assert_fails(ckj_formula_parse(text, &formula, &error), CKJ_INVALID, "too many terms");
}

START_TEST(a_mistake_in_building_is_reported_on_use)
{
    ckj_formula f[5] = {0};
    char *text = NULL;
    ckj_term_unary(&f[1], CKJ_ADD, ckj_term_input(&f[1], 0));
    ckj_term_unary(&f[2], CKJ_NEG, 1 << 16);
    ckj_term_binary(&f[3], CKJ_XOR, 0, ckj_term_input(&f[3], 0));
    for (int i = 0; i < 2 * CKJ_MAX_TERMS; i++)
        ckj_term_number(&f[4], i);
    const char *const causes[] = {"no terms", "number of operands", "not an earlier term",
                                  "on integers", "more than 128 terms"};
    for (size_t i = 0; i < COUNT_OF(f); i++)
        assert_fails(ckj_formula_print(&f[i], &text, &error), CKJ_INVALID, causes[i]);
}

static void add_random_term(ckj_formula *f, dice *d)
{
    const ckj_op op = (ckj_op)dice_below(d, CKJ_OP_COUNT);
    ckj_term x[3] = {0};
    for (int i = 0; f->count && i < 3; i++)
        x[i] = (ckj_term)(f->count - 1 - dice_below(d, least(f->count, 4)));
    if (!f->count || (ckj_ops[op].domain == CKJ_FOR_INTEGERS && x[0] % 2))
        ckj_term_input(f, (int)dice_below(d, 3));
    else if (ckj_ops[op].domain == CKJ_FOR_INTEGERS)
        ckj_term_number(f, ldexp(dice_between(d, -1, 1), (int)dice_below(d, 200) - 100));
    else if (ckj_ops[op].arity == 1)
        ckj_term_unary(f, op, x[0]);
    else if (ckj_ops[op].arity == 2)
        ckj_term_binary(f, op, x[0], x[1]);
    else
        ckj_term_ternary(f, op, x[0], x[1], x[2]);
}

START_TEST(printing_then_parsing_gives_the_same_terms)
{
    dice d = {1};
    for (int round = 0; round < 2000; round++) {
        ckj_formula built = {0}, canonical, parsed;
        for (int64_t terms = 1 + dice_below(&d, CKJ_MAX_TERMS); built.count < terms;)
            add_random_term(&built, &d);
        char *text = NULL;
        assert_ok(ckj_formula_check(&built, "it", 3, &canonical, &error));
        assert_ok(ckj_formula_print(&built, &text, &error));
        assert_ok(ckj_formula_parse(text, &parsed, &error));
        ck_assert_mem_eq(&parsed, &canonical, sizeof parsed);
        ckj_free(text);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, text_has_its_value_and_one_printed_form, 0, COUNT_OF(readings));
    tcase_add_loop_test(tests, a_mistake_in_text_is_named, 0, COUNT_OF(mistakes));
    tcase_add_test(tests, text_past_the_limits_is_refused);
    tcase_add_test(tests, a_mistake_in_building_is_reported_on_use);
    tcase_add_test(tests, printing_then_parsing_gives_the_same_terms);
}
