/* Lists a code object's functions as llvm-objdump does, but with labels for branch targets. */
#include "lib/compiler/helper/helper.h"

#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD = 4 };

typedef struct {
    char text[MAX_INSTRUCTION_TEXT];
    size_t words; /* 0 within an instruction */
    bool is_target;
} slot;

/* A branch holds a signed 16-bit count of words from its own end. */
static void label_branch(slot *slots, size_t count, size_t index, uint32_t word, uint64_t address)
{
    char *text = slots[index].text, *operand = strchr(text, ' ');
    const size_t target = index + 1 + (size_t)(int16_t)word;
    if ((strncmp(text, "s_branch", 8) != 0 && strncmp(text, "s_cbranch", 9) != 0) || !operand ||
        target >= count)
        return;
    slots[target].is_target = true;
    snprintf(operand, MAX_INSTRUCTION_TEXT - (size_t)(operand - text), " .L%" PRIX64,
             address + (target * WORD));
}

static void decode_all(slot *slots, const uint32_t *code, size_t count, uint64_t address,
                       const char *target, decoder *decode)
{
    for (size_t i = 0; i < count; i += slots[i].words) {
        char text[MAX_INSTRUCTION_TEXT];
        const size_t size = decode(target, (const char *)&code[i], (count - i) * WORD, text);
        if (!size)
            snprintf(text, sizeof text, ".long 0x%08" PRIx32, code[i]);
        snprintf(slots[i].text, sizeof slots[i].text, "%s", text + strspn(text, " \t"));
        slots[i].words = size ? size / WORD : 1;
        label_branch(slots, count, i, code[i], address);
    }
}

static void print_all(FILE *out, const slot *slots, const uint32_t *code, size_t count,
                      uint64_t address)
{
    for (size_t i = 0; i < count; i += slots[i].words) {
        if (slots[i].is_target)
            fprintf(out, ".L%" PRIX64 ":\n", address + (i * WORD));
        fprintf(out, "\t%-58s // %012" PRIX64 ":", slots[i].text, address + (i * WORD));
        for (size_t j = 0; j < slots[i].words; j++)
            fprintf(out, " %08" PRIX32, code[i + j]);
        fputc('\n', out);
    }
}

static void list_function(FILE *out, ckj_bytes file, const Elf64_Sym *symbol, const char *target,
                          decoder *decode)
{
    const uint32_t *section = elf_contents(file, symbol->st_shndx);
    const uint32_t *code =
        section + ((symbol->st_value - elf_section(file, symbol->st_shndx)->sh_addr) / WORD);
    const size_t count = symbol->st_size / WORD;
    slot *slots = (slot *)allocate(count * sizeof *slots).data;
    decode_all(slots, code, count, symbol->st_value, target, decode);
    print_all(out, slots, code, count, symbol->st_value);
    free(slots);
}

ckj_bytes list_instructions(ckj_bytes code_object, const char *target, decoder *decode)
{
    const size_t index = elf_find(code_object, SHT_SYMTAB);
    const Elf64_Shdr *table = elf_section(code_object, index);
    const Elf64_Sym *symbols = elf_contents(code_object, index);
    const char *names = elf_contents(code_object, table->sh_link);
    ckj_bytes listing = {0};
    FILE *out = open_memstream(&listing.data, &listing.size);
    for (size_t i = 0; out && i < table->sh_size / sizeof *symbols; i++)
        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC) {
            fprintf(out, "%s:\n", names + symbols[i].st_name);
            list_function(out, code_object, &symbols[i], target, decode);
        }
    if (!out || fclose(out) != 0)
        errx(EXIT_FAILURE, "out of memory");
    return listing;
}
