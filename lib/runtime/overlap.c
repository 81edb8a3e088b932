/* An overlap is a solution of sum(stride[i] * n[i]) = distance with each n[i] in a range. It is
 * found by a depth-first search from the largest stride down. */
#include "lib/runtime/overlap.h"

enum { MAX_SEARCH_STEPS = 1 << 16 };

/* Stands for stride * n, with n in [min, max]. */
typedef struct {
    int64_t stride, min, max;
} term;

typedef struct {
    int count, remaining_steps;
    term terms[2 * CKJ_MAX_REGION_RANK + 1]; /* by ascending stride */
} equation;

static void insert_term(equation *e, term added)
{
    if (added.stride == 0 || (added.min == 0 && added.max == 0))
        return;
    int index = e->count++;
    for (; index > 0 && e->terms[index - 1].stride > added.stride; index--)
        e->terms[index] = e->terms[index - 1];
    e->terms[index] = added;
}

/* A term merges into the previous one if that fills the gaps between its values. */
static void merge_terms(equation *e)
{
    int count = 0;
    for (int i = 0; i < e->count; i++) {
        const term next = e->terms[i];
        term *previous = count ? &e->terms[count - 1] : NULL;
        const int64_t ratio = previous ? next.stride / previous->stride : 0;
        if (previous && ratio * previous->stride == next.stride &&
            ratio <= previous->max - previous->min + 1) {
            previous->min += ratio * next.min;
            previous->max += ratio * next.max;
        } else {
            e->terms[count++] = next;
        }
    }
    e->count = count;
}

/* Whether the first `count` terms can add up to `distance`. */
static bool search_terms(equation *e, int count, int64_t distance)
{
    if (count == 0)
        return distance == 0;
    const term last = e->terms[count - 1];
    int64_t min_rest = 0, max_rest = 0;
    for (int i = 0; i < count - 1; i++) {
        min_rest += e->terms[i].stride * e->terms[i].min;
        max_rest += e->terms[i].stride * e->terms[i].max;
    }
    const int64_t first = max64(last.min, -floor_div(max_rest - distance, last.stride));
    const int64_t end = min64(last.max, floor_div(distance - min_rest, last.stride)) + 1;
    for (int64_t n = first; n < end && e->remaining_steps-- > 0; n++)
        if (search_terms(e, count - 1, distance - n * last.stride))
            return true;
    return false;
}

static bool has_solution(equation *e, int64_t distance)
{
    merge_terms(e);
    e->remaining_steps = MAX_SEARCH_STEPS;
    return search_terms(e, e->count, distance);
}

int64_t ckj_get_region_span(const ckj_region *region)
{
    int64_t span = region->element_bytes;
    for (int dim = 0; dim < region->rank; dim++)
        span += region->strides[dim] * (region->lengths[dim] - 1);
    return span;
}

bool ckj_regions_overlap(const ckj_region *x, const ckj_region *y)
{
    const int64_t distance = (int64_t)(y->address - x->address);
    if (distance >= ckj_get_region_span(x) || distance <= -ckj_get_region_span(y))
        return false;
    equation e = {};
    insert_term(&e, (term){1, 1 - y->element_bytes, x->element_bytes - 1});
    for (int dim = 0; dim < x->rank; dim++)
        insert_term(&e, (term){x->strides[dim], 0, x->lengths[dim] - 1});
    for (int dim = 0; dim < y->rank; dim++)
        insert_term(&e, (term){y->strides[dim], 1 - y->lengths[dim], 0});
    return has_solution(&e, distance);
}

/* Whether each stride steps over all the smaller ones, as in every dense or padded layout. */
static bool has_nested_strides(const ckj_region *region)
{
    for (int outer = 0; outer < region->rank; outer++) {
        int64_t inner_span = region->element_bytes;
        for (int dim = 0; dim < region->rank; dim++)
            if (dim != outer && region->strides[dim] <= region->strides[outer])
                inner_span += region->strides[dim] * (region->lengths[dim] - 1);
        if (region->lengths[outer] > 1 && region->strides[outer] < inner_span)
            return false;
    }
    return true;
}

/* `first_dim` is the first dimension in which the indices of the two elements differ. */
bool ckj_region_overlaps_itself(const ckj_region *region)
{
    if (has_nested_strides(region))
        return false;
    for (int first_dim = 0; first_dim < region->rank; first_dim++) {
        if (region->lengths[first_dim] == 1)
            continue;
        equation e = {};
        insert_term(&e, (term){1, 1 - region->element_bytes, region->element_bytes - 1});
        for (int dim = first_dim; dim < region->rank; dim++)
            insert_term(&e, (term){region->strides[dim],
                                   dim == first_dim ? 1 : 1 - region->lengths[dim],
                                   region->lengths[dim] - 1});
        if (has_solution(&e, 0))
            return true;
    }
    return false;
}
