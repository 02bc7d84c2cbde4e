/* A folder in picket's state, where runs post questions and `picket approve` posts answers. An
 * answer is a file instead of a message on a socket, because no sandbox can write to that folder,
 * whichever sockets its policy or its kernel lets it reach.
 *
 * A run holds a write lock on its question, and the approver holds one on a lock file. An unlocked
 * file was left by a process that died, and is ignored. */
#pragma once

#include "cli/ask/choice.h"
#include "cli/ask/question.h"
#include "policy/audit/record_text.h"
#include "policy/core/context.h"

struct approval_spool {
    char folder[PATH_MAX];
};

/* Makes the folder if it is missing. */
bool approval_spool_open(struct approval_spool *spool, const struct context *context,
                         struct error *error) MUST_USE;

/* The run's side of a question. `fd` is -1 if none is posted. */
struct posted_question {
    int fd;
    char name[AUDIT_SESSION_SIZE];
};

bool approval_spool_has_approver(const struct approval_spool *spool);
bool approval_spool_post(const struct approval_spool *spool, const struct question *question,
                         const char *cwd, struct posted_question *posted, struct error *error)
    MUST_USE;
enum choice approval_spool_collect(const struct approval_spool *spool,
                                   const struct posted_question *posted);
void approval_spool_withdraw(const struct approval_spool *spool, struct posted_question *posted);

/* The approver's side of a question. */
struct pending_question {
    char name[AUDIT_SESSION_SIZE];
    struct question asked;
    char cwd[PATH_MAX];
    uint32_t pid;
};

/* Makes this process the only approver. Returns the descriptor that holds the lock, or -1. */
int approval_spool_lock_approver(const struct approval_spool *spool, struct error *error);
/* Finds an unanswered question, and removes those of runs that have died. */
bool approval_spool_next(const struct approval_spool *spool, struct pending_question *question);
bool approval_spool_is_waiting(const struct approval_spool *spool,
                               const struct pending_question *question);
bool approval_spool_answer(const struct approval_spool *spool,
                           const struct pending_question *question, enum choice choice,
                           struct error *error) MUST_USE;
