#include <criterion/criterion.h>
#include <gsl/gsl_randist.h>
#include <math.h>

#include "cli/bench/ratio.h"

TestSuite(ratio, .timeout = 60);

enum { ROUNDS = 6, EXPERIMENTS = 4000 };

struct shares {
    double of[3]; /* by enum change */
    double covered;
};

/* Seeded benchmarks with 5% of noise in each run, on a machine whose speed drifts between rounds. */
static struct shares simulate(double true_ratio, double drift)
{
    struct shares shares = {0};
    gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
    gsl_rng_set(random, 1);
    for (int experiment = 0; experiment < EXPERIMENTS; experiment++) {
        double native[ROUNDS], green[ROUNDS];
        for (int i = 0; i < ROUNDS; i++) {
            double machine = gsl_ran_lognormal(random, 10, drift);
            native[i] = machine * gsl_ran_lognormal(random, 0, 0.05);
            green[i] = machine * gsl_ran_lognormal(random, 0, 0.05) * true_ratio;
        }
        struct ratio ratio = ratio_of(native, green, ROUNDS);
        shares.of[ratio_change(&ratio, BETTER_HIGHER)] += 1.0 / EXPERIMENTS;
        shares.covered += (ratio.low <= true_ratio && true_ratio <= ratio.high) / (double)EXPERIMENTS;
    }
    gsl_rng_free(random);
    return shares;
}

/* The logarithms of the ratios are 1, 2 and 3 times ln 2, and t is 4.302653 for two degrees of freedom. */
Test(ratio, matches_a_worked_example)
{
    struct ratio ratio = ratio_of((double[]){1, 10, 100}, (double[]){2, 40, 800}, 3);
    cr_expect_float_eq(ratio.native, 10, 1e-9);
    cr_expect_float_eq(ratio.green, 40, 1e-9);
    cr_expect_float_eq(ratio.value, 4, 1e-9);
    cr_expect_float_eq(ratio.low, pow(2, 2 - 4.302653 / sqrt(3)), 1e-4);
    cr_expect_float_eq(ratio.high, pow(2, 2 + 4.302653 / sqrt(3)), 1e-4);
}

Test(ratio, equal_sides_are_called_different_once_in_twenty)
{
    struct shares shares = simulate(1, 0);
    cr_expect_float_eq(shares.of[CHANGE_NONE], 0.95, 0.015);
    cr_expect_float_eq(shares.of[CHANGE_BETTER], shares.of[CHANGE_WORSE], 0.015);
}

Test(ratio, a_real_change_is_found_through_heavy_drift)
{
    struct shares gain = simulate(1.2, 0.5), loss = simulate(0.8, 0.5);
    cr_expect_gt(gain.of[CHANGE_BETTER], 0.99);
    cr_expect_gt(loss.of[CHANGE_WORSE], 0.99);
    cr_expect_float_eq(gain.covered, 0.95, 0.015);
}

Test(ratio, less_is_better_for_a_cost)
{
    struct ratio ratio = ratio_of((double[]){2, 2.1}, (double[]){1, 1.06}, 2);
    cr_expect_eq(ratio_change(&ratio, BETTER_LOWER), CHANGE_BETTER);
    cr_expect_eq(ratio_change(&ratio, BETTER_HIGHER), CHANGE_WORSE);
}

Test(ratio, there_is_none_with_a_zero_or_with_one_round)
{
    struct ratio ratio = ratio_of((double[]){0, 4}, (double[]){5, 7}, 2);
    cr_expect_not(ratio.exists);
    cr_expect_float_eq(ratio.native, 2, 1e-9);
    cr_expect_eq(ratio_change(&ratio, BETTER_LOWER), CHANGE_NONE);
    cr_expect_not(ratio_of((double[]){1}, (double[]){2}, 1).exists);
}
