/* One line of progress on stderr, if that is a terminal. */
#pragma once

/* Adds to the steps that lie ahead. The first call starts the clock. */
void progress_expect(int steps);
void progress_label(const char *label);
void progress_step(void);

/* Redraws, if it is time to. Whoever waits calls this. */
void progress_draw(void);

/* Wipes the line for good. */
void progress_end(void);
