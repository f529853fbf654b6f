/* The opcodes of the commands about a connection or the server. docs/protocol.md lists them too. */
#pragma once

enum connection_opcode {
    OPCODE_PING = 0x0001,
    OPCODE_ECHO = 0x0002,
    OPCODE_QUIT = 0x0003,
    OPCODE_HELLO = 0x0004,
    OPCODE_AUTH = 0x0005,
    OPCODE_SELECT = 0x0006,
    OPCODE_CLIENT = 0x0007,
    OPCODE_COMMAND = 0x0008,
    OPCODE_CONFIG = 0x0009,
    OPCODE_INFO = 0x000a,
    /* 0x000b is TIME, which the engine answers */
    OPCODE_ROLE = 0x000c,
    OPCODE_MULTI = 0x000d,
    OPCODE_EXEC = 0x000e,
    OPCODE_DISCARD = 0x000f,
    OPCODE_SAVE = 0x0010,
    OPCODE_BGSAVE = 0x0011,
    OPCODE_LASTSAVE = 0x0012,
    OPCODE_REPLICAOF = 0x0013,
    OPCODE_FAILOVER = 0x0014,
    OPCODE_SENTINEL = 0x0015,
    OPCODE_SUBSCRIBE = 0x0016,
    OPCODE_PSUBSCRIBE = 0x0017,
    OPCODE_UNSUBSCRIBE = 0x0018,
    OPCODE_PUNSUBSCRIBE = 0x0019,
    OPCODE_MAXSTALENESS = 0x001a,
    OPCODE_CLOCK_ACCEPT = 0x001b,
    OPCODE_SLOWLOG = 0x001c,
};
