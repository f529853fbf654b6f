/*
 * On shards, a partition's messages are about many slots, so it has an offset for each slot. That
 * changes in the same batch as the slot's keys, and moves to another shard with them. Changes of
 * the catalog count as those of one further slot, which the catalog's shard serves.
 *
 * Neighbours mostly share an offset, so only the *steps* are stored: each gives the offset from its
 * slot up to the next step. Slots before the first step are at the partition's own offset, as all
 * are on a lone node. Outside a move, a slot that the shard does not serve is at zero.
 */
#pragma once

#include "engine/domains/source/model/source.h"
#include "engine/values/hash_slot.h"

/* Slots with one offset. */
struct offset_run {
    struct slot_range slots;
    int64_t offset;
};

/* In any view: the longest run that begins at the first of those slots, and lies within them. */
struct offset_run slot_offsets_run(struct view *view, const struct partition *partition,
                                   struct slot_range slots);

/* For the writer, and a partition that exists. `need` is for a step that has to be added. */
hotshelf_status slot_offsets_put(struct call *call, struct bytes source, struct bytes partition,
                                 struct offset_run run, enum heap_need need);

/* In any view: the first unbroken range of slots, from `from` on, that this node serves. */
bool slot_offsets_next_served(struct view *view, const struct root *root, uint32_t from,
                              struct slot_range *slots);

/* What a partition's `steps` has, by slot. The partition's name follows. */
struct step {
    int64_t offset, slot;
};

struct step_changed {
    struct bytes source, partition;
    int64_t slot;
    int64_t offset; /* UNSET removes it */
};

extern const struct fact_type step_changed;
