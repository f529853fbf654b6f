#include "net/server/server_options.h"

const char *const server_ack_words[] = {"disk", "memory", "replica", NULL};
