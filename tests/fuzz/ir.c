/* Any text is either refused, or is a kernel that survives every pass and the emitter, and whose
 * text reads back before and after them. */
#include <ckjit/inspect.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A pass may take a kernel past the limit on nesting, which only the parser then applies. */
static void read_back(ckj_builder *builder)
{
    const char *text = ckj_builder_print(builder);
    if (ckj_builder_status(builder, NULL) != CKJ_OK)
        return;
    ckj_error error;
    ckj_builder *again = ckj_builder_parse(text, strlen(text), NULL);
    if (ckj_builder_status(again, &error) != CKJ_OK && !strstr(error.message, "nest more than")) {
        fprintf(stderr, "%s\n%s", error.message, text);
        abort();
    }
    ckj_builder_destroy(again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    ckj_builder *builder = ckj_builder_parse((const char *)data, size, NULL);
    read_back(builder);
    ckj_builder_llvm(builder);
    read_back(builder);
    ckj_builder_destroy(builder);
    return 0;
}

/* A random run of bytes that holds none of `ends`. */
static size_t find_piece(const uint8_t *data, size_t size, const char *ends, unsigned *seed,
                         size_t *length)
{
    size_t first = (size_t)rand_r(seed) % size, end = first;
    while (first && !strchr(ends, data[first - 1]))
        first--;
    while (end < size && !strchr(ends, data[end]))
        end++;
    *length = end - first;
    return first;
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);

/* Changed bytes seldom get past the parser, so mostly a word or a line replaces or joins another.
 */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    const int choice = rand_r(&seed) % 8;
    if (choice < 2 || size == 0)
        return LLVMFuzzerMutate(data, size, max_size);
    const char *ends = choice < 4 ? "\n" : " \n,:[]()";
    size_t length, replaced;
    const size_t from = find_piece(data, size, ends, &seed, &length);
    const size_t to = find_piece(data, size, ends, &seed, &replaced);
    if (choice == 2 && from + length < size) {
        length++;
        replaced = 0;
    }
    uint8_t piece[256];
    if (length > sizeof piece || size + length > max_size)
        return size;
    memcpy(piece, data + from, length);
    memmove(data + to + length, data + to + replaced, size - to - replaced);
    memcpy(data + to, piece, length);
    return size + length - replaced;
}
