/* Tensor descriptors. Each is one transform over the descriptor below it, down to strides; to
 * locate an element is to take its coordinates down that chain. */
#include "ir/kernel.h"

#include <string.h>

typedef enum {
    STRIDED,
    PERMUTE,
    PAD,
    PAD_EDGE,
    EMBED,
    MERGE,
    UNMERGE,
    SLICE,
    FREEZE,
    XOR,
    VALID_IF
} kind;

static const char *const kind_names[] = {"strided", "permute",    "pad",     "pad_edge",
                                         "embed",   "merge",      "unmerge", "slice",
                                         "freeze",  "xor_modulo", "valid_if"};

/* A transform makes `made` dimensions from `used` of those below, both starting at `dim`. */
struct ckj_transform {
    ckj_builder *builder;
    kind kind;
    const struct ckj_transform *below;
    int height;
    int dim, used, made;
    int rank;
    ckj_index lengths[CKJ_MAX_RANK];
    ckj_index steps[CKJ_MAX_RANK]; /* of the dimensions made */
    ckj_index amount; /* padding before, a beginning, a fixed coordinate, a run or a condition */
    int order[CKJ_MAX_RANK]; /* a permutation; for XOR, the row's dimension */
};

static const struct ckj_transform no_descriptor = {.builder = &ckj_no_builder};

/* ---- Making the chain ---- */

static bool are_indices(ckj_builder *b, kind what, const ckj_index *indices, int count)
{
    for (int i = 0; i < count; i++)
        if (!indices || !indices[i] || indices[i]->builder != b)
            ckj_refuse(b, "%s: an index is missing, or belongs to another builder",
                       kind_names[what]);
    return !ckj_failed(b);
}

static bool are_lengths(ckj_builder *b, kind what, const ckj_index *lengths, int count)
{
    if (!ckj_require(b, count >= 1 && count <= CKJ_MAX_RANK,
                     "%s: %d dimensions, where 1 to %d are possible", kind_names[what], count,
                     CKJ_MAX_RANK) ||
        !are_indices(b, what, lengths, count))
        return false;
    for (int i = 0; i < count; i++)
        if (lengths[i]->max < 0)
            ckj_refuse(b, "%s: length %d is negative", kind_names[what], i);
    return !ckj_failed(b);
}

static bool has_dims(ckj_descriptor d, kind what, int dim, int count)
{
    return d &&
           ckj_require(d->builder, dim >= 0 && count >= 1 && dim <= d->rank - count,
                       "%s: a descriptor of rank %d does not have %d dimensions from number %d",
                       kind_names[what], d->rank, count, dim);
}

/* NULL if the result would be past a limit. */
static struct ckj_transform *stack(ckj_descriptor d, kind what, int dim, int used, int made,
                                   const ckj_index *lengths)
{
    ckj_builder *b = d->builder;
    const int rank = d->rank - used + made;
    if (rank > CKJ_MAX_RANK)
        ckj_refuse(b, "%s: the rank would be %d, and its limit is %d", kind_names[what], rank,
                   CKJ_MAX_RANK);
    if (d->height > CKJ_MAX_TRANSFORMS)
        ckj_refuse(b, "%s: a descriptor has at most %d transforms", kind_names[what],
                   CKJ_MAX_TRANSFORMS);
    if (ckj_failed(b))
        return NULL;
    struct ckj_transform *t = CKJ_NEW(b, struct ckj_transform, 1);
    *t = (struct ckj_transform){.builder = b,
                                .kind = what,
                                .below = d->height ? d : NULL,
                                .height = d->height + 1,
                                .dim = dim,
                                .used = used,
                                .made = made,
                                .rank = rank};
    for (int i = 0; i < rank; i++)
        t->lengths[i] = i < dim          ? d->lengths[i]
                        : i < dim + made ? lengths[i - dim]
                                         : d->lengths[i - made + used];
    return t;
}

static ckj_descriptor with_amount(struct ckj_transform *t, ckj_index amount)
{
    if (!t)
        return &no_descriptor;
    t->amount = amount;
    return t;
}

static ckj_descriptor with_steps(struct ckj_transform *t, const ckj_index *steps)
{
    if (!t)
        return &no_descriptor;
    memcpy((void *)t->steps, (const void *)steps, (size_t)t->made * sizeof(ckj_index));
    return t;
}

