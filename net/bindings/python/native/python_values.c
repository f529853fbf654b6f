#include "net/bindings/python/native/python_values.h"

#include <inttypes.h>

#define ANY_BYTES "surrogateescape"

/* Set once, when the extension is imported. */
static PyObject *decimal_module, *errors_module, *refusals_module, *words_module;

bool python_values_init(void)
{
    return (decimal_module = PyImport_ImportModule("decimal")) &&
           (errors_module = PyImport_ImportModule("hotshelf.errors")) &&
           (refusals_module = PyImport_ImportModule("hotshelf._generated.refusals")) &&
           (words_module = PyImport_ImportModule("hotshelf._words"));
}

/* Returns bytes, an int, or a str of ASCII. None of them can change. */
static PyObject *plain_word(PyObject *word)
{
    if (PyUnicode_Check(word))
        return PyUnicode_IS_ASCII(word) ? Py_NewRef(word)
                                        : PyUnicode_AsEncodedString(word, "utf-8", ANY_BYTES);
    if (PyBytes_Check(word) || PyLong_CheckExact(word))
        return Py_NewRef(word);
    return PyObject_CallMethod(words_module, "plain_word", "(O)", word);
}

static bool value_of_word(PyObject *word, hotshelf_value *value)
{
    if (PyLong_Check(word)) {
        *value = hotshelf_arg_integer(PyLong_AsLongLong(word));
        return value->integer != -1 || !PyErr_Occurred();
    }
    Py_ssize_t size = 0;
    const char *data =
        PyUnicode_Check(word) ? PyUnicode_AsUTF8AndSize(word, &size) : PyBytes_AsString(word);
    if (PyBytes_Check(word))
        size = PyBytes_GET_SIZE(word);
    *value = hotshelf_arg((hotshelf_bytes){data, (size_t)size});
    return data != NULL;
}

static bool add_word(struct python_request *request, Py_ssize_t at, PyObject *given)
{
    PyObject *word = plain_word(given);
    if (!word)
        return false;
    PyTuple_SET_ITEM(request->words, at, word);
    hotshelf_value value;
    if (!value_of_word(word, &value))
        return false;
    if (at > 0)
        request->args[request->count++] = value;
    else if (value.type == HOTSHELF_BYTES && strlen(value.bytes.data) == value.bytes.size)
        request->command = value.bytes.data;
    else
        PyErr_SetString(PyExc_ValueError, "a command's name must be text with no NUL");
    return request->command != NULL;
}

bool python_request_init(struct python_request *request, PyObject *words)
{
    *request = (struct python_request){0};
    if ((!PyTuple_Check(words) && !PyList_Check(words)) || PySequence_Fast_GET_SIZE(words) == 0) {
        PyErr_SetString(PyExc_TypeError, "a command is a list or a tuple of one or more words");
        return false;
    }
    PyObject *given = PySequence_Tuple(words); /* a list could change while its words convert */
    if (!given)
        return false;
    Py_ssize_t count = PyTuple_GET_SIZE(given);
    request->args = PyMem_New(hotshelf_value, (size_t)count);
    request->words = request->args ? PyTuple_New(count) : PyErr_NoMemory();
    bool is_whole = request->words != NULL;
    for (Py_ssize_t i = 0; is_whole && i < count; i++)
        is_whole = add_word(request, i, PyTuple_GET_ITEM(given, i));
    Py_DECREF(given);
    if (is_whole && !request->command)
        PyErr_SetString(PyExc_TypeError, "a command has no words");
    return is_whole && request->command;
}

void python_request_free(struct python_request *request)
{
    PyMem_Free(request->args);
    Py_XDECREF(request->words);
}

static PyObject *python_of_text(hotshelf_bytes text)
{
    return PyUnicode_DecodeUTF8(text.data, (Py_ssize_t)text.size, ANY_BYTES);
}

/* From text, which is exact whatever the precision of the thread's decimal context. */
static PyObject *python_of_decimal(hotshelf_decimal decimal)
{
    for (; decimal.scale > 0 && decimal.units % 10 == 0; decimal.scale--)
        decimal.units /= 10;
    char text[sizeof "-9223372036854775808e-255"];
    snprintf(text, sizeof text, "%" PRId64 "e-%u", decimal.units, decimal.scale);
    return PyObject_CallMethod(decimal_module, "Decimal", "s", text);
}

static PyObject *python_of_refusal(hotshelf_bytes text)
{
    return PyObject_CallMethod(refusals_module, "refusal_of", "N", python_of_text(text));
}

/* These three recur no deeper than the library lets a reply nest. */
/* NOLINTBEGIN(misc-no-recursion) */

static PyObject *python_of_list(hotshelf_items items)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < items.count; i++) {
        PyObject *item = python_of_value(&items.items[i]);
        if (!item || PyList_Append(list, item) < 0)
            Py_CLEAR(list);
        Py_XDECREF(item);
    }
    return list;
}

static PyObject *python_of_map(hotshelf_items pairs)
{
    PyObject *map = PyDict_New();
    for (size_t i = 0; map && i < pairs.count; i++) {
        PyObject *key = python_of_value(&pairs.items[2 * i]);
        PyObject *value = key ? python_of_value(&pairs.items[2 * i + 1]) : NULL;
        if (!value || PyDict_SetItem(map, key, value) < 0)
            Py_CLEAR(map);
        Py_XDECREF(key);
        Py_XDECREF(value);
    }
    return map;
}

PyObject *python_of_value(const hotshelf_value *value)
{
    switch (value->type) {
    case HOTSHELF_INTEGER:
        return PyLong_FromLongLong(value->integer);
    case HOTSHELF_BYTES:
        return python_of_text(value->bytes);
    case HOTSHELF_REAL:
        return PyFloat_FromDouble(value->real);
    case HOTSHELF_DECIMAL:
        return python_of_decimal(value->decimal);
    case HOTSHELF_LIST:
        return python_of_list(value->list);
    case HOTSHELF_MAP:
        return python_of_map(value->list);
    case HOTSHELF_ERROR:
        return python_of_refusal(value->bytes);
    case HOTSHELF_NULL:
        break;
    }
    Py_RETURN_NONE;
}

/* NOLINTEND(misc-no-recursion) */

PyObject *python_of_failure(const hotshelf *handle, int result, const hotshelf_value *reply)
{
    hotshelf_bytes message = hotshelf_str(hotshelf_message(handle));
    if (result > 0)
        return python_of_refusal(reply && reply->type == HOTSHELF_ERROR ? reply->bytes : message);
    return PyObject_CallMethod(errors_module, "Unavailable", "iN", -result,
                               python_of_text(message));
}

PyObject *python_raise_failure(const hotshelf *handle, int result, const hotshelf_value *reply)
{
    PyObject *error = python_of_failure(handle, result, reply);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *python_raise(const char *name, const char *message)
{
    PyObject *type = PyObject_GetAttrString(errors_module, name);
    if (type)
        PyErr_SetString(type, message);
    Py_XDECREF(type);
    return NULL;
}
