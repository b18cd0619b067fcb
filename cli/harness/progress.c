#include "cli/harness/progress.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/harness/harness.h"
#include "cli/term.h"

#define WIPE_LINE "\r\033[K"

enum { BAR_WIDTH = 24, USUAL_COLUMNS = 80 };

static const double redraw_pause = 0.1;

static struct {
    bool shown;
    int done, total;
    double started, last_step, last_drawn;
    char *label;
} progress;

void progress_expect(int steps)
{
    if (progress.total == 0) {
        progress.shown = term_is_interactive(stderr);
        progress.started = progress.last_step = harness_now();
    }
    progress.total += steps;
}

void progress_label(const char *label)
{
    g_free(progress.label);
    progress.label = term_text(label);
}

void progress_step(void)
{
    progress.done++;
    progress.last_step = harness_now();
}

static char *time_left(double now)
{
    if (progress.done == 0)
        return g_strdup("-:--");
    double per_step = (progress.last_step - progress.started) / progress.done;
    double left = per_step * (progress.total - progress.done) - MIN(now - progress.last_step, per_step);
    int seconds = (int)ceil(MAX(left, 0));
    return g_strdup_printf("%d:%02d", seconds / 60, seconds % 60);
}

static int columns(void)
{
    struct winsize size;
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS;
}

void progress_draw(void)
{
    double now = harness_now();
    if (!progress.shown || now - progress.last_drawn < redraw_pause)
        return;
    progress.last_drawn = now;
    g_autofree char *bar = g_strnfill(BAR_WIDTH * MIN(progress.done, progress.total) / progress.total, '#');
    g_autofree char *left = time_left(now);
    g_autofree char *line =
        g_strdup_printf("[%-*s] %s left  %s", BAR_WIDTH, bar, left, progress.label ? progress.label : "");
    fprintf(stderr, WIPE_LINE "%.*s", columns() - 1, line);
}

void progress_end(void)
{
    if (progress.shown)
        fputs(WIPE_LINE, stderr);
    progress.shown = false;
}
