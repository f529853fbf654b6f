/*
 * The panels of what a server knows about connectors: sources, which feed it, and consumers, which
 * it feeds. Each shard has its own, so a row names its `shard`, and `missing` lists the shards that
 * could not be read.
 */
#pragma once

#include "net/console/panel_parts.h"

panel_reader panel_consumers, panel_sources, panel_offsets, panel_letters;
