#include "launcher/init/broker/recording.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/text.h"
#include "launcher/history/linux/write_times.h"
#include "launcher/init/broker/authorize.h"
#include "launcher/init/broker/broker.h"
#include "launcher/init/broker/open_files.h"
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <unistd.h>

struct recorded_run {
    LIST_ENTRY(recorded_run) link;
    pid_t command; /* 0 outside a named sandbox */
    int leader;    /* the command's pidfd, or -1 */
    struct recorder *recorder;
    bool announced, warned;
};

/* Guarded by the broker's lock on names. */
struct recording {
    struct recorder_options options;
    pid_t (*command_of)(pid_t);
    LIST_HEAD(, recorded_run) runs;
    struct recorded_run *current; /* that of the last call, or NULL */
    atomic_bool has_runs;
    _Atomic uint64_t renewed_ms;
    uint64_t scanned_ms;
};

bool recording_start(struct broker *broker, struct cursor *plan, struct error *error)
{
    struct recording *recording = broker->recording = allocate(sizeof *recording, error);
    if (!recording)
        return false;
    recording->options.root = broker->host_root;
    recording->options.store = cursor_string(plan);
    recording->options.max_size = cursor_u64(plan);
    recording->options.keep_ns = cursor_u64(plan) * SECONDS_PER_DAY * NANOSECONDS;
    recording->options.excluded = fs_rules_decode(plan, error);
    recording->scanned_ms = clock_ms();
    return recording->options.excluded &&
           (recording->options.output = fs_rules_decode(plan, error)) != NULL;
}

void recording_split(struct broker *broker, pid_t (*command_of)(pid_t))
{
    if (broker->recording)
        broker->recording->command_of = command_of;
}

static void end_run(struct recording *recording, struct recorded_run *run)
{
    if (recording->current == run)
        recording->current = NULL;
    LIST_REMOVE(run, link);
    recorder_end(run->recorder, false);
    fd_close(&run->leader);
    free(run);
}

/* A leader outlives all that its command started. Its number may then be used again. */
static bool has_gone(const struct recorded_run *run)
{
    return run->leader >= 0 && poll(&(struct pollfd){run->leader, POLLIN}, 1, 0) == 1;
}

static void on_open_file(void *context, const char *path)
{
    const struct recording *recording = context;
    for (struct recorded_run *run = LIST_FIRST(&recording->runs); run; run = LIST_NEXT(run, link))
        recorder_note_open(run->recorder, path);
}

static void scan_if_due(struct recording *recording)
{
    uint64_t began = file_time_now();
    if (clock_ms() - recording->scanned_ms < WRITE_TIMES_SCAN_MS)
        return;
    bool whole = open_files_visit(on_open_file, recording);
    for (struct recorded_run *run = LIST_FIRST(&recording->runs); whole && run;
         run = LIST_NEXT(run, link))
        recorder_note_scan(run->recorder, began);
    recording->scanned_ms = clock_ms();
}

static void renew_if_due(struct recording *recording)
{
    uint64_t now = clock_ms();
    if (now - recording->renewed_ms < RECORDER_RENEW_MS / 2)
        return;
    recording->renewed_ms = now;
    for (struct recorded_run *run = LIST_FIRST(&recording->runs), *next; run; run = next) {
        next = LIST_NEXT(run, link);
        if (has_gone(run))
            end_run(recording, run);
        else
            recorder_renew(run->recorder);
    }
    recording->has_runs = !LIST_EMPTY(&recording->runs);
}

/* The main thread must not wait for a long copy. A busy broker renews the leases itself. */
int recording_tick(struct broker *broker)
{
    struct recording *recording = broker->recording;
    if (!recording || !recording->has_runs)
        return -1;
    if (pthread_rwlock_trywrlock(&broker->names) == 0) {
        renew_if_due(recording);
        scan_if_due(recording);
        pthread_rwlock_unlock(&broker->names);
    }
    return RECORDER_RENEW_MS / 2;
}

void recording_end(struct broker *broker)
{
    struct recording *recording = broker->recording;
    if (!recording || pthread_rwlock_wrlock(&broker->names) != 0)
        return;
    for (struct recorded_run *run = LIST_FIRST(&recording->runs), *next; run; run = next) {
        next = LIST_NEXT(run, link);
        end_run(recording, run);
    }
}

