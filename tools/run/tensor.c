#include "tools/run/tensor.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { PAGE = 1 << 14, MARGIN = 256, POOL = 1 << 13 };

/* Consecutive bytes, counted from the first element. */
typedef struct {
    int64_t start, size;
} run;

static int64_t bytes_of(const tensor *t, int64_t elements)
{
    return blocks_of(elements * t->parts * number_bits(t->layout.type), 8);
}

static int64_t lines_of(const tensor *t)
{
    return t->layout.order == CKJ_ROW_MAJOR ? t->rows : t->cols;
}

/* The contiguous rows or columns of all the matrices that are distinct. */
static int64_t line_count(const tensor *t)
{
    return t->rows && t->cols ? lines_of(t) * (t->layout.stride ? t->count : least(t->count, 1))
                              : 0;
}

static run line_at(const tensor *t, int64_t line)
{
    const int64_t first = line / lines_of(t) * t->layout.stride + line % lines_of(t) * t->layout.ld;
    return (run){bytes_of(t, first),
                 bytes_of(t, t->layout.order == CKJ_ROW_MAJOR ? t->cols : t->rows)};
}

/* Never zero, so that an empty tensor has an address too. */
static int64_t total_bytes(const tensor *t)
{
    const size_t total = t->lead + t->bytes + t->trail;
    return total ? (int64_t)total : 1;
}

/* Moves to the next stretch of pages in use. Start with an empty one. */
static bool next_window(const tensor *t, run *window)
{
    const int64_t total = total_bytes(t), lead = (int64_t)t->lead;
    int64_t start = window->size ? lead + window->start + window->size : 0;
    while (start < total && !t->page_in_use[start / PAGE])
        start += PAGE;
    int64_t end = start;
    while (end < total && t->page_in_use[end / PAGE])
        end += PAGE;
    *window = (run){start - lead, least(end, total) - start};
    return start < total;
}

static void use_pages(tensor *t, run bytes)
{
    const int64_t start = (int64_t)t->lead + bytes.start;
    const int64_t end = least(start + bytes.size + MARGIN, total_bytes(t));
    const int64_t first = (start - least(start, MARGIN)) / PAGE;
    memset(t->page_in_use + first, true, blocks_of(end, PAGE) - first);
}

