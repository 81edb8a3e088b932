/* Every misuse of the builder leaves a message that names the transform or operation, and whatever
 * is called afterwards is harmless. */
#include "ir/kernel.h"
#include "tests/kernels/rig/rig.h"

#include <stdio.h>

/* What each case starts with: all well formed, and the `foreign` ones another builder's. */
static ckj_index thread, zero, n, foreign_index;
static ckj_buffer global, lds;
static ckj_descriptor d;
static ckj_view view, tile, foreign_view;
static ckj_value x, foreign_value;
static const ckj_copy_desc good = {2, {8, 64}, {4, 16}, {0}, 1, 4, 1, .write_width = 4};

static void set_up(const char *target)
{
    static ckj_builder *other;
    ckj_builder_destroy(other);
    other = ckj_builder_create(target, "other");
    foreign_index = ckj_size(other, "n", 1, 64, 1);
    foreign_value = ckj_number(other, CKJ_F32, 4, 1);
    foreign_view = (ckj_view){ckj_global(other, "g", CKJ_F32, 16),
                              ckj_packed(other, 2, (ckj_index[]){foreign_index, foreign_index}), 0};
    start_on_host(target);
    thread = ckj_threads(b, 64);
    zero = fixed(0);
    n = ckj_size(b, "n", 0, 100, 1);
    global = ckj_global(b, "g", CKJ_F32, 16);
    lds = ckj_lds(b, "l", CKJ_F32, 512, false);
    view = matrix_view(global, 8, 64);
    tile = matrix_view(lds, 8, 64);
    d = view.descriptor;
    x = ckj_number(b, CKJ_F32, 4, 1);
    assert_ok(ckj_builder_status(b, &error));
}

/* One of every kind of call, on whatever they are given. */
static void call_everything(ckj_builder *in, ckj_index i, ckj_view v, ckj_value y)
{
    const ckj_index pair[] = {i, i};
    const ckj_place place = {i, i};
    ckj_descriptor e = v.descriptor;
    ckj_size(in, "s", 0, 1, 1), ckj_scalar_param(in, "p"), ckj_global(in, "q", CKJ_F32, 4);
    ckj_lds(in, "r", CKJ_F32, 1, true), ckj_registers(in, CKJ_F32, 2), ckj_note(in, NULL);
    ckj_threads(in, 64), ckj_wave(in), ckj_lane(in), ckj_blocks(in, 0, i), ckj_barrier(in);
    ckj_index_text(ckj_select(ckj_and(ckj_less(i, i), ckj_equal(i, i)), ckj_xor(i, i), i));
    ckj_ceil_divi(ckj_mod(ckj_div(ckj_mul(ckj_sub(i, i), i), i), ckj_max(i, ckj_min(i, i))), 2);
    ckj_addi(i, 1), ckj_muli(i, 2), ckj_divi(i, 2), ckj_modi(i, 2), ckj_lessi(i, 2);
    ckj_index_evaluate(i, NULL, 0, &(int64_t){0}, NULL);
    ckj_strided(in, 2, pair, pair), ckj_packed(in, 2, pair), ckj_permute(e, (int[]){1, 0});
    ckj_pad(e, 0, i, i), ckj_pad_edge(e, 0, i, 1), ckj_embed(e, 0, 2, pair, pair);
    ckj_merge(e, 0, 2), ckj_unmerge(e, 0, 2, pair), ckj_slice(e, 0, i, i), ckj_freeze(e, 0, i);
    ckj_xor_modulo(e, 0, 1), ckj_valid_if(e, i), ckj_length(e, 0), ckj_locate(e, pair);
    ckj_descriptor_text(e), ckj_index_of(ckj_value_of(i, CKJ_I32), 0, 1), ckj_index_of(y, 0, 1);
    ckj_number(in, CKJ_F16, 2, 1), ckj_ternary(CKJ_FMA, y, ckj_unary(CKJ_EXP, y), y);
    ckj_apply(NULL, CKJ_F32, &y, 1), ckj_convert(y, CKJ_F16), ckj_bitcast(y, CKJ_I8);
    ckj_extract(y, 0, 1), ckj_pick(NULL, 1, NULL, 1), ckj_assign(ckj_variable(y), y);
    ckj_for(i, i), ckj_if(i), ckj_end(in);
    ckj_store(ckj_with_policy(v.buffer, CKJ_CACHE_STREAM), place, y, CKJ_ATOMIC_ADD);
    ckj_load_or(v.buffer, place, 2, 1), ckj_copy_to_lds(v.buffer, i, v.buffer, place, 1);
    ckj_await(v.buffer), ckj_write(v, pair, 1, ckj_read(v, pair, 1, 4), CKJ_SET);
    ckj_copy copy = ckj_copy_create(in, &good);
    ckj_copy_read(copy, 0, &v, pair), ckj_copy_write(copy, 0, v, pair, CKJ_SET);
    ckj_copy_direct(copy, v, pair, v);
    ckj_matrix_op op = ckj_matrix_find(in, CKJ_F32, CKJ_F32, 16);
    ckj_multiply(op, y, ckj_fragment_read(op, CKJ_B, v, i, i), ckj_fragment_zero(in, op));
    ckj_fragment_write(op, v, i, i, y, CKJ_SET);
    ckj_gemm_emit(context, in, &(ckj_gemm_desc){0}, &(ckj_gemm_views){v, v, v});
    ckj_builder_print(in);
}

