/* CLIENT, which names, lists and closes connections. */
#pragma once

#include "net/server/session.h"

/* For the call's own session. */
hotshelf_status client_set_label(struct call *call, enum session_label label, struct bytes text);
