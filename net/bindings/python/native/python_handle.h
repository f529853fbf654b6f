/*
 * hotshelf._native.Handle: one handle of the C library, which no use from Python can make crash.
 * The GIL guards its fields, and is released for every call into the library that may wait.
 */
#pragma once

#include "net/bindings/python/native/python_values.h"

/* Prepares the type. False, with an exception, if that fails. */
bool python_handle_init(PyObject *module);

/* Takes what a function that makes a handle has given: wraps it, or closes it and raises. */
PyObject *python_handle_of(hotshelf *handle, int result);
