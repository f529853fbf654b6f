/* Refusals: their words, and how their messages quote what a user sent. */
#pragma once

#include "hotshelf.h"
#include "shm/base/bytes.h"

#define MESSAGE_MAX 640
#define STATUSES (HOTSHELF_INCOMPLETE + 1)

/* An error as clients see it: the status word, a space, and what was wrong. One line. */
struct refusal {
    char text[MESSAGE_MAX];
};

/* Fills in `refusal` and returns `status`. */
__attribute__((format(printf, 3, 4))) hotshelf_status
refusal_set(struct refusal *refusal, hotshelf_status status, const char *format, ...);

/* The status that an error's first word stands for. */
hotshelf_status status_of_error(struct bytes error);

struct quoted {
    char text[112];
};

/*
 * Users' bytes made fit for a message: in quotes, cut short, and all but printable UTF-8 escaped.
 */
struct quoted status_quote(struct bytes bytes);
#define QUOTE(bytes) (status_quote(bytes).text)
