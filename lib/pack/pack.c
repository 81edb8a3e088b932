/* Pre-shuffles B. Both formats are [n / columns][k / run][columns][run]: lane order has 16 columns
 * and runs of 16 bytes; tile-major has all n columns and runs of k_block. B is moved in pieces of
 * 16 bytes, a block at a time, so that neither side is walked against its grain for long. */
#include "lib/gemm/layout.h"
#include "lib/gemm/rules.h"
#include "lib/pack/buffers.h"
#include "lib/pack/nibbles.h"

#include <ckjit/pack.h>

enum { PIECE = 16, BLOCK_COLUMNS = 64, BLOCK_PIECES = 16 };

typedef struct {
    const uint8_t *plain;
    size_t plain_bytes;
    int64_t n, k_bits;      /* k_bits: of one column */
    int64_t n_step, k_step; /* in bytes, from one plain element to the next */
    int bytes;              /* of an element; 1 for two four-bit ones */
    bool reorders_nibbles;
    int64_t padded_n, pieces;    /* in a packed column */
    int64_t columns, run_pieces; /* the latter a power of two */
} packing;

static ckj_status describe(const ckj_gemm_desc *desc, packing *p, ckj_error *error)
{
    if (!desc || !desc->preshuffle)
        return ckj_fail(error, CKJ_INVALID, "packing needs a description with a preshuffle");
    if (desc->n == CKJ_DYNAMIC || desc->k == CKJ_DYNAMIC || desc->b.ld == CKJ_DYNAMIC)
        return ckj_fail(error, CKJ_INVALID, "packing needs constants for n, k and b's ld");
    CKJ_TRY(ckj_check_preshuffle(desc, error));
    const int bits = ckj_types[desc->b.type].bits;
    if (desc->b.order != CKJ_COL_MAJOR && (desc->b.order != CKJ_ROW_MAJOR || bits == 4))
        return ckj_fail(error, CKJ_INVALID,
                        "b must be column-major, or row-major with 8 or 16 bits");
    ckj_gemm_desc plain = {.n = desc->n, .k = desc->k, .b = desc->b};
    plain.b.stride = 0;
    CKJ_TRY(ckj_layout_from_desc(&plain, error));

    const bool along_k = desc->b.order == CKJ_COL_MAJOR,
               lanes = desc->preshuffle == CKJ_LANE_ORDERED;
    const int64_t line = plain.b.ld * bits / 8;
    *p = (packing){.n = desc->n, .k_bits = desc->k * bits, .bytes = ckj_type_bytes(desc->b.type)};
    p->plain_bytes =
        ckj_get_matrix_span(ckj_get_matrix_extents(&plain.b, 1, desc->k, desc->n), bits);
    p->n_step = along_k ? line : p->bytes;
    p->k_step = along_k ? p->bytes : line;
    p->reorders_nibbles = desc->b.type == CKJ_U4;
    p->padded_n = lanes ? round_up(p->n, CKJ_LANE_ROWS) : p->n;
    p->pieces = p->n ? ckj_preshuffled_elements(desc) * bits / 8 / PIECE / p->padded_n : 0;
    p->columns = lanes ? CKJ_LANE_ROWS : p->n;
    p->run_pieces = lanes ? 1 : ckj_k_block(desc) * bits / 8 / PIECE;
    return CKJ_OK;
}

/* Inlined, its constant arguments make it a run of plain moves. */
static inline void gather(uint8_t *to, const uint8_t *from, int64_t step, int64_t total, int bytes)
{
#pragma GCC unroll 16
    for (int64_t at = 0; at < total; at += bytes, from += step)
        memcpy(to + at, from, bytes);
}

/* A piece that reaches past B's last row or column is filled with zeros. */
static void copy_edge_piece(const packing *p, int64_t column, int64_t piece, uint8_t *to)
{
    const int64_t bits = column < p->n ? p->k_bits - piece * PIECE * 8 : 0;
    memset(to, 0, PIECE);
    if (bits <= 0)
        return;
    gather(to, p->plain + column * p->n_step + piece * PIECE / p->bytes * p->k_step, p->k_step,
           ceil_div(bits, 8), p->bytes);
    if (bits % 8)
        to[bits / 8] &= 0x0F;
}

static inline void copy_piece(const packing *p, int64_t column, int64_t piece, uint8_t *to)
{
    if (column >= p->n || (piece + 1) * PIECE * 8 > p->k_bits)
        copy_edge_piece(p, column, piece, to);
    else if (p->k_step == p->bytes)
        memcpy(to, p->plain + column * p->n_step + piece * PIECE, PIECE);
    else if (p->bytes == 1)
        gather(to, p->plain + column + piece * PIECE * p->k_step, p->k_step, PIECE, 1);
    else
        gather(to, p->plain + 2 * column + piece * (PIECE / 2) * p->k_step, p->k_step, PIECE, 2);
    for (int at = 0; p->reorders_nibbles && at < PIECE; at += 4)
        store_word(to + at, evens_first(load_word(to + at)));
}

static void copy_block(packing p, int64_t first_column, int64_t first_piece, uint8_t *packed)
{
    const int64_t columns = min64(BLOCK_COLUMNS, p.padded_n - first_column);
    int64_t starts[BLOCK_COLUMNS];
    for (int64_t i = 0, column = first_column; i < columns; i++, column++)
        starts[i] = (column - column % p.columns) * p.pieces + column % p.columns * p.run_pieces;
    for (int64_t piece = first_piece; piece < min64(first_piece + BLOCK_PIECES, p.pieces);
         piece++) {
        const int64_t in_run = piece & (p.run_pieces - 1);
        uint8_t *to = packed + ((piece - in_run) * p.columns + in_run) * PIECE;
        for (int64_t i = 0; i < columns; i++)
            copy_piece(&p, first_column + i, piece, to + starts[i] * PIECE);
    }
}

ckj_status ckj_packed_bytes(const ckj_gemm_desc *desc, size_t *bytes, ckj_error *error)
{
    if (!bytes)
        return ckj_fail(error, CKJ_INVALID, "a pointer that the call needs is NULL");
    packing p;
    CKJ_TRY(describe(desc, &p, error));
    *bytes = (size_t)(p.padded_n * p.pieces * PIECE);
    return CKJ_OK;
}

ckj_status ckj_pack_b(const ckj_gemm_desc *desc, const void *plain, void *packed, ckj_error *error)
{
    packing p;
    CKJ_TRY(describe(desc, &p, error));
    CKJ_TRY(ckj_check_buffers(plain, p.plain_bytes, packed, p.padded_n * p.pieces * PIECE, error));
    p.plain = plain;
    for (int64_t column = 0; column < p.padded_n; column += BLOCK_COLUMNS)
        for (int64_t piece = 0; piece < p.pieces; piece += BLOCK_PIECES)
            copy_block(p, column, piece, packed);
    return CKJ_OK;
}
