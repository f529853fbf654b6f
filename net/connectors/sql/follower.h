/* Applies the events of the topic `change` to the tables. */
#pragma once

#include "net/connectors/sql/copier.h"

/*
 * Takes what EVENTS.READ has replied after `*read_id`, in the open transaction, and moves that id
 * on, up to any that is held. An event that the tables have already only tells the copier again
 * what is stale.
 */
bool follower_apply(struct copier *copier, hotshelf_items events, int64_t *read_id, size_t *taken);

/* Adds the mirror's own columns to a followed table's row, which the server gave with that change
 * or after. */
void follower_complete_row(struct mirror *mirror, const struct table *table,
                           const hotshelf_value *row, int64_t change_id,
                           hotshelf_value whole[TABLE_WIDTH_MAX]);
