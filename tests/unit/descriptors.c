/* Random chains of transforms agree with a model that has no algebra: a table of every element's
 * offset, which each transform rearranges. Numbers are given as constants or as run-time sizes. */
#include "tests/support/random_index.h"
#include "tests/support/test.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

enum { BATCHES = 10, CHAINS = 150, LONGEST_CHAIN = 10, MOST_DIMS = 5, MOST_ELEMENTS = 1 << 12 };
enum { MOST_SIZES = 80, INVALID = INT32_MIN, PLACES_CHECKED = 100 };

typedef struct {
    int rank, lengths[MOST_DIMS];
    int offsets[MOST_ELEMENTS]; /* the last dimension varies fastest */
} table;

typedef struct {
    uint64_t seed;
    ckj_builder *builder;
    ckj_descriptor descriptor;
    table table;
    int dynamic_percent;
    ckj_binding bindings[MOST_SIZES + MOST_DIMS];
    int bound;
} chain;

/* Most transforms replace `used` dimensions from `dim` by `made`, whose coordinates, times `steps`
 * and plus `shift`, count elements of the used ones. */
typedef struct {
    int dim, used, made;
    int lengths[MOST_DIMS], steps[MOST_DIMS], shift;
    int edge_run; /* past the end the last run repeats; if 0, elements there are invalid */
} mapping;

static int pick(chain *c, int min, int max)
{
    return (int)draw(&c->seed, min, max);
}

static ckj_index size_of(chain *c, int64_t value, int64_t min, int64_t max, int64_t multiple)
{
    char name[16];
    snprintf(name, sizeof name, "s%d", c->bound);
    c->bindings[c->bound] = (ckj_binding){ckj_size(c->builder, name, min, max, multiple), value};
    return c->bindings[c->bound++].symbol;
}

static ckj_index number(chain *c, int value)
{
    if (pick(c, 1, 100) > c->dynamic_percent)
        return ckj_const(c->builder, value);
    return size_of(c, value, value < 0 ? -MOST_ELEMENTS : value && pick(c, 0, 1), MOST_ELEMENTS,
                   value % 2 == 0 && pick(c, 0, 1) ? 2 : 1);
}

static void numbers(chain *c, const int *values, int count, ckj_index *indices)
{
    for (int i = 0; i < count; i++)
        indices[i] = number(c, values[i]);
}

static int product(const int *lengths, int count)
{
    int all = 1;
    for (int i = 0; i < count; i++)
        all *= lengths[i];
    return all;
}

static void coordinates_of(const table *t, int element, int *at)
{
    for (int i = t->rank - 1; i >= 0; element /= t->lengths[i--])
        at[i] = element % t->lengths[i];
}

static int element_at(const table *t, const int *at)
{
    int element = 0;
    for (int i = 0; i < t->rank; i++)
        element = element * t->lengths[i] + at[i];
    return element;
}

/* False, with nothing changed, if the result would be too large. */
static bool remap(chain *c, mapping m)
{
    const table old = c->table;
    assert(m.dim >= 0 && m.dim + m.used <= old.rank && old.rank <= MOST_DIMS);
    const int outer = product(old.lengths, m.dim), length = product(old.lengths + m.dim, m.used);
    const int after = old.rank - m.dim - m.used,
              inner = product(old.lengths + m.dim + m.used, after);
    const int rank = old.rank - m.used + m.made, made = product(m.lengths, m.made);
    if (rank < 1 || rank > MOST_DIMS || outer * made * inner > MOST_ELEMENTS)
        return false;
    table *t = &c->table;
    t->rank = rank;
    memcpy(t->lengths + m.dim, m.lengths, m.made * sizeof(int));
    memcpy(t->lengths + m.dim + m.made, old.lengths + m.dim + m.used, after * sizeof(int));
    for (int e = 0; e < outer * made * inner; e++) {
        int at[MOST_DIMS], from = m.shift;
        coordinates_of(t, e, at);
        for (int i = 0; i < m.made; i++)
            from += at[m.dim + i] * m.steps[i];
        while (m.edge_run && from >= length)
            from -= m.edge_run;
        t->offsets[e] = from < 0 || from >= length
                            ? INVALID
                            : old.offsets[(e / (made * inner) * length + from) * inner + e % inner];
    }
    return true;
}

