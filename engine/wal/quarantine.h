/*
 * Sets a damaged directory's data files aside, in a subdirectory damaged-N, and so leaves it blank.
 *
 * Some of the files could pass for a shorter history. So they are gathered in damaged.new, which is
 * renamed last, and a start that finds that subdirectory must finish the move before it recovers.
 */
#pragma once

#include "engine/wal/directory.h"

/* So that damage that comes back at every start cannot fill the disk. */
#define QUARANTINES_MAX 5

/* For a locked directory with no engine. Gives the subdirectory's name. */
int quarantine(struct directory *directory, struct file_name *name, struct failure *failure);

/* Does nothing unless one was cut short. */
int quarantine_finish(struct directory *directory, struct failure *failure);
