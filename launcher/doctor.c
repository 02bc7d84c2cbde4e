#include "launcher/doctor.h"

#include "base/strvec.h"
#include "base/text.h"
#include "launcher/run.h"
#include "policy/packages/archive_library.h"
#include "proxy/http2/library.h"
#include "proxy/tls/tls.h"
#include <event2/event.h>
#include <signal.h>
#include <string.h>
#include <sys/utsname.h>

#define ROW_FORMAT "%-20s %-29s %-12s %s\n"

struct survey {
    bool blocked; /* a step that every run needs has failed */
    struct buffer remedies;
};

static bool try_openssl(void *unused, struct error *found)
{
    (void)unused;
    const char *version = tls_version(found);
    if (version)
        error_set(found, "%s", version);
    return version != NULL;
}

static bool try_nghttp2(void *unused, struct error *found)
{
    (void)unused;
    AUTO_FREE struct nghttp2 *api = http2_library_load(found);
    return api != NULL;
}

static bool try_archive(void *unused, struct error *found)
{
    struct archive_api api;
    (void)unused;
    return archive_library_load(&api, found);
}

/* These are loaded on first use, so picket starts without them. */
static const struct doctor_step libraries[] = {
    {"OpenSSL", "TLS and proxy passwords", try_openssl, false, false,
     "Without it, picket can't enforce secrets or rules on requests and packages, or use an\n"
     "https:// parent proxy, and `picket proxy` can't serve TLS or check passwords."},
    {"libnghttp2", "secrets and request rules", try_nghttp2, false, false,
     "Without it, picket refuses a run that needs secrets or rules on requests and packages."},
    {"libarchive", "updating the malware list", try_archive, false, false,
     "Without it, `picket packages update` can't read a zip archive."},
};

/* The trial runs a command that does nothing, under a policy that exercises every mechanism. It
 * writes, resolves and connects to nothing. The folder is small, as a fallback scans it. */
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

/* Adds to `warnings` each fallback that the run needed. */
static bool selftest_run(struct strvec *warnings, struct error *error)
{
    const struct policy_request request = {
        .settings = "/dev/null", .grants = grants, .grant_count = COUNT_OF(grants)};
    struct context context;
    if (!context_init(&context, NULL, NULL, error))
        return false;
    context.state[0] = '\0'; /* or the run would make the history's folder */
    struct ruleset *ruleset = ruleset_load(&request, &context, error);
    bool ran = ruleset && run_under(ruleset, warnings, error);
    ruleset_free(ruleset);
    return ran;
}

static bool try_run(void *remedies, struct error *found)
{
    AUTO_STRVEC struct strvec warnings = {0};
    if (!selftest_run(&warnings, found))
        return false;
    for (size_t i = 0; i < warnings.count; i++)
        text_add_line(remedies, i ? "  " : "\nThe trial run warned:\n  ", warnings.items[i]);
    error_set(found, "%s", warnings.count ? "with warnings" : "with no fallback");
    return true;
}

static void add_indented(struct buffer *out, const char *text)
{
    while (*text) {
        AUTO_FREE char *line = strndup(text, strcspn(text, "\n"));
        text_add_line(out, "  ", line ? line : "");
        text += strcspn(text, "\n");
        text += *text != '\0';
    }
}

static void take_step(struct survey *survey, const struct doctor_step *step, void *context,
                      struct buffer *out)
{
    struct error found = {.text = ""};
    const char *status = "ok";
    if (step->builds_on_earlier && survey->blocked) {
        status = "skipped";
    } else if (!step->attempt(context, &found)) {
        status = step->required ? "FAILED" : "unavailable";
        survey->blocked |= step->required;
        buffer_printf(&survey->remedies, "\n%s:\n", step->name);
        add_indented(&survey->remedies, found.text);
        add_indented(&survey->remedies, step->remedy ? step->remedy : "");
    }
    AUTO_BUFFER struct buffer detail = {0};
    found.text[strcspn(found.text, "\n")] = '\0';
    text_add_printable(&detail, found.text);
    buffer_printf(out, ROW_FORMAT, step->name, step->purpose, status,
                  detail.size ? detail.data : "-");
}

bool doctor_run(const char *platform, const struct doctor_step *steps, size_t count, void *context,
                struct buffer *out)
{
    /* The steps need the status of their children, and the caller may have left this ignored. */
    (void)signal(SIGCHLD, SIG_DFL);
    static const struct doctor_step trial = {"Trial run", "every run", try_run, true, true};
    struct survey survey = {0};
    struct utsname system;
    if (uname(&system) == 0)
        buffer_printf(out, "%s Sandbox Features (kernel %s, %s)\n\n", platform, system.release,
                      system.machine);
    buffer_printf(out, ROW_FORMAT, "Capability", "Required For", "Status", "Details");
    for (size_t i = 0; i < count; i++)
        take_step(&survey, &steps[i], context, out);
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        take_step(&survey, &libraries[i], NULL, out);
    take_step(&survey, &trial, &survey.remedies, out);
    buffer_add_text(out, buffer_text(&survey.remedies));
    buffer_printf(out, "\npicket %s run here.\n", survey.blocked ? "can't" : "can");
    buffer_free(&survey.remedies);
    return !survey.blocked;
}
