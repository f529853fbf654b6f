/* Moves a user's wallet and block to another shard. */
#pragma once

#include "engine/sharding/sharding.h"

/* The first adds an entry to the end of a wallet, and the second an earlier order to a grant. */
extern const struct fact_type entry_arrived, order_arrived;

size_t wallet_key_indexes(const struct state *state, const struct index **indexes);
void wallet_note_fact(struct state *state, struct outflow *outflow, const struct fact_type *type,
                      const void *fact);
enum item_outcome wallet_put_user(struct call *call, struct move_item *item, struct message *page);
hotshelf_status wallet_drop_user(struct call *call, struct bytes user);

hotshelf_status wallet_take_left(struct call *call, const void *data);
hotshelf_status wallet_take_entry(struct call *call, const void *data);
hotshelf_status wallet_take_order(struct call *call, const void *data);
