/* The words, numbers and signs of the IR's text, and the table of its names. */
#include "ir/parse.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static bool is_word_character(char c)
{
    return (isascii(c) && isalnum(c)) || c == '_' || c == '.';
}

static bool starts_with(const parser *p, const char *token)
{
    return (size_t)(p->end - p->at) >= strlen(token) && memcmp(p->at, token, strlen(token)) == 0;
}

char parse_peek(parser *p)
{
    while (p->at < p->end && (*p->at == ' ' || *p->at == '\t'))
        p->at++;
    if (ckj_failed(p->builder) || p->at == p->end || *p->at == '#' || starts_with(p, "//"))
        return 0;
    if (isascii(*p->at) && isprint(*p->at))
        return *p->at;
    p->mark = p->at;
    ckj_refuse(p->builder, "the byte 0x%02x is not printable ASCII", (unsigned char)*p->at);
    return 0;
}

bool parse_accept(parser *p, const char *token)
{
    if (parse_peek(p) != *token || !starts_with(p, token))
        return false;
    const char *after = p->at + strlen(token);
    if (is_word_character(*token) && after < p->end && is_word_character(*after))
        return false;
    p->mark = p->at;
    p->at = after;
    return true;
}

/* The length of the word that comes next. */
static int word_length(parser *p)
{
    const char first = parse_peek(p);
    const char *end = p->at + (first == '$' || first == '%' || first == '-');
    while (first && end < p->end && is_word_character(*end))
        end++;
    return (int)(end - p->at);
}

void parse_expected(parser *p, const char *what)
{
    const int length = (int)min64(max64(word_length(p), 1), PARSE_LONGEST_WORD);
    if (ckj_failed(p->builder))
        return;
    p->mark = p->at;
    if (parse_peek(p))
        ckj_refuse(p->builder, "expected %s, not '%.*s'", what, length, p->at);
    ckj_refuse(p->builder, "expected %s, but the line ends", what);
}

void parse_expect(parser *p, const char *token)
{
    if (!parse_accept(p, token))
        parse_expected(p, ckj_format(p->builder, "'%s'", token));
}

parse_word parse_name(parser *p, const char *what)
{
    parse_word word = {""};
    const int length = word_length(p);
    if (length == 0 || length > PARSE_LONGEST_WORD || !is_word_character(p->at[length - 1])) {
        parse_expected(p, what);
        return word;
    }
    memcpy(word.text, p->at, (size_t)length);
    p->mark = p->at;
    p->at += length;
    return word;
}

/* Hexadecimal numbers are bits, and so may have the highest set. */
int64_t parse_number(parser *p, const char *what, int64_t min, int64_t max)
{
    const parse_word word = parse_name(p, what);
    char *end;
    errno = 0;
    const int64_t number = strncmp(word.text, "0x", 2) == 0 ? (int64_t)strtoull(word.text, &end, 16)
                                                            : strtoll(word.text, &end, 10);
    if (*end)
        ckj_refuse(p->builder, "expected %s, not '%s'", what, word.text);
    if (errno || number < min || number > max)
        ckj_refuse(p->builder, "%s must be from %" PRId64 " to %" PRId64 ", not %s", what, min, max,
                   word.text);
    return ckj_failed(p->builder) ? min : number;
}

int parse_choice(parser *p, const char *what, const char *const *names, int count)
{
    for (int i = 0; i < count; i++)
        if (parse_accept(p, names[i]))
            return i;
    parse_expected(p, what);
    return 0;
}

ckj_type parse_type(parser *p)
{
    const parse_word word = parse_name(p, "a type");
    const ckj_type type = ckj_type_find(word.text, strlen(word.text));
    if (type == CKJ_NO_TYPE)
        ckj_refuse(p->builder, "expected a type, not '%s'", word.text);
    return type == CKJ_NO_TYPE ? CKJ_F32 : type;
}

void parse_range(parser *p, int64_t *min, int64_t *max)
{
    parse_expect(p, "in");
    parse_expect(p, "[");
    *min = parse_number(p, "the least value", -CKJ_UNBOUNDED, CKJ_UNBOUNDED);
    parse_expect(p, ",");
    *max = parse_number(p, "the greatest value", *min, CKJ_UNBOUNDED);
    parse_expect(p, "]");
}

/* A binding starts with its name. */
static int by_name(const void *x, const void *y)
{
    return strcmp(x, y);
}

parse_binding *parse_look_up(parser *p, const char *name)
{
    parse_binding *const *found = tfind(name, &p->names, by_name);
    if (found)
        return *found;
    parse_binding *binding = CKJ_NEW(p->builder, parse_binding, 1);
    snprintf(binding->name.text, sizeof binding->name.text, "%s", name);
    if (!tsearch(binding, &p->names, by_name) && !ckj_failed(p->builder))
        ckj_set_error(&p->builder->error, CKJ_NO_MEMORY, "out of memory for the IR's names");
    return binding;
}
