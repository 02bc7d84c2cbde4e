/* The start of a push: the pkt-lines that name the refs to update, up to the flush before the pack.
 * They are the same over SSH and HTTPS, and in every version of git's protocol. The reader accepts
 * only the form that git sends, so that no server can find another ref in it. No I/O. */
#pragma once

#include "base/arena.h"
#include "policy/net/git_rules.h"
#include "proxy/wire/parse.h"

#define GIT_PUSH_MAX_BYTES ((size_t)8 << 20) /* some 60,000 refs */
#define GIT_FLUSH "0000"

struct git_update {
    const char *ref;
    bool deletes;
};

/* `{0}` is one that has yet to be read. It owns its strings. */
struct git_push {
    size_t size; /* of the lines that have been read */
    struct git_update *updates;
    size_t count;
    bool wants_report, wants_side_band;
    const char *problem; /* why it is refused, whatever its refs */
    struct arena arena;
};

void git_push_free(struct git_push *push);
/* Reads on from `size`. `in` is all that the client has sent so far. */
enum parse_status git_push_parse(struct git_push *push, struct cursor in) MUST_USE;

/* Checks each update in the repository of `action`. Returns the first denial, with its update in
 * `action`, or else the verdict on the last. After a denial, `report` has the answer that makes git
 * show every ref as rejected, each with its reason. It is empty if git would not read one. */
struct verdict git_push_check(const struct git_push *push, const struct git_rules *rules,
                              struct git_action *action, struct buffer *report);
