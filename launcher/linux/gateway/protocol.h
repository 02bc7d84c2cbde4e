/* What picket and picket-ssh say to each other. picket starts that program for each connection to
 * the gateway, in a session of its own, and kills the whole process group when the channel closes.
 * Its confined children share the channel, so picket trusts no message on it. */
#pragma once

#define SESSION_NAME "picket-ssh"
#define SESSION_CHANNEL 0

enum session_message {
    /* To picket-ssh, once, with the descriptors of enum session_fd. */
    SESSION_FOR_SSH,
    SESSION_FOR_AGENT,
    /* To picket. */
    SESSION_RECORD,  /* a record */
    SESSION_WARNING, /* a string */
    SESSION_BEGUN,   /* the record of the remote command, to be kept until that has ended */
    SESSION_ENDED,   /* its exit status, as u8 */
};

enum session_fd {
    SESSION_FD_CLIENT,
    /* A file: whether the run is strict as u8, the path of ssh as a string, the command rules as a
     * blob, then child_rules_encode. */
    SESSION_FD_RULES,
    SESSION_FD_ENVIRONMENT, /* a file of NAME=value for ssh, each with its NUL */
    SESSION_FD_COUNT
};
