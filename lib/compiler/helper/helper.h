/* The parts of the helper process. Unlike the library it may simply end when something goes wrong:
 * the library then reports what it wrote to standard error, and starts another. */
#ifndef CKJ_COMPILER_HELPER_H
#define CKJ_COMPILER_HELPER_H

#include "lib/compiler/protocol.h"

#include <elf.h>

enum { MAX_INSTRUCTION_TEXT = 256 };

/* Writes the first instruction of `code` as text, and returns its size; 0 if it is none. */
typedef size_t decoder(const char *target, const char *code, size_t size,
                       char text[MAX_INSTRUCTION_TEXT]);

typedef struct {
    const char *name;
    void (*open)(void *library, char version[CKJ_COMPILER_NAME]);
    bool (*knows)(const char *target);

    /* Gives a relocatable object, or PTX. */
    ckj_status (*compile)(const ckj_request *request, ckj_bytes llvm_ir, ckj_bytes *output,
                          ckj_error *error);
    decoder *decode;
} backend;

extern const backend comgr_backend, llvm_backend;

/* The folder of temporary files, while there is one. */
extern const char *_Atomic scratch_in_use;

/* Turns one relocatable AMDGPU object into a code object that HIP can load. */
ckj_status link_object(ckj_bytes object, ckj_bytes *code_object, ckj_error *error);

ckj_bytes list_instructions(ckj_bytes code_object, const char *target, decoder *decode);

/* These end the process rather than fail. `allocate` gives zeros, with a NUL after them. */
ckj_bytes allocate(size_t size);
void *find_symbol(void *library, const char *name);

static inline const Elf64_Ehdr *elf_header(ckj_bytes file)
{
    return (const Elf64_Ehdr *)file.data;
}

static inline const Elf64_Shdr *elf_section(ckj_bytes file, size_t index)
{
    return (const Elf64_Shdr *)(file.data + elf_header(file)->e_shoff) + index;
}

static inline const void *elf_contents(ckj_bytes file, size_t index)
{
    return file.data + elf_section(file, index)->sh_offset;
}

/* The index of the first section of a type, or 0. */
static inline size_t elf_find(ckj_bytes file, uint32_t type)
{
    for (size_t i = 1; i < elf_header(file)->e_shnum; i++)
        if (elf_section(file, i)->sh_type == type)
            return i;
    return 0;
}

#endif