/* A fault that shows only in the whole kernel is left for the compile to find. */
static void assert_says(const char *words, int line)
{
    if (ckj_builder_status(b, NULL) != CKJ_OK)
        call_everything(b, n, view, x);
    ckj_kernel *kernel = NULL;
    error.message[0] = 0;
    const ckj_status status = ckj_kernel_compile(context, b, &kernel, &error);
    ck_assert_msg(status == CKJ_INVALID && strstr(error.message, words), "line %d: '%s'", line,
                  error.message);
}

#define REFUSED_ON(target, words, ...) \
    set_up(target);                    \
    __VA_ARGS__;                       \
    assert_says(words, __LINE__)
#define REFUSED(words, ...) REFUSED_ON("gfx942", words, __VA_ARGS__)
#define TWO(first, second) ((ckj_index[]){first, second})
#define AT(offset) ((ckj_place){offset, NULL})

START_TEST(transforms_name_themselves)
{
    REFUSED("unmerge: the lengths multiply to 63", ckj_unmerge(d, 1, 2, TWO(fixed(7), fixed(9))));
    REFUSED("merge: a descriptor of rank 2", ckj_merge(d, 1, 2));
    REFUSED("permute: the order", ckj_permute(d, (int[]){1, 1}));
    REFUSED("permute: the order", ckj_permute(d, NULL));
    REFUSED("slice: 5 from 4 on lie outside", ckj_slice(d, 0, fixed(4), fixed(5)));
    REFUSED("freeze: 1 from 8 on lie outside", ckj_freeze(d, 0, fixed(8)));
    REFUSED("pad: length 0 is negative", ckj_pad(d, 0, fixed(-1), zero));
    REFUSED("pad_edge: the run", ckj_pad_edge(d, 0, n, 0));
    REFUSED("embed: an index is missing", ckj_embed(d, 0, 2, TWO(n, n), NULL));
    REFUSED("xor_modulo:", ckj_xor_modulo(ckj_slice(d, 1, zero, fixed(48)), 0, 1));
    REFUSED("valid_if", ckj_valid_if(d, n));
    REFUSED("ckj_length: a descriptor of rank 2", ckj_length(d, 2));
    REFUSED("ckj_div", ckj_div(thread, n));
    REFUSED("coordinate 1 of 2 is missing", ckj_locate(d, TWO(zero, NULL)));
}

START_TEST(operations_name_themselves)
{
    REFUSED("add: its vectors have 2 and 4", ckj_binary(CKJ_ADD, x, ckj_extract(x, 0, 2)));
    REFUSED("mul: operand 0 is f32", ckj_binary(CKJ_MUL, x, ckj_convert(x, CKJ_F16)));
    REFUSED("xor is not defined for f32", ckj_binary(CKJ_XOR, x, x));
    REFUSED("add does not take 1", ckj_unary(CKJ_ADD, x));
    REFUSED("ckj_pick: element 2", ckj_extract(x, 2, 4));
    REFUSED("ckj_bitcast", ckj_bitcast(ckj_extract(x, 0, 1), CKJ_F64));
    REFUSED("ckj_convert", ckj_convert(x, CKJ_BOOL));
    REFUSED("ckj_assign: the variable holds 4", ckj_assign(x, ckj_extract(x, 0, 1)));
    REFUSED("ckj_index_of", ckj_index_of(x, 0, 1));
    REFUSED("ckj_apply", ckj_apply(&(ckj_formula){0}, CKJ_F32, &x, 1));
    REFUSED("ckj_threads: 100", ckj_threads(b, 100));
    REFUSED("ckj_blocks: the count", ckj_blocks(b, 0, thread));
    REFUSED("'g' is declared twice", ckj_size(b, "g", 0, 1, 1));
    REFUSED("not a C identifier", ckj_global(b, "a\"b", CKJ_F32, 4));
}

