#include "shim/arch/x86_64/sigframe.h"

#include "shim/user.h"

enum { VECTOR_ALIGNMENT = 64, LEGACY_BYTES = 512, PROTECTION_KEYS_FEATURE = 1 << 9 };
enum { INITIAL_X87_CONTROL = 0x37f, INITIAL_MXCSR = 0x1f80 };

struct sigframe {
    uintptr_t return_address;
    struct kernel_context context;
    siginfo_t info;
};

static struct {
    struct vector_layout layout;
    unsigned long flags;
    uint64_t segments;
} model;

static bool is_extended(const struct vector_layout *layout)
{
    return layout->magic == FP_XSTATE_MAGIC1;
}

void sigframe_learn(const struct kernel_context *context)
{
    if (context->vectors && is_extended(&context->vectors->layout))
        model = (typeof(model)){context->vectors->layout, context->flags, context->segments};
}

bool sigframe_is_known(void)
{
    return is_extended(&model.layout);
}

size_t vectors_room(void)
{
    return model.layout.total_size + VECTOR_ALIGNMENT;
}

struct vector_state *vectors_save(void *room)
{
    struct vector_state *vectors = (struct vector_state *)ROUND_UP((uintptr_t)room, VECTOR_ALIGNMENT);
    uint64_t features = model.layout.features;
    __builtin_memset(&vectors->features_in_use, 0, sizeof *vectors - LEGACY_BYTES);
    __asm__ volatile("xsave64 (%0)" ::"r"(vectors), "a"(features), "d"(features >> 32) : "memory");
    vectors->layout = model.layout;
    *(uint32_t *)((char *)vectors + model.layout.size) = FP_XSTATE_MAGIC2;
    vectors->features_in_use |= 3; /* x87 and SSE, so that a handler's changes to them count */
    return vectors;
}

void vectors_load(const struct vector_state *vectors)
{
    uint64_t features = vectors->layout.features;
    if (is_extended(&vectors->layout))
        __asm__ volatile("xrstor64 (%0)" ::"r"(vectors), "a"(features), "d"(features >> 32) : "memory");
    else
        __asm__ volatile("fxrstor64 (%0)" ::"r"(vectors) : "memory");
}

void sigframe_blank(struct kernel_context *context, struct vector_state *vectors)
{
    *context = (struct kernel_context){.flags = model.flags, .segments = model.segments, .vectors = vectors};
}

/* A handler starts with the floating-point state of a new process. */
static void vectors_reset(struct vector_state *vectors)
{
    vectors->features_in_use &= PROTECTION_KEYS_FEATURE;
    __builtin_memset(vectors->x87_rest, 0, sizeof vectors->x87_rest);
    vectors->x87_control = INITIAL_X87_CONTROL;
    vectors->mxcsr = INITIAL_MXCSR;
}

bool sigframe_push(struct kernel_context *context, uintptr_t top, uintptr_t bottom, const struct claim *claim)
{
    size_t size = context->vectors->layout.total_size;
    uintptr_t vectors = (top - size) & -(uintptr_t)VECTOR_ALIGNMENT;
    struct sigframe *place = (struct sigframe *)(((vectors - sizeof *place) & -16UL) - sizeof(uintptr_t));
    struct sigframe frame = {.return_address = claim->action.restorer, .context = *context};
    frame.context.vectors = (struct vector_state *)vectors;
    frame.context.old_mask = context->mask;
    __builtin_memcpy(&frame.info, &claim->signal, sizeof claim->signal);
    if ((uintptr_t)place <= bottom || !user_copy((void *)vectors, context->vectors, size) ||
        !user_copy(place, &frame, sizeof frame))
        return false;
    frame_call(&context->frame, claim->action.handler, (uintptr_t)place, claim->signal.number,
               (long)&place->info, (long)&place->context);
    vectors_reset(context->vectors);
    return true;
}
