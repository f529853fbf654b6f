/* Cuts what the source of a move has yet to send into pages. */
#pragma once

#include "engine/sharding/sharding.h"

/* All that the source keeps of a move in private memory. If it is lost, the move is aborted. */
struct transfer {
    int64_t id;
    uint64_t epoch;
    const struct sharded_form *forms[FACT_CODES]; /* of the domain that has each fact */
    struct outflow outflow;
    struct key_scan scan;
    struct message backlog; /* of a key that is too long for a page */

    struct message page;
    int64_t page_number;
    bool is_in_flight, is_last; /* that page */
    bool is_confirmed;
    uint32_t rounds;     /* pages since the scan's end, and any large key's */
    int64_t sent_ms;     /* when the page was first sent */
    int64_t progress_ms; /* when the target last took one that was not idle */
};

/* From then on, every fact marks what it changes. */
struct transfer *transfer_begin(struct writer *writer, const struct move *move);
void transfer_end(struct state *state);

/* Fills `page`. Returns whether the target will then have everything. */
bool transfer_fill_page(struct call *call, struct transfer *transfer);
