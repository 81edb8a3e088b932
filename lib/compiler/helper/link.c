/* The linker, for the only case that arises: one object, with no undefined symbols and no writable
 * data. It takes microseconds, and needs neither LLD nor temporary files.
 *
 * The result has LLD's sections and segments. Each address equals its offset in the file. */
#include "lib/compiler/helper/helper.h"

#include <stdlib.h>
#include <string.h>

enum { NONE, NOTE, DYNSYM, HASH, DYNSTR, RODATA, TEXT, DYNAMIC, SYMTAB, STRTAB, NAMES, SECTIONS };
enum { SEGMENTS = 5, DYNAMIC_TAGS = 6, PAGE = 4096, MAX_INPUTS = 64 };
enum { RELOCATE_REL32 = 4, RELOCATE_REL64 = 5, RELOCATE_REL32_LO = 10, RELOCATE_REL32_HI = 11 };

static const char section_names[SECTIONS][12] = {
    "",      ".note",    ".dynsym", ".hash",   ".dynstr",   ".rodata",
    ".text", ".dynamic", ".symtab", ".strtab", ".shstrtab",
};

#define SYMBOLS(strings) \
    .sh_link = (strings), .sh_info = 1, .sh_addralign = 8, .sh_entsize = sizeof(Elf64_Sym)

static const Elf64_Shdr empty_sections[SECTIONS] = {
    [NOTE] = {.sh_type = SHT_NOTE, .sh_flags = SHF_ALLOC, .sh_addralign = 4},
    [DYNSYM] = {.sh_type = SHT_DYNSYM, .sh_flags = SHF_ALLOC, SYMBOLS(DYNSTR)},
    [HASH] = {.sh_type = SHT_HASH,
              .sh_flags = SHF_ALLOC,
              .sh_link = DYNSYM,
              .sh_addralign = 4,
              .sh_entsize = sizeof(Elf64_Word)},
    [DYNSTR] = {.sh_type = SHT_STRTAB, .sh_flags = SHF_ALLOC, .sh_addralign = 1},
    [RODATA] = {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC, .sh_addralign = 64},
    [TEXT] = {.sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addralign = PAGE},
    [DYNAMIC] = {.sh_type = SHT_DYNAMIC,
                 .sh_flags = SHF_ALLOC | SHF_WRITE,
                 .sh_link = DYNSTR,
                 .sh_addralign = PAGE,
                 .sh_entsize = sizeof(Elf64_Dyn)},
    [SYMTAB] = {.sh_type = SHT_SYMTAB, SYMBOLS(STRTAB)},
    [STRTAB] = {.sh_type = SHT_STRTAB, .sh_addralign = 1},
    [NAMES] = {.sh_type = SHT_STRTAB, .sh_addralign = 1},
};

typedef struct {
    ckj_bytes object, output;
    size_t input_count, symbol_count, strings; /* of the object; the last is a section's index */
    const Elf64_Sym *symbols;
    struct {
        int section;
        uint64_t offset;
    } homes[MAX_INPUTS]; /* where each of the object's sections goes */
    Elf64_Shdr sections[SECTIONS];
} linker;

static uint64_t aligned(uint64_t offset, uint64_t alignment)
{
    return (uint64_t)round_up((int64_t)offset, max64((int64_t)alignment, 1));
}

static void *contents(const linker *link, int section)
{
    return link->output.data + link->sections[section].sh_offset;
}

static uint64_t input_address(const linker *link, size_t input)
{
    return link->sections[link->homes[input].section].sh_addr + link->homes[input].offset;
}

static bool is_defined(const linker *link, const Elf64_Sym *symbol)
{
    return symbol->st_shndx < link->input_count && link->homes[symbol->st_shndx].section != NONE;
}

static bool is_exported(const linker *link, const Elf64_Sym *symbol)
{
    return ELF64_ST_BIND(symbol->st_info) != STB_LOCAL && is_defined(link, symbol);
}

