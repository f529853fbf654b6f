/*
 * Forgets a user's runs for a kind, once their tickets have expired and the kind's QUIET is over.
 * A user who has any todo keeps them, so that a run which could free that user needs no memory.
 */
#pragma once

#include "engine/tasks/task.h"

extern const struct task run_expiry_task;
