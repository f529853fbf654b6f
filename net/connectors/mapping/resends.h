/*
 * Tells the changes that Debezium or Canal has sent again, at a new offset, from new ones. It
 * remembers the changes in a partition's latest messages. A mark of how far the database's log has
 * got would be smaller, but would lose changes: Canal's only position is the second in which a
 * statement began, and that goes back whenever a long transaction commits.
 *
 * Nothing of this is stored. Whoever takes a partition over reads those messages again.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define RESEND_WINDOW_DEFAULT 200000

/* One row's change, as hashes. */
struct change {
    uint64_t digest[2]; /* of all that is the same when it is sent again */
    uint64_t row;
    uint64_t after; /* the row's state afterwards */
    /* These three only where a row can undergo the very same change twice, as with Canal. */
    uint64_t before;
    int64_t batch, sent_ms; /* by the sender's own count and clock */
    bool is_snapshot;       /* it only states the row, and is new if that has changed */
};

/* It starts as zeros but for `window`, and remembers that many offsets at least, or twice that. */
struct resends {
    int64_t window;
    int64_t first_offset; /* of the newer generation */
    struct change previous;
    bool was_previous_resent;
    struct resend_generation {
        GHashTable *digests, *rows;
    } newer, older;
};

/* Says whether the change has been seen, and notes it. Offsets must rise. */
bool resends_check(struct resends *resends, int64_t offset, const struct change *change);

void resends_clear(struct resends *resends);
