/*
 * The calls on files. Each node has one directory, on a disk of support/disk.h, whatever path it is
 * opened by. A memfd is a real one, so that a server and its relay share their segment.
 */
#pragma once

#include "shm/base/bytes.h"

/* `written` is shown the data of each write, once any of it may be on that node's disk. */
void storage_start(void (*written)(uint32_t node, struct bytes data));

/* Call it as soon as the node's server has ended. What it was writing is kept in part, or not. */
void storage_crash(uint32_t node, bool power_cut);

/* Empties the disk of a node that is down. */
void storage_erase(uint32_t node);

/* How many the node has made itself, in all its lives. */
uint32_t storage_checkpoints(uint32_t node);

/* No write or sync finishes until then. */
void storage_hang(uint32_t node, int64_t until_us);

/* Leaves the node little room or none until then. It may or may not be able to see that. */
void storage_fill(uint32_t node, int64_t until_us);
bool storage_is_filled(uint32_t node);

/* Has the nth call from now fail, unless the node crashes first. Zero is never. */
void storage_fail_in(uint32_t node, uint32_t calls);
uint32_t storage_failures(uint32_t node);

/* Waits until the node begins a write or a sync, or until then. */
void storage_await_job(uint32_t node, int64_t until_us);