static int add_run(struct recording *recording, pid_t command)
{
    AUTO_FD int leader = command ? (int)syscall(SYS_pidfd_open, command, 0) : -1;
    struct recorded_run *run = command && leader < 0 ? NULL : calloc(1, sizeof *run);
    if (!run || !(run->recorder = recorder_new(&recording->options))) {
        int cause = errno;
        free(run);
        return cause;
    }
    run->command = command;
    run->leader = fd_take(&leader);
    LIST_INSERT_HEAD(&recording->runs, run, link);
    recording->current = run;
    recording->has_runs = true;
    broker_wake_main_thread();
    return 0;
}

/* Sets `current`. A process that belongs to no command is about to be killed. */
static int find_run(const struct notification *call)
{
    struct recording *recording = call->broker->recording;
    pid_t command = recording->command_of ? recording->command_of(call->thread) : 0;
    renew_if_due(recording);
    recording->current = NULL;
    if (recording->command_of && command <= 0)
        return EAGAIN;
    struct recorded_run *run = LIST_FIRST(&recording->runs);
    while (run && (run->command != command || has_gone(run)))
        run = LIST_NEXT(run, link);
    recording->current = run;
    return run ? 0 : add_run(recording, command);
}

static void announce_run(const struct notification *call, struct recorded_run *run)
{
    char folder[PATH_MAX];
    uint32_t id = recorder_run(run->recorder);
    if (!id || run->announced)
        return;
    struct saved_name name = journal_run_name(id);
    run->announced = true;
    text_format(folder, sizeof folder, "%s/%s", call->broker->recording->options.store, name.text);
    sink_record(call->broker->sink, &(struct record){.notice = NOTICE_RECORDED,
                                                     .subject = folder,
                                                     .pid = (uint32_t)call->thread});
}

/* The command may hide the failure, so the first one is also a warning. */
static int refuse_write(const struct notification *call, const char *path, int cause)
{
    struct recorded_run *run = call->broker->recording->current;
    bool full = cause == RECORDER_FULL;
    char reason[128] = "saving its earlier state would exceed history.maxSize";
    if (!full)
        text_format(reason, sizeof reason, "its earlier state can't be saved (%s)",
                    strerror(cause));
    struct verdict verdict = {
        .kind = KIND_WRITE,
        .rule = full ? "history.maxSize" : "history.enabled",
        .reason = reason,
        .advice = full ? "raise history.maxSize, or list the path in history.exclude"
                  : cause == ENOSPC || cause == EDQUOT
                      ? "make room in picket's state folder, or list the path in history.exclude"
                      : "list the path in history.exclude, or run without recording",
    };
    authorize_record(call, path, &verdict);
    if (run && !run->warned)
        sink_warn(call->broker->sink, "refused to change %s: %s; %s", path, reason, verdict.advice);
    if (run)
        run->warned = true;
    return full ? EDQUOT : cause;
}

static int conclude_saving(const struct notification *call, const char *path, int result)
{
    struct recorded_run *run = call->broker->recording->current;
    if (run)
        announce_run(call, run);
    return result == 0 ? 0 : recording_settle(call, refuse_write(call, path, result));
}

int recording_before(const struct notification *call, const struct target *target, int parent,
                     enum recorder_change change)
{
    struct recording *recording = call->broker->recording;
    if (!recording)
        return 0;
    int result = find_run(call);
    if (result == 0)
        result = recorder_before(recording->current->recorder,
                                 (struct recorder_place){target->path, parent}, change);
    return conclude_saving(call, target->path, result);
}

int recording_before_move(const struct notification *call, const struct target *from,
                          int from_parent, const struct target *to, int to_parent)
{
    struct recording *recording = call->broker->recording;
    if (!recording)
        return 0;
    enum recorder_move move = call->trap->operation == OP_LINK          ? RECORD_LINK
                              : (unsigned)call->flags & RENAME_EXCHANGE ? RECORD_EXCHANGE
                                                                        : RECORD_RENAME;
    int result = find_run(call);
    if (result == 0)
        result = recorder_before_move(recording->current->recorder,
                                      (struct recorder_place){from->path, from_parent},
                                      (struct recorder_place){to->path, to_parent}, move);
    return conclude_saving(call, to->path, result);
}

int recording_before_copy(const struct notification *call, const struct target *from,
                          int from_parent, const struct target *to, int to_parent,
                          enum recorder_change at_destination)
{
    int result = recording_before(call, from, from_parent, RECORD_REMOVAL);
    if (result == 0)
        result = recording_before(call, to, to_parent, at_destination);
    return result != 0 ? result : recording_before(call, to, to_parent, RECORD_ENTRY);
}

int recording_settle(const struct notification *call, int result)
{
    const struct recording *recording = call->broker->recording;
    if (recording && recording->current)
        recorder_take_back(recording->current->recorder);
    return result;
}
