/* What /proc says about the calling kernel thread. */
#pragma once

#include "runtime/base.h"

/* A number from its status file, or `otherwise` where there is no /proc. One thread at a time. */
uint64_t host_status_field(const char *name, unsigned base, uint64_t otherwise);
