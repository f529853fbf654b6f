#pragma once

#include "net/toolkit/options.h"

extern const struct subcommand cli_cluster;
