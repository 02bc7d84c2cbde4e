/* Where runs leave questions for `picket approve`, and find the answers: a folder in picket's
 * state. An answer is a file and not a message on a socket, because no sandbox can write there,
 * whatever sockets its policy or its kernel lets it reach. Whoever is still there holds a write
 * lock, so a crash leaves nothing that misleads. */
#pragma once

#include "cli/ask/choice.h"
#include "policy/audit/record_text.h"
#include "policy/core/context.h"
#include "policy/net/host.h"

struct approval_spool {
    char folder[PATH_MAX];
};

/* Makes the folder if it is missing. */
bool approval_spool_open(struct approval_spool *spool, const struct context *context,
                         struct error *error) MUST_USE;

/* A question as its run holds it. `fd` is -1 if none is posted. */
struct posting {
    int fd;
    char name[AUDIT_SESSION_SIZE];
};

bool approval_spool_is_attended(const struct approval_spool *spool);
bool approval_spool_post(const struct approval_spool *spool, const struct endpoint *target,
                         const char *cwd, struct posting *posting, struct error *error) MUST_USE;
enum choice approval_spool_collect(const struct approval_spool *spool,
                                   const struct posting *posting);
void approval_spool_take_down(const struct approval_spool *spool, struct posting *posting);

/* A question as `picket approve` finds it. */
struct notice {
    char name[AUDIT_SESSION_SIZE];
    struct endpoint target;
    char cwd[PATH_MAX];
    uint32_t pid;
};

/* Returns a descriptor to keep open while attending, or -1. */
int approval_spool_attend(const struct approval_spool *spool, struct error *error);
/* Finds a question that has no answer yet, and clears away those of runs that have died. */
bool approval_spool_next(const struct approval_spool *spool, struct notice *notice);
bool approval_spool_is_waiting(const struct approval_spool *spool, const struct notice *notice);
bool approval_spool_answer(const struct approval_spool *spool, const struct notice *notice,
                           enum choice choice, struct error *error) MUST_USE;
