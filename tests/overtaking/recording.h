/* Runs the real writer through the script in writes.c, and copies the segment at each stage. */
#pragma once

#include "support/lines.h"

enum stage {
    STAGE_VIEWED,    /* the instant of every read's view */
    STAGE_EDITED,    /* the data has been changed in place */
    STAGE_FREED,     /* and then deleted, so that most blocks have several before-images */
    STAGE_MOVED,     /* instead of those two: defragmentation has moved every object */
    STAGE_REUSED,    /* the horizon has passed the view, and the freed memory holds other things */
    STAGE_LAPPED,    /* and the undo area has been overwritten too */
    STAGE_EVACUATED, /* after STAGE_MOVED: the old chunks hold other things */
    STAGES,
};

struct recording {
    struct segment stages[STAGES]; /* in private memory */
    int64_t clock_ms; /* for the reads: some deadlines have passed, and await a sweep */
};

void recording_make(struct recording *recording, const struct command_table *table);
void recording_free(struct recording *recording);

/* As line_parse(), but after "shop: " the request is that of a tenant with rights to coupons. */
void recording_parse(struct line *line, struct tenant *tenant, const struct command_table *table,
                     const char *text);
