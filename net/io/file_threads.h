/*
 * File jobs on threads, for a loop that cannot leave them to the kernel. Each job has a thread to
 * itself, so that a log write never queues behind another job. All the threads are made at the
 * start: a shortage of them then stops the server from starting, and cannot fail a commit later.
 */
#pragma once

#include "net/io/loop.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

struct file_thread {
    pthread_t thread;
    sem_t start;
    int wake_fd;
    struct file_job *job; /* null while it is free; posting `start` without a job ends the thread */
    int directory_fd;
    bool submitted;
    int result;
    atomic_bool finished;
};

struct file_threads {
    struct file_thread each[LOOP_JOBS_MAX];
    size_t count;
    int wake_fd; /* becomes readable when a job has finished */
};

/* Even after a failure, file_threads_close() must follow. */
int file_threads_open(struct file_threads *threads, size_t count);

/* First finishes every job, and those that their callbacks add. */
void file_threads_close(struct file_threads *threads);

void file_threads_add(struct file_threads *threads, int directory_fd, struct file_job *job);
void file_threads_submit(struct file_threads *threads);

/* Blocks until `wake_fd` is readable, and empties it. file_threads_collect() must follow. */
void file_threads_await(struct file_threads *threads);

/* Runs the callbacks of the jobs that have finished. */
void file_threads_collect(struct file_threads *threads);
