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
struct posted_question {
    int fd;
    char name[AUDIT_SESSION_SIZE];
};

bool approval_spool_has_approver(const struct approval_spool *spool);
bool approval_spool_post(const struct approval_spool *spool, const struct endpoint *target,
                         const char *cwd, struct posted_question *posted, struct error *error)
    MUST_USE;
enum choice approval_spool_collect(const struct approval_spool *spool,
                                   const struct posted_question *posted);
void approval_spool_withdraw(const struct approval_spool *spool, struct posted_question *posted);

/* A question as `picket approve` finds it. */
struct pending_question {
    char name[AUDIT_SESSION_SIZE];
    struct endpoint target;
    char cwd[PATH_MAX];
    uint32_t pid;
};

/* Returns a descriptor to keep open while attending, or -1. */
int approval_spool_lock_approver(const struct approval_spool *spool, struct error *error);
/* Finds a question that has no answer yet, and clears away those of runs that have died. */
bool approval_spool_next(const struct approval_spool *spool, struct pending_question *question);
bool approval_spool_is_waiting(const struct approval_spool *spool,
                               const struct pending_question *question);
bool approval_spool_answer(const struct approval_spool *spool,
                           const struct pending_question *question, enum choice choice,
                           struct error *error) MUST_USE;
