#include "tools/run/stopwatch.h"

#include <math.h>

/* COLD_BYTES is twice the largest cache, the 256 MiB that MI300 has behind its L2. */
enum { COLD_BYTES = 512 << 20, MAX_COPIES = 512, ALIGNMENT = 256 };
enum { BATCH_MICROSECONDS = 3000, MAX_LAUNCHES = 200 };

typedef struct {
    stopwatch *watch;
    const ckj_gemm *gemm;
    ckj_gemm_args args;
    int launches;
} batch;

static const tensor *b_of(const operands *o)
{
    return &o->tensors[is_present(&o->tensors[TENSOR_PACKED_B]) ? TENSOR_PACKED_B : TENSOR_B];
}

/* A copy is aligned as its original is. */
static char *copy_of(const stopwatch *s, const tensor *t, size_t index)
{
    const size_t offset = t == b_of(s->o) ? s->b_offset : 0;
    return s->copies + index * s->copy_bytes + offset + (uintptr_t)t->device % ALIGNMENT;
}

static size_t room_for(const tensor *t)
{
    return (t->bytes / ALIGNMENT + 2) * ALIGNMENT;
}

ckj_status stopwatch_create(stopwatch *s, const operands *o, ckj_error *error)
{
    const tensor *a = &o->tensors[TENSOR_A], *b = b_of(o);
    *s = (stopwatch){o, .b_offset = room_for(a), .copy_bytes = room_for(a) + room_for(b)};
    if (s->copy_bytes >= COLD_BYTES)
        return CKJ_OK;
    const size_t enough = COLD_BYTES / s->copy_bytes + 1;
    s->copy_count = enough < MAX_COPIES ? enough : MAX_COPIES;
    TRY(ckj_device_alloc(o->context, s->copy_count * s->copy_bytes, (void **)&s->copies, error));
    for (size_t i = 0; i < s->copy_count; i++) {
        TRY(ckj_upload(o->context, copy_of(s, a, i), a->host, a->bytes, error));
        TRY(ckj_upload(o->context, copy_of(s, b, i), b->host, b->bytes, error));
    }
    return CKJ_OK;
}

void stopwatch_free(stopwatch *s)
{
    if (s->copies)
        ckj_device_free(s->o->context, s->copies);
}

static ckj_status enqueue(void *user, ckj_error *error)
{
    batch *b = user;
    stopwatch *s = b->watch;
    for (int i = 0; i < b->launches; i++) {
        if (s->copies) {
            s->turn = (s->turn + 1) % s->copy_count;
            b->args.a = copy_of(s, &s->o->tensors[TENSOR_A], s->turn);
            b->args.b = copy_of(s, b_of(s->o), s->turn);
        }
        TRY(ckj_gemm_launch(b->gemm, &b->args, NULL, error));
    }
    return CKJ_OK;
}

/* One launch warms up, and shows how many make a batch. */
static ckj_status time_batch(batch *b, double *microseconds, ckj_error *error)
{
    ckj_context *context = b->watch->o->context;
    b->launches = 1;
    TRY(ckj_time(context, NULL, enqueue, b, microseconds, error));
    b->launches = (int)ceil(fmin(BATCH_MICROSECONDS / fmax(*microseconds, 1), MAX_LAUNCHES));
    TRY(ckj_time(context, NULL, enqueue, b, microseconds, error));
    *microseconds /= b->launches;
    return CKJ_OK;
}

ckj_status stopwatch_time(stopwatch *s, const ckj_gemm *gemm, double *microseconds,
                          ckj_error *error)
{
    batch b = {s, gemm, .args = s->o->args};
    b.args.workspace_bytes = ckj_gemm_workspace_for(gemm, &b.args);
    if (b.args.workspace_bytes)
        TRY(ckj_device_alloc(s->o->context, b.args.workspace_bytes, &b.args.workspace, error));
    const ckj_status status = time_batch(&b, microseconds, error);
    if (b.args.workspace)
        ckj_device_free(s->o->context, b.args.workspace);
    return status;
}
