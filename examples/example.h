/* What the examples share: stopping on an error, device memory, and comparing results. */
#ifndef EXAMPLES_EXAMPLE_H
#define EXAMPLES_EXAMPLE_H

#include <ckjit/ckjit.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

static ckj_error error;
static void *blocks[64];
static int block_count;

static inline void check(ckj_status status)
{
    if (status == CKJ_OK)
        return;
    fprintf(stderr, "%s\n", error.message);
    exit(EXIT_FAILURE);
}

/* On the GPU if there is one, else on the host device. If $EXAMPLE_TARGET names a target, the host
 * device stands in for that one and checks every access. */
static inline ckj_context *open_context(void)
{
    const char *target = getenv("EXAMPLE_TARGET");
    ckj_context *context = NULL;
    check(ckj_context_create(&(ckj_options){.target = target, .sanitize = target != NULL}, &context,
                             &error));
    return context;
}

/* Compiles a kernel, which reports any mistake in building it, and launches it once. */
static inline void run_kernel(ckj_context *context, ckj_builder *builder, const ckj_arg *args,
                              size_t count)
{
    ckj_kernel *kernel = NULL;
    check(ckj_kernel_compile(context, builder, &kernel, &error));
    check(ckj_kernel_launch(kernel, args, count, NULL, &error));
    check(ckj_synchronize(context, NULL, &error));
    ckj_kernel_release(kernel);
    ckj_builder_destroy(builder);
}

/* Device memory that lasts until finish, with a copy of `data` unless that is NULL. */
static inline void *on_device(ckj_context *context, const void *data, size_t bytes)
{
    void **block = &blocks[block_count++];
    check(ckj_device_alloc(context, bytes, block, &error));
    if (data)
        check(ckj_upload(context, *block, data, bytes, &error));
    return *block;
}

/* Says how it went, frees the context and its memory, and gives the exit status. */
static inline int finish(ckj_context *context, int wrong, size_t count)
{
    printf("%s: %d of %zu results are wrong\n", ckj_context_target(context), wrong, count);
    while (block_count)
        ckj_device_free(context, blocks[--block_count]);
    ckj_context_destroy(context);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

/* Fills an array of `type` with made-up numbers up to `size`, and `values` with what it holds. */
static inline void make_up(ckj_type type, float size, void *array, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        values[i] = size * sinf((float)(i * i % 1009));
    check(ckj_from_floats(type, values, array, count, &error));
    check(ckj_to_floats(type, array, values, count, &error));
}

static inline bool is_close(double got, double expected)
{
    return fabs(got - expected) <= 0.01 * (1 + fabs(expected));
}

#endif