/* Fills in the steps of a packed tensor, and gives its size. */
static ckj_index pack(const ckj_index *lengths, int count, ckj_index *steps)
{
    ckj_index size = ckj_const(lengths[0]->builder, 1);
    for (int i = count - 1; i >= 0; i--) {
        steps[i] = size;
        size = ckj_mul(size, lengths[i]);
    }
    return size;
}

ckj_descriptor ckj_strided(ckj_builder *b, int rank, const ckj_index *lengths,
                           const ckj_index *strides)
{
    if (!are_lengths(b, STRIDED, lengths, rank) || !are_indices(b, STRIDED, strides, rank))
        return &no_descriptor;
    const struct ckj_transform memory = {.builder = b, .rank = 1};
    return with_steps(stack(&memory, STRIDED, 0, 1, rank, lengths), strides);
}

ckj_descriptor ckj_packed(ckj_builder *b, int rank, const ckj_index *lengths)
{
    if (!are_lengths(b, STRIDED, lengths, rank))
        return &no_descriptor;
    ckj_index strides[CKJ_MAX_RANK];
    pack(lengths, rank, strides);
    return ckj_strided(b, rank, lengths, strides);
}

ckj_descriptor ckj_permute(ckj_descriptor d, const int *order)
{
    if (!has_dims(d, PERMUTE, 0, 1))
        return &no_descriptor;
    ckj_index lengths[CKJ_MAX_RANK];
    if (!ckj_require(d->builder, order && ckj_is_permutation(order, d->rank),
                     "permute: the order must name each of %d dimensions once", d->rank))
        return &no_descriptor;
    for (int i = 0; i < d->rank; i++)
        lengths[i] = ckj_length(d, order[i]);
    struct ckj_transform *t = stack(d, PERMUTE, 0, d->rank, d->rank, lengths);
    if (t)
        memcpy(t->order, order, (size_t)d->rank * sizeof *order);
    return with_amount(t, NULL);
}

ckj_descriptor ckj_pad(ckj_descriptor d, int dim, ckj_index before, ckj_index after)
{
    if (!has_dims(d, PAD, dim, 1) || !are_lengths(d->builder, PAD, (ckj_index[]){before, after}, 2))
        return &no_descriptor;
    ckj_index length = ckj_add(ckj_add(before, d->lengths[dim]), after);
    return with_amount(stack(d, PAD, dim, 1, 1, &length), before);
}

ckj_descriptor ckj_pad_edge(ckj_descriptor d, int dim, ckj_index length, int64_t run)
{
    if (!has_dims(d, PAD_EDGE, dim, 1) || !are_lengths(d->builder, PAD_EDGE, &length, 1))
        return &no_descriptor;
    if (run < 1)
        ckj_refuse(d->builder, "pad_edge: the run must be at least 1");
    return with_amount(stack(d, PAD_EDGE, dim, 1, 1, &length), ckj_const(d->builder, run));
}

ckj_descriptor ckj_embed(ckj_descriptor d, int dim, int count, const ckj_index *lengths,
                         const ckj_index *steps)
{
    if (!has_dims(d, EMBED, dim, 1) || !are_lengths(d->builder, EMBED, lengths, count) ||
        !are_indices(d->builder, EMBED, steps, count))
        return &no_descriptor;
    return with_steps(stack(d, EMBED, dim, 1, count, lengths), steps);
}

ckj_descriptor ckj_merge(ckj_descriptor d, int dim, int count)
{
    if (!has_dims(d, MERGE, dim, count))
        return &no_descriptor;
    ckj_index steps[CKJ_MAX_RANK], length = pack(d->lengths + dim, count, steps);
    return with_amount(stack(d, MERGE, dim, count, 1, &length), NULL);
}

ckj_descriptor ckj_unmerge(ckj_descriptor d, int dim, int count, const ckj_index *lengths)
{
    if (!has_dims(d, UNMERGE, dim, 1) || !are_lengths(d->builder, UNMERGE, lengths, count))
        return &no_descriptor;
    ckj_index steps[CKJ_MAX_RANK], size = pack(lengths, count, steps);
    if (ckj_is(ckj_equal(size, d->lengths[dim]), 0))
        ckj_refuse(d->builder,
                   "unmerge: the lengths multiply to %.200s, but dimension %d has %.200s",
                   ckj_index_text(size), dim, ckj_index_text(d->lengths[dim]));
    return with_steps(stack(d, UNMERGE, dim, 1, count, lengths), steps);
}

