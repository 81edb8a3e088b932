/* Reads a kernel from the text that print.c writes: its lines, its heading and its declarations.
 * A kernel that this accepts is as safe for the passes as one that was made with the builder. */
#include "ir/parse.h"

#include <ckjit/inspect.h>
#include <search.h>
#include <string.h>

enum { MOST_PASSES = 64, HIGHEST_BIT = 20 };

/* Where an instruction was read, for the errors that only the whole kernel shows. */
typedef struct origin {
    const struct origin *next;
    const ckj_inst *inst;
    const char *start;
} origin;

/* ---- Declarations ---- */

static void read_size(parser *p)
{
    const parse_word name = parse_name(p, "a name");
    int64_t min, max, multiple = 1;
    parse_range(p, &min, &max);
    if (parse_accept(p, "multiple"))
        multiple = parse_number(p, "a multiple", 1, CKJ_UNBOUNDED);
    parse_look_up(p, ckj_get_size_symbol_name(p->builder, name.text))->index =
        ckj_size(p->builder, name.text, min, max, multiple);
}

static void read_scalar(parser *p)
{
    ckj_declare(p->builder, parse_name(p, "a name").text,
                (ckj_param){.kind = CKJ_PARAM_SCALAR, .multiple = 1});
}

static void read_global(parser *p)
{
    const parse_word name = parse_name(p, "a name");
    const ckj_type type = parse_type(p);
    const int align =
        parse_accept(p, "align") ? (int)parse_number(p, "an alignment", 1, INT32_MAX) : 1;
    parse_look_up(p, name.text)->buffer = ckj_global(p->builder, name.text, type, align);
}

static ckj_swizzle read_swizzle(parser *p)
{
    const int from = (int)parse_number(p, "the bit that it reads", 1, HIGHEST_BIT);
    const int to = (int)parse_number(p, "the bit that it changes", 0, from - 1);
    return (ckj_swizzle){from, to, (int)parse_number(p, "a count of bits", 1, min64(from - to, 8))};
}

static void read_lds(parser *p)
{
    ckj_builder *b = p->builder;
    const parse_word name = parse_name(p, "a name");
    const ckj_type type = parse_type(p);
    const int64_t count = parse_number(p, "a count of elements", 1, INT32_MAX);
    ckj_buffer lds = ckj_lds(b, name.text, type, count, false);
    if (ckj_failed(b))
        return;
    parse_look_up(p, name.text)->buffer = lds;
    lds->staged = parse_accept(p, "staged");
    lds->wants_swizzle = parse_accept(p, "swizzle");
    for (int i = 0; i < CKJ_SWIZZLE_TERMS && !lds->wants_swizzle && parse_accept(p, "xor"); i++)
        lds->swizzle[i] = read_swizzle(p);
    if (parse_accept(p, "at"))
        lds->start = parse_number(p, "an address", 0, b->family->lds_bytes - ckj_lds_bytes(lds));
}

static void read_blocks(parser *p)
{
    static const char *const axes[] = {"x", "y", "z"};
    const int axis = parse_choice(p, "x, y or z", axes, COUNT_OF(axes));
    ckj_index block = ckj_blocks(p->builder, axis, parse_index(p));
    parse_look_up(p, ckj_format(p->builder, "block.%s", axes[axis]))->index = block;
}

static void read_let(parser *p)
{
    parse_binding *binding = parse_new_index(p);
    parse_expect(p, "=");
    binding->index = parse_index(p);
}

static void read_end(parser *p)
{
    if (p->builder->nesting == 0)
        ckj_refuse(p->builder, "no loop or condition is open");
    ckj_end(p->builder);
}

static bool read_declaration(parser *p)
{
    static const struct {
        const char *keyword;
        void (*read)(parser *p);
    } kinds[] = {{"size", read_size}, {"scalar", read_scalar}, {"global", read_global},
                 {"lds", read_lds},   {"blocks", read_blocks}, {"let", read_let},
                 {"}", read_end}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (parse_accept(p, kinds[i].keyword)) {
            kinds[i].read(p);
            return true;
        }
    }
    return false;
}

