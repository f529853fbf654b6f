#include "net/bindings/python/native/python_gil.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>

#define EXIT_WAIT_MS 500 /* longer than an idle consumer's call */

static atomic_uint calls;
static atomic_bool is_exiting;
static bool awaits_calls;

static void forget_calls(void)
{
    calls = 0;
}

bool python_gil_init(void)
{
    is_exiting = awaits_calls = false; /* a program may start Python again */
    return pthread_atfork(NULL, NULL, forget_calls) == 0 || PyErr_NoMemory();
}

PyThreadState *python_release_gil(void)
{
    calls++;
    return PyEval_SaveThread();
}

void python_take_gil(PyThreadState *thread)
{
    calls--;
    while (is_exiting) /* Python would end the thread, and that too uses OpenSSL's state */
        pause();
    PyEval_RestoreThread(thread);
}

/* Python has finished by now, so no further call can begin. */
static void await_calls(void)
{
    is_exiting = true;
    for (int waited_ms = 0; calls > 0 && waited_ms < EXIT_WAIT_MS; waited_ms++)
        poll(NULL, 0, 1);
}

void python_await_calls_at_exit(void)
{
    awaits_calls = awaits_calls || Py_AtExit(await_calls) == 0;
}
