/* Moves the values of many lanes at once. Matrix instructions spend most of their time here. */
#include "lib/device/host/wave.h"

enum { MAX_OPERAND_BYTES = 32 };

static inline void copy_each(strided to, strided from, size_t count, size_t size)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        memcpy((char *)to.first + i * to.stride, (char *)from.first + i * from.stride, size);
}

/* Each common size gets a loop in which it is a constant. */
void copy_strided(strided to, strided from, size_t count, size_t size)
{
    if (to.stride == size && from.stride == size)
        memcpy(to.first, from.first, count * size);
    else if (size == 4)
        copy_each(to, from, count, 4);
    else if (size == 8)
        copy_each(to, from, count, 8);
    else if (size == 16)
        copy_each(to, from, count, 16);
    else if (size == 32)
        copy_each(to, from, count, 32);
    else
        copy_each(to, from, count, size);
}

void set_results(const wave *w, const step *s, strided values)
{
    if (w->active == w->launched)
        copy_strided(lanes_of(w, s->result), values, w->chip->wave_size, s->result.size);
    else
        FOR_LANES (lane, w->active)
            copy_value(place(w, s->result, lane), (char *)values.first + lane * values.stride,
                       s->result.size);
}

void decode_lanes(const wave *w, slot value, number_format format, int lanes, int count,
                  float *numbers)
{
    const size_t bytes = (size_t)count * format_bits(format) / 8;
    uint64_t packed[MAX_LANES * MAX_OPERAND_BYTES / 8];
    copy_strided((strided){packed, bytes}, lanes_of(w, value), lanes, bytes);
    decode(native_format(w->chip, format), packed, lanes * count, numbers);
}
