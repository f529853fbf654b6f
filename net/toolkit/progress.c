#include "net/toolkit/progress.h"

#include "net/io/time.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define TERMINAL_MS 200
#define LOG_MS 2000

void progress_show(struct progress *progress, const char *doing, uint64_t done, uint64_t whole)
{
    int64_t now_ms = time_steady_ms();
    if (now_ms < progress->due_ms)
        return;
    bool is_first = progress->due_ms == 0;
    bool at_terminal = isatty(STDERR_FILENO);
    progress->due_ms = now_ms + (at_terminal ? TERMINAL_MS : LOG_MS);
    if (is_first || whole == 0)
        return;
    /* The cursor goes back, so that a message is written over it. */
    fprintf(stderr, "hotshelf: %s, %" PRIu64 "%%%s", doing, done * 100 / whole,
            at_terminal ? "\033[K\r" : "\n");
    progress->is_on_screen = at_terminal;
}

void progress_clear(struct progress *progress)
{
    if (progress->is_on_screen)
        fputs("\033[K", stderr);
    progress->is_on_screen = false;
}
