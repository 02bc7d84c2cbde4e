#include "policy/exec/ssh/ssh_keys.h"

#include "base/path.h"
#include "base/text.h"
#include "policy/exec/shell/shell_script.h"
#include "policy/exec/ssh/ssh_config.h"
#include "policy/fs/fs_scan.h"
#include "policy/fs/fs_set.h"
#include <pwd.h>
#include <string.h>
#include <sys/stat.h>

#define FIELD "protected"
#define KEYS "SSH keys, in gateway mode"
#define SETTINGS "ssh's configuration, in gateway mode"
#define PUBLIC_FILES ".ssh/{*.pub,known_hosts*,allowed_signers}"
#define CONNECTION_HASH "????????????????????????????????????????" /* what %C stands for */

/* Where desktops and password managers put their agents. */
#define AGENTS_IN_HOME "{.gnupg/S.gpg-agent.ssh,.1password/agent.sock,.bitwarden-ssh-agent.sock}"
#define AGENTS_IN_RUNTIME                                                                          \
    "{keyring/ssh,keyring/.ssh,gcr/ssh,gcr/.ssh,gnupg/S.gpg-agent.ssh,ssh-agent.socket,"           \
    "openssh_agent}"
#define AGENTS_IN_TMP "ssh-*/agent.*"

struct key_protection {
    struct fs_rules *rules;
    const struct context *context;
    char account_home[PATH_MAX]; /* ssh goes by this, and not by $HOME */
    struct error *error;
};

static bool add_deny(const struct key_protection *keys, enum fs_effect effect, const char *folder,
                     const char *pattern)
{
    char resolved[PATH_MAX];
    struct fs_rule model =
        fs_implied(effect, FS_RANK_ALWAYS, FIELD, effect == FS_DENY_READ ? KEYS : SETTINGS);
    path_resolve(folder, NULL, resolved);
    return fs_set_add_pattern(keys->rules, &model, resolved, pattern, keys->error);
}

static bool protect_ssh_folder(const struct key_protection *keys, const char *home)
{
    char resolved[PATH_MAX];
    struct fs_rule hidden = fs_implied(FS_DENY_READ, FS_RANK_SSH, FIELD, KEYS);
    struct fs_rule public = fs_implied(FS_EXCEPT_READ, FS_RANK_SSH, FIELD, KEYS);
    if (!*home)
        return true;
    path_resolve(home, NULL, resolved);
    /* The second pattern makes the scan find the targets of symlinks in the folder. */
    return fs_set_add_pattern(keys->rules, &hidden, resolved, "{.ssh,.ssh/*}", keys->error) &&
           fs_set_add_pattern(keys->rules, &public, resolved, PUBLIC_FILES, keys->error) &&
           add_deny(keys, FS_DENY_WRITE, home, "{.ssh,.ssh/*}");
}

static void add_literal(struct buffer *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++)
        buffer_printf(out, strchr("*?[]{}\\", text[i]) ? "\\%c" : "%c", text[i]);
}

/* Returns the length of the `${NAME}` or `$NAME` at `text`. */
static size_t add_variable(const struct key_protection *keys, const char *text, struct buffer *out)
{
    char name[128];
    bool braced = text[1] == '{';
    size_t length = strcspn(text + 1 + braced, braced ? "}" : "/");
    text_format(name, sizeof name, "%.*s", (int)length, text + 1 + braced);
    const char *value = context_variable(keys->context, name);
    /* ssh refuses the path if the variable isn't set. */
    if (!value)
        value = "/dev/unset";
    add_literal(out, value, strlen(value));
    return 1 + braced + length + (text[1 + braced + length] == '}');
}