START_TEST(buffers_name_themselves)
{
    REFUSED("load g: a vector width of 3", ckj_load(global, AT(thread), 3));
    REFUSED("ckj_read g: a vector width of 256", ckj_read(view, TWO(zero, zero), 1, 256));
    REFUSED("ckj_write g: a descriptor of rank 2", ckj_write(view, TWO(zero, zero), 2, x, CKJ_SET));
    REFUSED("load l: the offset 510 lies outside", ckj_load(lds, AT(fixed(510)), 4));
    REFUSED("offset into registers", ckj_load(ckj_registers(b, CKJ_F32, 64), AT(thread), 1));
    REFUSED("store h: there is no atomic_max for f16",
            ckj_store(ckj_global(b, "h", CKJ_F16, 4), AT(zero), x, CKJ_ATOMIC_MAX));
    REFUSED("ckj_with_policy: l", ckj_with_policy(lds, CKJ_CACHE_STREAM));
    REFUSED("ckj_await: g", ckj_await(global));
    REFUSED("u: a buffer's elements", ckj_global(b, "u", CKJ_U4, 4));
    REFUSED("h: its alignment", ckj_global(b, "h", CKJ_F16, 12));
    REFUSED("copy to l: on gfx942 a wave's lanes must write one after another",
            ckj_copy_to_lds(lds, ckj_muli(thread, 2), global, AT(thread), 1));
}

START_TEST(what_a_target_lacks_is_named)
{
    REFUSED("copy to l: gfx942 has no direct copy to LDS of 16 bytes",
            ckj_copy_to_lds(lds, ckj_muli(thread, 4), global, AT(zero), 4));
    REFUSED_ON("gfx1100", "copy to l: gfx1100 has no direct copy",
               ckj_copy_to_lds(lds, thread, global, AT(thread), 1));
    REFUSED_ON("gfx1100", "ckj_matrix_find: gfx1100 has no 32x32 matrix instruction for f16",
               ckj_matrix_find(b, CKJ_F16, CKJ_F16, 32));
    ckj_matrix_op wmma = NULL;
    set_up("gfx1100");
    wmma = ckj_matrix_find(b, CKJ_F16, CKJ_F16, 16);
    REFUSED("multiply: gfx942 has no such instruction", ckj_multiply(wmma, x, x, x));
    REFUSED("ckj_fragment_read: gfx942 has no such instruction",
            ckj_fragment_read(wmma, CKJ_A, matrix_view(global, 16, 16), zero, zero));
    REFUSED("multiply: mfma", ckj_multiply(ckj_matrix_find(b, CKJ_F16, CKJ_F16, 16), x, x, x));
}

static ckj_copy copy_with(int *field, int value, ckj_copy_desc *desc)
{
    *desc = good;
    *field = value;
    return ckj_copy_create(b, desc);
}

START_TEST(tile_copies_name_themselves)
{
    ckj_copy_desc c;
    ckj_copy copy = NULL;
    REFUSED("tile copy: vector widths of 3", copy_with(&c.read_width, 3, &c));
    REFUSED("tile copy: dimension 1 has 62", copy_with(&c.tile[1], 62, &c));
    REFUSED("tile copy: the cluster must fit", copy_with(&c.cluster[0], 8, &c));
    REFUSED("tile copy: the rank", copy_with(&c.order[0], 2, &c));
    REFUSED("tile copy: the rank", copy_with(&c.rank, CKJ_MAX_RANK + 1, &c));
    REFUSED("tile copy: a tile of rank 2", copy_with(&c.write_dim, 2, &c));
    REFUSED("tile copy: at most 8 sources", copy_with(&c.sources, CKJ_MAX_SOURCES + 1, &c));
    REFUSED("and 16 stages", copy_with(&c.stages, CKJ_MAX_STAGES + 1, &c));
    REFUSED("at most 1024 elements", copy_with(&c.tile[0], INT32_MAX, &c));
    REFUSED("tile copy: the description", ckj_copy_create(b, NULL));
    REFUSED("tile copy: it has 1 stages", ckj_copy_read(ckj_copy_create(b, &good), 1, &view, NULL));
    REFUSED("tile copy: stage 0 is written before",
            ckj_copy_write(ckj_copy_create(b, &good), 0, tile, NULL, CKJ_SET));
    REFUSED("tile copy: 2 sources need a formula",
            ckj_copy_write(copy_with(&c.sources, 2, &c), 0, tile, NULL, CKJ_SET));
    REFUSED("tile copy: the view of g has rank 1", view.descriptor = ckj_merge(d, 0, 2),
            ckj_copy_read(ckj_copy_create(b, &good), 0, &view, NULL));
    REFUSED("tile copy: its 16 elements along dimension 0 reach outside the view of g",
            ckj_copy_read(copy_with(&c.tile[0], 16, &c), 0, &view, NULL));
    REFUSED("direct tile copy to l: it cannot transpose",
            ckj_copy_direct(copy_with(&c.write_dim, 0, &c), view, NULL, tile));
    REFUSED("tile copy: source 0 was broadcast", copy = ckj_copy_create(b, &good),
            tile.descriptor = ckj_strided(b, 2, TWO(fixed(8), fixed(64)), TWO(zero, zero)),
            ckj_copy_read(copy, 0, &tile, NULL), ckj_for(zero, n),
            ckj_copy_read(copy, 0, &view, NULL));
}

