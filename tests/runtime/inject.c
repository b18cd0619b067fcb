#include "runtime/inject.h"

#include "tests/runtime/harness.h"

SUITE(inject);

static struct inject inject;
static struct task tasks[4];

Test(inject, is_first_in_first_out_across_batches)
{
    struct task *in[] = {&tasks[0], &tasks[1], &tasks[2], &tasks[3]}, *out[5];
    for (int round = 0; round < 2; round++) {
        inject_push(&inject, in, 0);
        cr_assert_eq(inject_take(&inject, out, 1), 0);
        inject_push(&inject, in, 3);
        cr_assert_eq(inject_take(&inject, out, 2), 2);
        inject_push(&inject, in + 3, 1);
        cr_assert_eq(inject_length(&inject), 2);
        cr_assert_eq(inject_take(&inject, out + 2, 3), 2);
        cr_assert_arr_eq(out, in, sizeof in);
        cr_assert_eq(inject_length(&inject), 0);
    }
}
