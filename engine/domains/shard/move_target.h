/* The target's side of a move. It only ever answers: see move_source.h. */
#pragma once

#include "engine/domains/shard/envelope.h"
#include "engine/sharding/shard_facts.h"
#include "engine/tasks/task.h"

struct page_head {
    int64_t id, first, last;
    int64_t number, is_last;
    int64_t catalog_newest; /* the target needs all of the catalog that the source may have */
};

/* How the move has ended. The rest is for slots that have moved. */
struct verdict {
    int64_t id, has_moved;
    int64_t map_version;
    struct ids_raised ids;
    int64_t events[ORDERED_TOPICS]; /* the source's last ids */
};

/* How many pages the target has. To a verdict, that is UNSET. */
struct move_answer {
    int64_t id, pages;
};

extern const struct fact_type page_head, move_verdict, move_answer;

hotshelf_status move_take_page(struct call *call, const struct envelope *envelope,
                               const struct page_head *head, struct bytes records);
hotshelf_status move_take_verdict(struct call *call, const struct envelope *envelope,
                                  const struct verdict *verdict, struct bytes records);

/* Discards an import that is not confirmed, and whose source has gone silent. */
hotshelf_status move_expire_import(struct call *call);

/* Removes the keys of a move that are another shard's, at either end, and then ends the move. */
extern const struct task move_deletion_task;
