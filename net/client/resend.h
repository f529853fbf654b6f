/* Which writes may be sent again when it is not known whether they ran. */
#pragma once

#include "engine/command/command.h"

bool resend_is_safe(const struct request *request);
