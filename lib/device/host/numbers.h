/* The number formats that instructions read, and their conversion to and from float. */
#ifndef CKJ_HOST_NUMBERS_H
#define CKJ_HOST_NUMBERS_H

#include "ir/base.h"

/* Compiles a function once more for AVX2; the loader picks. ThreadSanitizer instruments the code
 * that picks, which then runs before it can. */
#if defined(__x86_64__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

typedef enum { F64, F32, F16, BF16, I8, U8, E4M3, E5M2, E4M3_FNUZ, E5M2_FNUZ, E2M1 } number_format;

int format_bits(number_format format);

/* Reads `count` packed numbers. Exact for all formats but F64. */
void decode(number_format format, const void *packed, int count, float *numbers);

/* Round to nearest even. */
uint16_t round_to_f16(float number);
uint16_t round_to_bf16(float number);

#endif
