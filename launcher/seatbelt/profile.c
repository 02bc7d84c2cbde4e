#include "launcher/seatbelt/profile.h"

#include "base/text.h"
#include "launcher/seatbelt/gaps.h"
#include "launcher/seatbelt/sections.h"
#include "launcher/seatbelt/syntax.h"

/* More rules could not fit in a profile, and writing one only to find that out would be slow. */
#define MOST_RULES 4000
#define EXAMPLE_PORT 49152
#define TOO_LARGE "; name folders or globs instead of many single paths"

bool seatbelt_write(const struct seatbelt_profile *profile, struct buffer *out, struct error *error)
{
    AUTO_BUFFER struct buffer text = {.limit = SEATBELT_MAX_PROFILE};
    if (profile->rules->count > MOST_RULES)
        return fail(
            error, "the filesystem rules come to %zu paths, and on macOS the limit is %d" TOO_LARGE,
            profile->rules->count, MOST_RULES);
    buffer_add_text(&text, "(version 1)\n(deny default (with message ");
    sbpl_add_string(&text, profile->tag);
    buffer_add_text(&text, "))\n");
    seatbelt_add_system(profile, &text);
    seatbelt_add_network(profile, &text);
    seatbelt_add_files(profile, &text);
    if (text.failed)
        return fail(error, "the policy doesn't fit in a Seatbelt profile of %zu KiB" TOO_LARGE,
                    SEATBELT_MAX_PROFILE >> 10);
    buffer_add(out, text.data, text.size);
    return !(out->failed || profile->scratch.failed || profile->terminals.failed ||
             profile->programs.failed) ||
           fail_memory(error);
}

static void add_comment(void *context, enum note_level level, const char *text)
{
    text_add_line(context, level == NOTE_WARNING ? "; Warning: " : "; Note: ", text);
}

bool seatbelt_preview(const struct ruleset *ruleset, struct buffer *out, struct error *error)
{
    const struct sink sink = {.note = add_comment, .context = out, .debug = true};
    struct port_plan port_plan;
    struct ruleset on_macos = *ruleset;
    on_macos.filesystem = fs_rules_build_for_macos(ruleset->policy, &ruleset->context, error);
    if (!on_macos.filesystem)
        return false;
    struct seatbelt_profile profile = {&on_macos, on_macos.filesystem, &port_plan,
                                       "picket.example"};
    buffer_add_text(
        out, "; A run has its own tag, temporary folder and proxy port in place of these.\n");
    strvec_add(&profile.scratch, "/private/var/folders/example");
    bool ok = port_plan_make(&port_plan, ruleset, &(struct bridge_options){0}, &sink, error) &&
              seatbelt_tell_gaps(&on_macos, NULL, &sink, error);
    port_plan.http_port = port_plan.http_port ? port_plan.http_port : EXAMPLE_PORT;
    port_plan.socks_port = port_plan.socks_port ? port_plan.socks_port : port_plan.http_port;
    ok = ok && seatbelt_write(&profile, out, error);
    port_plan_free(&port_plan);
    strvec_free(&profile.scratch);
    fs_rules_free(on_macos.filesystem);
    return ok;
}
