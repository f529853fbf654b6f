/* Stands in, by the linker's --wrap, for what the engine asks of the system: memory and entropy. */
#pragma once

#include "support/random.h"

#include <stdbool.h>

void system_init(struct random *random);

/* The nth allocation from now fails, counting only while system_let_fail() is on. 0 is never. */
void system_fail_in(uint32_t allocations);
void system_let_fail(bool lets);
uint64_t system_failures(void);

/* For other kinds of failed allocation. */
bool system_lets_fail(void);
void system_count_failure(void);
