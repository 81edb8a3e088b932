/* Atomic accesses of up to eight bytes. Workgroups run on several threads, so these are atomic on
 * the host too, and all sequentially consistent. */
#include "lib/device/host/wave.h"

#include <math.h>

#define ORDER __ATOMIC_SEQ_CST

/* Evaluates to `expression`, with `cell` pointing to an integer of that size at `memory`. */
#define WITH_CELL(memory, size, expression)           \
    ((size) == 8   ? expression((uint64_t *)(memory)) \
     : (size) == 4 ? expression((uint32_t *)(memory)) \
     : (size) == 2 ? expression((uint16_t *)(memory)) \
                   : expression((uint8_t *)(memory)))

static uint64_t read_cell(void *memory, size_t size)
{
#define READ_CELL(cell) __atomic_load_n(cell, ORDER)
    return WITH_CELL(memory, size, READ_CELL);
}

/* Returns what the memory held. */
static uint64_t swap_if_equal(void *memory, size_t size, uint64_t expected, uint64_t desired)
{
#define SWAP_CELL(cell) __sync_val_compare_and_swap(cell, expected, desired)
    return WITH_CELL(memory, size, SWAP_CELL);
}

static uint64_t bits_arg(const wave *w, const step *s, int arg, size_t lane)
{
    uint64_t bits = 0;
    memcpy(&bits, place(w, s->args[arg], lane), s->args[arg].size);
    return bits;
}

typedef union {
    uint64_t bits;
    double f64;
    float f32;
    uint16_t f16;
} number;

static double widen(number_format format, uint64_t bits)
{
    const number packed = {bits};
    float narrow;
    decode(format, &packed, 1, &narrow);
    return format == F64 ? packed.f64 : narrow;
}

/* Rounding a sum twice is harmless, as each format is over twice as precise as the next. */
static uint64_t narrow(number_format format, double value)
{
    if (format == F16 || format == BF16)
        return format == F16 ? round_to_f16((float)value) : round_to_bf16((float)value);
    return format == F64 ? (number){.f64 = value}.bits
                         : (uint32_t)(number){.f32 = (float)value}.bits;
}

static uint64_t combine_floats(const step *s, size_t size, uint64_t old, uint64_t operand)
{
    uint64_t result = 0;
    for (size_t at = 0; at < 8 * size; at += (size_t)format_bits(s->format)) {
        const double x = widen(s->format, old >> at), y = widen(s->format, operand >> at);
        const double extreme = s->variant == FLOAT_MAX ? fmax(x, y) : fmin(x, y);
        result |= narrow(s->format, s->variant == FLOAT_ADD ? x + y : extreme) << at;
    }
    return result;
}

static uint64_t combine(const step *s, size_t size, uint64_t old, uint64_t operand)
{
    const uint64_t sign = (uint64_t)1 << (8 * size - 1);
    switch (s->variant) {
    case EXCHANGE:
        return operand;
    case ADD:
        return old + operand;
    case SUBTRACT:
        return old - operand;
    case AND:
        return old & operand;
    case OR:
        return old | operand;
    case XOR:
        return old ^ operand;
    case SIGNED_MAX:
        return (old ^ sign) > (operand ^ sign) ? old : operand;
    case SIGNED_MIN:
        return (old ^ sign) < (operand ^ sign) ? old : operand;
    case UNSIGNED_MAX:
        return old > operand ? old : operand;
    case UNSIGNED_MIN:
        return old < operand ? old : operand;
    default:
        return combine_floats(s, size, old, operand);
    }
}

/* Returns what the memory held. */
static uint64_t update_lane(wave *w, const step *s, size_t lane, int pointer, int value)
{
    const size_t size = s->args[value].size;
    const uint64_t operand = bits_arg(w, s, value, lane);
    void *memory = reach(w, s, lane, s->args[pointer], size, UPDATE);
    for (;;) {
        const uint64_t old = read_cell(memory, size);
        if (swap_if_equal(memory, size, old, combine(s, size, old, operand)) == old)
            return old;
    }
}

void update_atomically(wave *w, const step *s)
{
    FOR_LANES (lane, w->active) {
        const uint64_t old = update_lane(w, s, lane, 0, 1);
        memcpy(place(w, s->result, lane), &old, s->result.size);
    }
    w->queues[LDS_QUEUE].issued += s->in_lds;
}

/* Its variant is EXCHANGE. */
void store_atomically(wave *w, const step *s)
{
    FOR_LANES (lane, w->active)
        update_lane(w, s, lane, 1, 0);
    w->queues[LDS_QUEUE].issued += s->in_lds;
}

void load_atomically(wave *w, const step *s)
{
    const size_t size = s->result.size;
    FOR_LANES (lane, w->active) {
        const uint64_t bits = read_cell(reach(w, s, lane, s->args[0], size, READ), size);
        memcpy(place(w, s->result, lane), &bits, size);
    }
    w->queues[LDS_QUEUE].issued += s->in_lds;
}

/* The result is the old value, followed by whether it was the expected one. */
void compare_exchange(wave *w, const step *s)
{
    const size_t size = s->args[1].size;
    FOR_LANES (lane, w->active) {
        void *memory = reach(w, s, lane, s->args[0], size, UPDATE);
        const uint64_t expected = bits_arg(w, s, 1, lane);
        const uint64_t old = swap_if_equal(memory, size, expected, bits_arg(w, s, 2, lane));
        uint8_t *result = place(w, s->result, lane);
        memcpy(result, &old, size);
        result[size] = old == expected;
    }
    w->queues[LDS_QUEUE].issued += s->in_lds;
}
