/* One decision, as the monitor, the audit log and the summary see it, and the sink through which
 * every layer hands such things to whoever prints or stores them. A record borrows its strings for
 * the length of the call. */
#pragma once

#include "base/cursor.h"
#include "policy/core/verdict.h"

enum record_layer {
    LAYER_HTTP,
    LAYER_SOCKS,
    LAYER_TCP,
    LAYER_DNS,
    LAYER_FS,
    LAYER_EXEC
};

/* Any string but `subject` may be NULL. None holds credentials or a query string. */
struct record {
    enum record_layer layer;
    struct verdict verdict;
    const char *subject; /* a URL, host:port, name, absolute path or command line */
    const char *value;   /* for verdict_suggest, if it isn't the subject */
    const char *action;  /* "CONNECT", "GET", "open", "rename" */
    const char *host;
    uint16_t port;
    unsigned status; /* the HTTP status or SOCKS5 code that the client got */
    const char *address, *country;
    uint32_t asn;
    uint32_t pid;       /* inside the sandbox; 0 if unknown */
    const char *client; /* of `picket proxy` */
    const char *peer;   /* that client's address */
    bool report_only;   /* a denial that was not enforced */
    bool finished;      /* the next three are known */
    uint64_t bytes_sent, bytes_received, duration_ms;
};

const char *record_layer_name(enum record_layer layer);
/* What a grant would name. */
static inline const char *record_value(const struct record *record)
{
    return record->value ? record->value : record->subject;
}

/* With its strings, in one block for the caller to free. NULL if there is no memory. */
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
    /* Puts a VERDICT_ASK record to the user, and returns a handle, or NULL if nobody can be asked.
     * `answer` is called once, later, from the loop, unless the question is withdrawn first. */
    void *(*ask)(void *context, const struct record *record, sink_answer *answer, void *argument);
    void (*withdraw)(void *context, void *question);
    /* As verdict_suggest, but knowing the run: which policy file it uses, and where it is. */
    void (*suggest)(void *context, const struct record *record, struct buffer *out);
    void *context;
    bool strict;        /* a fallback is an error */
    bool debug;         /* NOTE_DEBUG is wanted */
    bool wants_allowed; /* what was allowed is wanted too */
    bool watch_reads;   /* denied reads are wanted, whatever they cost to see */
};

/* Drops what the sink doesn't want. */
void sink_record(const struct sink *sink, const struct record *record);
/* The remedy for a denial, which may be nothing. */
void sink_suggest(const struct sink *sink, const struct record *record, struct buffer *out);
void sink_debug(const struct sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);
void sink_warn(const struct sink *sink, const char *format, ...) PRINTF_LIKE(2, 3);
void sink_warn_each(const struct sink *sink, const struct rule_list *warnings);
/* Says in one line what is not enforced, and why: a warning, or under `strict` an error. */
bool sink_fallback(const struct sink *sink, struct error *error, const char *format, ...)
    PRINTF_LIKE(3, 4) MUST_USE;
