/* What a node reports about replication: ROLE, a section of INFO, and metrics. */
#pragma once

#include "engine/command/command.h"

struct metrics;
struct replication;

extern const struct command replication_role;

void replication_describe(const struct replication *replication, struct buffer *out);
void replication_measure(const struct replication *replication, struct metrics *metrics);