/* Adds the home folder that a leading `~` or `~USER` stands for. Returns the rest of the path. */
static const char *add_home(const struct key_protection *keys, const char *path, struct buffer *out)
{
    struct passwd entry, *found = NULL;
    char name[256], storage[16384];
    size_t length = strcspn(path, "/");
    if (*path != '~')
        return path;
    if (length > 1 && (!text_format(name, sizeof name, "%.*s", (int)length - 1, path + 1) ||
                       getpwnam_r(name, &entry, storage, sizeof storage, &found) != 0 || !found))
        return path;
    const char *home = found ? found->pw_dir : keys->account_home;
    add_literal(out, home, strlen(home));
    return path + length;
}

/* Makes a glob of all that a path in ssh's configuration may stand for. The gateway runs ssh in the
 * home folder, so a relative path starts there. */
static void add_glob(const struct key_protection *keys, const char *path, struct buffer *glob)
{
    const char *home = keys->account_home;
    for (const char *at = add_home(keys, path, glob); *at;) {
        if (text_starts(at, "${") || (*at == '$' && at == path)) {
            at += add_variable(keys, at, glob);
        } else if (*at == '%' && at[1]) {
            if (at[1] == 'd')
                add_literal(glob, home, strlen(home));
            else
                buffer_add_text(glob, at[1] == '%' ? "%" : at[1] == 'C' ? CONNECTION_HASH : "?*");
            at += 2;
        } else {
            add_literal(glob, at++, 1);
        }
    }
}

static bool protect_setting(const struct key_protection *keys, enum fs_effect effect,
                            const char *path)
{
    AUTO_BUFFER struct buffer glob = {0};
    const char *home = keys->account_home;
    if (!*path || text_equal(path, "none") || text_equal(path, "SSH_AUTH_SOCK"))
        return true;
    add_glob(keys, path, &glob);
    if (glob.failed)
        return fail_memory(keys->error);
    bool is_device =
        text_starts(buffer_text(&glob), "/dev/") && !text_starts(glob.data, "/dev/shm/");
    return !glob.size || is_device || add_deny(keys, effect, *home ? home : "/", glob.data);
}

/* Whether a path without tokens names a regular file now. */
static bool is_file(const struct key_protection *keys, const char *path)
{
    AUTO_BUFFER struct buffer glob = {0};
    AUTO_BUFFER struct buffer plain = {0};
    char whole[PATH_MAX];
    struct stat status;
    add_glob(keys, path, &glob);
    for (const char *at = buffer_text(&glob); *at; at++)
        buffer_add_char(&plain, *(at += *at == '\\' && at[1]));
    return glob.failed || plain.failed ||
           (path_join(whole, keys->account_home, buffer_text(&plain)) &&
            stat(whole, &status) == 0 && S_ISREG(status.st_mode));
}

/* Given a public key, ssh signs through the agent. The private one usually lies beside it. */
static bool protect_key(const struct key_protection *keys, const char *path)
{
    char private[PATH_MAX];
    if (!text_ends(path, ".pub"))
        return protect_setting(keys, FS_DENY_READ, path);
    text_format(private, sizeof private, "%.*s", (int)(strlen(path) - strlen(".pub")), path);
    return protect_setting(keys, FS_DENY_WRITE, path) &&
           (!is_file(keys, private) || protect_setting(keys, FS_DENY_READ, private));
}

/* Protects the program, if its path is given; the gateway keeps writable folders off ssh's PATH.
 * Any later file may be a script, or after -i a key. A folder may be the project, and stays. */
static bool protect_command(const struct key_protection *keys, const char *command)
{
    AUTO_SHELL_SCRIPT struct shell_script script = {0};
    shell_script_read(&script, command);
    shell_script_unwrap(&script);
    bool ok = !(script.traits & SHELL_TOO_LARGE) ||
              fail(keys->error, "a command in ssh's configuration is too large to be checked");
    for (size_t i = 0; ok && i < script.count; i++) {
        const struct shell_word *words = script.commands[i].words;
        bool is_ssh = text_equal(path_base(words->text), "ssh");
        for (size_t j = 0; ok && j < script.commands[i].count; j++) {
            const char *word = words[j].text;
            if (is_ssh && j && text_equal(words[j - 1].text, "-i"))
                ok = protect_key(keys, word);
            else if (j ? is_file(keys, word) : strchr(word, '/') != NULL)
                ok = protect_setting(keys, FS_DENY_WRITE, word);
        }
    }
    return ok;
}