static void check_within(ckj_descriptor d, kind what, int dim, ckj_index begin, ckj_index length)
{
    if (begin->max < 0 || ckj_is(ckj_less(d->lengths[dim], ckj_add(begin, length)), 1))
        ckj_refuse(d->builder,
                   "%s: %.200s from %.200s on lie outside dimension %d, of length %.200s",
                   kind_names[what], ckj_index_text(length), ckj_index_text(begin), dim,
                   ckj_index_text(d->lengths[dim]));
}

ckj_descriptor ckj_slice(ckj_descriptor d, int dim, ckj_index begin, ckj_index length)
{
    if (!has_dims(d, SLICE, dim, 1) || !are_indices(d->builder, SLICE, &begin, 1) ||
        !are_lengths(d->builder, SLICE, &length, 1))
        return &no_descriptor;
    check_within(d, SLICE, dim, begin, length);
    return with_amount(stack(d, SLICE, dim, 1, 1, &length), begin);
}

ckj_descriptor ckj_freeze(ckj_descriptor d, int dim, ckj_index at)
{
    if (!has_dims(d, FREEZE, dim, 1) || !are_indices(d->builder, FREEZE, &at, 1))
        return &no_descriptor;
    check_within(d, FREEZE, dim, at, ckj_const(d->builder, 1));
    return with_amount(stack(d, FREEZE, dim, 1, 0, &at), at);
}

ckj_descriptor ckj_xor_modulo(ckj_descriptor d, int row_dim, int column_dim)
{
    if (!has_dims(d, XOR, row_dim, 1) || !has_dims(d, XOR, column_dim, 1))
        return &no_descriptor;
    ckj_index columns = d->lengths[column_dim];
    if (row_dim == column_dim || !ckj_is_const(columns) || !is_pow2(columns->constant))
        ckj_refuse(d->builder,
                   "xor_modulo: it takes two dimensions, and the columns must be a "
                   "constant power of two; there are %.200s",
                   ckj_index_text(columns));
    struct ckj_transform *t = stack(d, XOR, column_dim, 1, 1, &columns);
    if (t)
        t->order[0] = row_dim;
    return with_amount(t, NULL);
}

ckj_descriptor ckj_valid_if(ckj_descriptor d, ckj_index condition)
{
    if (!d || !are_indices(d->builder, VALID_IF, &condition, 1) ||
        !ckj_check_condition(kind_names[VALID_IF], condition))
        return &no_descriptor;
    return with_amount(stack(d, VALID_IF, 0, 0, 0, &condition), condition);
}

int ckj_rank(ckj_descriptor d)
{
    return d ? d->rank : 0;
}

ckj_index ckj_length(ckj_descriptor d, int dim)
{
    if (!d || !ckj_require(d->builder, dim >= 0 && dim < d->rank,
                           "ckj_length: a descriptor of rank %d has no dimension %d", d->rank, dim))
        return &ckj_no_index;
    return d->lengths[dim];
}

/* ---- Going down it ---- */

static ckj_index weighted_sum(ckj_descriptor t, const ckj_index *coordinates)
{
    ckj_sum sum;
    ckj_sum_start(&sum, t->builder, 0);
    for (int i = 0; i < t->made; i++)
        ckj_sum_add(&sum, 1, ckj_mul(coordinates[i], t->steps[i]));
    return ckj_sum_finish(&sum);
}

static void split_digits(ckj_index x, const ckj_index *lengths, int count, ckj_index *digits)
{
    for (int i = count - 1; i > 0; i--) {
        ckj_index length = ckj_maxi(lengths[i], 1);
        digits[i] = ckj_mod(x, length);
        x = ckj_div(x, length);
    }
    /* A quotient by a run-time length has too wide a range for offsets to be proved small. */
    const bool loose = x->op == CKJ_X_DIV && !ckj_is_const(x->operand[1]);
    digits[0] = loose ? ckj_mini(x, max64(lengths[0]->max - 1, 0)) : x;
}

static ckj_index clamp_to_edge(ckj_index x, ckj_index length, ckj_index run)
{
    ckj_index last = ckj_maxi(ckj_div(ckj_addi(length, -1), run), 0);
    return ckj_add(ckj_mul(ckj_min(ckj_div(x, run), last), run), ckj_mod(x, run));
}

