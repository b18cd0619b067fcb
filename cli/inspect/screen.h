/* Drawing a board with ncurses. */
#pragma once

#include "cli/inspect/board.h"

#undef trace /* the runtime's macro, which is also a function of ncurses */
#include <curses.h>

/* False if the terminal is of an unknown kind. */
bool screen_open(void);
void screen_close(void);

/* Also scrolls the board, to keep its cursor in view. */
void screen_draw(struct board *board);
