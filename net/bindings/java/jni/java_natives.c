/*
 * The native methods of Native.java, which says what each does. Java sees to it that a handle is
 * open, and that one thread has it: see Pool.java.
 */
#include "net/bindings/java/jni/java_arrays.h"
#include "net/bindings/java/jni/java_stack.h"

#include <stdlib.h>

enum way { ATTACH, CONNECT, CLUSTER, CLONE, SHARD };
enum opening_word { ADDRESS = 1, TENANT, TOKEN, CA_FILE, CERT_FILE, KEY_FILE };

static hotshelf *handle_at(jlong address)
{
    hotshelf *handle;
    memcpy(&handle, &address, sizeof address);
    return handle;
}

static int open_by(enum way way, hotshelf **handle, const hotshelf *origin, const char *address,
                   uint16_t port, const hotshelf_options *options)
{
    switch (way) {
    case ATTACH:
        return hotshelf_attach(handle, address, options);
    case CONNECT:
        return hotshelf_connect(handle, address, port, options);
    case CLUSTER:
        return hotshelf_connect_cluster(handle, address, options);
    case SHARD:
        return hotshelf_connect_shard(handle, origin, address);
    default:
        return hotshelf_clone(handle, origin);
    }
}

static jbyteArray open_handle(JNIEnv *env, jclass type, jint way, jlong origin, jbyteArray array,
                              jint size, jint port, jint timeout_ms, jint max_staleness_ms,
                              jboolean require_live, jboolean tls)
{
    (void)type;
    struct java_request request;
    if (!java_stack_has_room(env) || !java_request_read(env, &request, array, size, 1))
        return NULL;
    const hotshelf_value *words = request.words;
    hotshelf_options options = HOTSHELF_OPTIONS_INIT;
    options.timeout_ms = (uint32_t)timeout_ms;
    options.max_staleness_ms = (uint32_t)max_staleness_ms;
    options.require_live = require_live;
    options.tls = tls;
    options.tenant = words[TENANT].bytes.data;
    options.token = words[TOKEN].bytes.data;
    options.tls_ca_file = words[CA_FILE].bytes.data;
    options.tls_cert_file = words[CERT_FILE].bytes.data;
    options.tls_key_file = words[KEY_FILE].bytes.data;
    hotshelf *handle = NULL;
    int result = open_by((enum way)way, &handle, handle_at(origin), words[ADDRESS].bytes.data,
                         (uint16_t)port, &options);
    explicit_bzero(request.bytes, (size_t)size);
    java_request_free(&request);

    struct java_reply reply;
    java_reply_init(&reply);
    if (result)
        java_reply_add_error(&reply, result, hotshelf_message(handle));
    else
        java_reply_add(&reply, &(hotshelf_value){HOTSHELF_INTEGER, {(intptr_t)handle}});
    jbyteArray replied = java_reply_finish(env, &reply, NULL, 0);
    if (result || !replied)
        hotshelf_close(handle);
    return replied;
}

static void close_handle(JNIEnv *env, jclass type, jlong address)
{
    (void)env;
    (void)type;
    hotshelf_close(handle_at(address));
}

static void add_outcome(struct java_reply *reply, int result, const hotshelf_value *value,
                        const char *message)
{
    if (result >= 0 && value)
        java_reply_add(reply, value);
    else
        java_reply_add_error(reply, result, message);
}

static jbyteArray call(JNIEnv *env, jclass type, jlong address, jbyteArray array, jint size,
                       jint capacity)
{
    (void)type;
    struct java_request request;
    if (!java_stack_has_room(env) || !java_request_read(env, &request, array, size, 1))
        return NULL;
    hotshelf *handle = handle_at(address);
    const hotshelf_value *words = request.words;
    const hotshelf_value *value = NULL;
    int result =
        hotshelf_call(handle, words[1].bytes.data, &words[2], (size_t)words->integer - 1, &value);
    struct java_reply reply;
    java_reply_init(&reply);
    add_outcome(&reply, result, value, result ? hotshelf_message(handle) : "");
    java_request_free(&request);
    return java_reply_finish(env, &reply, array, capacity);
}

