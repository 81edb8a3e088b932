/* Reads and writes through descriptors, as widely as can be proved right.
 *
 * The proof is by simplification: put a symbol e in place of an element's position. If the offset
 * comes out as something + e, and e is in neither that nor the validity, then one access will do.
 */
#include "ir/kernel.h"

bool ckj_check_view(const char *operation, ckj_view view, int dim, int count)
{
    ckj_builder *b = ckj_descriptor_builder(view.descriptor);
    if (!ckj_check_owner(operation, view.buffer, "descriptor", b))
        return false;
    if (dim < 0 || dim >= ckj_rank(view.descriptor))
        ckj_refuse(b, "%s %s: a descriptor of rank %d has no dimension %d", operation,
                   view.buffer->name, ckj_rank(view.descriptor), dim);
    else if (!is_pow2(count) || count > CKJ_MAX_VECTOR)
        ckj_refuse(b, "%s %s: a vector width of %d; it must be a power of two, up to %d", operation,
                   view.buffer->name, count, CKJ_MAX_VECTOR);
    return !ckj_failed(b);
}

static ckj_place locate_after(ckj_view view, const ckj_index *coordinates, int dim, ckj_index step)
{
    ckj_index moved[CKJ_MAX_RANK];
    for (int i = 0; coordinates && i < ckj_rank(view.descriptor); i++)
        moved[i] = i == dim ? ckj_add(coordinates[i], step) : coordinates[i];
    return ckj_locate(view.descriptor, coordinates ? moved : NULL);
}

ckj_place ckj_place_along(ckj_view view, const ckj_index *coordinates, int dim, int step)
{
    return locate_after(view, coordinates, dim, ckj_const(view.buffer->builder, step));
}

/* Any position among `count` elements, or any of `count` pieces. */
static ckj_index any_of(ckj_builder *b, bool elements, int count)
{
    if (count == 1 || ckj_failed(b))
        return ckj_const(b, 0);
    ckj_index *symbol = &b->probes[elements][log2_of(count)];
    if (!*symbol)
        *symbol = ckj_symbol(b, elements ? "element" : "piece",
                             elements ? CKJ_ON_PROBE : CKJ_ON_LANE, 0, count - 1, 1);
    return *symbol;
}

ckj_run ckj_probe(ckj_view view, const ckj_index *coordinates, int dim, int count)
{
    ckj_builder *b = view.buffer->builder;
    for (int width = count; width > 1; width /= 2) {
        ckj_index element = any_of(b, true, width);
        ckj_index step = ckj_add(ckj_muli(any_of(b, false, count / width), width), element);
        const ckj_place place = locate_after(view, coordinates, dim, step);
        ckj_index first = ckj_sub(place.offset, element);
        if (place.valid->depends & CKJ_ON_PROBE)
            continue;
        if (!(first->depends & CKJ_ON_PROBE))
            return (ckj_run){ckj_widest_access(view.buffer, first, width), false};
        if (!(place.offset->depends & CKJ_ON_PROBE))
            return (ckj_run){width, true};
    }
    return (ckj_run){1, false};
}

ckj_value ckj_read_piece(ckj_view view, const ckj_index *coordinates, int dim, int step,
                         ckj_run run)
{
    const ckj_place place = ckj_place_along(view, coordinates, dim, step);
    return ckj_fill_invalid(ckj_load_piece(view.buffer, place, run.repeats ? 1 : run.width),
                            place.valid, view.fill);
}

ckj_value ckj_join_pieces(const ckj_value *pieces, ckj_run run, int count)
{
    int positions[CKJ_MAX_VECTOR];
    for (int i = 0; i < count; i++)
        positions[i] = run.repeats ? i / run.width : i;
    return ckj_pick(pieces, count / run.width, positions, count);
}

ckj_value ckj_read(ckj_view view, const ckj_index *coordinates, int dim, int count)
{
    if (!ckj_check_view(__func__, view, dim, count))
        return &ckj_no_value;
    const ckj_run run = ckj_probe(view, coordinates, dim, count);
    ckj_value pieces[CKJ_MAX_VECTOR];
    for (int at = 0; at < count; at += run.width)
        pieces[at / run.width] = ckj_read_piece(view, coordinates, dim, at, run);
    return ckj_join_pieces(pieces, run, count);
}

void ckj_write_pieces(ckj_view view, const ckj_index *coordinates, int dim, ckj_value x,
                      ckj_run run, ckj_update update)
{
    const int width = run.repeats ? 1 : run.width;
    for (int at = 0; at < x->count; at += width)
        ckj_store_piece(view.buffer, ckj_place_along(view, coordinates, dim, at),
                        ckj_extract(x, at, width), update);
}

void ckj_write(ckj_view view, const ckj_index *coordinates, int dim, ckj_value x, ckj_update update)
{
    if (ckj_check_owner(__func__, view.buffer, "value", x ? x->builder : NULL) && x &&
        ckj_check_view(__func__, view, dim, x->count))
        ckj_write_pieces(view, coordinates, dim, x, ckj_probe(view, coordinates, dim, x->count),
                         update);
}
