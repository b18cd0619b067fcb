#include "cli/bench/ratio.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_statistics_double.h>
#include <math.h>

struct ratio ratio_of(const double *native, const double *green, size_t rounds)
{
    if (rounds < 2 || gsl_stats_min(native, 1, rounds) <= 0 || gsl_stats_min(green, 1, rounds) <= 0)
        return (struct ratio){.native = gsl_stats_mean(native, 1, rounds),
                              .green = gsl_stats_mean(green, 1, rounds)};

    double base[rounds], gain[rounds];
    for (size_t i = 0; i < rounds; i++) {
        base[i] = log(native[i]);
        gain[i] = log(green[i] / native[i]);
    }
    double mean_base = gsl_stats_mean(base, 1, rounds), mean_gain = gsl_stats_mean(gain, 1, rounds);
    double t = gsl_cdf_tdist_Pinv((1 + RATIO_CONFIDENCE) / 2, (double)rounds - 1);
    double margin = t * gsl_stats_sd(gain, 1, rounds) / sqrt((double)rounds);
    return (struct ratio){.native = exp(mean_base),
                          .green = exp(mean_base + mean_gain),
                          .exists = true,
                          .value = exp(mean_gain),
                          .low = exp(mean_gain - margin),
                          .high = exp(mean_gain + margin)};
}

enum change ratio_change(const struct ratio *ratio, enum better better)
{
    if (!ratio->exists || better == BETTER_NEITHER || (ratio->low <= 1 && ratio->high >= 1))
        return CHANGE_NONE;
    return (ratio->value > 1) == (better == BETTER_HIGHER) ? CHANGE_BETTER : CHANGE_WORSE;
}
