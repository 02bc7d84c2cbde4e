#include "launcher/selftest.h"

#include "launcher/run.h"
#include <event2/event.h>

/* The run writes, resolves and connects to nothing. The folder is small, as a fallback scans it. */
static const struct policy_grant grants[] = {
    {"network.allowedDomains", "trial.test", "doctor"},
    {"filesystem.allowWrite", "/run/lock", "doctor"},
    {"filesystem.denyWrite", "/run/lock/picket-trial.*", "doctor"},
    {"audit.level", "off", "doctor"},
};

static void on_note(void *context, enum note_level level, const char *text)
{
    if (level == NOTE_WARNING)
        strvec_add(context, text);
}

static bool run_under(const struct ruleset *ruleset, struct strvec *warnings, struct error *error)
{
    const struct run_options options = {.arguments = (const char *[]){"/bin/sh", "-c", ":", NULL}};
    const struct sink sink = {.note = on_note, .context = warnings};
    struct run_result result;
    struct event_base *base = run_new_loop(error);
    if (!base)
        return false;
    bool ran = run_command(base, ruleset, &options, &sink, &result, error);
    event_base_free(base);
    return ran && (result.status == 0 || fail(error, "/bin/sh exited with %d", result.status));
}

bool selftest_run(struct strvec *warnings, struct error *error)
{
    const struct policy_request request = {
        .settings = "/dev/null", .grants = grants, .grant_count = COUNT_OF(grants)};
    struct context context;
    if (!context_init(&context, NULL, NULL, error))
        return false;
    struct ruleset *ruleset = ruleset_load(&request, &context, error);
    bool ran = ruleset && run_under(ruleset, warnings, error);
    ruleset_free(ruleset);
    return ran;
}
