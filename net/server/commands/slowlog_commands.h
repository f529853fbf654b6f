/* SLOWLOG, and the settings that CONFIG SET can change for it. */
#pragma once

#include "engine/command/command.h"
#include "net/server/slowlog.h"

extern const struct command slowlog_command;

/* Replies OK. */
hotshelf_status slowlog_set_controls(struct call *call, struct slowlog_controls controls);
