/*
 * Gives ready sessions the server for a bounded time. Up to ENGINE_PROBES_MAX requests are
 * decoded at a time, their lookups are made together, and then they run in order. A request
 * that runs for long is interrupted by interludes, each with a turn of its own: see interlude.h.
 */
#pragma once

struct retries;
struct server;
struct turn;

/* Null without memory. There is one for each server, and it is used again and again. */
struct turn *turn_create(struct server *server, struct retries *retries);
void turn_destroy(struct turn *turn);

void turn_run(struct turn *turn);
