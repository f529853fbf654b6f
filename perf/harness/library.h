/* A table of libhotshelf's functions, so that attached calls can be timed in any build of it. */
#pragma once

#include "perf/harness/bench.h"

struct library {
    __typeof__(hotshelf_attach) *attach;
    __typeof__(hotshelf_close) *close;
    __typeof__(hotshelf_message) *message;
    __typeof__(hotshelf_count) *count;
    __typeof__(hotshelf_call) *call;
    __typeof__(hotshelf_send) *send;
    __typeof__(hotshelf_flush) *flush;
    __typeof__(hotshelf_receive) *receive;
    __typeof__(hotshelf_board_rank) *board_rank;
    __typeof__(hotshelf_todo_gate) *todo_gate;
    __typeof__(hotshelf_coupon_page) *coupon_page;
    __typeof__(hotshelf_read_many) *read_many; /* null in a build from before it */
};

extern const struct library library_linked;

/* Loads a shared library from a build directory, for as long as the program runs. */
struct library library_load(const char *build, const char *file);
