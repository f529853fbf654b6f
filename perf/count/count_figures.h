/* The recorded counts: a key file with a group for each operation. */
#pragma once

#include "perf/count/callgrind.h"

#define COUNT_RISE_MAX_PERCENT 10

struct count_figures {
    const char *path; /* null if there is nothing to compare with */
    bool records;     /* new counts replace the file's */
    GKeyFile *file;
    uint32_t failures; /* operations that have risen too far, or have no figures */
};

/* Reads the file, and prints the head of the table. */
void count_figures_begin(struct count_figures *figures, const char *path, bool records);

/* Prints the counts for one request beside the recorded ones. */
void count_figures_add(struct count_figures *figures, const char *name, const char *title,
                       struct counts counts);

/* Writes the file if it records. Returns false if the counts are to fail the run. */
bool count_figures_end(struct count_figures *figures);
