/* The code that is emitted for index expressions computes them: with negative numerators, in 64
 * bits, and with divisors that arrive at the launch. Half of the kernels go through text first. */
#include "tests/support/random_index.h"
#include "tests/support/runtime.h"

#include <inttypes.h>

enum { KERNELS = 24, LAUNCHES = 12, ALL_THREADS = THREADS * BLOCKS };

static ckj_kernel *compile_graph(ckj_context *context, const index_graph *g, bool through_text)
{
    ckj_builder *b = g->builder;
    ckj_buffer out = ckj_global(b, "out", CKJ_I64, 8);
    ckj_index thread = ckj_add(ckj_muli(g->nodes[BLOCK].index, THREADS), ckj_threads(b, THREADS));
    for (int i = 0; i < g->count; i++)
        ckj_store(out, (ckj_place){ckj_addi(ckj_muli(thread, NODES), i), NULL},
                  ckj_value_of(g->nodes[i].index, CKJ_I64), CKJ_SET);
    const char *text = ckj_builder_print(b);
    ckj_builder *read = ckj_builder_parse(text, strlen(text), NULL);
    ckj_kernel *kernel;
    ckj_error error = {0};
    assert_ok(ckj_kernel_compile(context, through_text ? read : b, &kernel, &error));
    ckj_builder_destroy(read);
    return kernel;
}

static void check_thread(index_graph *g, int thread, const int64_t *results)
{
    const int wave_size = ckj_wave_size(g->builder);
    g->values[LANE] = thread % wave_size;
    g->values[WAVE] = thread % THREADS / wave_size;
    g->values[BLOCK] = thread / THREADS;
    evaluate_plainly(g);
    for (int i = 0; i < g->count; i++)
        if (results[i] != g->values[i])
            ck_abort_msg("thread %d: %s is %" PRId64 ", not %" PRId64, thread,
                         ckj_index_text(g->nodes[i].index), g->values[i], results[i]);
}

START_TEST(emitted_arithmetic_agrees_with_plain_evaluation)
{
    static const char *const targets[] = {"gfx942", "gfx1201", "sm_90"};
    static int64_t results[ALL_THREADS][NODES];
    ckj_context *context = open_context(
        (ckj_options){.device = CKJ_DEVICE_HOST, .target = targets[_i % 3], .cache_dir = ""});
    index_graph g;
    random_graph(&g, targets[_i % 3], (uint64_t)_i);
    ckj_kernel *kernel = compile_graph(context, &g, _i % 2);
    for (int launch = 0; launch < LAUNCHES; launch++) {
        draw_symbols(&g);
        ckj_arg args[SIZES + 1] = {[SIZES] = {.pointer = results}};
        for (int i = 0; i < SIZES; i++)
            args[i].integer = g.values[i];
        ckj_error error = {0};
        assert_ok(ckj_kernel_launch(kernel, args, SIZES + 1, NULL, &error));
        for (int thread = 0; thread < ALL_THREADS; thread++)
            check_thread(&g, thread, results[thread]);
    }
    ckj_kernel_release(kernel);
    ckj_builder_destroy(g.builder);
    ckj_context_destroy(context);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, emitted_arithmetic_agrees_with_plain_evaluation, 0, KERNELS);
}
