#pragma once

#include <pthread.h>

/*
 * Starts a thread with every signal blocked. A signal taken there would never reach the server's
 * signalfd, and a host's handlers are not for the library's threads. Returns 0 or a negative errno.
 */
int thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
