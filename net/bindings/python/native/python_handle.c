#include "net/bindings/python/native/python_handle.h"

#include "net/bindings/python/native/python_gil.h"

#include <pthread.h>

struct python_handle {
    PyObject base;
    hotshelf *handle; /* null once it is closed and nobody uses it */
    uint64_t forks;   /* when it was made */
    uint32_t users;   /* the call, if there is one, and threads that are cloning it */
    bool is_in_call, is_closed;
};

static uint64_t forks; /* that have led to this process */

static void count_fork(void)
{
    forks++;
}

/* A child leaves its parent's handles alone, as their sockets and rings are still the parent's. */
static void close_if_unused(struct python_handle *self)
{
    if (!self->is_closed || self->users > 0 || self->forks != forks)
        return;
    hotshelf_close(self->handle);
    self->handle = NULL;
}

static bool is_usable(const struct python_handle *self)
{
    if (self->forks != forks)
        return python_raise("Forked", "this client was made before a fork; make a new one");
    return !self->is_closed || python_raise("Closed", "this client is closed");
}

static bool begin_call(struct python_handle *self)
{
    if (!is_usable(self))
        return false;
    if (self->is_in_call)
        return python_raise("Busy", "a session takes one call at a time");
    self->is_in_call = true;
    self->users++;
    return true;
}

/* Not before the reply has been converted, since that lies in the handle. */
static PyObject *end_call(struct python_handle *self, PyObject *result)
{
    self->is_in_call = false;
    self->users--;
    close_if_unused(self);
    return result;
}

static PyObject *call(PyObject *object, PyObject *words)
{
    struct python_handle *self = (struct python_handle *)object;
    struct python_request request;
    PyObject *answer = NULL;
    if (python_request_init(&request, words) && begin_call(self)) {
        const hotshelf_value *reply;
        PyThreadState *thread = python_release_gil();
        int result =
            hotshelf_call(self->handle, request.command, request.args, request.count, &reply);
        python_take_gil(thread);
        answer = end_call(self, result ? python_raise_failure(self->handle, result, reply)
                                       : python_of_value(reply));
    }
    python_request_free(&request);
    return answer;
}

static PyObject *run_reads(struct python_handle *self, hotshelf_read *reads, size_t count)
{
    PyThreadState *thread = python_release_gil();
    int result = hotshelf_read_many(self->handle, reads, count);
    python_take_gil(thread);
    if (result)
        return python_raise_failure(self->handle, result, NULL);
    PyObject *replies = PyList_New(0);
    for (size_t i = 0; replies && i < count; i++) {
        PyObject *reply = reads[i].status
                              ? python_of_failure(self->handle, reads[i].status, reads[i].reply)
                              : python_of_value(reads[i].reply);
        if (!reply || PyList_Append(replies, reply) < 0)
            Py_CLEAR(replies);
        Py_XDECREF(reply);
    }
    return replies;
}

static PyObject *read_many(PyObject *object, PyObject *commands)
{
    struct python_handle *self = (struct python_handle *)object;
    if (!PyTuple_Check(commands))
        return PyErr_Format(PyExc_TypeError, "the reads must be in a tuple");
    size_t count = (size_t)PyTuple_GET_SIZE(commands);
    if (count > HOTSHELF_READS_MAX)
        return PyErr_Format(PyExc_ValueError, "a batch may have %d reads", HOTSHELF_READS_MAX);
    struct python_request *requests = PyMem_Calloc(count, sizeof *requests);
    hotshelf_read *reads = PyMem_Calloc(count, sizeof *reads);
    bool is_ready = requests && reads;
    if (!is_ready)
        PyErr_NoMemory();
    for (size_t i = 0; is_ready && i < count; i++) {
        is_ready = python_request_init(&requests[i], PyTuple_GET_ITEM(commands, (Py_ssize_t)i));
        reads[i] = (hotshelf_read){requests[i].command, requests[i].args, requests[i].count};
    }
    PyObject *replies =
        is_ready && begin_call(self) ? end_call(self, run_reads(self, reads, count)) : NULL;
    for (size_t i = 0; requests && i < count; i++)
        python_request_free(&requests[i]);
    PyMem_Free(requests);
    PyMem_Free(reads);
    return replies;
}

struct following {
    struct python_handle *self;
    PyObject *handler;
    PyThreadState *thread;
};

