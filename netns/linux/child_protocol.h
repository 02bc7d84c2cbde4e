/* What picket and the proxy's process say to each other.
 *
 * The child parses whatever the command and its servers send, so the parent treats it as hostile.
 * It is a program of its own, and so has no copy of the parent's memory or environment. The parent
 * sends it commands, and never waits for it to take one. The child may ask for only what `enum
 * child_request` lists. Some requests have a reply, for which it waits on a second channel, so that
 * no command can come between. The child ends when the first channel closes. */
#pragma once

#include "base/strvec.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"

#define CHILD_NAME "picket-net"
#define CHILD_CHANNEL 0 /* the descriptor at which the child finds the first channel */
#define CHILD_HEARTBEAT_MS 1000
#define CHILD_MAX_QUESTIONS 16384

enum child_command {
    CHILD_CHANNELS,  /* the first message: the descriptors of the replies' channel and the init's */
    CHILD_PART,      /* bytes that go in front of the next command's, which may so have any size */
    CHILD_MAKE_CA,   /* first of all, if TLS is terminated: the CA's hosts, as a strvec */
    CHILD_TERMINATE, /* after that, and before CHILD_START: roots as a blob, a secret_set */
    CHILD_START,     /* a child_start, then rules; the child opens what they need and is confined */
    CHILD_RULES,     /* rules that replace the last */
    CHILD_LISTEN,    /* nothing; as bridge_look_for_servers */
    CHILD_ANSWER,    /* a question's number as u64, and whether it is allowed as u8 */
    CHILD_FLUSH,     /* the flush_limits, as two u64; sent again if they change */
    CHILD_SECRET,    /* a secret's name and its new value, as strings */
    CHILD_COMMAND_COUNT
};

enum child_request {
    REQUEST_READY,       /* the proxy's HTTP and SOCKS5 ports, as u16 */
    REQUEST_FAILED,      /* why the network can't be set up, as a string */
    REQUEST_RECORD,      /* a record */
    REQUEST_NOTE,        /* a note_level as u8, and a string */
    REQUEST_ASK,         /* a number as u64, and a record. Reply: whether it was asked, as u8 */
    REQUEST_WITHDRAW,    /* that number */
    REQUEST_SUGGEST,     /* a record. Reply: how to allow it, as a string */
    REQUEST_NAME,        /* a socket's inode as u32. Reply: its program's name, or "" */
    REQUEST_HEARTBEAT,   /* nothing; a flush is still going on */
    REQUEST_FLUSHED,     /* whether all was delivered, as u8 */
    REQUEST_CERTIFICATE, /* that of the run's CA, as a string of PEM; before REQUEST_READY */
    REQUEST_COUNT
};

struct child_start {
    struct sink sink; /* only its flags cross */
    bool can_ask;
    struct strvec ports; /* as in bridge_options */
    bool ports_on_host;
    const char *password; /* that the proxy's clients must give, or "" */
};

void child_start_encode(const struct child_start *start, struct buffer *out);
/* The password points into the cursor's bytes. The caller frees the ports, also after a failure. */
bool child_start_decode(struct child_start *start, struct cursor *in) MUST_USE;

/* The part of a ruleset that the child gets: the sections network, packages and ssh, the
 * folders that they need, and the variables that name parent proxies. */
struct child_rules {
    struct ruleset ruleset; /* with no rules on paths or commands */
    struct policy policy;
    struct strvec variables;
    struct buffer bytes; /* into which the rest points */
    struct child_rules *earlier;
};

void child_rules_encode(const struct ruleset *ruleset, struct buffer *out);
/* Reads the rest of `in`. The caller frees the result. */
struct child_rules *child_rules_decode(struct cursor in, struct error *error);
/* Frees the earlier ones too. */
void child_rules_free(struct child_rules *rules);
