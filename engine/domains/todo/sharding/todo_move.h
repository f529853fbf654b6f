/* Moves a user's todos and runs to another shard. */
#pragma once

#include "engine/sharding/sharding.h"

/* Each adds one to the end of a user's list, and sends no event. */
extern const struct fact_type todo_arrived, runs_arrived;

size_t todo_key_indexes(const struct state *state, const struct index **indexes);
void todo_note_fact(struct state *state, struct outflow *outflow, const struct fact_type *type,
                    const void *fact);
enum item_outcome todo_put_user(struct call *call, struct move_item *item, struct message *page);

hotshelf_status todo_take_erased(struct call *call, const void *data);
hotshelf_status todo_take_arrived(struct call *call, const void *data);
hotshelf_status todo_take_runs(struct call *call, const void *data);

/* Removes all of a user's todos and runs. This is also the domain's part of USER.ERASE. */
hotshelf_status todo_erase_user(struct call *call, struct bytes user);
