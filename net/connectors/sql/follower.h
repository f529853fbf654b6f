/* Applies the events of the topic `change` to the tables. */
#pragma once

#include "net/connectors/sql/copier.h"

/*
 * Takes what EVENTS.READ has replied after `*read_id`, in the open transaction, and moves that id
 * on. An event that the tables have already only tells the copier again what is stale.
 */
bool follower_apply(struct copier *copier, hotshelf_items events, int64_t *read_id);

/* Adds a row of a followed table, as the server has given it with that change or after. */
bool follower_add_row(struct mirror *mirror, const struct table *table, const hotshelf_value *row,
                      int64_t change_id);
