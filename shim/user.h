/* Access to memory that the program has named. Each returns false where the kernel would return EFAULT.
 * They rely on the fault handler, so only a green process may pass them a doubtful address. */
#pragma once

#include "runtime/clock.h"

bool user_copy(void *to, const void *from, size_t size);
bool user_load32(uint32_t *to, const void *from);
bool user_store32(void *to, uint32_t value);

/* Sets *seen to what the word held; the swap took place if that leaves *seen unchanged. */
bool user_compare_swap32(uint32_t *word, uint32_t *seen, uint32_t value);

#define user_read(to, address) user_copy(to, (const void *)(address), sizeof *(to))
#define user_write(address, from) user_copy((void *)(address), from, sizeof *(from))

/* Copies at most size - 1 characters, and a NUL. */
static inline bool user_read_string(char *to, long address, size_t size)
{
    size_t i = 0;
    for (; i + 1 < size; i++) {
        if (!user_read(&to[i], address + i))
            return false;
        if (!to[i])
            break;
    }
    to[i] = '\0';
    return true;
}

/* Reads a timespec. Returns 0, -EFAULT or -EINVAL. */
static inline long user_read_time(uint64_t *time, long address)
{
    struct timespec value;
    if (!user_read(&value, address))
        return -EFAULT;
    if (value.tv_sec < 0 || (uint64_t)value.tv_nsec >= SECOND)
        return -EINVAL;
    *time = time_from_timespec(value);
    return 0;
}

static inline bool user_write_time(long address, uint64_t time)
{
    struct timespec value = time_to_timespec(time);
    return user_write(address, &value);
}
