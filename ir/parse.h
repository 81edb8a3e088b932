/* What the parts of the IR's parser share.
 *
 * The text is read a line at a time, straight into the builder, which keeps the first error. After
 * an error nothing more is consumed, and every call gives a harmless stand-in. */
#ifndef CKJ_IR_PARSE_H
#define CKJ_IR_PARSE_H

#include "ir/kernel.h"

enum { PARSE_LONGEST_WORD = 63 };

typedef struct {
    ckj_builder *builder;
    const char *at, *end; /* the rest of the line */
    const char *mark;     /* what an error would be about */
    void *names;          /* a search tree of parse_binding */
    int depth;            /* of brackets */
} parser;

typedef struct {
    char text[PARSE_LONGEST_WORD + 1];
} parse_word;

/* What a name stands for: one of these, or none while it is undefined. */
typedef struct {
    parse_word name;
    ckj_index index;
    ckj_value value;
    ckj_buffer buffer;
} parse_binding;

/* ---- Tokens (parse_token.c) ---- */

/* The next character that is no blank; 0 at the line's end, at a comment, and after an error. */
char parse_peek(parser *p);

/* `token` is a sign or a whole word. */
bool parse_accept(parser *p, const char *token);
void parse_expect(parser *p, const char *token);
void parse_expected(parser *p, const char *what);

/* Letters, digits, dots and underscores, perhaps after $ or %. */
parse_word parse_name(parser *p, const char *what);
int64_t parse_number(parser *p, const char *what, int64_t min, int64_t max);
int parse_choice(parser *p, const char *what, const char *const *names, int count);
ckj_type parse_type(parser *p);
void parse_range(parser *p, int64_t *min, int64_t *max);

/* Never NULL. */
parse_binding *parse_look_up(parser *p, const char *name);

/* ---- Index expressions (parse_index.c) ---- */

ckj_index parse_index(parser *p);

/* Reads the $name that a `let` or an instruction is about to define. */
parse_binding *parse_new_index(parser *p);

/* ---- Instructions (parse_inst.c, parse_access.c) ---- */

void parse_instruction(parser *p);
ckj_value parse_operand(parser *p);

ckj_buffer parse_buffer(parser *p);
ckj_value parse_load(parser *p, int count);
void parse_store(parser *p);
void parse_copy(parser *p);

#endif
