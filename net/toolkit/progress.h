/* Says on standard error how far long work has come: in place at a terminal, else now and then. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct progress {
    int64_t due_ms;
    bool is_on_screen;
};

/* It is cheap enough to call for every row. */
void progress_show(struct progress *progress, const char *doing, uint64_t done, uint64_t whole);

/* Before anything else is printed. */
void progress_clear(struct progress *progress);