static jbyteArray read_many(JNIEnv *env, jclass type, jlong address, jbyteArray array, jint size,
                            jint capacity, jint count)
{
    (void)type;
    struct java_request request;
    if (!java_stack_has_room(env) || !java_request_read(env, &request, array, size, count))
        return NULL;
    hotshelf_read *reads = calloc((size_t)count + 1, sizeof *reads);
    if (!reads) {
        java_request_free(&request);
        java_throw_out_of_memory(env);
        return NULL;
    }
    const hotshelf_value *words = request.words;
    for (jint i = 0; i < count; i++, words += 1 + words->integer)
        reads[i] = (hotshelf_read){words[1].bytes.data, &words[2], (size_t)words->integer - 1};
    hotshelf *handle = handle_at(address);
    hotshelf_read_many(handle, reads, (size_t)count); /* each read has any failure as its status */
    struct java_reply reply;
    java_reply_init(&reply);
    java_reply_add_list(&reply, (size_t)count);
    for (jint i = 0; i < count; i++)
        add_outcome(&reply, reads[i].status, reads[i].reply, hotshelf_message(handle));
    free(reads);
    java_request_free(&request);
    return java_reply_finish(env, &reply, array, capacity);
}

static jbyteArray shards(JNIEnv *env, jclass type, jlong address)
{
    (void)type;
    if (!java_stack_has_room(env))
        return NULL;
    hotshelf *handle = handle_at(address);
    const char *const *names = NULL;
    size_t count = 0;
    int result = hotshelf_shards(handle, &names, &count);
    struct java_reply reply;
    java_reply_init(&reply);
    if (result)
        java_reply_add_error(&reply, result, hotshelf_message(handle));
    else
        java_reply_add_list(&reply, count);
    for (size_t i = 0; result == 0 && i < count; i++)
        java_reply_add(&reply, &(hotshelf_value){HOTSHELF_BYTES, .bytes = hotshelf_str(names[i])});
    return java_reply_finish(env, &reply, NULL, 0);
}

static jint liveness(JNIEnv *env, jclass type, jlong address)
{
    (void)type;
    return java_stack_has_room(env) ? (jint)hotshelf_server_liveness(handle_at(address)) : 0;
}

struct receiver {
    JNIEnv *env;
    jobject predicate;
    jmethodID test;
};

/* An exception stays pending while the events before it are acknowledged. */
static int hand_over(void *context, const hotshelf_event *event)
{
    const struct receiver *receiver = context;
    JNIEnv *env = receiver->env;
    struct java_reply reply;
    java_reply_init(&reply);
    java_reply_add(&reply, event->whole);
    jbyteArray array = java_reply_finish(env, &reply, NULL, 0);
    if (!array)
        return -1;
    bool wants_more = (*env)->CallBooleanMethod(env, receiver->predicate, receiver->test, array);
    (*env)->DeleteLocalRef(env, array);
    return (*env)->ExceptionCheck(env) ? -1 : !wants_more;
}

static jbyteArray follow(JNIEnv *env, jclass type, jlong address, jbyteArray array, jint size,
                         jint idle_ms, jobject predicate)
{
    (void)type;
    struct receiver receiver = {env, predicate,
                                (*env)->GetMethodID(env, (*env)->GetObjectClass(env, predicate),
                                                    "test", "(Ljava/lang/Object;)Z")};
    struct java_request request;
    if (!receiver.test || !java_stack_has_room(env) ||
        !java_request_read(env, &request, array, size, 1))
        return NULL;
    hotshelf *handle = handle_at(address);
    int result = hotshelf_events_follow(handle, request.words[1].bytes.data, request.words[2].bytes,
                                        NULL, (uint32_t)idle_ms, hand_over, &receiver);
    java_request_free(&request);
    if ((*env)->ExceptionCheck(env) || result == 0)
        return NULL;
    struct java_reply reply;
    java_reply_init(&reply);
    java_reply_add_error(&reply, result, hotshelf_message(handle));
    return java_reply_finish(env, &reply, NULL, 0);
}

JNIEXPORT jint JNI_OnLoad(JavaVM *vm, void *reserved)
{
    (void)reserved;
    static const JNINativeMethod methods[] = {
        {"open", "(IJ[BIIIIZZ)[B", open_handle},
        {"close", "(J)V", close_handle},
        {"call", "(J[BII)[B", call},
        {"readMany", "(J[BIII)[B", read_many},
        {"shards", "(J)[B", shards},
        {"liveness", "(J)I", liveness},
        {"follow", "(J[BIILjava/util/function/Predicate;)[B", follow},
    };
    JNIEnv *env;
    if ((*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_10) != JNI_OK)
        return JNI_ERR;
    jclass type = (*env)->FindClass(env, "hotshelf/Native");
    bool is_bound =
        type && (*env)->RegisterNatives(env, type, methods, sizeof methods / sizeof *methods) == 0;
    return is_bound ? JNI_VERSION_10 : JNI_ERR;
}