static ckj_status map_mirror(const tensor *t, uint8_t **mirror, ckj_error *error)
{
    uint8_t *start = mmap(NULL, total_bytes(t), PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return tool_fail(error, CKJ_NO_MEMORY, "no room for the %zu bytes of %s", t->bytes,
                         t->name);
    *mirror = start + t->lead;
    return CKJ_OK;
}

ckj_status tensor_allocate(tensor *t, ckj_context *context, bool whole, ckj_error *error)
{
    const run last = line_count(t) ? line_at(t, line_count(t) - 1) : (run){0};
    t->bytes = last.start + last.size;
    void *device = NULL;
    TRY(ckj_device_alloc(context, total_bytes(t), &device, error));
    t->device = (uint8_t *)device + t->lead;
    TRY(map_mirror(t, &t->host, error));
    t->page_in_use = calloc(blocks_of(total_bytes(t), PAGE), sizeof(bool));
    if (!t->page_in_use)
        return tool_fail(error, CKJ_NO_MEMORY, "out of memory");
    use_pages(t, (run){0, whole ? (int64_t)t->bytes : 0});
    for (int64_t line = 0; line < line_count(t); line++)
        use_pages(t, line_at(t, line));
    for (run window = {0}; next_window(t, &window);)
        memset(t->host + window.start, t->padding, window.size);
    return CKJ_OK;
}

void tensor_free(tensor *t, ckj_context *context)
{
    if (t->device)
        ckj_device_free(context, t->device - t->lead);
    if (t->host)
        munmap(t->host - t->lead, total_bytes(t));
    if (t->result)
        munmap(t->result - t->lead, total_bytes(t));
    free(t->page_in_use);
    *t = (tensor){0};
}

/* Lines are pieced together from random places in a pool of numbers, at the speed of memcpy. */
void tensor_randomise(tensor *t, dice *d)
{
    const int bits = number_bits(t->layout.type);
    const int64_t unit = blocks_of(bits, 8), half = least(POOL, (int64_t)t->bytes / unit + 1);
    uint8_t pool[sizeof(double) * 2 * POOL] = {0};
    for (int64_t i = 0; i < 2 * half * unit * 8 / bits; i++)
        number_put(t->layout.type, pool, i, dice_between(d, t->low, t->high));
    const int64_t piece = least(half, POOL / 16) * unit;
    for (int64_t line = 0; line < line_count(t); line++) {
        const run bytes = line_at(t, line);
        for (int64_t done = 0; done < bytes.size; done += piece)
            memcpy(t->host + bytes.start + done, pool + dice_below(d, half) * unit,
                   least(piece, bytes.size - done));
    }
}

void tensor_set_bytes(tensor *t, uint8_t byte)
{
    for (int64_t line = 0; line < line_count(t); line++) {
        const run bytes = line_at(t, line);
        memset(t->host + bytes.start, byte, bytes.size);
    }
}

/* Repeats the first `period` bytes over all `size`. */
static void repeat_bytes(uint8_t *bytes, int64_t period, int64_t size)
{
    for (int64_t done = period; done < size; done *= 2)
        memcpy(bytes + done, bytes, least(done, size - done));
}

void tensor_fill(tensor *t, double value)
{
    for (int64_t line = 0; line < line_count(t); line++) {
        const run bytes = line_at(t, line);
        number_put(t->layout.type, t->host + bytes.start, 0, value);
        repeat_bytes(t->host + bytes.start, number_bits(t->layout.type) / 8, bytes.size);
    }
}

void tensor_repeat_lines(tensor *t, int64_t matrix, bool repeats_rows, int64_t period)
{
    const bool repeats_whole_lines = repeats_rows == (t->layout.order == CKJ_ROW_MAJOR);
    for (int64_t i = 0, line = matrix * lines_of(t); i < lines_of(t); i++, line++) {
        const run bytes = line_at(t, line);
        if (!repeats_whole_lines)
            repeat_bytes(t->host + bytes.start, bytes_of(t, period), bytes.size);
        else if (i >= period)
            memcpy(t->host + bytes.start, t->host + line_at(t, line - period).start, bytes.size);
    }
}

/* Reads page by page, until the file ends or is longer than `most`, and gives its size so far. */
static int64_t read_pages(tensor *t, FILE *in, int64_t most)
{
    uint8_t page[PAGE];
    int64_t size = 0;
    while (size <= most && !feof(in) && !ferror(in)) {
        const int64_t place = (int64_t)t->lead + size;
        const int64_t got = (int64_t)fread(page, 1, PAGE - place % PAGE, in);
        if (size < (int64_t)t->bytes && t->page_in_use[place / PAGE])
            memcpy(t->host + size, page, least(got, (int64_t)t->bytes - size));
        size += got;
    }
    return size;
}

/* A file may go on through the padding after the last element, as a whole array does. */
ckj_status tensor_read(tensor *t, const char *path, ckj_error *error)
{
    FILE *in = fopen(path, "rb");
    if (!in)
        return tool_fail(error, CKJ_IO_FAILED, "cannot open %s: %m", path);
    const int64_t bytes = (int64_t)t->bytes;
    const int64_t most = bytes + bytes_of(t, t->layout.ld + t->layout.stride);
    const int64_t size = read_pages(t, in, most);
    const bool is_padded = size == bytes_of(t, line_count(t) * t->layout.ld) ||
                           size == bytes_of(t, t->count * t->layout.stride);
    ckj_status status = CKJ_OK;
    if (ferror(in))
        status = tool_fail(error, CKJ_IO_FAILED, "cannot read %s: %m", path);
    else if (size < bytes || size > most || (size > bytes && !is_padded))
        status =
            tool_fail(error, CKJ_INVALID, "%s has %s%" PRId64 " bytes, but tensor %s takes %zu",
                      path, size > most ? "at least " : "", size, t->name, t->bytes);
    fclose(in);
    return status;
}

ckj_status tensor_write(const tensor *t, const char *path, ckj_error *error)
{
    FILE *out = fopen(path, "wb");
    const bool written = out && fwrite(t->result, 1, t->bytes, out) == t->bytes;
    if (!out || fclose(out) != 0 || !written)
        return tool_fail(error, CKJ_IO_FAILED, "cannot write %s: %m", path);
    return CKJ_OK;
}

ckj_status tensor_upload(const tensor *t, ckj_context *context, ckj_error *error)
{
    for (run w = {0}; next_window(t, &w);)
        TRY(ckj_upload(context, t->device + w.start, t->host + w.start, w.size, error));
    return CKJ_OK;
}

ckj_status tensor_download(tensor *t, ckj_context *context, ckj_error *error)
{
    if (!t->result)
        TRY(map_mirror(t, &t->result, error));
    for (run w = {0}; next_window(t, &w);)
        TRY(ckj_download(context, t->result + w.start, t->device + w.start, w.size, error));
    return CKJ_OK;
}

uint64_t tensor_fingerprint(const tensor *t)
{
    uint64_t hash = 0;
    for (run w = {0}; next_window(t, &w);)
        hash = XXH3_64bits_withSeed(t->result + w.start, w.size, hash);
    return hash;
}

/* Overwrites the result's elements by the mirror's, so that any difference is outside them. */
static void hide_elements(tensor t, int64_t rows)
{
    t.rows = rows;
    for (int64_t line = 0; line < line_count(&t); line++) {
        const run bytes = line_at(&t, line);
        memcpy(t.result + bytes.start, t.host + bytes.start, bytes.size);
    }
}

bool tensor_find_stray_write(tensor *t, int64_t rows, int64_t *offset)
{
    hide_elements(*t, rows);
    for (run w = {0}; next_window(t, &w);) {
        if (memcmp(t->result + w.start, t->host + w.start, w.size) == 0)
            continue;
        for (*offset = w.start; t->result[*offset] == t->host[*offset];)
            ++*offset;
        return true;
    }
    return false;
}
