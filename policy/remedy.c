#include "policy/remedy.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/fs/fs_rules.h"
#include "policy/load/discover.h"
#include "policy/project.h"
#include "policy/sensitive.h"
#include <string.h>
#include <sys/stat.h>

#define MOST_PLACES_SHOWN 6

/* Paths in records have their links resolved, and the home folder may be one. */
static void real_folder(const char *folder, char out[PATH_MAX])
{
    if (!realpath(folder, out))
        text_copy(out, PATH_MAX, folder);
}

/* What follows the folder in the path: "" or "/more". NULL if it lies elsewhere. */
static const char *rest_within(const char *path, const char *folder)
{
    char real[PATH_MAX];
    if (!folder[0] || text_equal(folder, "/"))
        return NULL;
    real_folder(folder, real);
    return path_within(path, real) && real[1] ? path + strlen(real) : NULL;
}

static bool holds(const char *path, const char *folder)
{
    char real[PATH_MAX];
    real_folder(folder, real);
    return folder[0] && path_within(real, path);
}

static bool holds_home(const struct place *place, const char *path)
{
    return !path[1] || holds(path, place->home);
}

/* A folder that many programs share, or that holds keys or programs, is too much to give for the
 * sake of one file in it. */
static bool is_shared(const struct place *place, const char *folder)
{
    static const char *const in_home[] = {
        "/.config", "/.local", "/.local/share", "/.local/state", "/.local/bin", "/bin", "/Library"};
    const char *rest = rest_within(folder, place->home);
    for (size_t i = 0; i < COUNT_OF(in_home); i++)
        if (text_equal(rest, in_home[i]))
            return true;
    bool top = !strchr(folder + 1, '/') && !text_equal(folder, place->cwd);
    return top || holds_home(place, folder) || holds(folder, place->config_home) ||
           sensitive_at(place, folder, FS_WRITE, false);
}

/* The value of a refused sibling of a granted file is that file's path and a star. */
static bool names_siblings(const struct record *record)
{
    return record->value && !text_equal(record->value, record->subject) &&
           text_ends(record->value, "*");
}

/* Whether the call changes a folder's list of names. A grant of the one name would rarely do: the
 * name is often random, and a file is saved by way of a sibling. */
static bool needs_folder(const struct record *record)
{
    static const char *const changes[] = {"rename", "unlink", "rmdir", "link", "symlink"};
    struct stat status;
    if (record->verdict.kind != KIND_WRITE || record->verdict.pattern || names_siblings(record) ||
        text_equal(record->action, "mkdir"))
        return false;
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        if (text_equal(record->action, changes[i]))
            return true;
    return lstat(record_value(record), &status) != 0;
}

bool remedy_path(const struct plan *plan, const struct record *record, char out[PATH_MAX])
{
    char folder[PATH_MAX];
    const char *path = record_value(record);
    if (path[0] != '/' || !text_copy(out, PATH_MAX, path) || !text_copy(folder, PATH_MAX, path))
        return false;
    if (needs_folder(record) && path_up(folder) && !is_shared(&plan->place, folder))
        text_copy(out, PATH_MAX, folder);
    return !holds_home(&plan->place, out);
}

static void add_literal(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (*text == '\\')
            buffer_add_text(out, "\\\\");
        else
            buffer_printf(out, strchr("*?[{", *text) ? "[%c]" : "%c", *text);
    }
}

void remedy_spell_path(const struct place *place, const char *path, struct buffer *out)
{
    const char *here = holds_home(place, place->cwd) ? NULL : rest_within(path, place->cwd);
    const char *in_home = rest_within(path, place->home);
    if (here && *here && !strchr("~-$ ", here[1])) {
        add_literal(out, here + 1);
        return;
    }
    buffer_add_text(out, here ? "." : in_home ? "~" : "");
    add_literal(out, here ? here : in_home ? in_home : path);
}

/* A command that had to be escaped for the terminal would no longer be the one that is meant, and
 * shells disagree on a backslash in quotes.
 */
static bool is_printable(const char *text)
{
    AUTO_BUFFER struct buffer shown = {0};
    text_add_printable(&shown, text);
    return text_equal(buffer_text(&shown), text) && !strchr(text, '\\');
}

static bool is_protected(const struct verdict *verdict)
{
    return text_equal(verdict->rule, "protected");
}

/* Where there is no file to store it in, a flag can add a grant, but no exception. */
static bool can_be_granted(const struct plan *plan, const struct verdict *verdict)
{
    return verdict->grant != GRANT_NONE && !verdict_allows(verdict) && !is_protected(verdict) &&
           (!verdict->pattern || remedy_can_store(plan));
}