/* An exception stays set in the thread's state, while the library acknowledges earlier events. */
static int hand_over(void *context, const hotshelf_event *event)
{
    struct following *following = context;
    python_take_gil(following->thread);
    PyObject *whole = is_usable(following->self) ? python_of_value(event->whole) : NULL;
    PyObject *wants_no_more = whole ? PyObject_CallOneArg(following->handler, whole) : NULL;
    int verdict = wants_no_more ? wants_no_more == Py_True : -1;
    Py_XDECREF(whole);
    Py_XDECREF(wants_no_more);
    if (verdict >= 0 && following->self->forks != forks && !is_usable(following->self))
        verdict = -1;
    following->thread = python_release_gil();
    return verdict;
}

static PyObject *follow(PyObject *object, PyObject *args)
{
    struct following following = {(struct python_handle *)object};
    const char *topic;
    const char *consumer;
    Py_ssize_t size;
    long long start;
    unsigned idle_ms;
    if (!PyArg_ParseTuple(args, "sz#LIO", &topic, &consumer, &size, &start, &idle_ms,
                          &following.handler) ||
        !begin_call(following.self))
        return NULL;
    hotshelf *handle = following.self->handle;
    int64_t position = start;
    following.thread = python_release_gil();
    int result = hotshelf_events_follow(handle, topic, (hotshelf_bytes){consumer, (size_t)size},
                                        &position, idle_ms, hand_over, &following);
    python_take_gil(following.thread);
    if (PyErr_Occurred())
        return end_call(following.self, NULL);
    return end_call(following.self, result ? python_raise_failure(handle, result, NULL)
                                           : PyLong_FromLongLong(position));
}

static PyObject *list_shards(hotshelf *handle)
{
    const char *const *names;
    size_t count;
    PyThreadState *thread = python_release_gil();
    int result = hotshelf_shards(handle, &names, &count);
    python_take_gil(thread);
    PyObject *list = result ? python_raise_failure(handle, result, NULL) : PyList_New(0);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *name = PyUnicode_FromString(names[i]);
        if (!name || PyList_Append(list, name) < 0)
            Py_CLEAR(list);
        Py_XDECREF(name);
    }
    return list;
}

static PyObject *shards(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    struct python_handle *self = (struct python_handle *)object;
    return begin_call(self) ? end_call(self, list_shards(self->handle)) : NULL;
}

static PyObject *connect_shard(PyObject *object, PyObject *args)
{
    struct python_handle *self = (struct python_handle *)object;
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name) || !begin_call(self))
        return NULL;
    hotshelf *made;
    PyThreadState *thread = python_release_gil();
    int result = hotshelf_connect_shard(&made, self->handle, name);
    python_take_gil(thread);
    return end_call(self, python_handle_of(made, result));
}

/* Unlike the rest, this may run while another thread is in a call. */
static PyObject *clone_handle(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    struct python_handle *self = (struct python_handle *)object;
    if (!is_usable(self))
        return NULL;
    self->users++;
    hotshelf *made;
    PyThreadState *thread = python_release_gil();
    int result = hotshelf_clone(&made, self->handle);
    python_take_gil(thread);
    self->users--;
    close_if_unused(self);
    return python_handle_of(made, result);
}

static void close_soon(struct python_handle *self)
{
    self->is_closed = true;
    close_if_unused(self);
}

static PyObject *close_handle(PyObject *object, PyObject *Py_UNUSED(nothing))
{
    close_soon((struct python_handle *)object);
    Py_RETURN_NONE;
}

static void free_handle(PyObject *object)
{
    close_soon((struct python_handle *)object);
    PyObject_Free(object);
}

static PyMethodDef methods[] = {
    {"call", call, METH_O},
    {"read_many", read_many, METH_O},
    {"follow", follow, METH_VARARGS},
    {"shards", shards, METH_NOARGS},
    {"connect_shard", connect_shard, METH_VARARGS},
    {"clone", clone_handle, METH_NOARGS},
    {"close", close_handle, METH_NOARGS},
    {0},
};

static PyTypeObject handle_type = {
    .ob_base = {.ob_base = {.ob_refcnt = 1}},
    .tp_name = "hotshelf._native.Handle",
    .tp_basicsize = sizeof(struct python_handle),
    .tp_dealloc = free_handle,
    .tp_flags = Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .tp_methods = methods,
};

bool python_handle_init(PyObject *module)
{
    if (pthread_atfork(NULL, NULL, count_fork) != 0)
        return PyErr_NoMemory();
    return PyModule_AddType(module, &handle_type) == 0;
}

PyObject *python_handle_of(hotshelf *handle, int result)
{
    PyObject *object =
        result ? python_raise_failure(handle, result, NULL) : PyType_GenericAlloc(&handle_type, 0);
    if (!object) {
        hotshelf_close(handle);
        return NULL;
    }
    struct python_handle *self = (struct python_handle *)object;
    self->handle = handle;
    self->forks = forks;
    return object;
}
