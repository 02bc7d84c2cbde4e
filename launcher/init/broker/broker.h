/* Answers the calls that the filter traps.
 *
 * Every mount of the host's is read-only to the command. For a write that the rules allow, the
 * broker makes the call itself, through a descriptor of the host's root, and hands back the result.
 * It acts on its own copy of the path, resolved once and then opened without following a symlink,
 * so nothing that the caller changes meanwhile can redirect it (TOCTOU). A call that it passes back
 * to the kernel is still subject to the read-only mounts and Landlock. */
#pragma once

#include "launcher/init/broker/created_files.h"
#include "launcher/init/broker/gitlink_review.h"
#include "launcher/init/broker/tracer.h"
#include "launcher/init/broker/waiting_opens.h"
#include "launcher/init/protocol/lockdown_plan.h"
#include "policy/core/record.h"
#include <semaphore.h>
#include <stdatomic.h>

struct broker {
    unsigned flags; /* of enum lockdown_flag */
    int listener;
    int host_root; /* or -1 */
    int snapshot;  /* policy/snapshot.h */
    const struct fs_rules *rules;
    struct exec_checker *exec; /* NULL if no rule is checked at exec */
    struct judge_link *judge;  /* likewise */
    const struct sink *sink;
    struct created_files created;
    struct new_checkouts checkouts;
    /* Renames and links take this exclusively, so no path changes its meaning during a call. */
    pthread_rwlock_t names;
    struct move_watch *moves; /* the folders being checked for a rename; guarded by `names` */
    atomic_uint threads;
    atomic_uint receiving, resting; /* those of them that wait for a call, and for `wanted` */
    sem_t wanted;
    struct tracer tracer;
    struct waiting_opens waiting;
    struct questions *questions; /* NULL without --ask */
    struct recording *recording; /* NULL without history */
};

void broker_init(struct broker *broker, const struct sink *sink);
/* The caller has filled in the members up to `sink`. The broker lasts as long as the init. */
bool broker_start(struct broker *broker, struct error *error) MUST_USE;
/* The init's main thread calls this after each SIGCHLD, and again within the milliseconds that it
 * returns, unless that is -1. */
int broker_tick(struct broker *broker);
/* Handles and answers a call that was put aside, as if it had just come. Hold no lock. */
void broker_serve_again(struct notification call);
/* Makes the main thread call broker_tick. */
void broker_wake_main_thread(void);
