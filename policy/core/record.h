/* A record describes one decision, for the monitor, the audit log and the summary. A sink is the
 * set of callbacks through which every layer passes records and messages to the code that prints or
 * stores them. A record's strings are valid only during the call. */
#pragma once

#include "base/cursor.h"
#include "policy/core/verdict.h"

enum record_layer {
    LAYER_HTTP,
    LAYER_SOCKS,
    LAYER_TCP,
    LAYER_DNS,
    LAYER_FS,
    LAYER_EXEC,
    LAYER_SSH /* the gateway, whose records are wanted even if they allow */
};

/* Something for the summary and the monitor that is not a decision on a URL, a path or a command.
 * The audit log and libpicket's callback never see one. Each comment says what the subject is. */
enum record_notice {
    NOTICE_NONE,
    NOTICE_SOCKET,      /* a refused Unix socket: its absolute path, or "" if that is unknown */
    NOTICE_NAMESPACE,   /* a refused user namespace: the system call */
    NOTICE_UNEXPOSED,   /* a server that the host can't reach: its port, in decimal */
    NOTICE_BACKGROUND,  /* a process that was ended when the command exited: its name */
    NOTICE_LIVE_HOOKS,  /* a new repository with hooks that git will run: its absolute path */
    NOTICE_LIVE_CONFIG, /* likewise, with a config that may run a program */
    NOTICE_LISTEN,      /* a program is about to listen on a socket: "". It is for the bridge */
    NOTICE_EXPOSED,     /* the sandbox's `port` can now be reached from the host: the URL */
    NOTICE_WITHDRAWN,   /* it no longer can: that URL */
    NOTICE_RECORDED,    /* a recorded run has made its first change: its folder in the store */
    /* What became of KIND:NAME@VERSION. `action` is one of the words below, and the verdict says
     * why. A download has its SHA-256 in `value` and its size in `bytes_received`, if known. */
    NOTICE_PACKAGE,
    NOTICE_CUT,         /* a transfer that the end of the run cut short: its host:port */
    NOTICE_UNREACHABLE, /* an allowed host that couldn't be reached: "host:port (the cause)" */
    NOTICE_LAST = NOTICE_UNREACHABLE
};

#define PACKAGE_FETCHED "fetched"
#define PACKAGE_REFUSED "refused"
#define PACKAGE_HELD "held" /* hidden from a resolver, which would have taken it as the newest */
#define PACKAGE_HIDDEN "hidden" /* any other version that was hidden */

/* Any string but `subject` may be NULL. None holds credentials or a query string. */
struct record {
    enum record_layer layer;
    struct verdict verdict;
    const char *subject; /* a URL, host:port, name, absolute path or command line */
    const char *value;   /* for verdict_suggest, if it isn't the subject */
    const char *action;  /* "CONNECT", "GET", "open", "rename" */
    const char *program; /* the name of the program that tried it, as that program reports it */
    const char *host;
    uint16_t port;
    unsigned status; /* the HTTP status or SOCKS5 code that the client got, or ssh's exit status */
    const char *address, *country;
    uint32_t asn;
    uint32_t pid;       /* inside the sandbox; 0 if unknown */
    uint32_t command;   /* in a named sandbox, the ID of the command that it is part of, or 0 */
    const char *client; /* of `picket proxy` */
    const char *peer;   /* that client's address */
    bool report_only;   /* a denial that was not enforced */
    bool finished;      /* the next three are known */
    uint64_t bytes_sent, bytes_received, duration_ms;
    int64_t published;         /* of a package, in seconds since 1970; not positive if unknown */
    enum record_notice notice; /* if set, the verdict means nothing */
};

const char *record_layer_name(enum record_layer layer);
/* The value that a grant would have to name to allow this. */
static inline const char *record_value(const struct record *record)
{
    return record->value ? record->value : record->subject;
}

/* Copies a record and its strings into one block, which the caller frees. Returns NULL if memory
 * runs out. */
struct record *record_copy(const struct record *record);
void record_encode(const struct record *record, struct buffer *out);
/* The record's strings point into the cursor's bytes. */
bool record_decode(struct record *record, struct cursor *in) MUST_USE;

enum note_level {
    NOTE_DEBUG,
    NOTE_WARNING
};

typedef void sink_answer(void *argument, bool allowed);

/* Any function may be NULL. */
struct sink {
    void (*record)(void *context, const struct record *record);
    void (*note)(void *context, enum note_level level, const char *text);
    /* Asks the user about a VERDICT_ASK record or, if `asks` is set, a denial. Returns a handle for
     * `withdraw`, or NULL if nobody can be asked. The event loop later calls `answer` once, unless
     * the question is withdrawn. */
    void *(*ask)(void *context, const struct record *record, sink_answer *answer, void *argument);
    void (*withdraw)(void *context, void *question);
    /* Whether anybody could answer now. It is set if `asks` is. */
    bool (*has_user)(void *context);
    /* Like verdict_suggest, but takes the run's policy file and folder into account. */
    void (*suggest)(void *context, const struct record *record, struct buffer *out);
    void *context;
    bool strict;        /* a fallback is an error */
    bool debug;         /* NOTE_DEBUG is wanted */
    bool wants_allowed; /* records of allowed operations are wanted too */
    bool watch_writes;  /* refused writes are wanted, even if detecting them is slow */
    bool watch_reads;   /* denied reads are wanted, even if detecting them is slow */
    bool asks;          /* refused writes and commands are put to the user */
};

/* Drops what the sink doesn't want. */
void sink_record(const struct sink *sink, const struct record *record);
/* Sends a notice. Repeats are harmless. `program` may be NULL. */
void sink_notice(const struct sink *sink, enum record_notice notice, const char *subject,
                 const char *program);
/* Appends a suggestion for how to allow what was denied, if there is one. */
void sink_suggest(const struct sink *sink, const struct record *record, struct buffer *out);
void sink_debug(const struct sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);
void sink_warn(const struct sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);
void sink_warn_each(const struct sink *sink, const struct rule_list *warnings);
/* Reports in one line what is not enforced, and why. This is a warning, or an error if the sink is
 * strict. */
bool sink_fallback(const struct sink *sink, struct error *error, const char *format, ...)
    PRINTF_LIKE(3, 4) MUST_USE;
