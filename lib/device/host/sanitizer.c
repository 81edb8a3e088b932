/* The sanitizer. It finds a race even if the waves happened to run in a harmless order.
 *
 * Each grain of LDS remembers its last write, as a place in the writing wave's queue, and who has
 * read it since the last barrier. Other waves may touch it once that write is published: the writer
 * waited for it, and then passed a barrier. Grains are as large as the accesses so far allow. */
#include "lib/device/host/sanitizer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

enum { PAGE_BYTES = 4096, REMEMBERED_PAGES = 256, LARGEST_GRAIN_BITS = 4 };

typedef struct {
    uint32_t ticket; /* the write's place in its queue, from 1; 0 if there has been none */
    uint32_t step;
    uint16_t wave, kind;
} last_write;

typedef struct {
    uint32_t period; /* between two barriers, in which `waves` read */
    uint32_t waves;
    uint32_t step; /* of the first of them */
} recent_reads;

typedef struct {
    last_write write;
    recent_reads reads;
} history;

struct sanitizer {
    const ckj_host_heap *heap;
    const ckj_host_block *argument_blocks[CKJ_MAX_PARAMS]; /* NULL for foreign memory */
    uintptr_t readable_pages[REMEMBERED_PAGES];
    uint32_t period;
    int grain_bits;
    history lds[]; /* with room for grains of one byte */
};

/* The block that the address is in or next to. */
static const ckj_host_block *block_near(const ckj_host_heap *heap, uintptr_t address)
{
    for (size_t i = 0; i < heap->count; i++)
        if (address - (heap->blocks[i].start - CKJ_HOST_MARGIN) <
            heap->blocks[i].bytes + (size_t)2 * CKJ_HOST_MARGIN)
            return &heap->blocks[i];
    return NULL;
}

static size_t grain_count(const program *kernel, int grain_bits)
{
    return (size_t)round_up(kernel->signature->lds_bytes, 1 << LARGEST_GRAIN_BITS) >> grain_bits;
}

sanitizer *create_sanitizer(const program *kernel, const ckj_launch *launch,
                            const ckj_host_heap *heap)
{
    sanitizer *state = malloc(sizeof *state + sizeof(history) * grain_count(kernel, 0));
    if (!state)
        return NULL;
    *state = (sanitizer){.heap = heap};
    memset(state->readable_pages, 0xFF, sizeof state->readable_pages);
    for (int i = 0; i < kernel->argument_count && i < CKJ_MAX_PARAMS; i++)
        state->argument_blocks[i] = block_near(heap, (uintptr_t)launch->args[i].pointer);
    return state;
}

void note_workgroup_start(workgroup *group)
{
    sanitizer *state = group->sanitizer;
    state->period = 1;
    state->grain_bits = LARGEST_GRAIN_BITS;
    memset(state->lds, 0, sizeof(history) * grain_count(group->kernel, state->grain_bits));
}

void note_barrier(workgroup *group)
{
    group->sanitizer->period++;
    for (int i = 0; i < group->wave_count; i++)
        for (queue *q = group->waves[i].queues; q < group->waves[i].queues + QUEUE_COUNT; q++)
            q->published = q->finished;
}

/* One lane's access to one grain. */
typedef struct {
    const wave *wave;
    const step *step;
    size_t lane;
    uint32_t address;
    access_kind kind;
} lds_access;

static queue_kind queue_of(access_kind kind)
{
    return kind == DIRECT_WRITE ? LOAD_QUEUE : LDS_QUEUE;
}

[[noreturn]] static void fail_race(const lds_access *access, const char *verb, int other_wave,
                                   uint32_t other_step, const char *why)
{
    const program *kernel = access->wave->group->kernel;
    char other[QUOTE_BYTES];
    quote_line(kernel, kernel->steps[other_step].instruction, other);
    fail_lane(access->wave, access->step, access->lane,
              "LDS race: %s address 0x%x, which wave %d %s %s, by `%s`",
              access->kind == READ ? "reads" : "writes", access->address, other_wave, verb, why,
              other);
}

