/* The simplifier keeps every value, and claims no range or multiple that a value breaks. */
#include "ir/expr.h"
#include "tests/support/random_index.h"
#include "tests/support/test.h"

#include <inttypes.h>

enum { BATCHES = 10, GRAPHS = 300, SAMPLES = 24 };

static void check_node(const index_graph *g, int i, const ckj_binding *bindings, uint64_t seed)
{
    const plain_node *n = &g->nodes[i];
    const int64_t expected = g->values[i];
    ckj_index x = n->index;
    ckj_error error = {0};
    int64_t value = 0;
    if (ckj_index_evaluate(x, bindings, SYMBOLS, &value, &error) == CKJ_OK && value == expected &&
        x->min <= value && value <= x->max && (x->multiple ? value % x->multiple : value) == 0)
        return;
    ck_abort_msg("seed %" PRIu64 ": (%s) %c (%s) is %" PRId64 ", but %s is %" PRId64
                 ", in [%" PRId64 ", %" PRId64 "], a multiple of %" PRId64 " %s",
                 seed, ckj_index_text(g->nodes[n->x].index), n->op,
                 ckj_index_text(g->nodes[n->y].index), expected, ckj_index_text(x), value, x->min,
                 x->max, x->multiple, error.message);
}

static void check_graph(uint64_t seed)
{
    index_graph g;
    random_graph(&g, seed % 2 ? "gfx942" : "gfx1100", seed);
    for (int sample = 0; sample < SAMPLES; sample++) {
        draw_symbols(&g);
        evaluate_plainly(&g);
        ckj_binding bindings[SYMBOLS];
        for (int i = 0; i < SYMBOLS; i++)
            bindings[i] = (ckj_binding){g.nodes[i].index, g.values[i]};
        for (int i = 0; i < g.count; i++)
            check_node(&g, i, bindings, seed);
    }
    ckj_builder_destroy(g.builder);
}

START_TEST(random_expressions_keep_their_values)
{
    for (int i = 0; i < GRAPHS; i++)
        check_graph((uint64_t)_i * GRAPHS + i);
}
END_TEST

START_TEST(evaluation_needs_each_symbol_within_its_range)
{
    ckj_builder *b = ckj_builder_create("gfx942", "k");
    ckj_index n = ckj_size(b, "n", 8, 64, 8), x = ckj_addi(n, 1);
    ckj_error error = {0};
    int64_t value;
    assert_fails(ckj_index_evaluate(x, NULL, 0, &value, &error), CKJ_INVALID, "n needs a value");
    assert_fails(ckj_index_evaluate(x, &(ckj_binding){n, 72}, 1, &value, &error), CKJ_INVALID,
                 "from 8 to 64");
    assert_fails(ckj_index_evaluate(x, &(ckj_binding){n, 12}, 1, &value, &error), CKJ_INVALID,
                 "a multiple of 8");
    ckj_builder_destroy(b);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, random_expressions_keep_their_values, 0, BATCHES);
    tcase_add_test(tests, evaluation_needs_each_symbol_within_its_range);
}
