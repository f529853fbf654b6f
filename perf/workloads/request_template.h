/*
 * A short notation for large requests. A template is commands with " ; " between them, and each is
 * words with spaces between.
 *
 *     20 x COMMAND...   the command, 20 times
 *     [ 20 word... ]    those words, 20 times
 *     ^20               20 in a run of full size, and less in a smaller one
 *     @                 the serial number of the command, which counts on through its repeats
 *     #                 the number of this repeat of the words, from 1
 *     %                 the same, but counting on from one serial number to the next
 *     word~20           the word, made 20 bytes long by x's in front
 *     $user             a ticket for TODO.SYNC, of that user and the kind `k`
 */
#pragma once

#include "perf/harness/server_under_test.h"

/* What ^count stands for. A run has its full size with the default --members, or more. */
uint32_t template_scaled(const struct settings *settings, uint32_t count);

/* Appends the commands as RESP. The target gives the tickets. */
void template_expand(struct target *target, const char *template, uint32_t serial,
                     struct buffer *out);
