/* The speed of packing, importing and converting weights on one core: the best of three runs on a
 * 4096 x 14336 matrix, in CPU time, counting the bytes that are read. */
#include <ckjit/ckjit.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { N = 14336, K = 4096, RUNS = 3 };

typedef struct {
    const char *name;
    enum { PACK, IMPORT, CONVERT } kind;
    ckj_type type;
    int detail; /* a ckj_preshuffle or a ckj_u4_format */
    ckj_order order;
} job;

static const job jobs[] = {
    {"f16, lane order", PACK, CKJ_F16, CKJ_LANE_ORDERED, CKJ_COL_MAJOR},
    {"f16, lane order, from row-major", PACK, CKJ_F16, CKJ_LANE_ORDERED, CKJ_ROW_MAJOR},
    {"f16, tile-major", PACK, CKJ_F16, CKJ_TILE_MAJOR, CKJ_COL_MAJOR},
    {"e4m3, lane order", PACK, CKJ_E4M3, CKJ_LANE_ORDERED, CKJ_COL_MAJOR},
    {"e4m3, lane order, from row-major", PACK, CKJ_E4M3, CKJ_LANE_ORDERED, CKJ_ROW_MAJOR},
    {"u4, lane order", PACK, CKJ_U4, CKJ_LANE_ORDERED, CKJ_COL_MAJOR},
    {"u4, tile-major", PACK, CKJ_U4, CKJ_TILE_MAJOR, CKJ_COL_MAJOR},
    {"import pk_i4", IMPORT, CKJ_U4, .detail = CKJ_CK_PK_I4_PERMUTED},
    {"import GPTQ", IMPORT, CKJ_U4, .detail = CKJ_GPTQ},
    {"import AWQ", IMPORT, CKJ_U4, .detail = CKJ_AWQ},
    {"float to bf16", CONVERT, .type = CKJ_BF16},
    {"float to e4m3", CONVERT, .type = CKJ_E4M3},
};

static ckj_status run(const job *j, const void *from, void *to, ckj_error *error)
{
    const ckj_gemm_desc desc = {
        .n = N, .k = K, .b = {.type = j->type, .order = j->order}, .preshuffle = j->detail};
    if (j->kind == PACK)
        return ckj_pack_b(&desc, from, to, error);
    if (j->kind == IMPORT)
        return ckj_import_weights(j->detail, N, K, from, to, error);
    return ckj_from_floats(j->type, from, to, (size_t)N * K, error);
}

static ckj_status report(const job *j, const void *from, void *to, ckj_error *error)
{
    clock_t best = 0;
    for (int i = 0; i < RUNS; i++) {
        const clock_t start = clock();
        if (run(j, from, to, error) != CKJ_OK)
            return error->status;
        const clock_t taken = clock() - start;
        best = i == 0 || taken < best ? taken : best;
    }
    const double bytes = (double)N * K * (j->kind == CONVERT ? 32 : ckj_type_bits(j->type)) / 8;
    printf("%-34s %5.2f GB/s\n", j->name, bytes / (double)best * CLOCKS_PER_SEC / 1e9);
    return CKJ_OK;
}

int main(void)
{
    const size_t count = (size_t)N * K;
    float *from = malloc(count * sizeof *from);
    void *to = malloc(2 * count);
    ckj_error error = {from && to ? CKJ_OK : CKJ_NO_MEMORY, "out of memory"};
    for (size_t i = 0; !error.status && i < count; i++)
        from[i] = (float)((uint32_t)i * 2654435761U) * 0x1p-31F - 1;
    for (size_t i = 0; !error.status && i < sizeof jobs / sizeof *jobs; i++)
        error.status = report(&jobs[i], from, to, &error);
    if (error.status)
        fprintf(stderr, "%s\n", error.message);
    free(from);
    free(to);
    return error.status != CKJ_OK;
}
