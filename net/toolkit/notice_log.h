/*
 * Writes the server's notices to standard error, and never waits for whoever reads that. What it
 * will not take at once is left to a thread. Beyond a few megabytes, notices are counted and
 * dropped.
 */
#pragma once

/* A notice_sink. */
void notice_log_add(const char *line);

/* Before the process ends or executes another: waits a moment for what is left. */
void notice_log_drain(void);