START_TEST(nulls_and_foreign_objects_are_refused)
{
    for (int foreign = 0; foreign < 2; foreign++) {
#define INDEX (foreign ? foreign_index : NULL)
#define VALUE (foreign ? foreign_value : NULL)
#define VIEW (foreign ? foreign_view : (ckj_view){0})
        REFUSED("ckj_add", ckj_add(n, INDEX));
        REFUSED("slice: an index", ckj_slice(d, 0, INDEX, n));
        REFUSED("add: a value", ckj_binary(CKJ_ADD, x, VALUE));
        REFUSED("store g: the value", ckj_store(global, AT(zero), VALUE, CKJ_SET));
        REFUSED("load g: the offset", ckj_load(global, AT(INDEX), 1));
        REFUSED("load: the buffer", ckj_load(VIEW.buffer, AT(zero), 1));
        REFUSED("store: the buffer", ckj_store(VIEW.buffer, AT(zero), x, CKJ_SET));
        REFUSED("copy to: the buffer", ckj_copy_to_lds(VIEW.buffer, zero, global, AT(zero), 1));
        REFUSED("copy from: the buffer", ckj_copy_to_lds(lds, thread, VIEW.buffer, AT(zero), 1));
        REFUSED("ckj_read g: the descriptor", view.descriptor = VIEW.descriptor,
                ckj_read(view, TWO(zero, zero), 1, 1));
        REFUSED("ckj_write: ", ckj_write(VIEW, TWO(zero, zero), 1, x, CKJ_SET));
        REFUSED("ckj_fragment_write: ", ckj_fragment_write(ckj_matrix_find(b, CKJ_F16, CKJ_F16, 16),
                                                           VIEW, zero, zero, x, CKJ_SET));
        REFUSED("tile copy: ", view = VIEW,
                ckj_copy_read(ckj_copy_create(b, &good), 0, &view, NULL));
    }
    REFUSED("tile copy: ", ckj_copy_read(ckj_copy_create(b, &good), 0, NULL, NULL));
    REFUSED("ckj_fragment_read: ", ckj_fragment_read(NULL, CKJ_A, view, zero, zero));
}

START_TEST(no_mixture_of_missing_and_foreign_objects_crashes)
{
    for (int mix = 0; mix < 3 * 3 * 3 * 3 * 2; mix++) {
        set_up("gfx942");
        const ckj_index indices[] = {n, NULL, foreign_index};
        const ckj_value values[] = {x, NULL, foreign_value};
        const ckj_view views[] = {view, {0}, foreign_view};
        call_everything(mix / 81 ? NULL : b, indices[mix % 3],
                        (ckj_view){views[mix / 3 % 3].buffer, views[mix / 9 % 3].descriptor, 0},
                        values[mix / 27 % 3]);
        ck_assert(mix / 81 || ckj_builder_status(b, NULL) == CKJ_INVALID);
    }
}

START_TEST(scopes_are_checked)
{
    ckj_index i = NULL;
    REFUSED("store: operand 0 is used outside", ckj_for(zero, n), x = ckj_unary(CKJ_NEG, x),
            ckj_end(b), ckj_store(global, AT(zero), x, CKJ_SET));
    REFUSED("load: the index", i = ckj_for(zero, n), ckj_barrier(b), ckj_end(b),
            ckj_load(global, AT(i), 1));
    REFUSED("load: the index", i = ckj_for(zero, n), ckj_barrier(b), ckj_end(b), ckj_for(zero, n),
            ckj_load(global, AT(i), 1), ckj_end(b));
    REFUSED("barrier: all lanes must reach it", ckj_if(ckj_less(thread, n)), ckj_barrier(b),
            ckj_end(b));
    REFUSED("still open", ckj_if(ckj_lessi(n, 5)));
    REFUSED("ckj_end: no loop", ckj_end(b));
    REFUSED("ckj_if", ckj_if(n));
}

