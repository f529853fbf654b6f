/*
 * Shards talk through couriers, which know nothing of what they carry. A courier asks its own
 * shard for the next message of a channel (SHARD.NEXT), hands it to the shard that it is for
 * (SHARD.DELIVER), and brings back the answer with its next request. Both commands are writes, so
 * nothing leaves a shard before the state that it was made from is durable.
 */
#pragma once

#include "engine/command/command.h"

enum shard_channel { CHANNEL_NEWS, CHANNEL_REPORT, CHANNEL_MOVE, CHANNELS };

/* In that order, and ending with null. */
extern const char *const shard_channel_words[];

/* The items of SHARD.NEXT's reply, if that is a message; and if the map has to decide a move. */
enum { NEXT_TO, NEXT_MESSAGE, NEXT_MESSAGE_ITEMS };
enum { DECIDE_ID, DECIDE_FIRST, DECIDE_LAST, DECIDE_TARGET, DECIDE_IS_READY, DECIDE_ITEMS };

extern const struct command shard_next, shard_deliver, shard_join, shard_move, shard_info,
    shard_arrivals, shard_settle;

/* Replies null on a lone node, or else {cluster, number, catalog, slots}: a struct slot_set. */
extern const struct command shard_export_place;

#define SHARD_MOVE_TARGET 2 /* the argument that the host turns from a name into a number */
