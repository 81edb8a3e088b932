/* The elementwise operator, on random layouts and at its edges. */
#include "tests/kernels/rig/rig.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { TENSORS = 3, RANK = 4 };

/* A description, its arguments, and the plain numbers that they stand for. */
typedef struct {
    ckj_elementwise_desc desc;
    ckj_elementwise_args args;
    int64_t strides[TENSORS][RANK], lead[TENSORS];
    array *arrays[TENSORS];
} trial;

static int64_t maybe_dynamic(dice *d, int64_t value)
{
    return dice_below(d, 3) ? value : CKJ_DYNAMIC;
}

/* Lays a tensor out in either order, perhaps with gaps, and says so in any of the ways there are.
 */
static void lay_out(dice *d, trial *t, int tensor)
{
    static const ckj_type types[] = {CKJ_F16, CKJ_BF16, CKJ_F32, CKJ_F64,
                                     CKJ_I8,  CKJ_I32,  CKJ_E4M3};
    ckj_tensor *described = tensor ? &t->desc.inputs[tensor - 1] : &t->desc.output;
    const bool reversed = !dice_below(d, 5), packed = !reversed && dice_below(d, 3);
    int64_t next = 1, last = t->lead[tensor] = !dice_below(d, 8);
    for (int i = 0; i < t->desc.rank; i++) {
        const int dim = reversed ? i : t->desc.rank - 1 - i;
        if (tensor && !dice_below(d, 5)) {
            described->strides[dim] = packed ? CKJ_BROADCAST : maybe_dynamic(d, CKJ_BROADCAST);
            continue;
        }
        next += !packed && dice_below(d, 3) == 0 ? 1 << dice_below(d, 4) : 0;
        t->strides[tensor][dim] = next;
        described->strides[dim] = packed ? 0 : maybe_dynamic(d, next);
        last += next * (t->args.lengths[dim] - 1);
        next *= t->args.lengths[dim];
    }
    memcpy(tensor ? t->args.input_strides[tensor - 1] : t->args.output_strides, t->strides[tensor],
           sizeof t->strides[tensor]);
    described->type = types[dice_below(d, COUNT_OF(types))];
    t->arrays[tensor] = array_of(NULL, described->type, last + 1, tensor ? varied : unwritten);
    void *first =
        (char *)t->arrays[tensor]->device + t->lead[tensor] * number_bits(described->type) / 8;
    if (tensor)
        t->args.inputs[tensor - 1] = first;
    else
        t->args.output = first;
}

static void launch(const ckj_elementwise_desc *desc, const ckj_elementwise_args *args)
{
    ckj_elementwise *operation = NULL;
    upload_all();
    assert_ok(ckj_elementwise_prepare(context, desc, &operation, &error));
    assert_ok(ckj_elementwise_launch(operation, args, NULL, &error));
    download_all();
    ckj_elementwise_release(operation);
}

static void assert_computed(const trial *t, int64_t elements)
{
    const array *output = t->arrays[0];
    for (int64_t i = 0; i < elements; i++) {
        int64_t place[TENSORS] = {t->lead[0], t->lead[1], t->lead[2]}, rest = i;
        for (int dim = 0; dim < t->desc.rank; rest /= t->args.lengths[dim++])
            for (int tensor = 0; tensor < TENSORS; tensor++)
                place[tensor] += rest % t->args.lengths[dim] * t->strides[tensor][dim];
        const double sum = at(t->arrays[1], place[1]) - 2 * at(t->arrays[2], place[2]) +
                           (t->desc.store == CKJ_ACCUMULATE ? UNWRITTEN : 0);
        assert_element(output, place[0], number_round(output->type, sum));
        number_put(output->type, output->host, place[0], UNWRITTEN);
    }
    for (int64_t i = 0; i < output->count; i++)
        assert_element(output, i, UNWRITTEN);
}

START_TEST(random_layouts_agree_with_plain_loops)
{
    static const int lengths[] = {1, 2, 3, 8, 16, 21};
    ckj_formula formula;
    assert_ok(ckj_formula_parse("x0 - 2 * x1", &formula, &error));
    dice d = {_i + 1};
    for (int n = 0; n < 25; n++) {
        start(targets[_i]);
        trial t = {.desc = {(int)dice_below(&d, RANK + 1), TENSORS - 1, .formula = &formula,
                            .store = dice_below(&d, 4) ? CKJ_SET : CKJ_ACCUMULATE}};
        int64_t elements = 1;
        for (int dim = 0; dim < t.desc.rank; dim++) {
            elements *= t.args.lengths[dim] = lengths[dice_below(&d, COUNT_OF(lengths))];
            t.desc.lengths[dim] = maybe_dynamic(&d, t.args.lengths[dim]);
        }
        for (int tensor = 0; tensor < TENSORS; tensor++)
            lay_out(&d, &t, tensor);
        launch(&t.desc, &t.args);
        assert_computed(&t, elements);
    }
}

