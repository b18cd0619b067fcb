#include <criterion/criterion.h>

#include "cli/check/compare.h"

TestSuite(compare, .timeout = 60);

#define NATIVES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct leniency strict = {0}, seeded = {.any_order = true, .any_duration = true};

static void expect(struct leniency leniency, const char *const *natives, const char *text, const char *shown)
{
    g_autofree char *difference = compare_text(text, natives, g_strv_length((char **)natives), leniency);
    cr_expect_str_eq(difference ? difference : "", shown, "for %s it shows: %s", text, difference);
}

Test(compare, steady_output_must_be_exact)
{
    const char *const *natives = NATIVES("a\nsum 42\n", "a\nsum 42\n");
    expect(strict, natives, "a\nsum 42\n", "");
    expect(strict, natives, "a\nsum 43\n", "- sum 42\n+ sum 43\n");
    expect(strict, natives, "a\nsum  42\n", "- sum 42\n+ sum  42\n");
    expect(strict, natives, "a\nsum 42", "- sum 42\n+ sum 42 [no line feed]\n");
    expect(strict, natives, "a\na\nsum 42\n", "+ a\n");
    expect(strict, natives, "", "- a\n- sum 42\n");
    expect(strict, NATIVES("", ""), "oops\n", "+ oops\n");
}

Test(compare, only_the_numbers_that_vary_are_forgiven)
{
    const char *const *natives = NATIVES("[  7] 0.25s at 0x7f3a: sum=42\n", "[ 12] 1.5s at 0x55e0: sum=42\n");
    expect(strict, natives, "[123] -3s at 0xbeef: sum=42\n", "");
    expect(strict, natives, "[  9] 2s at 0x1: sum=41\n",
           "- [  7] 0.25s at 0x7f3a: sum=42\n+ [  9] 2s at 0x1: sum=41\n");
}

Test(compare, a_line_that_varies_excuses_no_other)
{
    const char *const *natives = NATIVES("pid 1\nstatus ok\n", "pid 2\nstatus ok\n");
    expect(strict, natives, "pid 3\nstatus bad\n", "- status ok\n+ status bad\n");
    expect(strict, natives, "status ok\n", "- pid 1\n");
}

Test(compare, order_counts_only_if_it_is_steady)
{
    expect(strict, NATIVES("a\nb\nc\n", "b\na\nc\n"), "c\nb\na\n", "");
    expect(strict, NATIVES("a\nb\nc\n", "b\na\nc\n"), "c\nb\nb\n", "- a\n+ b\n");
    expect(strict, NATIVES("a\nb\nc\n", "a\nb\nc\n"), "a\nc\nb\n",
           "The lines come in another order. The first that is out of place:\n- b\n+ c\n");
}

Test(compare, numbers_may_pair_up_differently)
{
    const char *const *natives = NATIVES("w1 took 1 of 3\nw2 took 2 of 3\nw2 took 3 of 3\n",
                                         "w2 took 1 of 3\nw1 took 2 of 3\nw1 took 3 of 3\n");
    expect(strict, natives, "w1 took 1 of 3\nw1 took 2 of 3\nw2 took 3 of 3\n", "");
    expect(strict, natives, "w1 took 1 of 3\nw1 took 2 of 3\n", "- w1 took 1 of 3\n");
}

Test(compare, random_names_are_forgiven)
{
    const char *const *natives =
        NATIVES("made /tmp/tmp.aXbYcZ\n", "made /tmp/tmp.q7rstu\n", "made /tmp/tmp.mnopqr\n");
    expect(strict, natives, "made /tmp/tmp.K9L8M7\n", "");
    expect(strict, natives, "lost /tmp/tmp.K9L8M7\n", "- made /tmp/tmp.aXbYcZ\n+ lost /tmp/tmp.K9L8M7\n");
    expect(strict, NATIVES("key:\nab+c/d=\n", "key:\n/+xyz\n"), "key:\nq//r+\n", "");
}

Test(compare, a_line_may_come_any_number_of_times_if_it_does_natively)
{
    const char *const *natives = NATIVES("retry\ndone!\n", "retry\nretry\ndone!\n");
    expect(strict, natives, "retry\nretry\nretry\ndone!\n", "");
    expect(strict, natives, "retry\nfailed\ndone!\n", "+ failed\n");
}

Test(compare, a_seed_may_reorder_and_delay)
{
    const char *const *natives = NATIVES("a took 100 ms\nb has 5\n", "a took 100 ms\nb has 5\n");
    expect(seeded, natives, "b has 5\na took 104 ms\n", "");
    expect(seeded, natives, "b has 6\na took 100 ms\n", "- b has 5\n+ b has 6\n");
}

Test(compare, a_long_difference_is_cut_short)
{
    expect(strict, NATIVES(""), "a\nb\nc\nd\ne\nf\ng\nh\n",
           "+ a\n+ b\n+ c\n+ d\n+ e\n+ f\n+ [and 2 more lines]\n");
}
