#include "tests/kernels/rig/rig.h"

#include <stdio.h>
#include <stdlib.h>

const char *const targets[] = {"gfx942", "gfx1100", "sm_90", "gfx950", "gfx1201"};

ckj_context *context;
ckj_builder *b;
ckj_error error;

static array arrays[32];
static ckj_arg args[32];
static size_t array_count, arg_count;

static size_t bytes_of(const array *x)
{
    return (x->count * number_bits(x->type) + 7) / 8;
}

/* A NULL target stands for the GPU. */
static void start_kernel(const char *host_target)
{
    for (array *x = arrays; x < arrays + array_count; x++) {
        free(x->host);
        ckj_device_free(context, x->device);
    }
    array_count = arg_count = 0;
    ckj_builder_destroy(b);

    const bool is_on_host = context && ckj_context_device(context) == CKJ_DEVICE_HOST;
    if (!context || is_on_host != !!host_target ||
        (host_target && strcmp(ckj_context_target(context), host_target) != 0)) {
        ckj_context_destroy(context);
        const ckj_options host = {CKJ_DEVICE_HOST, .target = host_target, .sanitize = true};
        assert_ok(ckj_context_create(host_target ? &host : NULL, &context, &error));
        ck_assert_msg(host_target || ckj_context_device(context) != CKJ_DEVICE_HOST,
                      "CKJ_TEST_GPU is set, but there is no GPU");
    }
    b = ckj_builder_create(ckj_context_target(context), "test");
}

void start(const char *target)
{
    start_kernel(getenv("CKJ_TEST_GPU") ? NULL : target);
}

void start_on_host(const char *target)
{
    start_kernel(target);
}

void start_on_exact_target(const char *target)
{
    start(target);
    if (strcmp(ckj_context_target(context), target) == 0)
        return;
    fprintf(stderr, "a case that is specific to %s runs on the host device\n", target);
    start_on_host(target);
}

void pass(ckj_arg arg)
{
    ck_assert_uint_lt(arg_count, COUNT_OF(args));
    args[arg_count++] = arg;
}

array *array_of(const char *name, ckj_type type, int64_t count, double (*value)(int64_t))
{
    ck_assert_uint_lt(array_count, COUNT_OF(arrays));
    array *x = &arrays[array_count++];
    *x = (array){.type = type, .count = count};
    x->host = calloc(bytes_of(x), 1);
    for (int64_t i = 0; i < count; i++)
        number_put(type, x->host, i, value(i));
    assert_ok(ckj_device_alloc(context, bytes_of(x), &x->device, &error));
    if (name) {
        x->buffer = ckj_global(b, name, type, 16);
        pass((ckj_arg){.pointer = x->device});
    }
    return x;
}

double varied(int64_t i)
{
    return (double)((i * i * 7 + i / 101 * 13 + i) % 101 - 50);
}

double small(int64_t i)
{
    return fmod(varied(i + 5), 4);
}

double unwritten(int64_t i)
{
    (void)i;
    return UNWRITTEN;
}

ckj_index size_param(const char *name, int64_t value, int64_t max, int64_t multiple)
{
    pass((ckj_arg){.integer = value});
    return ckj_size(b, name, 0, max, multiple);
}

ckj_view matrix_view(ckj_buffer buffer, int64_t rows, int64_t columns)
{
    return (ckj_view){buffer, ckj_packed(b, 2, (ckj_index[]){fixed(rows), fixed(columns)}), 0};
}

void upload_all(void)
{
    for (array *x = arrays; x < arrays + array_count; x++)
        assert_ok(ckj_upload(context, x->device, x->host, bytes_of(x), &error));
}

void download_all(void)
{
    assert_ok(ckj_synchronize(context, NULL, &error));
    for (array *x = arrays; x < arrays + array_count; x++)
        assert_ok(ckj_download(context, x->host, x->device, bytes_of(x), &error));
}

void run(void)
{
    ckj_kernel *kernel = NULL;
    upload_all();
    assert_ok(ckj_kernel_compile(context, b, &kernel, &error));
    assert_ok(ckj_kernel_launch(kernel, args, arg_count, NULL, &error));
    download_all();
    ckj_kernel_release(kernel);
}
