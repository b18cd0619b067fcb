#include "shim/arch/x86_64/site.h"

#include "shim/arch/x86_64/frame.h"

#include <Zydis/Decoder.h>

enum { OPCODE_MOV_EAX = 0xb8, ISLAND_AT = 43, LOOK_BACK = 8 };
enum { MOST_SITES = 64, MOST_TARGETS = 1 << 15 /* bytes of a function */ };

static const uint8_t syscall_bytes[] = {0x0f, 0x05}, trap_bytes[] = {0x0f, 0x0b};

uint8_t *site_next_candidate(uint8_t *from, const uint8_t *end)
{
    const uint64_t ones = 0x0101010101010101;
    for (; from + 1 < end; from++) {
        /* Skips eight bytes at a time while no byte is the first of the pair with the second after it. */
        for (; from + 10 <= end; from += 8) {
            uint64_t differs = (*(uint64_t *)from ^ syscall_bytes[0] * ones) |
                               (*(uint64_t *)(from + 1) ^ syscall_bytes[1] * ones);
            if ((differs - ones) & ~differs & ones << 7)
                break;
        }
        if (from[0] == syscall_bytes[0] && from[1] == syscall_bytes[1])
            return from;
    }
    return NULL;
}

bool site_by_pattern(uint8_t *from, const uint8_t *end, int number, struct site *site)
{
    for (uint8_t *call = from + JUMP_BYTES; (call = site_next_candidate(call, end)); call++) {
        if (call[-JUMP_BYTES] == OPCODE_MOV_EAX && *(int32_t *)(call - 4) == number) {
            *site = (struct site){.call = call, .start = call - JUMP_BYTES};
            return true;
        }
    }
    return false;
}

/* An instruction that could run in a stub. */
struct movable {
    uint8_t *address;
    uint8_t length, fixup_at, branch_at;
};

struct scan {
    uint8_t *start;
    bool has_unknown_targets, has_wide_state;
    uint8_t targets[MOST_TARGETS / 8];
    size_t count;
    struct candidate {
        uint8_t *call;
        size_t count;
        struct movable before[LOOK_BACK]; /* nearest first */
    } candidates[MOST_SITES + 1];         /* the last one gathers for the next `syscall` */
};

static bool is_target(const struct scan *scan, const uint8_t *address)
{
    size_t offset = address - scan->start;
    return offset >= MOST_TARGETS || scan->targets[offset / 8] & 1 << offset % 8;
}

static void note_flow(struct scan *scan, const uint8_t *address, const ZydisDecodedInstruction *instruction)
{
    if (instruction->raw.imm[0].is_relative) {
        size_t offset = address + instruction->length + instruction->raw.imm[0].value.s - scan->start;
        if (offset < MOST_TARGETS)
            scan->targets[offset / 8] |= 1 << offset % 8;
    } else if (instruction->mnemonic == ZYDIS_MNEMONIC_JMP) {
        scan->has_unknown_targets = true;
    }
    /* A switch keeps only the baseline's vector registers. */
    if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
        instruction->meta.isa_ext == ZYDIS_ISA_EXT_X87)
        scan->has_wide_state |= instruction->meta.isa_ext != ZYDIS_ISA_EXT_BMI1 &&
                                instruction->meta.isa_ext != ZYDIS_ISA_EXT_BMI2;
}

static bool is_movable(const ZydisDecodedInstruction *instruction, struct movable *movable)
{
    enum { SHORT_BRANCHES = 0x70 };
    movable->length = instruction->length;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        if (instruction->raw.imm[0].size == 32)
            movable->fixup_at = instruction->raw.imm[0].offset;
        else if ((instruction->opcode & 0xf0) == SHORT_BRANCHES)
            movable->branch_at = instruction->raw.imm[0].offset;
        return movable->fixup_at || movable->branch_at;
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_CONVERT:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_MISC:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_POP:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_WIDENOP:
        if (instruction->attributes & ZYDIS_ATTRIB_IS_RELATIVE)
            movable->fixup_at = instruction->raw.disp.offset;
        return true;
    default:
        return false;
    }
}

static void note_instruction(struct scan *scan, uint8_t *address, const ZydisDecodedInstruction *instruction)
{
    struct candidate *next = &scan->candidates[scan->count];
    struct movable movable = {.address = address};
    note_flow(scan, address, instruction);
    if (instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL && instruction->length == SYSCALL_BYTES &&
        scan->count < MOST_SITES) {
        next->call = address;
        scan->candidates[++scan->count].count = 0;
    } else if (is_movable(instruction, &movable)) {
        next->before[next->count++ % LOOK_BACK] = movable;
    } else {
        next->count = 0;
    }
}

/* The best jump replaces one long instruction: code that branches past it still finds whole instructions, and
 * reaches a `syscall` that the net catches. A jump over several needs every branch target to be known. */