static ckj_status place_inputs(linker *link, ckj_error *error)
{
    for (size_t i = 0; i < link->input_count; i++) {
        const Elf64_Shdr *input = elf_section(link->object, i);
        if (!(input->sh_flags & SHF_ALLOC))
            continue;
        if (input->sh_flags & SHF_WRITE)
            return ckj_fail(error, CKJ_COMPILE_FAILED, "the kernel has writable data");
        const int home = input->sh_type == SHT_NOTE        ? NOTE
                         : input->sh_flags & SHF_EXECINSTR ? TEXT
                                                           : RODATA;
        Elf64_Shdr *section = &link->sections[home];
        link->homes[i].section = home;
        link->homes[i].offset = aligned(section->sh_size, input->sh_addralign);
        section->sh_size = link->homes[i].offset + input->sh_size;
        if (input->sh_addralign > section->sh_addralign)
            section->sh_addralign = input->sh_addralign;
    }
    return CKJ_OK;
}

static void size_tables(linker *link)
{
    size_t count = 1;
    for (size_t i = 0; i < link->symbol_count; i++)
        count += is_exported(link, &link->symbols[i]);
    Elf64_Shdr *sections = link->sections;
    sections[DYNSYM].sh_size = sections[SYMTAB].sh_size = count * sizeof(Elf64_Sym);
    sections[DYNSTR].sh_size = sections[STRTAB].sh_size =
        elf_section(link->object, link->strings)->sh_size;
    sections[HASH].sh_size = (3 + count) * sizeof(Elf64_Word);
    sections[DYNAMIC].sh_size = DYNAMIC_TAGS * sizeof(Elf64_Dyn);
    sections[NAMES].sh_size = sizeof section_names;
}

/* Returns the size of the file, which ends with its section headers. */
static size_t lay_out(Elf64_Shdr sections[SECTIONS])
{
    uint64_t end = sizeof(Elf64_Ehdr) + (SEGMENTS * sizeof(Elf64_Phdr));
    for (int i = NOTE; i < SECTIONS; i++) {
        sections[i].sh_name = (Elf64_Word)(i * sizeof section_names[0]);
        sections[i].sh_offset = aligned(end, sections[i].sh_addralign);
        sections[i].sh_addr = sections[i].sh_flags & SHF_ALLOC ? sections[i].sh_offset : 0;
        end = sections[i].sh_offset + sections[i].sh_size;
    }
    return aligned(end, 8) + sizeof empty_sections;
}

/* From the start of one section to the end of another. The file's header counts as section 0. */
static Elf64_Phdr segment(const linker *link, Elf64_Word type, Elf64_Word flags, int first,
                          int last)
{
    const uint64_t start = link->sections[first].sh_offset;
    const uint64_t size = link->sections[last].sh_offset + link->sections[last].sh_size - start;
    const uint64_t alignment = type == PT_LOAD ? PAGE : link->sections[first].sh_addralign;
    return (Elf64_Phdr){type, flags, start, start, start, size, size, alignment};
}

static void write_headers(const linker *link)
{
    const Elf64_Phdr segments[SEGMENTS] = {
        segment(link, PT_LOAD, PF_R, NONE, RODATA),
        segment(link, PT_LOAD, PF_R | PF_X, TEXT, TEXT),
        segment(link, PT_LOAD, PF_R | PF_W, DYNAMIC, DYNAMIC),
        segment(link, PT_DYNAMIC, PF_R | PF_W, DYNAMIC, DYNAMIC),
        segment(link, PT_NOTE, PF_R, NOTE, NOTE),
    };
    Elf64_Ehdr header = *elf_header(link->object);
    header.e_type = ET_DYN;
    header.e_phoff = sizeof header;
    header.e_phentsize = sizeof segments[0];
    header.e_phnum = SEGMENTS;
    header.e_shoff = link->output.size - sizeof link->sections;
    header.e_shnum = SECTIONS;
    header.e_shstrndx = NAMES;
    memcpy(link->output.data, &header, sizeof header);
    memcpy(link->output.data + header.e_phoff, segments, sizeof segments);
    memcpy(link->output.data + header.e_shoff, link->sections, sizeof link->sections);
    memcpy(contents(link, NAMES), section_names, sizeof section_names);
}

/* The hash table has one bucket, in which each symbol is chained to the one before it. */
static void write_symbols(const linker *link)
{
    Elf64_Sym *exported = contents(link, DYNSYM);
    Elf64_Word *hash = contents(link, HASH), *chain = hash + 3, last = 0;
    for (size_t i = 0; i < link->symbol_count; i++) {
        Elf64_Sym symbol = link->symbols[i];
        if (!is_exported(link, &symbol))
            continue;
        symbol.st_value += input_address(link, symbol.st_shndx);
        symbol.st_shndx = (Elf64_Section)link->homes[symbol.st_shndx].section;
        exported[++last] = symbol;
        chain[last] = last - 1;
    }
    memcpy(hash, (Elf64_Word[]){1, last + 1, last}, 3 * sizeof *hash);
    memcpy(contents(link, SYMTAB), exported, link->sections[SYMTAB].sh_size);
    const char *strings = elf_contents(link->object, link->strings);
    memcpy(contents(link, DYNSTR), strings, link->sections[DYNSTR].sh_size);
    memcpy(contents(link, STRTAB), strings, link->sections[STRTAB].sh_size);
}

