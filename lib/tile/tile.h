/* What the GEMM generator needs of tile copies and fragments, beyond their public calls. */
#ifndef CKJ_TILE_TILE_H
#define CKJ_TILE_TILE_H

#include "ir/kernel.h"

/* Along the dimension that is read, this source has 2^shift elements for each of the tile's. */
void ckj_copy_rescale(ckj_copy copy, int source, int shift);

/* Makes a run of each destination's elements from a run of each source's, which starts at `corner`
 * within the tile. */
typedef struct {
    void (*combine)(const void *user, const ckj_index *corner, const ckj_value *inputs,
                    ckj_value *outputs);
    const void *user;
} ckj_combiner;

void ckj_copy_write_all(ckj_copy copy, int stage, ckj_combiner combiner,
                        const ckj_view *destinations, int count, const ckj_index *origin,
                        ckj_update update);

/* How all of a thread's runs along the dimension that is read lie in a source. */
ckj_run ckj_copy_probe(ckj_copy copy, ckj_view source, const ckj_index *origin);

/* A lane's elements of a fragment, parted into the pieces that single reads or writes move. */
typedef struct {
    ckj_fragment_layout layout;
    const ckj_shared_read *shared;
    int dim, run; /* a piece is `run` elements; unless it is shared, they follow along `dim` */
    int elements, pieces;
    uint8_t piece_of[CKJ_MAX_VECTOR], position[CKJ_MAX_VECTOR]; /* by element */
    uint8_t first[CKJ_MAX_VECTOR];                              /* by piece: an element */
} ckj_fragment_map;

/* `shared` may be NULL; with one, pieces are `longest` elements long. */
void ckj_map_fragment(ckj_fragment_map *map, const ckj_fragment_layout *layout, int dim,
                      int longest, const ckj_shared_read *shared);

/* Adds to a tile's corner the row and column that this lane addresses for a piece. */
void ckj_piece_corner(const ckj_fragment_map *map, int piece, ckj_index corner[2]);

/* The fragment's elements in a piece, in their order there. */
ckj_value ckj_piece_of(const ckj_fragment_map *map, int piece, ckj_value fragment);

/* `count` of a fragment's elements, from `first` on, out of its pieces. Those hold `packing`
 * elements in each of theirs. Pieces that hold none of them may be NULL. */
ckj_value ckj_from_pieces(const ckj_fragment_map *map, const ckj_value *pieces, int packing,
                          int first, int count);

#endif
