/* Priority-inheriting futexes. */
#pragma once

#include "shim/call.h"

bool pi_is_command(int command);
long pi_operation(struct call *call, int command);
