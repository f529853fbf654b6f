/*
 * A file in memory that one process may map for writing again and again, and others only read.
 *
 * A memfd cannot be that. Whoever has its descriptor can open it again for writing, through /proc,
 * unless it is sealed; and then the one writable mapping is lost in an exec. So this file is on a
 * tmpfs that is mounted nowhere, and the descriptor for readers comes from a read-only mount of it.
 * Not even root can write, truncate or chmod through that.
 */
#pragma once

/* Fails where a process may not make a user namespace and mount in it, as in most containers. */
int private_tmpfs_create(int *read_only_fd, int *writable_fd);
