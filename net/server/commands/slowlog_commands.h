/* SLOWLOG, and the settings that CONFIG SET can change for it. */
#pragma once

#include "engine/command/command.h"

extern const struct command slowlog_command;

/* CONFIG SET, whose words after the first are pairs of a name and a value. It sets all or none. */
hotshelf_status slowlog_configure(struct call *call);
