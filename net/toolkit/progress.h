/* Shows a percentage on standard error: updated in place at a terminal, else a line every 2 s. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    int64_t due_ms;
    bool is_on_screen;
};

/* It is cheap enough to call for every row. */
void progress_show(struct progress *progress, const char *doing, uint64_t done, uint64_t whole);

/* Call it before printing anything else. */
void progress_clear(struct progress *progress);
