/*
 * The JVM dies if native code overflows its thread's stack, and by default it promises that code
 * only 80 KiB. The deepest reads come close to that.
 */
#pragma once

#include <jni.h>
#include <stdbool.h>

/* False if too little is left, and it has thrown StackOverflowError. */
bool java_stack_has_room(JNIEnv *env);
