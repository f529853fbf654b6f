/*
 * Sockets. TCP delivers in order, but late, in pieces of any size, and through buffers that may be
 * small. A partition holds packets back until it ends, as retransmission would.
 */
#pragma once

#include "shm/base/bytes.h"

/* Starts the process that delivers packets. */
void network_start(void);

/* Lets nothing go from one machine to the other until then. The other way stays open. */
void network_cut(uint32_t from, uint32_t to, int64_t until_us);
int64_t network_cut_until_us(uint32_t from, uint32_t to);

/* Resets each of the machine's connections, or leaves it, at random. */
void network_reset_some(uint32_t machine);

/* At a power cut: the machine's connections end with nothing more sent, not even a reset. */
void network_lose_machine(uint32_t machine);
