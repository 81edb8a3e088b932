/* Loads and stores: plain, through buffer resources, and from memory straight into LDS.
 *
 * Data moves when the instruction is issued; only the sanitizer knows that it arrives later. What
 * would fault on the hardware, or is not confirmed to work there, fails the launch in any case. */
#include "lib/device/host/sanitizer.h"

#include <inttypes.h>

static void require_aligned(const wave *w, const step *s, size_t lane, uintptr_t address,
                            size_t align)
{
    if (address & (align - 1))
        fail_lane(w, s, lane, "address 0x%" PRIxPTR " is not aligned to %zu bytes", address, align);
}

static inline char *lds_bytes(wave *w, const step *s, size_t lane, uint32_t address, size_t size,
                              access_kind kind)
{
    const workgroup *group = w->group;
    const size_t limit = (size_t)group->kernel->signature->lds_bytes;
    if (address + size > limit)
        fail_lane(w, s, lane, "%zu bytes at LDS address 0x%x are outside the kernel's %zu", size,
                  address, limit);
    if (group->sanitizer)
        check_lds(w, s, lane, address, size, kind);
    return group->lds + address;
}

static inline char *global_bytes(wave *w, const step *s, size_t lane, char *address, size_t size)
{
    if (w->group->sanitizer)
        check_global(w, s, lane, address, size);
    return address;
}

inline void *reach(wave *w, const step *s, size_t lane, slot pointer, size_t size, access_kind kind)
{
    char *address = *(char **)place(w, pointer, lane);
    if (!s->in_lds) {
        require_aligned(w, s, lane, (uintptr_t)address, s->align);
        return global_bytes(w, s, lane, address, size);
    }
    const uint32_t offset = (uint32_t)(uintptr_t)address;
    require_aligned(w, s, lane, offset, s->align);
    return lds_bytes(w, s, lane, offset, size, kind);
}

void load(wave *w, const step *s)
{
    const size_t size = s->result.size;
    FOR_LANES (lane, w->active)
        copy_value(place(w, s->result, lane), reach(w, s, lane, s->args[0], size, READ), size);
    w->queues[LDS_QUEUE].issued += s->in_lds;
}

void store(wave *w, const step *s)
{
    const size_t size = s->args[0].size;
    FOR_LANES (lane, w->active)
        copy_value(reach(w, s, lane, s->args[1], size, WRITE), place(w, s->args[0], lane), size);
    w->queues[LDS_QUEUE].issued += s->in_lds;
}

/* The operands of a buffer instruction; soffset follows voffset. */
typedef struct {
    int resource, voffset;
    uint32_t immediate;
    size_t size;
} buffer_operands;

typedef struct {
    char *address;
    size_t size; /* of the part that is in range, which is always the start */
} buffer_span;

/* Each dword is judged alone. Chips differ on whether soffset counts, and on whether a dword's
 * start or its end does. */
static size_t bytes_in_range(const wave *w, const step *s, size_t lane, uint64_t offset,
                             uint64_t soffset, size_t size, uint64_t limit)
{
    const size_t unit = size < 4 ? size : 4;
    size_t in = 0;
    while (in < size && offset + soffset + in + unit <= limit)
        in += unit;
    const uint64_t most_lenient = offset + in + (w->chip->checks_soffset ? soffset : 0) +
                                  (w->chip->rejects_crossing ? unit : 1);
    if (in < size && most_lenient <= limit)
        fail_lane(w, s, lane,
                  "it is unconfirmed whether this chip takes %zu bytes at offset %" PRIu64
                  " plus soffset %" PRIu64 " to be inside a buffer of %" PRIu64,
                  unit, offset + in, soffset, limit);
    return in;
}

static inline buffer_span resolve(wave *w, const step *s, size_t lane, buffer_operands operands)
{
    struct {
        char *base; /* the stride and swizzle bits are its top 16 */
        uint32_t limit, flags;
    } resource;
    memcpy(&resource, place(w, s->args[operands.resource], lane), sizeof resource);
    if ((uintptr_t)resource.base >> 48 || resource.flags != w->chip->buffer_word)
        fail_lane(w, s, lane, "the resource (%p, flags 0x%x) is not a raw buffer with flags 0x%x",
                  (void *)resource.base, resource.flags, w->chip->buffer_word);

    const uint32_t offset = word_arg(w, s, operands.voffset, lane) + operands.immediate;
    const uint64_t soffset = word_arg(w, s, operands.voffset + 1, lane);
    size_t size = operands.size;
    if (offset + soffset + size > resource.limit)
        size = bytes_in_range(w, s, lane, offset, soffset, size, resource.limit);
    if (size == 0)
        return (buffer_span){w->registers, 0};

    char *address = resource.base + offset + soffset;
    if (!w->chip->unaligned_buffers)
        require_aligned(w, s, lane, (uintptr_t)address, size < 4 ? size : 4);
    return (buffer_span){global_bytes(w, s, lane, address, size), size};
}

