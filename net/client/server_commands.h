/*
 * What a client knows of the commands that only a server runs: their opcodes. One that is missing
 * here is sent by name, which only makes its request a few bytes longer.
 */
#pragma once

#include "engine/command/command.h"

extern const struct command_group server_commands;