static struct site choose(const struct scan *scan, const struct candidate *candidate)
{
    struct site trial = {.call = candidate->call}, chosen = trial;
    if (scan->has_wide_state)
        return chosen;
    const uint8_t *after = candidate->call;
    for (size_t back = 1; back <= LESSER(candidate->count, (size_t)LOOK_BACK) && !is_target(scan, after);
         back++) {
        const struct movable *movable = &candidate->before[(candidate->count - back) % LOOK_BACK];
        size_t displaced = candidate->call - movable->address;
        if (displaced > MOST_DISPLACED || (movable->fixup_at && trial.fixup_at) ||
            (movable->branch_at && trial.branch_at))
            break;
        after = trial.start = movable->address;
        trial.fixup_at = trial.fixup_at ? trial.fixup_at + movable->length : movable->fixup_at;
        trial.branch_at = trial.branch_at ? trial.branch_at + movable->length : movable->branch_at;
        if (movable->length >= JUMP_BYTES)
            return trial;
        if (!chosen.start && displaced + SYSCALL_BYTES >= JUMP_BYTES && !scan->has_unknown_targets)
            chosen = trial;
    }
    return chosen;
}

void sites_in_function(uint8_t *start, const uint8_t *end, void (*found)(const struct site *, void *),
                       void *context)
{
    static struct scan scan; /* too large for a small stack, and only one thread patches at a time */
    scan.start = start;
    scan.has_unknown_targets = scan.has_wide_state = false;
    scan.count = scan.candidates[0].count = 0;
    __builtin_memset(scan.targets, 0, LESSER((size_t)(end - start) / 8 + 1, sizeof scan.targets));
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    ZydisDecodedInstruction instruction;
    for (uint8_t *at = start; at < end; at += instruction.length) {
        if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, at, end - at, &instruction)))
            return; /* data among the code: trust none of it */
        note_instruction(&scan, at, &instruction);
    }
    for (size_t i = 0; i < scan.count; i++) {
        struct site site = choose(&scan, &scan.candidates[i]);
        found(&site, context);
    }
}

/* Writes an opcode and a 32-bit offset to `target`, and returns what follows. */
static uint8_t *emit(uint8_t *at, const char *opcode, size_t length, const void *target)
{
    __builtin_memcpy(at, opcode, length);
    at += length + sizeof(int32_t);
    ((int32_t *)at)[-1] = (int32_t)((const uint8_t *)target - at);
    return at;
}

#define EMIT(at, opcode, target) emit(at, opcode, sizeof(opcode) - 1, target)
#define JMP "\xe9"
#define JMP_THROUGH "\xff\x25"
#define LEA_RCX "\x48\x8d\x0d"

void stub_build(struct stub *stub, const struct site *site, const void *entry)
{
    *stub = (struct stub){.start = site->start ? site->start : site->call, .is_trap = !site->start};
    if (!site->start)
        return;
    stub->displaced = site->call - site->start;
    __builtin_memcpy(stub->original, site->start, JUMP_BYTES);
    __builtin_memcpy(stub->code, site->start, stub->displaced);
    if (site->fixup_at)
        *(int32_t *)(stub->code + site->fixup_at) += (int32_t)(site->start - stub->code);
    if (site->branch_at) {
        int next = site->branch_at + 1;
        EMIT(stub->code + ISLAND_AT, JMP, site->start + next + (int8_t)site->start[site->branch_at]);
        stub->code[site->branch_at] = ISLAND_AT - next;
    }
    uint8_t *at = EMIT(stub->code + stub->displaced, LEA_RCX, site->call + SYSCALL_BYTES);
    intptr_t distance = (uint8_t *)syscall_entry - at;
    if (distance == (int32_t)distance && distance - JUMP_BYTES == (int32_t)(distance - JUMP_BYTES))
        EMIT(at, JMP, (const void *)syscall_entry);
    else
        EMIT(at, JMP_THROUGH, entry);
}

void stub_install(const struct stub *stub, bool seal)
{
    if (seal || stub->is_trap)
        __builtin_memcpy(stub->start + stub->displaced, trap_bytes, SYSCALL_BYTES);
    if (!stub->is_trap)
        EMIT(stub->start, JMP, stub->code);
}

void stub_remove(const struct stub *stub)
{
    if (!stub->is_trap)
        __builtin_memcpy(stub->start, stub->original, JUMP_BYTES);
    __builtin_memcpy(stub->start + stub->displaced, syscall_bytes, SYSCALL_BYTES);
}

uintptr_t stub_origin(const struct stub *stub, uintptr_t pc)
{
    size_t offset = pc - (uintptr_t)stub->code;
    if (offset == ISLAND_AT)
        return pc + JUMP_BYTES + *(const int32_t *)(stub->code + ISLAND_AT + 1);
    return (uintptr_t)stub->start + LESSER(offset, (size_t)stub->displaced);
}