static inline void copy_padded(char *to, size_t size, const char *from, size_t available)
{
    if (available < size)
        memset(to, 0, size);
    if (available)
        copy_value(to, from, available);
}

void buffer_load(wave *w, const step *s)
{
    const buffer_operands operands = {.resource = 0, .voffset = 1, .size = s->result.size};
    FOR_LANES (lane, w->active) {
        const buffer_span from = resolve(w, s, lane, operands);
        copy_padded(place(w, s->result, lane), operands.size, from.address, from.size);
    }
    w->queues[LOAD_QUEUE].issued++;
}

void buffer_store(wave *w, const step *s)
{
    const buffer_operands operands = {.resource = 1, .voffset = 2, .size = s->args[0].size};
    FOR_LANES (lane, w->active) {
        const buffer_span to = resolve(w, s, lane, operands);
        copy_value(to.address, place(w, s->args[0], lane), to.size);
    }
}

/* (resource, LDS pointer, size, voffset, soffset, immediate, aux). The lanes write one after
 * another, and the immediate moves both addresses. */
void buffer_load_lds(wave *w, const step *s)
{
    const uint32_t size = word_arg(w, s, 2, 0), immediate = word_arg(w, s, 5, 0);
    const buffer_operands operands = {0, 3, immediate, size};
    if (!is_pow2(size) || !(size & w->chip->direct_sizes))
        fail_lane(w, s, first_lane(w->active), "this chip has no direct load of %u bytes", size);
    require_uniform(w, s, 1);
    FOR_LANES (lane, w->active) {
        const uint32_t address = word_arg(w, s, 1, lane) + immediate + (uint32_t)lane * size;
        require_aligned(w, s, lane, address, 4);
        const buffer_span from = resolve(w, s, lane, operands);
        copy_padded(lds_bytes(w, s, lane, address, size, DIRECT_WRITE), size, from.address,
                    from.size);
    }
    w->queues[LOAD_QUEUE].issued++;
}

/* cp.async: (LDS pointer, global pointer, and perhaps the bytes to read). Zeros fill the rest. */
void async_copy(wave *w, const step *s)
{
    const uint32_t size = (uint32_t)s->variant;
    FOR_LANES (lane, w->active) {
        const uint32_t to = word_arg(w, s, 0, lane);
        char *from = *(char **)place(w, s->args[1], lane);
        const uint32_t available = s->args[2].size ? word_arg(w, s, 2, lane) : size;
        if (available > size)
            fail_lane(w, s, lane, "a copy of %u bytes cannot read %u", size, available);
        require_aligned(w, s, lane, to, size);
        require_aligned(w, s, lane, (uintptr_t)from, size);
        if (available)
            global_bytes(w, s, lane, from, available);
        copy_padded(lds_bytes(w, s, lane, to, size, DIRECT_WRITE), size, from, available);
    }
}

/* Reads `size` aligned bytes for each of the first `lanes` lanes, into one array. */
static void read_rows(wave *w, const step *s, size_t lanes, size_t size, void *rows)
{
    for (size_t lane = 0; lane < lanes; lane++) {
        const uint32_t address = word_arg(w, s, 0, lane);
        require_aligned(w, s, lane, address, size);
        copy_value((char *)rows + lane * size, lds_bytes(w, s, lane, address, size, READ), size);
    }
    w->queues[LDS_QUEUE].issued++;
}

/* ds_read_tr16_b64: of what 16 lanes read together, lane l receives entries l + 16 * e. */
void transposing_read(wave *w, const step *s)
{
    uint16_t entries[MAX_LANES / 16][4][16];
    read_rows(w, s, MAX_LANES, 8, entries);
    for (size_t lane = 0; lane < MAX_LANES; lane++) {
        uint16_t *result = place(w, s->result, lane);
        for (int e = 0; e < 4; e++)
            result[e] = entries[lane / 16][e][lane % 16];
    }
}

/* ldmatrix: eight lanes address the rows of each 8x8 matrix, and four lanes receive each row, or
 * with variant 1 each column. */
void load_matrices(wave *w, const step *s)
{
    uint16_t matrices[4][8][8] = {0};
    const size_t count = s->result.size / 4;
    read_rows(w, s, 8 * count, 16, matrices);
    for (size_t lane = 0; lane < 32; lane++) {
        uint16_t *result = place(w, s->result, lane);
        for (size_t e = 0; e < 2 * count; e++) {
            const size_t line = lane / 4, along = 2 * (lane % 4) + e % 2;
            result[e] = s->variant ? matrices[e / 2][along][line] : matrices[e / 2][line][along];
        }
    }
}