static void check_after_write(const lds_access *access, last_write write)
{
    const wave *w = access->wave;
    if (!write.ticket && (access->kind == READ || access->kind == UPDATE))
        fail_lane(w, access->step, access->lane,
                  "reads LDS address 0x%x, which nothing has written", access->address);
    const queue *q = &w->group->waves[write.wave].queues[queue_of(write.kind)];
    if (write.ticket <= q->published || (write.kind == UPDATE && access->kind == UPDATE))
        return;
    const bool finished = write.ticket <= q->finished;
    if (write.wave == w->index && (finished || write.kind != DIRECT_WRITE))
        return;
    if (write.wave == w->index && access->kind == DIRECT_WRITE)
        return;
    fail_race(access, write.kind == DIRECT_WRITE ? "loaded directly" : "wrote", write.wave,
              write.step,
              write.wave == w->index ? "and has not waited for"
                                     : "without a wait and then a barrier since");
}

static void check_after_reads(const lds_access *access, recent_reads reads, uint32_t period)
{
    const uint32_t others = reads.waves & ~(1U << access->wave->index);
    if (reads.period == period && others)
        fail_race(access, "read", first_lane(others), reads.step, "with no barrier since");
}

static void check_grain(const lds_access *access, history *grain)
{
    const wave *w = access->wave;
    const uint32_t period = w->group->sanitizer->period;
    const uint32_t position = (uint32_t)(access->step - w->group->kernel->steps);
    check_after_write(access, grain->write);
    if (access->kind == READ) {
        if (grain->reads.period != period)
            grain->reads = (recent_reads){period, 0, position};
        grain->reads.waves |= 1U << w->index;
        return;
    }
    check_after_reads(access, grain->reads, period);
    grain->write = (last_write){w->queues[queue_of(access->kind)].issued + 1, position,
                                (uint16_t)w->index, (uint16_t)access->kind};
}

static void halve_grains(sanitizer *state, const program *kernel)
{
    for (size_t i = grain_count(kernel, --state->grain_bits); i-- > 0;)
        state->lds[i] = state->lds[i / 2];
}

void check_lds(const wave *w, const step *s, size_t lane, uint32_t address, size_t size,
               access_kind kind)
{
    sanitizer *state = w->group->sanitizer;
    while ((address | size) & ((1U << state->grain_bits) - 1))
        halve_grains(state, w->group->kernel);
    const int bits = state->grain_bits;
    for (uint32_t at = address; at < address + size; at += 1U << bits)
        check_grain(&(lds_access){w, s, lane, at, kind}, &state->lds[at >> bits]);
}

/* Asks the operating system, which answers without raising a signal. */
static bool is_readable(sanitizer *state, char *address)
{
    const uintptr_t page = (uintptr_t)address / PAGE_BYTES;
    uintptr_t *known = &state->readable_pages[page % REMEMBERED_PAGES];
    if (*known == page)
        return true;
    char byte;
    const struct iovec to = {&byte, 1}, from = {address, 1};
    if (process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT)
        return false;
    *known = page;
    return true;
}

void check_global(const wave *w, const step *s, size_t lane, char *address, size_t size)
{
    sanitizer *state = w->group->sanitizer;
    const ckj_host_block *block = s->pointer >= 0 ? state->argument_blocks[s->pointer] : NULL;
    if (!block)
        block = block_near(state->heap, (uintptr_t)address);
    if (!block) {
        if (!is_readable(state, address) || !is_readable(state, address + size - 1))
            fail_lane(w, s, lane, "%zu bytes at address %p are not mapped", size, (void *)address);
        return;
    }
    const uintptr_t offset = (uintptr_t)address - block->start;
    if (offset > block->bytes || size > block->bytes - offset)
        fail_lane(
            w, s, lane,
            "%zu bytes at address %p are out of bounds: at offset %td of an allocation of %zu",
            size, (void *)address, (ptrdiff_t)offset, block->bytes);
}
