/* The traffic: writers that look for the leader, and readers that use any node. */
#pragma once

#include <stdint.h>

void clients_start(uint32_t stock);

/* A writer's next pipeline has a FAILOVER in it. */
void clients_ask_for_handover(void);

/* Once faults have ended: fails the run unless each writer gets a write done by then. Stops all. */
void clients_finish(int64_t until_us);
