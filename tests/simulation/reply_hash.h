/* A portrait is a hash of the replies to a fixed list of reads, as of the state's own time. */
#pragma once

#include "support/lines.h"

#define PORTRAIT_READS_MAX 48

struct portraitist {
    struct line reads[PORTRAIT_READS_MAX];
    struct answer answer;
};

void portraitist_init(struct portraitist *portraitist, const struct command_table *table);
void portraitist_free(struct portraitist *portraitist);

uint64_t portrait_of(struct portraitist *portraitist, struct view view);