/* ---- The transforms, each made on the table and on the descriptor ---- */

static void pad(chain *c, int dim, int length)
{
    const int before = pick(c, 0, 3), after = pick(c, 0, 3);
    if (remap(c, (mapping){dim, 1, 1, {before + length + after}, {1}, -before, 0})) {
        ckj_index first = number(c, before);
        c->descriptor = ckj_pad(c->descriptor, dim, first, number(c, after));
    }
}

static int divisor_of(chain *c, int length)
{
    int divisor = pick(c, 1, length);
    while (length % divisor)
        divisor--;
    return divisor;
}

static void pad_edge(chain *c, int dim, int length)
{
    const int run = divisor_of(c, length), padded = length + pick(c, 0, 9);
    if (remap(c, (mapping){dim, 1, 1, {padded}, {1}, 0, run}))
        c->descriptor = ckj_pad_edge(c->descriptor, dim, number(c, padded), run);
}

/* A sliding window with a stride and a dilation. */
static void embed(chain *c, int dim, int length)
{
    const int stride = pick(c, 1, 3), dilation = pick(c, 0, 2), taps = pick(c, 1, 3);
    const int reach = (taps - 1) * dilation + 1;
    const mapping m = {dim, 1, 2, {(length - reach) / stride + 1, taps}, {stride, dilation}, 0, 0};
    if (reach > length || !remap(c, m))
        return;
    ckj_index lengths[2], steps[2];
    numbers(c, m.lengths, 2, lengths);
    numbers(c, m.steps, 2, steps);
    c->descriptor = ckj_embed(c->descriptor, dim, 2, lengths, steps);
}

static void merge(chain *c, int dim, int length)
{
    (void)length;
    const int count = pick(c, 1, c->table.rank - dim);
    if (remap(c, (mapping){dim, count, 1, {product(c->table.lengths + dim, count)}, {1}, 0, 0}))
        c->descriptor = ckj_merge(c->descriptor, dim, count);
}

static void unmerge(chain *c, int dim, int length)
{
    const int last = divisor_of(c, length), middle = divisor_of(c, length / last);
    const mapping m = {dim, 1, 3, {length / last / middle, middle, last}, {middle * last, last, 1},
                       0,   0};
    if (!remap(c, m))
        return;
    ckj_index lengths[3];
    numbers(c, m.lengths, 3, lengths);
    c->descriptor = ckj_unmerge(c->descriptor, dim, 3, lengths);
}

static void slice(chain *c, int dim, int length)
{
    const int begin = pick(c, 0, length / 2),
              kept = pick(c, (length - begin + 1) / 2, length - begin);
    remap(c, (mapping){dim, 1, 1, {kept}, {1}, begin, 0});
    ckj_index first = number(c, begin);
    c->descriptor = ckj_slice(c->descriptor, dim, first, number(c, kept));
}

static void freeze(chain *c, int dim, int length)
{
    const int at = pick(c, 0, length - 1);
    if (remap(c, (mapping){dim, 1, 0, .shift = at}))
        c->descriptor = ckj_freeze(c->descriptor, dim, number(c, at));
}

static void permute(chain *c, int dim, int length)
{
    (void)dim, (void)length;
    const table old = c->table;
    int order[MOST_DIMS] = {0};
    for (int i = 0; i < old.rank; i++) {
        const int other = pick(c, 0, i);
        order[i] = order[other];
        order[other] = i;
    }
    for (int i = 0; i < old.rank; i++)
        c->table.lengths[i] = old.lengths[order[i]];
    for (int e = 0; e < product(old.lengths, old.rank); e++) {
        int was[MOST_DIMS], at[MOST_DIMS] = {0};
        coordinates_of(&old, e, was);
        for (int i = 0; i < old.rank; i++)
            at[i] = was[order[i]];
        c->table.offsets[element_at(&c->table, at)] = old.offsets[e];
    }
    c->descriptor = ckj_permute(c->descriptor, order);
}