/* Computes the coordinates that `t` uses from all of its own. */
static void go_down(ckj_descriptor t, const ckj_index *all, ckj_index *used, ckj_index *valid)
{
    const ckj_index *made = all + t->dim;
    const ckj_index *lengths = t->below ? t->below->lengths + t->dim : t->lengths;
    switch (t->kind) {
    case PERMUTE:
        for (int i = 0; i < t->rank; i++)
            used[t->order[i]] = made[i];
        break;
    case PAD:
        *used = ckj_sub(*made, t->amount);
        if (!ckj_is(t->amount, 0))
            *valid = ckj_and(*valid, ckj_less(ckj_addi(t->amount, -1), *made));
        *valid = ckj_and(*valid, ckj_less(*used, *lengths));
        break;
    case PAD_EDGE:
        *used = clamp_to_edge(*made, *lengths, t->amount);
        break;
    case MERGE:
        split_digits(*made, lengths, t->used, used);
        break;
    case SLICE:
        *used = ckj_add(*made, t->amount);
        break;
    case VALID_IF:
        *valid = ckj_and(*valid, t->amount);
        break;
    case FREEZE:
        *used = t->amount;
        break;
    case XOR:
        *used = ckj_xor(*made, ckj_mod(all[t->order[0]], *lengths));
        break;
    default:
        *used = weighted_sum(t, made);
    }
}

ckj_place ckj_locate(ckj_descriptor d, const ckj_index *coordinates)
{
    ckj_index at[2][CKJ_MAX_RANK] = {{0}}, *upper = at[0], *lower = at[1];
    for (int i = 0; d && i < d->rank; i++) {
        upper[i] = coordinates ? coordinates[i] : NULL;
        if (!upper[i] || upper[i]->builder != d->builder)
            ckj_refuse(d->builder, "coordinate %d of %d is missing, or belongs to another builder",
                       i, d->rank);
    }
    if (!d || ckj_failed(d->builder))
        return (ckj_place){&ckj_no_index, &ckj_no_index};

    ckj_index valid = ckj_const(d->builder, 1);
    for (ckj_descriptor t = d; t; t = t->below) {
        for (int i = 0; i < t->dim; i++)
            lower[i] = upper[i];
        for (int i = t->dim + t->made; i < t->rank; i++)
            lower[i - t->made + t->used] = upper[i];
        go_down(t, upper, lower + t->dim, &valid);
        ckj_index *done = upper;
        upper = lower;
        lower = done;
    }
    return (ckj_place){upper[0], valid};
}

/* ---- Text ---- */

static void print_chain(ckj_index_printer *printer, ckj_descriptor t)
{
    if (t->below)
        print_chain(printer, t->below);
    for (int i = 0; i < t->rank; i++)
        ckj_print_lets(printer, t->lengths[i], 0);
    fprintf(printer->out, "%-10s [", kind_names[t->kind]);
    for (int i = 0; i < t->rank; i++) {
        fputs(i ? ", " : "", printer->out);
        ckj_print_index(printer, t->lengths[i]);
    }
    fputs("]\n", printer->out);
}

static void print_result(ckj_index_printer *printer, const char *name, ckj_index x)
{
    ckj_print_lets(printer, x, 0);
    fprintf(printer->out, "%s = ", name);
    ckj_print_index(printer, x);
    fputc('\n', printer->out);
}

const char *ckj_descriptor_text(ckj_descriptor d)
{
    ckj_text text;
    if (!d || !ckj_text_open(d->builder, &text))
        return "";
    ckj_builder *b = d->builder;
    ckj_index coordinates[CKJ_MAX_RANK];
    for (int i = 0; i < d->rank; i++)
        coordinates[i] = ckj_symbol(b, ckj_format(b, "i%d", i), CKJ_ON_LANE, 0,
                                    max64(d->lengths[i]->max - 1, 0), 1);
    const ckj_place place = ckj_locate(d, coordinates);
    ckj_index_printer printer = {text.out, ckj_new_visit(b), 0};
    print_chain(&printer, d);
    print_result(&printer, "offset", place.offset);
    print_result(&printer, "valid", place.valid);
    return ckj_text_keep(b, &text);
}

ckj_builder *ckj_descriptor_builder(ckj_descriptor d)
{
    return d ? d->builder : NULL;
}