START_TEST(a_broadcast_output_reduces_atomically)
{
    enum { ROWS = 37, COLUMNS = 10 };
    start(targets[_i]);
    array *x = array_of(NULL, CKJ_F16, (int64_t)ROWS * COLUMNS, varied);
    array *sums = array_of(NULL, CKJ_F32, COLUMNS, unwritten);
    launch(&(ckj_elementwise_desc){2,
                                   1,
                                   {ROWS, COLUMNS},
                                   {CKJ_F32, {CKJ_BROADCAST}},
                                   {{.type = CKJ_F16}},
                                   .store = CKJ_ATOMIC_ADD},
           &(ckj_elementwise_args){sums->device, .inputs = {x->device}});
    for (int column = 0; column < COLUMNS; column++) {
        double sum = UNWRITTEN;
        for (int row = 0; row < ROWS; row++)
            sum += varied(row * COLUMNS + column);
        assert_element(sums, column, sum);
    }
}

/* In place, on rows 2^30 elements apart, of which only the pages that are touched take memory. */
START_TEST(tensors_may_pass_4_gib)
{
    enum { ROWS = 5, COLUMNS = 19 };
    const int64_t stride = 1 << 30;
    start_on_host(targets[_i / 2]);
    float *x = mmap(NULL, ROWS * stride * sizeof *x, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert_ptr_ne(x, MAP_FAILED);
    for (int i = 0; i < ROWS * COLUMNS; i++)
        x[i / COLUMNS * stride + i % COLUMNS] = (float)i;
    ckj_formula formula;
    assert_ok(ckj_formula_parse("x0 + 1", &formula, &error));
    const ckj_tensor tensor = {CKJ_F32, {_i % 2 ? CKJ_DYNAMIC : stride}};
    launch(
        &(ckj_elementwise_desc){2, 1, {ROWS, COLUMNS}, tensor, {tensor}, .formula = &formula},
        &(ckj_elementwise_args){x, {x}, .output_strides = {stride}, .input_strides = {{stride}}});
    for (int i = 0; i < ROWS * COLUMNS; i++)
        ck_assert_float_eq(x[i / COLUMNS * stride + i % COLUMNS], i + 1);
}

static const ckj_kernel *kernel_for(ckj_elementwise_desc desc, ckj_elementwise_args args)
{
    ckj_elementwise *operation = NULL;
    assert_ok(ckj_elementwise_prepare(context, &desc, &operation, &error));
    const ckj_kernel *kernel = ckj_elementwise_kernel_for(operation, &args);
    ckj_elementwise_release(operation); /* the cache is far from full, and keeps it */
    return kernel;
}

static bool has_text(const ckj_kernel *kernel, const char *text)
{
    ckj_kernel_info info;
    ckj_kernel_inspect(kernel, &info);
    return strstr(info.llvm_ir, text);
}

START_TEST(dimensions_collapse_and_accesses_are_wide)
{
    alignas(16) static uint16_t x[16];
    start_on_host("gfx942");
    const ckj_tensor f16 = {.type = CKJ_F16}, by_columns = {CKJ_F16, {1, 24}};
    const ckj_elementwise_args in_place = {x, {x}, .lengths = {}};
    const ckj_kernel *line = kernel_for((ckj_elementwise_desc){1, 1, {CKJ_DYNAMIC}, .output = f16},
                                        (ckj_elementwise_args){x, {x}, .lengths = {7}});
    const ckj_elementwise_desc block = {3, 1, {CKJ_DYNAMIC, 1, CKJ_DYNAMIC}, .output = f16};
    ckj_elementwise_args args = {x, {x}, .lengths = {7, 1, 5}};
    ck_assert(has_text(line, "buffer.load.v4i32") && has_text(line, "buffer.store.v4i32"));
    ck_assert_ptr_eq(kernel_for(block, args), line);
    const ckj_kernel *constant =
        kernel_for((ckj_elementwise_desc){1, 1, {120}, .output = f16}, in_place);
    ck_assert_ptr_nonnull(constant);
    ck_assert_ptr_eq(
        kernel_for((ckj_elementwise_desc){2, 1, {24, 5}, by_columns, .inputs = {by_columns}},
                   in_place),
        constant);

    args.lengths[0] = 1L << 32;
    ck_assert(has_text(kernel_for(block, (ckj_elementwise_args){x, {x + 1}, .lengths = {1, 1, 1}}),
                       "general"));
    ck_assert(has_text(kernel_for(block, args), "general"));
    args.lengths[2] = 0;
    ck_assert_ptr_null(kernel_for(block, args));
}

/* Input i holds its dimensions rotated by i, so that none of them collapse. */
START_TEST(the_largest_description_may_be_wholly_dynamic)
{
    enum { COUNT = 1 << CKJ_MAX_DIMS };
    start(targets[_i]);
    ckj_formula formula;
    assert_ok(ckj_formula_parse("x0 + x1 + x2 + x3 + x4 + x5 + x6 + x7", &formula, &error));
    array *x = array_of(NULL, CKJ_F32, COUNT, varied),
          *y = array_of(NULL, CKJ_F32, COUNT, unwritten);
    ckj_elementwise_desc desc = {CKJ_MAX_DIMS, CKJ_MAX_INPUTS, .output.type = CKJ_F32,
                                 .formula = &formula};
    ckj_elementwise_args args = {.output = y->device};
    for (int dim = 0; dim < CKJ_MAX_DIMS; dim++) {
        desc.lengths[dim] = desc.output.strides[dim] = CKJ_DYNAMIC;
        args.lengths[dim] = 2;
        args.output_strides[dim] = 1 << dim;
        for (int i = 0; i < CKJ_MAX_INPUTS; i++) {
            desc.inputs[i].strides[dim] = CKJ_DYNAMIC;
            args.input_strides[i][dim] = 1 << (dim + i) % CKJ_MAX_DIMS;
            args.inputs[i] = x->device;
        }
    }
    launch(&desc, &args);
    for (int element = 0; element < COUNT; element++) {
        double sum = 0;
        for (int i = 0; i < CKJ_MAX_INPUTS; i++)
            sum += varied((element << i | element >> (CKJ_MAX_DIMS - i)) % COUNT);
        assert_element(y, element, sum);
    }
}

static ckj_elementwise_desc desc;
static ckj_elementwise_args args;

static ckj_status attempt(void)
{
    ckj_elementwise *operation = NULL;
    ckj_status status = ckj_elementwise_prepare(context, &desc, &operation, &error);
    if (status == CKJ_OK)
        status = ckj_elementwise_launch(operation, &args, NULL, &error);
    ckj_elementwise_release(operation);
    return status;
}

#define REFUSED(words, ...)                                                             \
    desc = (ckj_elementwise_desc){2, 1, {CKJ_DYNAMIC, 4}, .output = {.type = CKJ_F32}}; \
    args = (ckj_elementwise_args){memory, {memory}, .lengths = {2}};                    \
    __VA_ARGS__;                                                                        \
    assert_fails(attempt(), CKJ_INVALID, words)

START_TEST(faults_are_named)
{
    static float memory[32];
    ckj_formula formula;
    start_on_host("gfx942");
    assert_ok(ckj_formula_parse("x0 + x1", &formula, &error));
    REFUSED("the rank is 9", desc.rank = CKJ_MAX_DIMS + 1);
    REFUSED("9 inputs", desc.input_count = CKJ_MAX_INPUTS + 1);
    REFUSED("need a formula", desc.input_count = 2);
    REFUSED("the formula", desc.formula = &formula);
    REFUSED("reserved", desc.reserved[3] = 1);
    REFUSED("output needs a type", desc.output.type = CKJ_NO_TYPE);
    REFUSED("input0 needs a type", desc.inputs[0].type = CKJ_U4);
    REFUSED("no atomic_max for f16", desc.output.type = CKJ_F16, desc.store = CKJ_ATOMIC_MAX);
    REFUSED("length 1 is -5", desc.lengths[1] = -5);
    REFUSED("length 0 is -1", args.lengths[0] = -1);
    REFUSED("input0: stride 0 is -4", desc.inputs[0].strides[0] = -4);
    REFUSED("output spans more", args.lengths[0] = 1L << 44);
    REFUSED("input0 spans more", desc.inputs[0].strides[0] = 1L << 44, args.lengths[0] = 1L << 40);
    REFUSED("takes an atomic store", desc.output.strides[1] = CKJ_BROADCAST);
    REFUSED("takes an atomic store", desc.output.strides[0] = CKJ_DYNAMIC);
    REFUSED("input0 is NULL", args.inputs[0] = NULL);
    REFUSED("output is not a multiple of 4", args.output = (char *)memory + 66);
    REFUSED("takes an atomic store", desc.output.strides[0] = desc.output.strides[1] = 1);
    REFUSED("takes an atomic store", desc.output.strides[0] = CKJ_DYNAMIC,
            args.output_strides[0] = 3);
    REFUSED("output overlaps input0", args.inputs[0] = memory + 7);
    REFUSED("output overlaps input0", desc.inputs[0] = (ckj_tensor){CKJ_F32, {1, 2}});
    REFUSED("output overlaps input0", desc.inputs[0].type = CKJ_F16);
    REFUSED("input1 is set", args.inputs[1] = memory);
    REFUSED("length 1 is 5 in the arguments", args.lengths[1] = 5);
    REFUSED("input0: stride 0 is 8 in the arguments", args.input_strides[0][0] = 8);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, random_layouts_agree_with_plain_loops, 0, TARGETS);
    tcase_add_loop_test(tests, a_broadcast_output_reduces_atomically, 0, MAIN_TARGETS);
    tcase_add_loop_test(tests, tensors_may_pass_4_gib, 0, 2 * MAIN_TARGETS);
    tcase_add_test(tests, dimensions_collapse_and_accesses_are_wide);
    tcase_add_loop_test(tests, the_largest_description_may_be_wholly_dynamic, 0, MAIN_TARGETS);
    tcase_add_test(tests, faults_are_named);
}
