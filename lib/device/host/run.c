/* Runs a launch. Threads take workgroups in order, and each runs its workgroup's waves in turn,
 * every one as far as its next barrier. */
#include "ir/float_mode.h"
#include "lib/device/host/sanitizer.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { LINE_BYTES = 64 };

typedef struct {
    const program *kernel;
    const ckj_launch *launch;
    const ckj_host_heap *heap;
    uint64_t group_count;
    atomic_uint_least64_t next_group;
} dispatch;

typedef struct {
    dispatch *work;
    pthread_t thread;
    uint64_t position; /* of its workgroup in the grid */
    char *memory;
    workgroup group;
} worker;

static void run_wave(wave *w)
{
    while (w->next) {
        const step *s = w->next++;
        const lane_mask absent = ~w->active & ~(lane_mask)0 >> (MAX_LANES - w->chip->wave_size);
        if (s->whole_wave && absent)
            fail_lane(w, s, first_lane(absent), "the instruction needs all lanes to be active");
        s->run(w, s);
    }
}

/* Barriers match by count, not by place, and waves that have ended do not hold them up. */
static void run_workgroup(workgroup *group)
{
    wave *const end = group->waves + group->wave_count;
    for (wave *w = group->waves; w < end; w++) {
        w->live = w->active = w->launched;
        w->resume = group->kernel->steps;
        memset(w->queues, 0, sizeof w->queues);
    }
    memset(group->lds, 0xFF, (size_t)group->kernel->signature->lds_bytes); /* NaN in most types */
    if (group->sanitizer)
        note_workgroup_start(group);
    for (bool running = true; running;) {
        running = false;
        for (wave *w = group->waves; w < end; w++) {
            w->next = w->live ? w->resume : NULL;
            run_wave(w);
            running |= w->live != 0;
        }
        if (group->sanitizer)
            note_barrier(group);
    }
}

static void take_workgroups(worker *self)
{
    dispatch *work = self->work;
    const uint32_t *grid = work->launch->grid;
    if (setjmp(self->group.on_failure)) {
        work->next_group = work->group_count;
        return;
    }
    while ((self->position = work->next_group++) < work->group_count) {
        self->group.id[0] = (uint32_t)(self->position % grid[0]);
        self->group.id[1] = (uint32_t)(self->position / grid[0] % grid[1]);
        self->group.id[2] = (uint32_t)(self->position / grid[0] / grid[1]);
        run_workgroup(&self->group);
    }
}

static void start_wave(workgroup *group, int index, char *registers)
{
    const program *kernel = group->kernel;
    const int size = kernel->chip->wave_size;
    const int64_t lanes = min64(size, kernel->signature->threads - index * size);
    group->waves[index] = (wave){.group = group,
                                 .chip = kernel->chip,
                                 .registers = registers,
                                 .index = index,
                                 .launched = ~(lane_mask)0 >> (MAX_LANES - lanes)};
    memcpy(registers, group->launch->args, sizeof(ckj_arg) * kernel->argument_count);
    kernel->arithmetic(registers, 0, CONSTANTS_SEGMENT);
}

static bool equip(worker *self, dispatch *work)
{
    const program *kernel = work->kernel;
    workgroup *group = &self->group;
    const int waves = (int)ceil_div(kernel->signature->threads, kernel->chip->wave_size);
    const size_t register_bytes = (size_t)round_up((int64_t)kernel->register_bytes, LINE_BYTES);
    const size_t lds_bytes = (size_t)round_up(kernel->signature->lds_bytes + 1, LINE_BYTES);
    self->work = work;
    self->memory = aligned_alloc(LINE_BYTES, waves * register_bytes + lds_bytes);
    group->sanitizer = work->heap ? create_sanitizer(kernel, work->launch, work->heap) : NULL;
    if (!self->memory || (work->heap && !group->sanitizer))
        return false;
    group->kernel = kernel;
    group->launch = work->launch;
    group->lds = self->memory + waves * register_bytes;
    group->wave_count = waves;
    for (int i = 0; i < waves; i++)
        start_wave(group, i, self->memory + i * register_bytes);
    return true;
}

static void *run_worker(void *self)
{
    take_workgroups(self);
    return NULL;
}

static int64_t usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/* The caller is the first worker. Those that cannot be had leave more work for the others. */
static void run_workers(worker *workers, int64_t count, dispatch *work)
{
    int64_t started = 1;
    while (started < count && equip(&workers[started], work) &&
           pthread_create(&workers[started].thread, NULL, run_worker, &workers[started]) == 0)
        started++;
    take_workgroups(&workers[0]);
    for (int64_t i = 1; i < started; i++)
        pthread_join(workers[i].thread, NULL);
}

/* The failure of the earliest workgroup, so that a launch always fails with the same message. */
static ckj_status first_failure(const worker *workers, int64_t count, ckj_error *error)
{
    const worker *first = NULL;
    for (const worker *w = workers; w < workers + count; w++)
        if (w->group.failure.status != CKJ_OK && (!first || w->position < first->position))
            first = w;
    return first ? ckj_fail(error, CKJ_DEVICE_FAILED, "%s", first->group.failure.message) : CKJ_OK;
}

ckj_status run_program(const program *kernel, const ckj_launch *launch, const ckj_host_heap *heap,
                       ckj_error *error)
{
    CKJ_USE_DEFAULT_FLOAT_MODE(); /* which the workers inherit */
    dispatch work = {.kernel = kernel, .launch = launch, .heap = heap};
    int64_t groups;
    if (__builtin_mul_overflow((uint64_t)launch->grid[0] * launch->grid[1], launch->grid[2],
                               &groups))
        return ckj_fail(error, CKJ_INVALID, "the grid has more than 2^63 workgroups");
    if (launch->count < (uint32_t)kernel->argument_count)
        return ckj_fail(error, CKJ_INVALID, "%s takes %d arguments, not %u",
                        kernel->signature->name, kernel->argument_count, launch->count);
    if (groups == 0)
        return CKJ_OK;
    work.group_count = (uint64_t)groups;

    const int64_t count = min64(usable_cores(), groups);
    worker *workers = calloc((size_t)count, sizeof *workers);
    const bool ready = workers && equip(&workers[0], &work);
    if (ready)
        run_workers(workers, count, &work);
    const ckj_status status =
        ready ? first_failure(workers, count, error)
              : ckj_fail(error, CKJ_NO_MEMORY, "out of memory for a workgroup's registers");
    for (int64_t i = 0; workers && i < count; i++) {
        free(workers[i].memory);
        free(workers[i].group.sanitizer);
    }
    free(workers);
    return status;
}
