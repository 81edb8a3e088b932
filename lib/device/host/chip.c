/* The chips. Sources: AMD's instruction set guides, Composable Kernel for the buffer words, and
 * MIOpen's notes on the MI200's matrix unit. */
#include "lib/device/host/chip.h"

#include <fnmatch.h>

#define ANY_CDNA .wave_size = 64, .waits = {0xC00F, 0x0F00}, .buffer_word = 0x00020000
#define ANY_RDNA .wave_size = 32, .buffer_word = 0x31004000, .unaligned_buffers = true

static const chip chips[] = {
    {"gfx908", CDNA1, ANY_CDNA, .direct_sizes = 4},
    {"gfx90a", CDNA2, ANY_CDNA, .direct_sizes = 4, .flushes_subnormals = true},
    {"gfx942", CDNA3, ANY_CDNA, .direct_sizes = 4, .fnuz = true},
    {"gfx950", CDNA4, ANY_CDNA, .direct_sizes = 4 | 16, .checks_soffset = true,
     .rejects_crossing = true},
    {"gfx103?", RDNA2, .wave_size = 32, .waits = {0xC00F, 0x3F00}, .buffer_word = 0x31014000},
    {"gfx11??", RDNA3, ANY_RDNA, .waits = {0xFC00, 0x03F0}, .checks_soffset = true,
     .rejects_crossing = true},
    {"gfx120?", RDNA4, ANY_RDNA, .rejects_crossing = true},
    {"sm_*", NVIDIA, .wave_size = 32},
};

const chip *find_chip(const char *target)
{
    for (size_t i = 0; i < COUNT_OF(chips); i++)
        if (fnmatch(chips[i].pattern, target, 0) == 0)
            return &chips[i];
    return NULL;
}

number_format native_format(const chip *hardware, number_format format)
{
    if (hardware->fnuz && format == E4M3)
        return E4M3_FNUZ;
    if (hardware->fnuz && format == E5M2)
        return E5M2_FNUZ;
    return format;
}
