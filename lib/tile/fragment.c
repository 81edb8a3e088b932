/* Moves matrix fragments between lanes and views. Every address follows from the layout's table. */
#include "lib/tile/tile.h"

void ckj_map_fragment(ckj_fragment_map *map, const ckj_fragment_layout *layout, int dim,
                      int longest, const ckj_shared_read *shared)
{
    const ckj_bits *along = dim ? layout->col : layout->row,
                   *across = dim ? layout->row : layout->col;
    *map = (ckj_fragment_map){.layout = *layout,
                              .shared = shared,
                              .dim = dim,
                              .run = shared ? longest : (int)min64(longest, ckj_bits_run(along)),
                              .elements = ckj_fragment_elements(layout)};
    int keys[CKJ_MAX_VECTOR];
    for (int e = 0; e < map->elements; e++) {
        const int at = shared ? e : ckj_bits_value(along, 0, e);
        const int key = (shared ? 0 : ckj_bits_value(across, 0, e) << 16) + at / map->run;
        int piece = 0;
        while (piece < map->pieces && keys[piece] != key)
            piece++;
        if (piece == map->pieces) {
            keys[map->pieces++] = key;
            map->first[piece] = (uint8_t)e;
        }
        map->piece_of[e] = (uint8_t)piece;
        map->position[e] = (uint8_t)(at % map->run);
    }
}

void ckj_piece_corner(const ckj_fragment_map *map, int piece, ckj_index corner[2])
{
    ckj_builder *b = corner[0]->builder;
    ckj_index lane = ckj_lane(b), element = ckj_const(b, map->first[piece]);
    if (map->shared) {
        ckj_index halfwords = ckj_bits_index(map->shared->element, lane, lane);
        element = ckj_add(element, ckj_muli(halfwords, 2 * map->run / map->shared->bytes));
        lane = ckj_bits_index(map->shared->lane, lane, lane);
    }
    corner[0] = ckj_add(corner[0], ckj_bits_index(map->layout.row, lane, element));
    corner[1] = ckj_add(corner[1], ckj_bits_index(map->layout.col, lane, element));
}

ckj_value ckj_piece_of(const ckj_fragment_map *map, int piece, ckj_value fragment)
{
    int positions[CKJ_MAX_VECTOR] = {0};
    for (int e = 0; e < map->elements; e++)
        if (map->piece_of[e] == piece)
            positions[map->position[e]] = e;
    return ckj_pick(&fragment, 1, positions, map->run);
}

ckj_value ckj_from_pieces(const ckj_fragment_map *map, const ckj_value *pieces, int packing,
                          int first, int count)
{
    ckj_value parts[CKJ_MAX_VECTOR];
    int positions[CKJ_MAX_VECTOR] = {0};
    for (int piece = 0; piece < map->pieces; piece++)
        parts[piece] = pieces[piece] ? pieces[piece] : pieces[map->piece_of[first]];
    for (int e = first; e < first + count; e += packing)
        positions[(e - first) / packing] =
            (map->piece_of[e] * map->run + map->position[e]) / packing;
    return ckj_pick(parts, map->pieces, positions, count / packing);
}

static bool map_for(const char *operation, ckj_matrix_op op, ckj_operand operand, ckj_view view,
                    ckj_index row, ckj_index column, ckj_fragment_map *map)
{
    ckj_builder *b = ckj_builder_of(operation, (ckj_index[]){row, column}, 2);
    if (!ckj_check_owner(operation, view.buffer, "corner", b) ||
        !ckj_check_view(operation, view, 1, 1))
        return false;
    if (!ckj_target_has(b->target, op))
        ckj_refuse(b, "%s: %s has no such instruction", operation, b->target->name);
    if ((unsigned)operand > CKJ_C || ckj_rank(view.descriptor) != 2)
        ckj_refuse(b, "%s: it takes an operand, and a view of rank 2", operation);
    if (ckj_failed(b))
        return false;
    const ckj_fragment_layout *layout = operand == CKJ_A ? op->a : operand == CKJ_B ? op->b : op->c;
    ckj_map_fragment(map, layout, ckj_bits_run(layout->col) > 1, CKJ_MAX_VECTOR, NULL);
    return true;
}

ckj_value ckj_fragment_read(ckj_matrix_op op, ckj_operand operand, ckj_view view, ckj_index row,
                            ckj_index column)
{
    ckj_fragment_map map;
    if (!map_for(__func__, op, operand, view, row, column, &map))
        return &ckj_no_value;
    ckj_value pieces[CKJ_MAX_VECTOR];
    for (int piece = 0; piece < map.pieces; piece++) {
        ckj_index corner[] = {row, column};
        ckj_piece_corner(&map, piece, corner);
        pieces[piece] = ckj_read(view, corner, map.dim, map.run);
    }
    return ckj_from_pieces(&map, pieces, 1, 0, map.elements);
}

void ckj_fragment_write(ckj_matrix_op op, ckj_view view, ckj_index row, ckj_index column,
                        ckj_value c, ckj_update update)
{
    ckj_fragment_map map;
    if (!map_for(__func__, op, CKJ_C, view, row, column, &map))
        return;
    if (ckj_value_count(c) != map.elements)
        ckj_refuse(view.buffer->builder,
                   "ckj_fragment_write: a fragment of C has %d elements, not %d", map.elements,
                   ckj_value_count(c));
    for (int piece = 0; piece < map.pieces; piece++) {
        ckj_index corner[] = {row, column};
        ckj_piece_corner(&map, piece, corner);
        ckj_write(view, corner, map.dim, ckj_piece_of(&map, piece, c), update);
    }
}
