/* Rewrites numbers as plain decimal text, exactly: nothing here goes through a double. */
#pragma once

#include "shm/base/bytes.h"

#include <glib.h>

/*
 * Appends a number, which may have an exponent, times 10^shift. With `is_whole`, its decimals are
 * left out. False if it is no number, or would need hundreds of digits.
 */
bool number_append_shifted(GString *out, struct bytes number, int64_t shift, bool is_whole);

/* The same for a decimal of Kafka Connect: a big-endian two's complement integer, in base64. */
bool number_append_base64(GString *out, struct bytes base64, int64_t scale);
