/* A sorted set's score as text. */
#pragma once

#include "engine/values/units.h"

/* As Redis 7.2 prints a double: the fewest digits that read back the same. */
struct number_text real_text(double number);
