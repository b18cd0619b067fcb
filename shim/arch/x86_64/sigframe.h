/* Signal frames, in the kernel's layout, so that handlers, unwinders and the kernel itself can read them. */
#pragma once

#include "shim/arch/x86_64/frame.h"
#include "shim/signal/types.h"

/* An XSAVE image, with the kernel's description of it in the bytes that the CPU leaves alone. */
struct vector_state {
    uint16_t x87_control;
    uint8_t x87_rest[22];
    uint32_t mxcsr;
    uint8_t registers[436];
    struct vector_layout {
        uint32_t magic, total_size;
        uint64_t features;
        uint32_t size, padding[7];
    } layout;
    uint64_t features_in_use, header[7];
};

struct kernel_context {
    unsigned long flags;
    void *link;
    stack_t stack;
    struct frame frame;
    uint64_t segments, error, trap_number, old_mask, fault_address;
    struct vector_state *vectors;
    uint64_t reserved[8];
    sigmask mask;
};

/* Takes the layout of this machine's frames from one that the kernel has made. */
void sigframe_learn(const struct kernel_context *context);
bool sigframe_is_known(void);

/* Bytes that vectors_save needs, aligned or not. */
size_t vectors_room(void);
struct vector_state *vectors_save(void *room);
void vectors_load(const struct vector_state *vectors);

/* Fills in all but the frame, the mask and the stack. */
void sigframe_blank(struct kernel_context *context, struct vector_state *vectors);

/* Writes `context` as a frame under `top`, no lower than `bottom`, and turns `context` into the start of
 * handler(signal, info, frame). False if the frame does not fit. */
bool sigframe_push(struct kernel_context *context, uintptr_t top, uintptr_t bottom,
                   const struct claim *claim);