/* Until the heading has named the kernel, the builder is a stand-in that only holds errors. */
static void read_heading(parser *p, const char *target)
{
    parse_expect(p, "kernel");
    const parse_word name = parse_name(p, "the kernel's name");
    parse_expect(p, "target");
    const parse_word own_target = parse_name(p, "a target");
    if (ckj_failed(p->builder))
        return;
    ckj_builder_destroy(p->builder);
    ckj_builder *b = p->builder = ckj_builder_create(target ? target : own_target.text, name.text);
    parse_expect(p, "threads");
    ckj_threads(b, (int)parse_number(p, "a count of threads", 0, INT32_MAX));
    if (ckj_failed(b))
        return;
    parse_look_up(p, "lane")->index = b->lane;
    parse_look_up(p, "wave")->index = b->wave;
    if (parse_accept(p, "passes"))
        b->passes_run = (int)parse_number(p, "a count of passes", 0, MOST_PASSES);
    b->sums_apart = parse_accept(p, "sums_apart");
}

/* ---- Lines ---- */

static void finish_line(parser *p)
{
    if (parse_peek(p))
        parse_expected(p, "the end of the line");
}

/* Moves to the next line that is neither blank nor a comment. */
static bool next_line(parser *p, const char **rest, const char *end)
{
    while (*rest < end && !ckj_failed(p->builder)) {
        const char *newline = memchr(*rest, '\n', (size_t)(end - *rest));
        p->at = *rest;
        p->end = newline ? newline : end;
        *rest = newline ? newline + 1 : end;
        p->end -= p->end > p->at && p->end[-1] == '\r';
        if (parse_peek(p)) {
            p->mark = p->at;
            return true;
        }
    }
    return false;
}

static void verify(parser *p, const origin *origins)
{
    ckj_builder *b = p->builder;
    if (ckj_failed(b))
        return;
    if (b->nesting) {
        b->last = b->open[b->nesting - 1];
        ckj_refuse(b, "this %s has no closing brace", ckj_opcode_names[b->last->opcode]);
    }
    ckj_verify(b);
    for (; ckj_failed(b) && origins; origins = origins->next)
        if (origins->inst == b->last)
            p->mark = origins->start;
}

static void read_kernel(parser *p, const char *text, const char *end, const char *target)
{
    next_line(p, &text, end);
    read_heading(p, target);
    finish_line(p);
    const origin *origins = NULL;
    while (next_line(p, &text, end)) {
        const char *start = p->at;
        if (!read_declaration(p)) {
            parse_instruction(p);
            origins =
                ckj_keep(p->builder, &(origin){origins, p->builder->last, start}, sizeof *origins);
        }
        finish_line(p);
    }
    verify(p, origins);
}

static void locate_error(ckj_error *error, const char *text, const char *mark)
{
    int line = 1;
    for (const char *newline; (newline = memchr(text, '\n', (size_t)(mark - text))); line++)
        text = newline + 1;
    const ckj_error plain = *error;
    ckj_set_error(error, plain.status, "%d:%td: %s", line, mark - text + 1, plain.message);
}

static void leave_to_arena(void *binding)
{
    (void)binding;
}

ckj_builder *ckj_builder_parse(const char *text, size_t size, const char *target)
{
    static const char byte_order_mark[3] = {'\xEF', '\xBB', '\xBF'};
    size = text ? size : 0;
    text = text ? text : "";
    const char *end = text + size;
    if (size >= sizeof byte_order_mark && !memcmp(text, byte_order_mark, sizeof byte_order_mark))
        text += sizeof byte_order_mark;

    parser p = {ckj_builder_create(ckj_target_name(0), "unread"), text, text, text, NULL, 0};
    if (size > CKJ_MAX_IR_BYTES)
        ckj_refuse(p.builder, "the text is longer than %d MiB", CKJ_MAX_IR_BYTES >> 20);
    read_kernel(&p, text, end, target);
    tdestroy(p.names, leave_to_arena);
    if (p.builder->error.status == CKJ_INVALID)
        locate_error(&p.builder->error, text, p.mark);
    return p.builder;
}