static void add_path_value(const struct plan *plan, const struct record *record, struct buffer *out)
{
    char path[PATH_MAX];
    struct stat status;
    if (!remedy_path(plan, record, path) || !is_printable(path))
        return;
    bool siblings = names_siblings(record);
    bool folder = text_equal(record->action, "mkdir") || !text_equal(path, record_value(record));
    if (siblings)
        path[strlen(path) - 1] = '\0';
    remedy_spell_path(&plan->place, path, out);
    if (siblings)
        buffer_add_char(out, '*');
    else if (folder && lstat(path, &status) != 0)
        buffer_add_text(out, "/**"); /* has the folder made before the run */
}

void remedy_value(const struct plan *plan, const struct record *record, struct buffer *out)
{
    enum verdict_grant grant = record->verdict.grant;
    if (!can_be_granted(plan, &record->verdict))
        return;
    if (grant == GRANT_READ || grant == GRANT_WRITE)
        add_path_value(plan, record, out);
    else if (grant == GRANT_LOCAL && record->port)
        buffer_printf(out, "%u", record->port);
    else if (is_printable(record_value(record)))
        buffer_add_text(out, record_value(record));
}

const struct policy_source *remedy_source(const struct plan *plan)
{
    for (size_t i = plan->policy->source_count; i-- > 0;)
        if (plan->policy->sources[i].kind != SOURCE_MANAGED)
            return &plan->policy->sources[i];
    return NULL;
}

struct policy_request remedy_request(const struct plan *plan)
{
    const struct policy_source *source = remedy_source(plan);
    if (source && source->kind == SOURCE_TEMPLATE)
        return (struct policy_request){.template_name = source->name};
    if (!source || source->kind != SOURCE_SETTINGS)
        return (struct policy_request){0};
    /* A file that names no parent can have got one only from --template. */
    bool on_template = source > plan->policy->sources && source[-1].kind == SOURCE_TEMPLATE &&
                       !strstr(source->text, "\"extends\"");
    return (struct policy_request){source->name, on_template ? source[-1].name : NULL};
}

bool remedy_can_store(const struct plan *plan)
{
    char folder[PATH_MAX];
    struct stat status;
    struct error error;
    const char *settings = remedy_request(plan).settings;
    if (settings)
        return stat(settings, &status) == 0 && S_ISREG(status.st_mode) &&
               !project_is_global(&plan->place, settings);
    return discover_project(&plan->place, folder) ? !project_is_global(&plan->place, folder)
                                                  : project_folder(&plan->place, folder, &error);
}

static void add_flag(struct buffer *out, const char *flag, const char *value)
{
    if (!value)
        return;
    buffer_printf(out, "%s ", flag);
    text_add_shell(out, value);
    buffer_add_char(out, ' ');
}

void remedy_command(const struct plan *plan, enum verdict_grant grant, const char *value,
                    struct buffer *out)
{
    struct policy_request request = remedy_request(plan);
    const char *here = request.settings ? rest_within(request.settings, plan->place.cwd) : NULL;
    if (!remedy_can_store(plan)) {
        buffer_printf(out, "run picket with --allow-%s ", verdict_grant_name(grant));
    } else {
        buffer_add_text(out, "picket allow ");
        add_flag(out, "-s", here && *here ? here + 1 : request.settings);
        add_flag(out, "-t", request.template_name);
        buffer_printf(out, "%s %s", verdict_grant_name(grant), *value == '-' ? "-- " : "");
    }
    text_add_shell(out, value);
}

const char *remedy_advice(const struct verdict *verdict)
{
    if (verdict_allows(verdict))
        return NULL;
    if (verdict->advice)
        return verdict->advice;
    if (is_protected(verdict))
        return "change it from outside the sandbox, or list it in filesystem.exceptWrite by hand";
    return verdict->grant && verdict->pattern ? "edit the policy by hand" : NULL;
}

void remedy_suggest(const struct plan *plan, const struct record *record, struct buffer *out)
{
    AUTO_BUFFER struct buffer value = {0};
    const char *advice = remedy_advice(&record->verdict);
    remedy_value(plan, record, &value);
    out->failed |= value.failed;
    if (value.size)
        remedy_command(plan, record->verdict.grant, value.data, out);
    else if (advice)
        buffer_add_text(out, advice);
}

void remedy_show_path(const struct place *place, const char *path, struct buffer *out)
{
    const char *in_home = rest_within(path, place->home);
    buffer_add_text(out, in_home ? "~" : "");
    text_add_printable(out, in_home ? in_home : path);
}

void remedy_describe_writable(const struct plan *plan, struct buffer *out)
{
    AUTO_STRVEC struct strvec places = {0};
    fs_writable_places(plan->filesystem, &places);
    out->failed |= places.failed;
    buffer_add_text(out, "Writing is allowed in ");
    for (size_t i = 0; i < places.count && i < MOST_PLACES_SHOWN; i++) {
        buffer_add_text(out, i ? ", " : "");
        remedy_show_path(&plan->place, places.items[i], out);
    }
    if (places.count > MOST_PLACES_SHOWN)
        buffer_printf(out, ", %zu more places", places.count - MOST_PLACES_SHOWN);
    buffer_add_text(out, places.count ? " and $TMPDIR." : "$TMPDIR alone.");
}
