/* Stand-ins for the parts of the shim that the patcher names and these tests never reach. */
#include "shim/arch/x86_64/frame.h"
#include "shim/user.h"

void syscall_entry(void)
{
    __builtin_trap();
}

bool user_load32(uint32_t *to, const void *from)
{
    (void)to, (void)from;
    __builtin_trap();
}
