#include "cli/agents/switches.h"

#include "base/file.h"
#include "base/json/jsonc.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/agents/claude_rules.h"
#include "cli/agents/hook_command.h"
#include "policy/fs/agent_files.h"
#include <stdlib.h>

/* Returns the root of a settings file, or NULL if it is missing or broken. */
static const struct jsonc_node *read_root(struct jsonc *document, const char *path)
{
    struct error ignored;
    return jsonc_read(document, path, &ignored) ? document->root : NULL;
}

static bool is_false(const struct jsonc_node *node)
{
    return node && node->type == JSONC_BOOLEAN && !jsonc_is_true(node);
}

/* The path of a file that lies beside the user's own hook. */
static bool beside_default(const struct context *context, const char *agent, const char *name,
                           char out[PATH_MAX])
{
    return agent_files_default(context, agent, out) && path_up(out) && path_join(out, out, name);
}

static bool check_claude(const struct context *context, struct error *error)
{
    AUTO_STRVEC struct strvec files = {0};
    claude_rules_managed_files(&files);
    size_t managed = files.count;
    agent_files_with_hooks(context, "claude", NULL, &files);
    for (size_t i = 0; i < files.count; i++) {
        AUTO_JSONC struct jsonc document = {0};
        const struct jsonc_node *root = read_root(&document, files.items[i]);
        if (jsonc_is_true(jsonc_member(root, "disableAllHooks")))
            return fail(error, "%s sets disableAllHooks; remove that", files.items[i]);
        if (i < managed && jsonc_is_true(jsonc_member(root, "allowManagedHooksOnly")))
            return fail(error, "%s sets allowManagedHooksOnly; ask your administrator for the hook",
                        files.items[i]);
    }
    return !files.failed || fail_memory(error);
}

/* Codex records a trusted hook in a table whose name starts with the hook's file and event. Whether
 * the recorded hash is still that of the entry is known only to Codex. */
static bool check_codex(const struct context *context, const char *file, struct error *error)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer key = {0};
    char path[PATH_MAX];
    buffer_printf(&key, "%s:pre_tool_use:", path_base(file));
    if (beside_default(context, "codex", "config.toml", path) &&
        file_read(path, JSONC_MAX_BYTES, &text, error) &&
        strstr(buffer_text(&text), buffer_text(&key)))
        return true;
    return fail(error, "Codex skips it until you trust it; start Codex and review it in /hooks");
}

/* Among the entries of trustedFolders.json that cover the folder, the longest decides. */
static bool gemini_trusts_folder(const struct context *context)
{
    AUTO_JSONC struct jsonc document = {0};
    char path[PATH_MAX];
    if (!beside_default(context, "gemini", "trustedFolders.json", path))
        return false;
    const char *moved = context_variable(context, "GEMINI_CLI_TRUSTED_FOLDERS_PATH");
    const struct jsonc_node *root = read_root(&document, moved ? moved : path), *best = NULL;
    for (const struct jsonc_node *entry = root ? root->first : NULL; entry; entry = entry->next) {
        if (!entry->key || !realpath(entry->key, path))
            continue;
        if (text_equal(entry->text, "TRUST_PARENT"))
            path_up(path);
        if (path_within(context->cwd, path) && (!best || strlen(entry->key) > strlen(best->key)))
            best = entry;
    }
    return best && best->text && text_starts(best->text, "TRUST_");
}

static bool check_gemini(const struct context *context, struct error *error)
{
    AUTO_STRVEC struct strvec files = {0};
    bool needs_trust = true;
    strvec_add_each(&files, "/etc/gemini-cli/settings.json",
                    "/Library/Application Support/GeminiCli/settings.json");
    agent_files_with_hooks(context, "gemini", NULL, &files);
    for (size_t i = 0; i < files.count; i++) {
        AUTO_JSONC struct jsonc document = {0};
        const struct jsonc_node *root = read_root(&document, files.items[i]);
        const struct jsonc_node *config = jsonc_member(root, "hooksConfig");
        const struct jsonc_node *names = jsonc_member(config, "disabled");
        const struct jsonc_node *trust =
            jsonc_member(jsonc_member(root, "security"), "folderTrust");
        bool disabled = is_false(jsonc_member(config, "enabled"));
        for (const struct jsonc_node *name = names ? names->first : NULL; name; name = name->next)
            disabled |= hook_command_is_ours(&agents[AGENT_GEMINI], jsonc_string(name));
        if (disabled)
            return fail(error, "hooksConfig in %s switches it off; remove that", files.items[i]);
        /* A project can't waive the trust that its own settings need. */
        if (is_false(jsonc_member(trust, "enabled")) &&
            (!path_within(files.items[i], context->cwd) || text_equal(context->cwd, context->home)))
            needs_trust = false;
    }
    if (files.failed)
        return fail_memory(error);
    const char *forced = context_variable(context, "GEMINI_CLI_TRUST_WORKSPACE");
    if (text_equal(forced, "true") ||
        (!text_equal(forced, "false") && (!needs_trust || gemini_trusts_folder(context))))
        return true;
    return fail(error,
                "Gemini CLI calls no hook in a folder that it doesn't trust; start it in %s "
                "and trust the folder",
                context->cwd);
}

bool switches_check(const struct agent *agent, const struct context *context, const char *file,
                    struct error *error)
{
    if (agent == &agents[AGENT_CLAUDE])
        return check_claude(context, error);
    if (agent == &agents[AGENT_CODEX])
        return check_codex(context, file, error);
    return agent != &agents[AGENT_GEMINI] || check_gemini(context, error);
}
