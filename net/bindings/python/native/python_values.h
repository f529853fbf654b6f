/* Python objects as a request's words, and replies and failures as Python objects. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "hotshelf.h"

/* Imports what the rest needs from the package. Like all here, it sets an exception if it fails. */
bool python_values_init(void);

/* It holds on to the objects that it points into, so it may be used without the GIL. */
struct python_request {
    const char *command;
    hotshelf_value *args;
    size_t count;
    PyObject *words; /* a tuple of its own */
};

/* `words` is a list or a tuple. Free the request whether or not this succeeds. */
bool python_request_init(struct python_request *request, PyObject *words);
void python_request_free(struct python_request *request);

/* A refusal becomes an exception object, which is not raised. */
PyObject *python_of_value(const hotshelf_value *value);

/* The exception for a result other than HOTSHELF_OK. `reply` may be null. */
PyObject *python_of_failure(const hotshelf *handle, int result, const hotshelf_value *reply);

/* Raises that, and returns null. */
PyObject *python_raise_failure(const hotshelf *handle, int result, const hotshelf_value *reply);

/* Raises the class of hotshelf.errors that has this name, and returns null. */
PyObject *python_raise(const char *name, const char *message);
