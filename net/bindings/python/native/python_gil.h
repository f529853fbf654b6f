/* Giving up the GIL for a call into the library. */
#pragma once

#include "net/bindings/python/native/python_values.h"

/* False, with an exception, if that fails. */
bool python_gil_init(void);

PyThreadState *python_release_gil(void);
void python_take_gil(PyThreadState *thread);

/*
 * For a process that uses TLS. exit() frees OpenSSL's state, and a daemon thread that is in a call
 * would crash. So calls get a moment to return first, as they do in a JVM.
 */
void python_await_calls_at_exit(void);
