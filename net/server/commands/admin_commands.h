/* Checkpoints, as clients and the operator meet them. */
#pragma once

#include "net/server/server.h"

/* After engine_commit(): notes the time of a checkpoint that has ended, or reports its failure. */
void saving_note(struct server *server);

extern const struct command saving_save, saving_bgsave, saving_lastsave;
