#include "tests/support/random_index.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#define ONE_OF(seed, ...) \
    ((const int64_t[]){__VA_ARGS__})[draw(seed, 0, sizeof((int64_t[]){__VA_ARGS__}) / 8 - 1)]

int64_t draw(uint64_t *seed, int64_t min, int64_t max)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    const uint64_t bits = (*seed ^ *seed >> 29) * 0xBF58476D1CE4E5B9U;
    return min + (int64_t)((bits ^ bits >> 32) % (uint64_t)(max - min + 1));
}

static int add_node(index_graph *g, plain_node node)
{
    assert(g->count >= 0 && g->count < NODES);
    g->nodes[g->count] = node;
    return g->count++;
}

static void add_symbol(index_graph *g, ckj_index index, int64_t min, int64_t max, int64_t multiple)
{
    add_node(g, (plain_node){'s', .min = min, .max = max, .multiple = multiple,
                             .bound = fmax((double)-min, (double)max), .index = index});
}

/* The first two are positive, to serve as divisors. */
static void add_size(index_graph *g)
{
    const char name[] = {(char)('a' + g->count), 0};
    const int64_t multiple = ONE_OF(&g->seed, 1, 1, 1, 2, 4, 8, 64);
    const int64_t max = ONE_OF(&g->seed, 64, 100, 4096, 1 << 20, INT32_MAX, 1L << 40) / multiple;
    const int64_t min = g->count < 2 ? 1 : ONE_OF(&g->seed, 0, 0, 0, 1, -1, -max, max / 2);
    add_symbol(g, ckj_size(g->builder, name, min * multiple, max * multiple, multiple),
               min * multiple, max * multiple, multiple);
}

static int add_constant(index_graph *g, bool positive)
{
    int64_t value = ONE_OF(&g->seed, 1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 8, 12, 16, 24, 32, 64, 100, 128,
                           4096, 65537, INT32_MAX, 1L << 31, 1L << 33);
    value *= positive ? 1 : ONE_OF(&g->seed, 1, 1, 1, 1, 1, -1, -1, 0);
    return add_node(g, (plain_node){'c', .min = value, .bound = fabs((double)value),
                                    .index = ckj_const(g->builder, value)});
}

/* Recent nodes are favoured, so that expressions grow deep and share their parts. */
static int any_node(index_graph *g)
{
    const bool recent = draw(&g->seed, 0, 1);
    const int node = (int)draw(&g->seed, recent ? g->count - 6 : 0, g->count - 1);
    return g->nodes[node].op == 'c' ? (int)draw(&g->seed, 0, SYMBOLS - 1) : node;
}

/* The latest condition before `end`, or -1. */
static int condition_before(const index_graph *g, int end)
{
    for (int i = end - 1; i >= 0; i--)
        if (strchr("<=&", g->nodes[i].op))
            return i;
    return -1;
}

static void choose_operands(index_graph *g, plain_node *n)
{
    const bool divides = n->op == '/' || n->op == '%';
    const bool by_constant = draw(&g->seed, 0, 3) >= (divides || n->op == '*' ? 1 : 3);
    n->x = any_node(g);
    n->y = by_constant ? add_constant(g, divides)
           : divides   ? (int)draw(&g->seed, 0, 1)
                       : any_node(g);
    n->z = condition_before(g, g->count);
    if (n->op == '&') {
        n->x = n->z;
        n->y = condition_before(g, n->z);
    }
}

static double bound_of(char op, double x, double y)
{
    if (op == '<' || op == '=' || op == '&')
        return 1;
    return op == '*' ? x * y : op == '/' ? x : op == '%' ? y : op == '^' ? 2 * (x + y) : x + y;
}

static void add_operation(index_graph *g)
{
    static const struct {
        char op;
        ckj_index (*make)(ckj_index, ckj_index);
    } operations[] = {{'+', ckj_add}, {'+', ckj_add},  {'+', ckj_add}, {'-', ckj_sub},
                      {'*', ckj_mul}, {'*', ckj_mul},  {'/', ckj_div}, {'/', ckj_div},
                      {'%', ckj_mod}, {'%', ckj_mod},  {'^', ckj_xor}, {'m', ckj_min},
                      {'M', ckj_max}, {'<', ckj_less}, {'&', ckj_and}, {'=', ckj_equal},
                      {'?', NULL}};
    const int64_t row = draw(&g->seed, 0, sizeof operations / sizeof *operations - 1);
    plain_node n = {.op = operations[row].op};
    choose_operands(g, &n);
    if (n.x < 0 || n.y < 0 || (n.op == '?' && n.z < 0))
        return;
    const plain_node *x = &g->nodes[n.x], *y = &g->nodes[n.y];
    n.bound = bound_of(n.op, x->bound, y->bound);
    if (n.bound > 0x1p58)
        return;
    n.index = n.op == '?' ? ckj_select(g->nodes[n.z].index, x->index, y->index)
                          : operations[row].make(x->index, y->index);
    add_node(g, n);
}

void random_graph(index_graph *g, const char *target, uint64_t seed)
{
    *g = (index_graph){.seed = seed, .builder = ckj_builder_create(target, "graph")};
    ckj_builder *b = g->builder;
    while (g->count < SIZES)
        add_size(g);
    ckj_threads(b, THREADS);
    add_symbol(g, ckj_lane(b), 0, ckj_wave_size(b) - 1, 1);
    add_symbol(g, ckj_wave(b), 0, THREADS / ckj_wave_size(b) - 1, 1);
    add_symbol(g, ckj_blocks(b, 0, ckj_const(b, BLOCKS)), 0, BLOCKS - 1, 1);
    while (g->count < NODES - 1)
        add_operation(g);
}

void draw_symbols(index_graph *g)
{
    for (int i = 0; i < SYMBOLS; i++) {
        const plain_node *n = &g->nodes[i];
        const int64_t steps = (n->max - n->min) / n->multiple;
        const int64_t any = draw(&g->seed, 0, steps), few = any % 70;
        g->values[i] =
            n->min + n->multiple * ONE_OF(&g->seed, 0, steps, few, steps - few, any, any);
    }
}

static int64_t compute(char op, int64_t x, int64_t y, int64_t z)
{
    switch (op) {
    case '+':
        return x + y;
    case '-':
        return x - y;
    case '*':
        return x * y;
    case '/':
        return (x - compute('%', x, y, 0)) / y;
    case '%':
        return (x % y + y) % y;
    case '^':
        return x ^ y;
    case 'm':
        return x < y ? x : y;
    case 'M':
        return x < y ? y : x;
    case '<':
        return x < y;
    case '=':
        return x == y;
    case '&':
        return x && y;
    default:
        return z ? x : y;
    }
}

void evaluate_plainly(index_graph *g)
{
    int64_t *values = g->values;
    for (int i = SYMBOLS; i < g->count; i++) {
        const plain_node *n = &g->nodes[i];
        values[i] = n->op == 'c' ? n->min
                                 : compute(n->op, values[n->x], values[n->y],
                                           n->op == '?' ? values[n->z] : 0);
    }
}
