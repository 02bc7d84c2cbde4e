/* The init's side of the command judge (judge.h). The init trusts the judge to decide on execs, and
 * with nothing else. A judge that dies or breaks the protocol is not replaced: the user is warned
 * once, and nothing more is allowed. The link lasts as long as the init, and is thread-safe. */
#pragma once

#include "launcher/init/exec/judge_protocol.h"
#include <sys/types.h>

#define JUDGE_NAME "sandbox-judge"

enum judgement {
    JUDGEMENT_DENIED,
    JUDGEMENT_ALLOWED,
    JUDGEMENT_NO_MEMORY,
    JUDGEMENT_LOST,      /* there is no judge any more */
    JUDGEMENT_DISMISSED, /* likewise, because the sandbox is ending */
};

/* It starts as zeros, and may be used for one request after another. */
struct judge_reply {
    struct judge_denial denial; /* after JUDGEMENT_DENIED; points into `bytes` */
    struct buffer bytes;
};

void judge_reply_free(struct judge_reply *reply);
#define AUTO_JUDGE_REPLY __attribute__((cleanup(judge_reply_free)))

/* The link takes over the channel. The sink must last. */
struct judge_link *judge_link_new(pid_t judge, int channel, const struct sink *sink,
                                  struct error *error);
enum judgement judge_link_ask(struct judge_link *link, const struct command_context *context,
                              const struct command_exec *exec, struct judge_reply *reply);

/* For these two, the link may be NULL. */
bool judge_link_is_process(const struct judge_link *link, pid_t pid);
/* Call this before killing every process, so that the judge's death is not reported. */
void judge_link_dismiss(struct judge_link *link);
