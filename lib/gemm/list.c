/* Reads a file of problems, as editors really save it: with a byte-order mark, CRLF or bare CR, and
 * no final newline. The list, its arrays and its text are one allocation. */
#include "lib/formula/formula.h"

#include <ckjit/problem.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static ckj_status copy_stream(FILE *in, FILE *out, const char *path, ckj_error *error)
{
    char block[4096];
    for (size_t total = 0; !feof(in) && !ferror(in);) {
        const size_t size = fread(block, 1, sizeof block, in);
        total += size;
        if (total > CKJ_MAX_LIST_BYTES)
            return ckj_fail(error, CKJ_INVALID, "%s is larger than the limit of %d MiB", path,
                            CKJ_MAX_LIST_BYTES >> 20);
        if (memchr(block, 0, size))
            return ckj_fail(error, CKJ_INVALID,
                            "%s holds a NUL byte: it must be UTF-8 text, not UTF-16 or binary",
                            path);
        if (fwrite(block, 1, size, out) != size)
            return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    }
    return ferror(in) ? ckj_fail(error, CKJ_IO_FAILED, "cannot read %s: %m", path) : CKJ_OK;
}

/* The caller frees `text`, whatever the status. */
static ckj_status read_text(const char *path, char **text, ckj_error *error)
{
    const bool is_stdin = strcmp(path, "-") == 0;
    FILE *in = is_stdin ? stdin : fopen(path, "re");
    if (!in)
        return ckj_fail(error, CKJ_IO_FAILED, "cannot open %s: %m", path);
    size_t size = 0;
    FILE *out = open_memstream(text, &size);
    const ckj_status status =
        out ? copy_stream(in, out, path, error) : ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    if (!is_stdin)
        fclose(in);
    const ckj_status closed = out ? ckj_finish_text(out, text, status ? NULL : error) : status;
    return status ? status : closed;
}

/* Ends the line at `*at` before its comment and spaces, and moves `*at` to the next line. */
static const char *cut_line(char **at)
{
    char *line = *at + strspn(*at, " \t");
    char *end = line + strcspn(line, "#\r\n");
    *at = end + strcspn(end, "\r\n");
    *at += strncmp(*at, "\r\n", 2) == 0 ? 2 : **at != 0;
    while (end > line && isspace((unsigned char)end[-1]))
        end--;
    *end = 0;
    return line;
}

static ckj_status check_line(const char *text, const char *path, size_t line, ckj_error *error)
{
    ckj_gemm_case *parsed = NULL;
    ckj_error cause;
    if (ckj_gemm_parse(text, &parsed, &cause) != CKJ_OK)
        return ckj_fail(error, cause.status, "%s:%zu: %s", path, line, cause.message);
    free(parsed);
    return CKJ_OK;
}

static ckj_status split(const char *text, const char *path, ckj_problem_list **result,
                        ckj_error *error)
{
    const size_t size = strlen(text) + 1, most = size / strlen("gemm m=1 n=1 k=1") + 1;
    ckj_problem_list *list = malloc(sizeof *list + most * (sizeof(char *) + sizeof(size_t)) + size);
    if (!list)
        return ckj_fail(error, CKJ_NO_MEMORY, "out of memory");
    const char **problems = (const char **)(list + 1);
    size_t *lines = (size_t *)(problems + most);
    *list = (ckj_problem_list){.problems = problems, .lines = lines};
    char *at = memcpy(lines + most, text, size);
    for (size_t line = 1; *at; line++) {
        at += strncmp(at, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
        const char *problem = cut_line(&at);
        if (!*problem)
            continue;
        const ckj_status status = check_line(problem, path, line, error);
        if (status != CKJ_OK) {
            free(list);
            return status;
        }
        problems[list->count] = problem;
        lines[list->count++] = line;
    }
    *result = list;
    return CKJ_OK;
}

ckj_status ckj_problem_list_read(const char *path, ckj_problem_list **list, ckj_error *error)
{
    if (!path || !list)
        return ckj_fail(error, CKJ_INVALID, "the path or the place for the list is NULL");
    *list = NULL;
    char *text = NULL;
    ckj_status status = read_text(path, &text, error);
    if (status == CKJ_OK)
        status = split(text, path, list, error);
    free(text);
    return status;
}
