/* The one GEMM kernel, from its pieces. */
#include "ir/float_mode.h"
#include "lib/generator/generator.h"

static void start_a(ckj_generator *g)
{
    ckj_staging_init(g, SIDE_A);
}

static void start_b(ckj_generator *g)
{
    ckj_staging_init(g, SIDE_B);
}

void ckj_gemm_generate_shape(ckj_builder *b, const ckj_shape *shape, const ckj_given *given)
{
    CKJ_USE_DEFAULT_FLOAT_MODE();
    static void (*const parts[])(ckj_generator *) = {
        ckj_find_tile,   start_a,          start_b,         ckj_products_init,
        ckj_scales_init, ckj_run_pipeline, ckj_run_epilogue};
    if (ckj_failed(b))
        return;
    b->sums_apart = shape->sums_apart;
    ckj_generator g = {.builder = b, .shape = shape};
    ckj_tensors_init(&g.tensors, b, shape->problem, given);
    for (size_t i = 0; i < COUNT_OF(parts) && !ckj_failed(b); i++)
        parts[i](&g);
}

void ckj_gemm_generate(ckj_builder *b, const ckj_problem *problem, const ckj_plan *plan)
{
    ckj_shape shape;
    if (!ckj_failed(b) && ckj_shape_of(problem, b->target, plan, &shape, &b->error) == CKJ_OK)
        ckj_gemm_generate_shape(b, &shape, NULL);
}
