/* The two orders of the eight nibbles in a word: 0 1 2 3 4 5 6 7, and 0 2 4 6 1 3 5 7, from which
 * one mask takes two neighbours into the halves of a register. */
#ifndef CKJ_PACK_NIBBLES_H
#define CKJ_PACK_NIBBLES_H

#include <stdint.h>
#include <string.h>

static inline uint32_t load_word(const void *at)
{
    uint32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

static inline void store_word(void *at, uint32_t word)
{
    memcpy(at, &word, sizeof word);
}

/* Exchanges the bits under `mask` with those `distance` above them. */
static inline uint32_t exchange_bits(uint32_t word, uint32_t mask, int distance)
{
    const uint32_t differ = (word ^ word >> distance) & mask;
    return word ^ differ ^ differ << distance;
}

static inline uint32_t evens_first(uint32_t word)
{
    return exchange_bits(exchange_bits(word, 0x00F000F0, 4), 0x0000FF00, 8);
}

static inline uint32_t back_in_order(uint32_t word)
{
    return exchange_bits(exchange_bits(word, 0x0000FF00, 8), 0x00F000F0, 4);
}

#endif
