/* Chooses the policy file, locks it, opens a draft of it, and saves the result. */
#include "policy/tools/allow.h"

#include "base/fd.h"
#include "base/json/jsonc_edit.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/load/discover.h"
#include "policy/project.h"
#include "policy/tools/allow_edit.h"
#include "policy/tools/draft_trust.h"
#include "policy/tools/grant_value.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>

#define LOCK_TRIES 1000
#define LOCK_PAUSE_MS 10

static bool choose_named(struct allow_edit *edit)
{
    char *path = edit->result->path;
    if (!context_expand(edit->context, edit->request->policy.settings, path, edit->error))
        return false;
    path_clean(path);
    if (!discover_exists(path))
        return fail(edit->error, "settings file not found: %s", path);
    return !project_is_global(edit->context, path) ||
           fail(edit->error, "%s governs all of your projects; edit it by hand", path);
}

/* The policy in force is the one to edit, unless it lies above the repository. */
static bool choose_file(struct allow_edit *edit)
{
    char *path = edit->result->path, root[PATH_MAX], git[PATH_MAX];
    if (edit->request->policy.settings)
        return choose_named(edit);
    if (!project_folder(edit->context, root, edit->error))
        return false;
    bool in_git = path_join(git, root, ".git") && discover_exists(git);
    if (discover_project(edit->context->cwd, path) && !project_is_global(edit->context, path) &&
        (!in_git || path_within(path, root)))
        return project_check_link(path, edit->error);
    /* Another edit may have made one meanwhile. */
    if (discover_in(root, path))
        return project_is_global(edit->context, path)
                   ? fail(edit->error, "%s leads to your own policy; edit it by hand", path)
                   : project_check_link(path, edit->error);
    return path_join(path, root, POLICY_NAME) || fail(edit->error, "the path is too long");
}

/* A new file replaces the policy that governed this folder, so it extends that policy. */
static bool add_parent(const struct allow_edit *edit, struct buffer *out)
{
    char path[PATH_MAX], folder[PATH_MAX];
    const char *name = edit->request->policy.template_name;
    if (name)
        return grant_add_templates(out, name, edit->error);
    if (!discover_project(edit->context->cwd, path)) {
        text_add_json(out, "@base");
        return true;
    }
    buffer_add_char(out, '"');
    text_copy(folder, sizeof folder, edit->folder);
    while (!path_within(path, folder) && path_up(folder))
        buffer_add_text(out, "../");
    buffer_printf(out, "%s\"", path_base(path));
    return true;
}

static bool open_draft(struct allow_edit *edit)
{
    AUTO_BUFFER struct buffer parent = {0};
    AUTO_BUFFER struct buffer text = {0};
    const char *path = edit->result->path;
    struct stat status;
    edit->result->created = !discover_exists(path);
    if (!edit->result->created) {
        if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
            return fail(edit->error, "can't edit %s: it is not a regular file", path);
        return discover_check_owner(path, &status, edit->error) &&
               jsonc_read(&edit->draft, path, edit->error);
    }
    if (!add_parent(edit, &parent))
        return false;
    buffer_printf(&text, "{\n  \"extends\": %s\n}\n", buffer_text(&parent));
    return text.failed || parent.failed
               ? fail_memory(edit->error)
               : jsonc_parse(&edit->draft, path, text.data, text.size, edit->error);
}

static const char *remedy_for_drops(const struct allow_edit *edit)
{
    if (edit->result->created && edit->request->policy.template_name)
        return "to keep them, leave out -t; to drop them, run this on a terminal";
    if (edit->result->created)
        return "read the enclosing policy and run `picket trust`, or run this on a terminal";
    return "to keep them, add \"extends\": \"@base\" to it; to drop them, run `picket trust`";
}

static struct draft current_draft(const struct allow_edit *edit)
{
    return (struct draft){edit->context, edit->result->path, buffer_text(&edit->draft.text)};
}

static bool edit_file(struct allow_edit *edit)
{
    AUTO_BUFFER struct buffer bytes = {0};
    AUTO_DRAFT_TRUST struct draft_trust trust = {0};
    if (!open_draft(edit) || !allow_load_draft(edit))
        return false;
    bool named = edit->result->created && edit->request->policy.template_name;
    if (!draft_trust_review(&trust, current_draft(edit), named, edit->error))
        return false;
    for (size_t i = 0; i < edit->request->value_count; i++)
        if (!allow_add_value(edit, edit->request->values[i]))
            return false;
    if (!edit->result->changed)
        return true;
    if (edit->set_workspace)
        allow_report(edit, "Set workspace to ", "\"project\"",
                     ", so that relative paths start at the project's root", "");
    jsonc_encode(&edit->draft, &bytes);
    if (!draft_trust_confirm(&trust, edit->request->confirm, remedy_for_drops(edit), edit->error) ||
        !project_save(edit->result->path, &bytes, edit->error))
        return false;
    draft_trust_record(&trust, current_draft(edit), true, &edit->result->report);
    return true;
}

/* Two concurrent edits would lose one of them. A sandbox can hold this lock too, so the wait is
 * bounded. On a filesystem without locks, the edit goes ahead. */
static bool lock_folder(int fd, const char *folder, struct error *error)
{
    for (int tries = 0; flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK; tries++) {
        if (tries == LOCK_TRIES)
            return fail(error, "another program holds a lock on %s; try again", folder);
        poll(NULL, 0, LOCK_PAUSE_MS);
    }
    return true;
}

bool allow_store(const struct context *context, const struct allow_request *request,
                 struct allow_result *result, struct error *error)
{
    struct allow_edit edit = {context, request, result, .error = error};
    *result = (struct allow_result){0};
    if (!choose_file(&edit))
        return false;
    text_copy(edit.folder, sizeof edit.folder, result->path);
    path_up(edit.folder);
    AUTO_FD int lock = open(edit.folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool stored = lock_folder(lock, edit.folder, error) && edit_file(&edit);
    result->changed &= stored;
    result->created &= result->changed;
    ruleset_free(edit.ruleset);
    jsonc_free(&edit.draft);
    return stored;
}