static const char *numbered(int i)
{
    static char name[16];
    snprintf(name, sizeof name, "name%d", i);
    return name;
}

#define REPEAT(count) for (int i = 0; i < (count); i++)

START_TEST(limits_are_stated)
{
    REFUSED("unmerge: the rank would be 13",
            REPEAT(CKJ_MAX_RANK) d = ckj_unmerge(d, 0, 2, TWO(fixed(8), fixed(1))));
    REFUSED("at most 256 transforms", REPEAT(CKJ_MAX_TRANSFORMS + 1) d = ckj_pad(d, 0, zero, zero));
    REFUSED("1024", REPEAT(CKJ_MAX_DEPTH) n = ckj_xor(ckj_addi(n, 1), thread));
    REFUSED("up to 128", ckj_number(b, CKJ_F32, 2 * CKJ_MAX_VECTOR, 1));
    REFUSED("nest more than 16", REPEAT(CKJ_MAX_NESTING + 1) ckj_for(zero, n));
    REFUSED("more than 200000 instructions", REPEAT(CKJ_MAX_INSTRUCTIONS) ckj_barrier(b));
    REFUSED("at most 128 parameters", REPEAT(CKJ_MAX_PARAMS) ckj_size(b, numbered(i), 0, 1, 1));
    REFUSED("at most 128 buffers",
            REPEAT(CKJ_MAX_BUFFERS) ckj_lds(b, numbered(i), CKJ_I8, 1, false));
    REFUSED("ckj_registers: 1025", ckj_registers(b, CKJ_F32, 1025));
    REFUSED("ckj_threads: 2048", ckj_threads(b, 2048));
    REFUSED("big: 16385 of f32 do not fit the 64 KiB", ckj_lds(b, "big", CKJ_F32, 16385, false));
    REFUSED("LDS", ckj_store(ckj_lds(b, "big", CKJ_F32, 16384, false), AT(zero), x, CKJ_SET),
            ckj_store(lds, AT(zero), x, CKJ_SET));
}

/* The bytes of IR that a kernel takes, as a measure of its work that no clock disturbs. Each round
 * is five transforms, and none of them cancel. */
static size_t cost_of_chain(int rounds)
{
    set_up("gfx942");
    const size_t before = b->used;
    d = ckj_packed(b, 1, (ckj_index[]){fixed(1155)});
    for (int i = 0; i < rounds; i++) {
        d = ckj_unmerge(d, 0, 2, i % 2 ? TWO(fixed(33), fixed(35)) : TWO(fixed(15), fixed(77)));
        d = ckj_merge(ckj_permute(d, (int[]){1, 0}), 0, 2);
        d = ckj_slice(ckj_pad(d, 0, fixed(1), zero), 0, zero, fixed(1155));
    }
    x = ckj_read((ckj_view){global, d, 0}, (ckj_index[]){ckj_muli(thread, 4)}, 0, 4);
    ckj_store(global, AT(ckj_muli(thread, 4)), x, CKJ_SET);
    const size_t text = strlen(ckj_builder_print(b)), llvm = strlen(ckj_builder_llvm(b));
    assert_ok(ckj_builder_status(b, &error));
    return b->used - before + text + llvm;
}

START_TEST(ten_times_the_chain_takes_ten_times_the_work)
{
    const size_t usual = cost_of_chain(5);
    ck_assert_uint_le(cost_of_chain(50), 11 * usual);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, transforms_name_themselves);
    tcase_add_test(tests, operations_name_themselves);
    tcase_add_test(tests, buffers_name_themselves);
    tcase_add_test(tests, what_a_target_lacks_is_named);
    tcase_add_test(tests, tile_copies_name_themselves);
    tcase_add_test(tests, nulls_and_foreign_objects_are_refused);
    tcase_add_test(tests, no_mixture_of_missing_and_foreign_objects_crashes);
    tcase_add_test(tests, scopes_are_checked);
    tcase_add_test(tests, limits_are_stated);
    tcase_add_test(tests, ten_times_the_chain_takes_ten_times_the_work);
}