static bool protect_line(const struct key_protection *keys, const struct ssh_line *line)
{
    bool ok = line->keyword != SSH_PROXY_COMMAND || protect_command(keys, line->words[0]);
    bool is_secret = line->keyword == SSH_KEY_PATH || line->keyword == SSH_CONTROL_PATH;
    for (size_t i = 0; ok && i < line->count; i++) {
        const char *word = line->words[i];
        if (is_secret)
            ok = protect_key(keys, word);
        else if (line->keyword == SSH_TRUSTED_PATH && strchr(word, '/'))
            ok = protect_setting(keys, FS_DENY_WRITE, word);
        else if (line->keyword == SSH_MATCH && i && text_ends(line->words[i - 1], "exec"))
            ok = protect_command(keys, word);
    }
    return ok;
}

static bool protect_configuration(const struct key_protection *keys)
{
    const char *home = *keys->context->home ? keys->context->home : keys->account_home;
    AUTO_SSH_CONFIG struct ssh_config config = {"/", home, .with_control_path = true};
    char path[PATH_MAX];
    if (*keys->account_home && path_join(path, keys->account_home, ".ssh/config"))
        ssh_config_add_file(&config, path, false);
    ssh_config_add_file(&config, SSH_SYSTEM_CONFIG, true);
    if (config.problem)
        return fail(keys->error,
                    "the SSH gateway can't tell which keys to hide: %s; fix that, or set ssh.mode "
                    "to \"direct\"",
                    config.problem);
    bool ok = (!config.includes.failed || fail_memory(keys->error)) &&
              add_deny(keys, FS_DENY_WRITE, "/", SSH_SYSTEM_FOLDER);
    for (size_t i = 0; ok && i < config.includes.count; i++)
        ok = add_deny(keys, FS_DENY_WRITE, "/", config.includes.items[i]);
    for (size_t i = 0; ok && i < config.count; i++)
        ok = protect_line(keys, &config.lines[i]);
    return ok;
}

static bool hide_agents(const struct key_protection *keys, bool any_socket_allowed)
{
    const char *runtime = context_variable(keys->context, "XDG_RUNTIME_DIR");
    if (context_variable(keys->context, "SSH_AUTH_SOCK") &&
        !protect_setting(keys, FS_DENY_READ, "${SSH_AUTH_SOCK}"))
        return false;
    return !any_socket_allowed ||
           ((!*keys->account_home ||
             add_deny(keys, FS_DENY_READ, keys->account_home, AGENTS_IN_HOME)) &&
            (!runtime || *runtime != '/' ||
             add_deny(keys, FS_DENY_READ, runtime, AGENTS_IN_RUNTIME)) &&
            add_deny(keys, FS_DENY_READ, "/tmp", AGENTS_IN_TMP));
}

bool ssh_keys_protect(struct fs_rules *rules, const struct policy *policy,
                      const struct context *context, struct error *error)
{
    struct key_protection keys = {rules, context, .error = error};
    struct fs_scan links = {.effects = 1U << FS_DENY_READ | 1U << FS_DENY_WRITE, .shallow = true};
    context_account_home(keys.account_home);
    return protect_ssh_folder(&keys, keys.account_home) &&
           (text_equal(keys.account_home, context->home) ||
            protect_ssh_folder(&keys, context->home)) &&
           protect_configuration(&keys) &&
           hide_agents(&keys, policy->network.allow_unix_sockets.count ||
                                  policy->network.allow_all_unix_sockets.on) &&
           fs_set_sort(rules, error) && fs_scan(rules, &links, error);
}
