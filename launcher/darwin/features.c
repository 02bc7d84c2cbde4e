#include "launcher/features.h"

#include "launcher/darwin/host.h"
#include "launcher/darwin/log_watch.h"
#include "launcher/darwin/probe.h"
#include "launcher/doctor.h"
#include "launcher/run.h"
#include <event2/event.h>

const char features_platform[] = "macos";

static bool try_seatbelt(void *context, struct error *found)
{
    (void)context;
    if (!probe_profile("(version 1)(allow default)", found))
        return false;
    error_set(found, "%s", host_sandbox_exec);
    return true;
}

static bool try_log(void *context, struct error *found)
{
    (void)context;
    struct event_base *base = run_new_loop(found);
    if (!base)
        return false;
    struct log_watch *watch = log_watch_new(base, "picket.doctor", NULL, &(struct sink){0}, found);
    bool opened = watch != NULL;
    log_watch_free(watch);
    event_base_free(base);
    if (opened)
        error_set(found, "%s", host_log);
    return opened;
}

static const struct doctor_step steps[] = {
    {"Seatbelt", "every run", try_seatbelt, true},
    {"System log", "showing denied files", try_log, false, false,
     "Without it, -m shows only what the proxy denies."},
};

bool features_describe(struct buffer *out)
{
    return doctor_run("macOS", steps, COUNT_OF(steps), NULL, out);
}