/* The columns are first cut to a constant power of two. */
static void xor_modulo(chain *c, int dim, int length)
{
    const int row = pick(c, 0, c->table.rank - 1), columns = 1 << log2_of(length);
    if (row == dim)
        return;
    remap(c, (mapping){dim, 1, 1, {columns}, {1}, 0, 0});
    const table old = c->table;
    for (int e = 0; e < product(old.lengths, old.rank); e++) {
        int at[MOST_DIMS];
        coordinates_of(&old, e, at);
        at[dim] ^= at[row] % columns;
        c->table.offsets[e] = old.offsets[element_at(&old, at)];
    }
    ckj_index zero = ckj_const(c->builder, 0), cut = ckj_const(c->builder, columns);
    c->descriptor = ckj_xor_modulo(ckj_slice(c->descriptor, dim, zero, cut), row, dim);
}

/* ---- Chains ---- */

static void start_chain(chain *c)
{
    table *t = &c->table;
    const bool packed = pick(c, 0, 1);
    int strides[MOST_DIMS] = {0};
    t->rank = pick(c, 1, 3);
    for (int i = t->rank - 1; i >= 0; i--) {
        t->lengths[i] = pick(c, 0, 1) ? pick(c, 1, 12) : 1 << pick(c, 1, 4);
        strides[i] = packed ? product(t->lengths + i + 1, t->rank - i - 1) : pick(c, -20, 100);
    }
    for (int e = 0; e < product(t->lengths, t->rank); e++) {
        int at[MOST_DIMS];
        coordinates_of(t, e, at);
        for (int i = 0; i < t->rank; i++)
            t->offsets[e] += at[i] * strides[i];
    }
    ckj_index lengths[MOST_DIMS], steps[MOST_DIMS];
    numbers(c, t->lengths, t->rank, lengths);
    numbers(c, strides, t->rank, steps);
    c->descriptor = packed ? ckj_packed(c->builder, t->rank, lengths)
                           : ckj_strided(c->builder, t->rank, lengths, steps);
}

static int64_t value_of(const chain *c, ckj_index x)
{
    ckj_error error;
    int64_t value;
    if (ckj_index_evaluate(x, c->bindings, c->bound, &value, &error) != CKJ_OK)
        ck_abort_msg("%s", error.message);
    return value;
}

static void check_places(chain *c, uint64_t seed)
{
    const table *t = &c->table;
    ck_assert_int_eq(ckj_rank(c->descriptor), t->rank);
    ckj_index coordinates[MOST_DIMS];
    for (int i = 0; i < t->rank; i++) {
        ck_assert_int_eq(value_of(c, ckj_length(c->descriptor, i)), t->lengths[i]);
        coordinates[i] = size_of(c, 0, 0, t->lengths[i] - 1, 1);
    }
    const ckj_place place = ckj_locate(c->descriptor, coordinates);
    for (int checked = 0; checked < PLACES_CHECKED; checked++) {
        const int element = pick(c, 0, product(t->lengths, t->rank) - 1);
        int at[MOST_DIMS];
        coordinates_of(t, element, at);
        for (int i = 0; i < t->rank; i++)
            c->bindings[c->bound - t->rank + i].value = at[i];
        const int64_t offset = value_of(c, place.valid) ? value_of(c, place.offset) : INVALID;
        if (offset != t->offsets[element])
            ck_abort_msg("seed %" PRIu64 ": element %d is at %d, not %" PRId64 "\n%.1000s", seed,
                         element, t->offsets[element], offset, ckj_descriptor_text(c->descriptor));
    }
}

static void check_chain(uint64_t seed)
{
    static void (*const transforms[])(chain *, int, int) = {
        pad, pad_edge, embed, merge, merge, unmerge, unmerge, slice, freeze, permute, xor_modulo};
    chain c = {.seed = seed,
               .builder = ckj_builder_create("gfx942", "chain"),
               .dynamic_percent = (int)(seed % 3) * 35};
    start_chain(&c);
    for (int left = pick(&c, 1, LONGEST_CHAIN); left; left--) {
        const int dim = pick(&c, 0, c.table.rank - 1);
        transforms[pick(&c, 0, COUNT_OF(transforms) - 1)](&c, dim, c.table.lengths[dim]);
    }
    check_places(&c, seed);
    ckj_builder_destroy(c.builder);
}

START_TEST(random_chains_agree_with_their_tables)
{
    for (int i = 0; i < CHAINS; i++)
        check_chain((uint64_t)_i * CHAINS + i);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, random_chains_agree_with_their_tables, 0, BATCHES);
}
