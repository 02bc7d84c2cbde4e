/* The messages between a named sandbox's supervisor and a client, after the control socket's check.
 *
 * A join goes: CONTROL_JOIN, WIRE_WELCOME or WIRE_REFUSED, WIRE_RUN, any WIRE_RECORD and WIRE_NOTE,
 * WIRE_DONE, WIRE_RESULT. Signals and the exit status don't pass this way: WIRE_RUN carries a
 * channel that the supervisor hands on to the command's leader (launcher/init/protocol/spawn.h).
 *
 * CONTROL_JOIN holds WIRE_VERSION, the flags as a strvec, and the workspace or NULL. A sandbox may
 * outlive an upgrade, so that version, WIRE_REFUSED, WIRE_STATUS and CONTROL_STOP never change. */
#pragma once

#define WIRE_VERSION PICKET_VERSION " (1)"
/* How long a client waits for a supervisor that is starting, busy or ending. */
#define WIRE_TIMEOUT_SECONDS 30

enum wire_message {
    /* From the supervisor. */
    WIRE_REFUSED, /* string: why */
    WIRE_STATUS,  /* the answer to CONTROL_DESCRIBE: struct sandbox_status, in its order */
    WIRE_WELCOME, /* descriptor: the sandbox's /dev/pts */
    WIRE_RECORD,  /* record_encode; two strings, or NULL: a suggestion, and the verdict in words */
    WIRE_NOTE,    /* u32: enum note_level; string */
    WIRE_RESULT,  /* u32: the exit status; two strings: the limit that was met, and the summary */
    /* From the client. */
    /* The descriptors of enum spawn_fd. The file holds the struct spawn, with the environment not
     * yet filtered; the script or NULL; the words; the program's name; and a u8 of enum wire_wish.
     */
    WIRE_RUN,
    /* u32 each: the exit status, the signal, the limits met, and whether the command started. Then
     * for each of enum wire_fd a u8 that says whether that descriptor comes with the message. */
    WIRE_DONE,
};

enum wire_wish {
    WISH_QUIET = 1 << 0,
    WISH_FAIL_ON_DENIAL = 1 << 1,
    WISH_DENIALS = 1 << 2,
    WISH_WORDS = 1 << 3, /* the two strings of WIRE_RECORD */
    WISH_DEBUG = 1 << 4,
    WISH_FOR_MODEL = 1 << 5,
};

/* What a client leaves behind for its command's background jobs. */
enum wire_fd {
    WIRE_FD_PTY,      /* the master end of the command's terminal */
    WIRE_FD_TERMINAL, /* the user's, to which that is relayed; it doesn't block */
    WIRE_FD_ERRORS,   /* where to print a port's URL: that terminal again, or a regular file */
    WIRE_FD_COUNT
};
