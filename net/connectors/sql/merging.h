/*
 * Merges the shards' changes in the order of their causes. A shard's changes are *held* at one that
 * must wait for another shard's:
 *
 * - slots that have arrived, until their source's changes have been applied up to their leaving;
 * - a definition that a shard has copied, until the catalog's changes have reached that version;
 * - a coupon's drop, or a new use of its name, until the other shards' earlier changes have been
 *   applied. The mirror then removes or renames all rows that have the name.
 *
 * Each waits only for what happened before it, so they cannot all wait.
 */
#pragma once

#include "net/connectors/sql/mirror.h"

/*
 * Takes in the chosen shard's next change, which has been checked to be of its type's form. Returns
 * false if that is held. `is_drop` is for the last of the three cases.
 */
bool merging_admit(struct mirror *mirror, int64_t id, enum mirror_table type, hotshelf_items values,
                   bool is_drop);

/* Whether a notice of slots or of the catalog has the values that it should. Others have. */
bool merging_is_sound(enum mirror_table type, const hotshelf_value *record);

/* Whether that shard's next change is known to be held still. */
bool merging_is_held(const struct mirror *mirror, const struct shard_link *shard);

/* Notes the id of the chosen shard's latest change, which has just been asked for. */
void merging_note_position(struct mirror *mirror, int64_t position);

/*
 * After each shard has had a turn. Fails if one waits for changes that are not to be had, unless a
 * recopy is about to make up for those.
 */
bool merging_check_holds(struct mirror *mirror);