static void write_dynamic(const linker *link)
{
    const Elf64_Shdr *sections = link->sections;
    const Elf64_Dyn tags[DYNAMIC_TAGS] = {
        {DT_SYMTAB, {sections[DYNSYM].sh_addr}}, {DT_SYMENT, {sizeof(Elf64_Sym)}},
        {DT_STRTAB, {sections[DYNSTR].sh_addr}}, {DT_STRSZ, {sections[DYNSTR].sh_size}},
        {DT_HASH, {sections[HASH].sh_addr}},     {DT_NULL, {0}},
    };
    memcpy(contents(link, DYNAMIC), tags, sizeof tags);
}

static ckj_status relocate(const linker *link, size_t input, const Elf64_Rela *relocation,
                           ckj_error *error)
{
    const Elf64_Sym *symbol = &link->symbols[ELF64_R_SYM(relocation->r_info)];
    if (!is_defined(link, symbol))
        return ckj_fail(error, CKJ_COMPILE_FAILED, "the kernel refers to '%s', which it lacks",
                        (const char *)elf_contents(link->object, link->strings) + symbol->st_name);
    const uint64_t place = input_address(link, input) + relocation->r_offset;
    uint64_t distance = input_address(link, symbol->st_shndx) + symbol->st_value +
                        (uint64_t)relocation->r_addend - place;
    const unsigned type = ELF64_R_TYPE(relocation->r_info);
    if (type == RELOCATE_REL32_HI)
        distance >>= 32;
    else if (type != RELOCATE_REL32_LO && type != RELOCATE_REL32 && type != RELOCATE_REL64)
        return ckj_fail(error, CKJ_COMPILE_FAILED, "the kernel has a relocation of type %u", type);
    memcpy(link->output.data + place, &distance, type == RELOCATE_REL64 ? 8 : 4);
    return CKJ_OK;
}

static ckj_status write_inputs(const linker *link, ckj_error *error)
{
    for (size_t i = 0; i < link->input_count; i++)
        if (link->homes[i].section != NONE)
            memcpy(link->output.data + input_address(link, i), elf_contents(link->object, i),
                   elf_section(link->object, i)->sh_size);
    for (size_t i = 0; i < link->input_count; i++) {
        const Elf64_Shdr *table = elf_section(link->object, i);
        if (table->sh_type != SHT_RELA || link->homes[table->sh_info].section == NONE)
            continue;
        const Elf64_Rela *relocations = elf_contents(link->object, i);
        for (size_t j = 0; j < table->sh_size / sizeof *relocations; j++)
            CKJ_TRY(relocate(link, table->sh_info, &relocations[j], error));
    }
    return CKJ_OK;
}

ckj_status link_object(ckj_bytes object, ckj_bytes *code_object, ckj_error *error)
{
    if (object.size < sizeof(Elf64_Ehdr) || elf_header(object)->e_type != ET_REL ||
        elf_header(object)->e_machine != EM_AMDGPU || elf_header(object)->e_shnum > MAX_INPUTS)
        return ckj_fail(error, CKJ_COMPILE_FAILED, "the compiler gave no AMDGPU object");
    const size_t table = elf_find(object, SHT_SYMTAB);
    linker link = {
        .object = object,
        .input_count = elf_header(object)->e_shnum,
        .symbols = elf_contents(object, table),
        .symbol_count = elf_section(object, table)->sh_size / sizeof(Elf64_Sym),
        .strings = elf_section(object, table)->sh_link,
    };
    memcpy(link.sections, empty_sections, sizeof link.sections);
    CKJ_TRY(place_inputs(&link, error));
    size_tables(&link);
    *code_object = link.output = allocate(lay_out(link.sections));
    write_headers(&link);
    write_symbols(&link);
    write_dynamic(&link);
    return write_inputs(&link, error);
}
