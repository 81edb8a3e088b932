/* Ends a launch with a message that points at the line of IR. LLVM keeps neither comments nor line
 * numbers, so the line is found by counting instructions in the text, which has one to a line. */
#include "lib/device/host/wave.h"

#include <stdarg.h>
#include <stdio.h>

enum { REASON_BYTES = 500 };

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + strspn(line, " \t\r\n");
}

static bool is_instruction(const char *line)
{
    const size_t word = strcspn(line, " \t\r\n;");
    return word > 0 && line[word - 1] != ':';
}

static const char *find_instruction(const char *text, int position)
{
    const char *line = text;
    while (*line && strncmp(line, "define ", strlen("define ")) != 0)
        line = next_line(line);
    do
        line = next_line(line);
    while (*line && (!is_instruction(line) || position-- > 0));
    return line;
}

/* The comment comes first, since it names the operation and the line may be cut short. */
void quote_line(const program *kernel, int position, char quote[QUOTE_BYTES])
{
    const char *line = find_instruction(kernel->text, position);
    const int length = (int)strcspn(line, "\r\n");
    int code = (int)strcspn(line, ";\r\n");
    const int comment = code + (int)strspn(line + code, "; ");
    while (code > 0 && line[code - 1] == ' ')
        code--;
    snprintf(quote, QUOTE_BYTES, "%.*s%s%.*s", length - comment, line + comment,
             comment < length ? ": " : "", code, line);
}

void fail_lane(const wave *w, const step *s, size_t lane, const char *format, ...)
{
    workgroup *group = w->group;
    char reason[REASON_BYTES], quote[QUOTE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    quote_line(group->kernel, s->instruction, quote);
    ckj_set_error(&group->failure, CKJ_DEVICE_FAILED,
                  "%s, workgroup (%u, %u, %u), wave %d, lane %zu: %s; at `%s`",
                  group->kernel->signature->name, group->id[0], group->id[1], group->id[2],
                  w->index, lane, reason, quote);
    longjmp(group->on_failure, 1);
}

void require_uniform(const wave *w, const step *s, int arg)
{
    const slot value = s->args[arg];
    const int first = first_lane(w->active);
    FOR_LANES (lane, w->active)
        if (memcmp(place(w, value, lane), place(w, value, first), value.size) != 0)
            fail_lane(w, s, lane, "operand %d must be uniform, but differs from lane %d's", arg,
                      first);
}
