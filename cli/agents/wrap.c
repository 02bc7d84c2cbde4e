#include "cli/agents/wrap.h"

#include "base/digest.h"
#include "base/text.h"
#include "cli/agents/hook_command.h"
#include "launcher/control_socket.h"
#include <stdlib.h>

/* Where ripgrep isn't installed, Claude Code's shell has a function that runs the copy built into
 * Claude Code. The shell in the sandbox doesn't inherit it. */
#define CLAUDES_RG                                                                                 \
    "rg() { (exec -a rg \"$(type -P rg || echo \"$CLAUDE_CODE_EXECPATH\")\" \"$@\"); }; "

/* The flags that a call of picket has, besides -c. */
enum wrap_flag {
    WITH_POLICY = 1,
    WITH_WORKSPACE = 2,
    WITH_CONVERSATION = 4,
    WITH_ALL = 7,
};

/* Returns the agent's own name for the conversation, or NULL if the event has none. */
static const char *conversation_of(const struct tool_call *call)
{
    const char *id = jsonc_string(jsonc_member(call->event.root, "conversation_id"));
    if (!id)
        id = jsonc_string(jsonc_member(call->event.root, "session_id"));
    return id && *id ? id : NULL;
}

/* Whether the shell may start anywhere but in the project. */
static bool may_start_elsewhere(const struct wrapping *wrapping)
{
    const struct tool_call *call = wrapping->call;
    char cwd[PATH_MAX];
    return call->agent->hides_workdir || tool_call_text(call, wrapping->tool->extra) ||
           !realpath(call->cwd, cwd) || !text_equal(cwd, call->context.cwd);
}

static void add_call(const struct wrapping *wrapping, const char *program, unsigned flags,
                     const char *script, struct buffer *out)
{
    const char *conversation = conversation_of(wrapping->call);
    char digest[DIGEST_SIZE];
    text_add_shell(out, program);
    if (flags & WITH_POLICY)
        hook_command_add_policy(wrapping->choice, out);
    if (wrapping->ruleset->untrusted)
        buffer_add_text(out, " --trusted-only");
    if (flags & WITH_WORKSPACE) {
        buffer_add_text(out, " --workspace ");
        text_add_shell(out, wrapping->ruleset->context.cwd);
    }
    if (flags & WITH_CONVERSATION && conversation) {
        digest_text(conversation, digest);
        buffer_printf(out, " --conversation %s-%.12s", wrapping->call->agent->name, digest);
    }
    buffer_add_text(out, " -c ");
    text_add_shell(out, script);
}

const char *wrap_script_within(const struct wrapping *wrapping, const struct shell_command *command,
                               const char *text)
{
    const char *inner = command->words[command->count - 1].text;
    for (unsigned flags = 0; flags <= WITH_ALL; flags++) {
        AUTO_BUFFER struct buffer ours = {0};
        add_call(wrapping, command->words[0].text, flags, inner, &ours);
        if (text_equal(buffer_text(&ours), text))
            return inner;
    }
    return NULL;
}

static bool runs_any(const struct shell_script *script, const char *names)
{
    for (size_t i = 0; i < script->count; i++)
        if (agent_names_hold(names, script->commands[i].words[0].text))
            return true;
    return false;
}

/* A script that succeeds leaves its last folder in the sandbox's own /dev/shm. A second call
 * fetches that, and the agent's shell goes there if the host has it too. The agent's shell runs
 * nothing but picket and cd, so none of the agent's own permission rules is set off. */
static void add_keeping_folder(const struct wrapping *wrapping, unsigned flags, const char *script,
                               struct buffer *out)
{
    AUTO_BUFFER struct buffer noting = {0};
    AUTO_BUFFER struct buffer fetching = {0};
    const char *program = wrapping->ruleset->context.program;
    char digest[DIGEST_SIZE];
    digest_text(script, digest);
    buffer_add_text(&noting, "eval ");
    text_add_shell(&noting, script);
    buffer_printf(&noting, " && { pwd >/dev/shm/cwd-%.12s; true; }", digest);
    buffer_printf(&fetching, "f=/dev/shm/cwd-%.12s; [ -s $f ] && echo \"$(<$f)\" && : >$f || pwd",
                  digest);
    add_call(wrapping, program, flags, buffer_text(&noting), out);
    buffer_add_text(out, " && { cd -- \"$(");
    add_call(wrapping, program, flags, buffer_text(&fetching), out);
    buffer_add_text(out, ")\" 2>/dev/null || true; }");
    out->failed |= noting.failed || fetching.failed;
}

void wrap_add_command(const struct wrapping *wrapping, const char *text,
                      const struct shell_script *script, struct buffer *out)
{
    AUTO_BUFFER struct buffer inner = {0};
    const struct tool_call *call = wrapping->call;
    unsigned flags = may_start_elsewhere(wrapping) ? WITH_ALL : WITH_POLICY | WITH_CONVERSATION;
    if (call->agent == &agents[AGENT_CLAUDE] && conversation_of(call) && runs_any(script, "rg"))
        buffer_add_text(&inner, CLAUDES_RG);
    buffer_add_text(&inner, text);
    if (call->agent->keeps_cwd && conversation_of(call) && control_socket_is_supported() &&
        runs_any(script, "cd|pushd|popd"))
        add_keeping_folder(wrapping, flags, buffer_text(&inner), out);
    else
        add_call(wrapping, wrapping->ruleset->context.program, flags, buffer_text(&inner), out);
    out->failed |= inner.failed;
}
