/* hotshelf._native, whose functions make handles. _native.pyi has their signatures. */
#include "net/bindings/python/native/python_gil.h"
#include "net/bindings/python/native/python_handle.h"

/* For "O&": the tuple that hotshelf._client makes, into which the options then point. */
static int read_options(PyObject *fields, void *result)
{
    hotshelf_options *options = result;
    int require_live;
    int tls;
    if (!PyArg_ParseTuple(fields, "IIpzzpzzz", &options->timeout_ms, &options->max_staleness_ms,
                          &require_live, &options->tenant, &options->token, &tls,
                          &options->tls_ca_file, &options->tls_cert_file, &options->tls_key_file))
        return 0;
    options->require_live = require_live;
    options->tls = tls;
    if (tls || options->tls_ca_file || options->tls_cert_file)
        python_await_calls_at_exit();
    return 1;
}

typedef int handle_maker(hotshelf **handle, const char *address, const hotshelf_options *options);

static PyObject *make_handle(handle_maker *make, PyObject *args)
{
    const char *address;
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "yO&", &address, read_options, &options))
        return NULL;
    hotshelf *handle;
    PyThreadState *thread = python_release_gil();
    int result = make(&handle, address, &options);
    python_take_gil(thread);
    return python_handle_of(handle, result);
}

static PyObject *attach(PyObject *Py_UNUSED(module), PyObject *args)
{
    return make_handle(hotshelf_attach, args);
}

static PyObject *connect_cluster(PyObject *Py_UNUSED(module), PyObject *args)
{
    return make_handle(hotshelf_connect_cluster, args);
}

static PyObject *connect_server(PyObject *Py_UNUSED(module), PyObject *args)
{
    const char *host;
    unsigned short port;
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    if (!PyArg_ParseTuple(args, "yHO&", &host, &port, read_options, &options))
        return NULL;
    hotshelf *handle;
    PyThreadState *thread = python_release_gil();
    int result = hotshelf_connect(&handle, host, port, &options);
    python_take_gil(thread);
    return python_handle_of(handle, result);
}

static PyMethodDef functions[] = {
    {"attach", attach, METH_VARARGS},
    {"connect_cluster", connect_cluster, METH_VARARGS},
    {"connect_server", connect_server, METH_VARARGS},
    {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "hotshelf._native", .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    PyObject *module =
        python_gil_init() && python_values_init() ? PyModule_Create(&definition) : NULL;
    if (module && !python_handle_init(module))
        Py_CLEAR(module);
    return module;
}
