/* buffer-isa TARGET OPERATION TYPE WIDTH [POLICY]: prints the assembly of one buffer operation, for
 * the tests under lit/buffers. The policy is a ckj_cache_policy. */
#include <ckjit/ckjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    ckj_builder *b;
    ckj_buffer x, y;
    ckj_type type;
    int width;
    ckj_place masked, always, mirrored;
} setting;

static void load(const setting *s, int fill)
{
    ckj_store(s->y, s->always, ckj_load_or(s->x, s->masked, s->width, fill), CKJ_SET);
}

static void store(const setting *s, int update)
{
    ckj_value x = ckj_load(s->x, s->always, s->width);
    ckj_store(s->y, s->masked, x, update);
}

static void through_lds(const setting *s, int direct)
{
    ckj_buffer lds = ckj_lds(s->b, "shared", s->type, 128L * s->width, false);
    if (direct) {
        ckj_copy_to_lds(lds, s->always.offset, s->x, s->masked, s->width);
        ckj_await(lds);
    } else {
        ckj_store(lds, s->always, ckj_load(s->x, s->always, s->width), CKJ_SET);
    }
    ckj_barrier(s->b);
    ckj_store(s->y, s->always, ckj_load(lds, s->mirrored, s->width), CKJ_SET);
}

static void update_lds(const setting *s, int update)
{
    ckj_store(ckj_lds(s->b, "shared", s->type, 128L * s->width, false), s->always,
              ckj_load(s->x, s->always, s->width), update);
}

static void update_registers(const setting *s, int update)
{
    ckj_buffer registers = ckj_registers(s->b, s->type, s->width);
    const ckj_place first = {ckj_const(s->b, 0), NULL};
    ckj_for(first.offset, ckj_size(s->b, "trips", 0, 100, 1));
    ckj_store(registers, first, ckj_load(s->x, s->always, s->width), update);
    ckj_end(s->b);
    ckj_store(s->y, s->always, ckj_load(registers, first, s->width), CKJ_SET);
}

static const struct {
    const char *name;
    void (*build)(const setting *s, int variant);
    int variant;
} operations[] = {{"load", load, 0},
                  {"load_or_two", load, 2},
                  {"set", store, CKJ_SET},
                  {"add", store, CKJ_ACCUMULATE},
                  {"atomic_add", store, CKJ_ATOMIC_ADD},
                  {"atomic_max", store, CKJ_ATOMIC_MAX},
                  {"lds", through_lds, false},
                  {"direct", through_lds, true},
                  {"lds_atomic_add", update_lds, CKJ_ATOMIC_ADD},
                  {"lds_atomic_max", update_lds, CKJ_ATOMIC_MAX},
                  {"registers", update_registers, CKJ_ACCUMULATE}};

static ckj_builder *build(int argc, char **argv)
{
    setting s = {ckj_builder_create(argv[1], "operation"), .type = CKJ_F16,
                 .width = (int)strtol(argv[4], NULL, 10)};
    while (ckj_type_name(s.type) && strcmp(ckj_type_name(s.type), argv[3]) != 0)
        s.type++;
    const ckj_cache_policy policy = argc > 5 ? strtol(argv[5], NULL, 10) : CKJ_CACHE_DEFAULT;
    s.x = ckj_with_policy(ckj_global(s.b, "x", s.type, 16), policy);
    s.y = ckj_with_policy(ckj_global(s.b, "y", s.type, 16), policy);
    ckj_index thread = ckj_threads(s.b, 128);
    s.always.offset = ckj_muli(thread, s.width);
    s.masked = (ckj_place){s.always.offset, ckj_less(thread, ckj_size(s.b, "n", 0, 128, 1))};
    s.mirrored.offset = ckj_sub(ckj_const(s.b, 127L * s.width), s.always.offset);
    for (size_t i = 0; i < sizeof operations / sizeof *operations; i++)
        if (strcmp(operations[i].name, argv[2]) == 0)
            operations[i].build(&s, operations[i].variant);
    return s.b;
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    ckj_builder *b = build(argc, argv);
    const ckj_options options = {.device = CKJ_DEVICE_NONE, .target = argv[1]};
    ckj_context *context = NULL;
    ckj_kernel *kernel = NULL;
    ckj_error error;
    char *text = NULL;
    const bool failed = ckj_context_create(&options, &context, &error) ||
                        ckj_kernel_compile(context, b, &kernel, &error) ||
                        ckj_kernel_disassemble(kernel, &text, &error);
    puts(failed ? error.message : text);
    ckj_free(text);
    ckj_kernel_release(kernel);
    ckj_builder_destroy(b);
    ckj_context_destroy(context);
    return failed;
}
