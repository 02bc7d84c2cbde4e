#include "cli/report/suspects.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "cli/grant_flags.h"
#include "policy/env_rules.h"
#include "policy/fs/fs_rules.h"
#include "policy/fs/git_config.h"
#include "policy/query.h"
#include "policy/suggest.h"
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_WORDS 64
#define FILE_MAX_BYTES ((size_t)256 << 10)
#define SHORTEST_NAME 3
#define GIT_FATAL_STATUS 128
#define SCRIPT_BREAKS " \t\n;&|()<>`"
#define WORD_BREAKS SCRIPT_BREAKS "'\""

/* What well-known programs read without being told to. */
static const struct {
    const char *program, *variables, *file;
} habits[] = {
    {"npm", NULL, "package.json"},
    {"npm", NULL, ".npmrc"},
    {"npm", NULL, "~/.npmrc"},
    {"npx", NULL, ".npmrc"},
    {"npx", NULL, "~/.npmrc"},
    {"pnpm", NULL, "package.json"},
    {"pnpm", NULL, ".npmrc"},
    {"pnpm", NULL, "~/.npmrc"},
    {"yarn", NULL, "package.json"},
    {"yarn", NULL, ".npmrc"},
    {"yarn", NULL, ".yarnrc.yml"},
    {"make", NULL, "Makefile"},
    {"mvn", NULL, "~/.m2/settings.xml"},
    {"gh", "GH_TOKEN"},
    {"gh", "GITHUB_TOKEN"},
    {"glab", "GITLAB_TOKEN"},
    {"aws", "AWS_*"},
    {"az", "AZURE_*"},
    {"psql", "PGPASSWORD"},
    {"mysql", "MYSQL_PWD"},
    {"twine", "TWINE_*"},
    {"vault", "VAULT_TOKEN"},
    {"claude", "ANTHROPIC_API_KEY"},
    {"codex", "OPENAI_API_KEY"},
};

struct search {
    struct denial_counts *counts;
    const struct ruleset *ruleset;
    struct env_rules variables;
    struct strvec words; /* the first of the command line, with a script split into its own */
    size_t arguments_seen;
};

static void split_words(const char *const *command, struct strvec *words)
{
    for (; *command; command++) {
        for (const char *at = *command;
             words->count < MAX_WORDS && *(at += strspn(at, WORD_BREAKS));) {
            size_t length = strcspn(at, WORD_BREAKS);
            strvec_add_n(words, at, length);
            at += length;
        }
    }
}

static bool has_word(const struct search *search, const char *name)
{
    for (size_t i = 0; i < search->words.count; i++)
        if (text_equal(path_base(search->words.items[i]), name))
            return true;
    return false;
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '_';
}

/* An assignment, as in `NAME=x make`, doesn't count. */
static bool mentions(const char *text, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = text; (at = strstr(at, name)); at += length)
        if ((at == text || !is_name_character(at[-1])) && !is_name_character(at[length]) &&
            at[length] != '=')
            return true;
    return false;
}

static void suspect_variable(struct search *search, const char *name, const char *why)
{
    struct record record = {.verdict = env_check(&search->variables, name), .subject = name};
    struct error error;
    if (record.verdict.grant && env_name_valid(name, &error))
        denial_counts_add_suspect(search->counts, search->ruleset, &record, why);
}

/* Suspects each hidden variable that `text` mentions or, without a text, that `glob` matches. */
static void suspect_variables(struct search *search, const char *text, const char *glob,
                              const char *source)
{
    char why[PATH_MAX];
    text_format(why, sizeof why, "%s %s it", source, text ? "mentions" : "reads");
    for (const char *const *entry = search->ruleset->context.environment; *entry; entry++) {
        AUTO_FREE char *name = strndup(*entry, strcspn(*entry, "="));
        if (name && strlen(name) >= SHORTEST_NAME &&
            (text ? mentions(text, name) : fnmatch(glob, name, 0) == 0))
            suspect_variable(search, name, why);
    }
}

/* Whether a name, as the command would spell it, is that of a regular file of the host. */
static bool find_file(const struct search *search, const char *name, char path[PATH_MAX])
{
    const struct context *context = &search->ruleset->context;
    struct stat status;
    struct error error;
    return context_expand_from(context, grant_flags_folder(context), name, path, &error) &&
           stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
}

/* Reads a small regular file that the command could read too. */
static bool read_text(const struct search *search, const char *name, struct buffer *text)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    struct error error;
    return find_file(search, name, path) &&
           fs_check(search->ruleset->filesystem, FS_READ, path, resolved).outcome ==
               VERDICT_ALLOW &&
           file_read(resolved, FILE_MAX_BYTES, text, &error);
}

static void search_file(struct search *search, const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    if (read_text(search, name, &text))
        suspect_variables(search, buffer_text(&text), NULL, name);
}

static void search_variables(struct search *search)
{
    for (size_t i = 0; i < search->words.count; i++) {
        suspect_variables(search, search->words.items[i], NULL, "the command line");
        search_file(search, search->words.items[i]);
    }
    for (size_t i = 0; i < COUNT_OF(habits); i++) {
        if (!has_word(search, habits[i].program))
            continue;
        if (habits[i].file)
            search_file(search, habits[i].file);
        else
            suspect_variables(search, NULL, habits[i].variables, habits[i].program);
    }
}

/* Returns whether there is such a file, and the command can't see it. */
static bool suspect_file(struct search *search, const char *name, const char *why)
{
    const struct fs_rules *rules = search->ruleset->filesystem;
    char path[PATH_MAX], resolved[PATH_MAX];
    if (!find_file(search, name, path))
        return false;
    struct record record = {.verdict = fs_check(rules, FS_READ, path, resolved),
                            .subject = resolved};
    if (verdict_allows(&record.verdict) && path_within(resolved, "/tmp") &&
        fs_is_sandbox_private(rules, resolved))
        record.verdict = (struct verdict){
            .kind = KIND_READ, .reason = "the sandbox has a /tmp of its own", .grant = GRANT_READ};
    if (verdict_allows(&record.verdict))
        return false;
    denial_counts_add_suspect(search->counts, search->ruleset, &record, why);
    return true;
}

/* An argument may also be a flag with its value, as in --env-file=.env. */
static void suspect_argument(struct search *search, const char *argument)
{
    const char *value = *argument == '-' ? strchr(argument, '=') : NULL;
    if (search->arguments_seen++ < MAX_WORDS && !text_starts(argument, "--exclude") &&
        !text_starts(argument, "--ignore"))
        suspect_file(search, value ? value + 1 : argument, "the command line names it");
}

/* Quoted text is one argument, and the target of a `>` is not read. */
static void search_script(struct search *search, const char *at)
{
    while (search->arguments_seen < MAX_WORDS) {
        size_t gap = strspn(at, SCRIPT_BREAKS);
        bool is_output = memchr(at, '>', gap) != NULL;
        at += gap;
        if (!*at)
            return;
        const char *quote = *at == '"' ? "\"" : *at == '\'' ? "'" : "";
        at += strlen(quote);
        size_t length = strcspn(at, *quote ? quote : WORD_BREAKS);
        AUTO_FREE char *argument = is_output ? NULL : strndup(at, length);
        if (argument)
            suspect_argument(search, argument);
        at += length + (*quote && at[length]);
    }
}

/* As in `sh -c`, `bash -lc` and `node -e`. */
static bool takes_script(const char *flag)
{
    return text_equal(flag, "-e") || (flag[0] == '-' && flag[1] != '-' && text_ends(flag, "c"));
}

/* A name inside a longer argument, such as a commit message, is no reason to lift a deny. */
static void search_files(struct search *search, const char *const *command)
{
    for (size_t i = 0; command[i]; i++)
        if (i && takes_script(command[i - 1]))
            search_script(search, command[i]);
        else
            suspect_argument(search, command[i]);
}

/* Returns whether there is such a socket. */
static bool suspect_socket(struct search *search, const char *path, const char *why)
{
    char resolved[PATH_MAX];
    struct stat status;
    if (!path || stat(path, &status) != 0 || !S_ISSOCK(status.st_mode) || !realpath(path, resolved))
        return false;
    struct record record = {.verdict = query_socket_verdict(search->ruleset, resolved),
                            .subject = resolved};
    if (!verdict_allows(&record.verdict))
        denial_counts_add_suspect(search->counts, search->ruleset, &record, why);
    return true;
}

static bool has_ssh_url(const char *text)
{
    return strstr(text, "git@") || strstr(text, "ssh://");
}

/* Also knows the form with no user, host:path, which goes with an alias in ~/.ssh/config. */
static bool has_ssh_remote(const char *config)
{
    for (const char *url = config; (url = strstr(url, "url = "));) {
        url += strcspn(url, ":/\n");
        if (*url == ':' && !text_starts(url, "://"))
            return true;
    }
    return has_ssh_url(config);
}

static bool git_uses_ssh(const struct search *search)
{
    AUTO_BUFFER struct buffer config = {0};
    char path[PATH_MAX];
    for (size_t i = 0; i < search->words.count; i++)
        if (has_ssh_url(search->words.items[i]))
            return true;
    return (has_word(search, "fetch") || has_word(search, "pull") || has_word(search, "push")) &&
           path_join(path, search->ruleset->filesystem->project, ".git/config") &&
           read_text(search, path, &config) && has_ssh_remote(buffer_text(&config));
}

static void suspect_key(struct search *search, const char *why)
{
    static const char *const keys[] = {"~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (suspect_file(search, keys[i], why))
            return;
}

/* Whether one of git's config files asks for SSH signatures. */
static bool signs_with_ssh(const struct search *search, const char *name)
{
    AUTO_BUFFER struct buffer text = {0};
    struct git_config config = {0};
    bool found = false;
    if (read_text(search, name, &text) && git_config_parse(text.data, text.size, &config))
        for (size_t i = 0; i < config.count; i++)
            found |= text_equal(config.entries[i].section, "gpg") &&
                     text_equal(config.entries[i].name, "format") &&
                     text_equal(config.entries[i].value, "ssh");
    git_config_free(&config);
    return found;
}

static void search_signing(struct search *search)
{
    char local[PATH_MAX];
    if (!has_word(search, "git") || !(has_word(search, "commit") || has_word(search, "tag")) ||
        search->ruleset->policy->ssh.allow_signing.on ||
        search->ruleset->policy->network.allow_unix_sockets.count)
        return;
    if (signs_with_ssh(search, "~/.gitconfig") || signs_with_ssh(search, "~/.config/git/config") ||
        (path_join(local, search->ruleset->filesystem->project, ".git/config") &&
         signs_with_ssh(search, local)))
        suspect_key(search, "git signs with it, which the gateway does under ssh.allowSigning");
}

/* The keys matter only where there is no agent to stand in for them. */
static void search_ssh(struct search *search)
{
    static const char *const clients[] = {"ssh", "ssh-add", "scp", "sftp"};
    const char *agent = context_variable(&search->ruleset->context, "SSH_AUTH_SOCK");
    bool uses_ssh = has_word(search, "git") && git_uses_ssh(search);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        uses_ssh |= has_word(search, clients[i]);
    if (!uses_ssh || policy_uses_gateway(search->ruleset->policy))
        return;
    if (suspect_socket(search, agent,
                       "ssh asks the agent for keys; careful: it logs in wherever you can, so on "
                       "Linux prefer ssh.mode \"gateway\""))
        suspect_variable(search, "SSH_AUTH_SOCK", "ssh finds the agent by it");
    else
        suspect_key(search, "ssh logs in with it");
}

static void search_sockets(struct search *search)
{
    const char *docker = context_variable(&search->ruleset->context, "DOCKER_HOST");
    if (has_word(search, "docker") && (!docker || text_starts(docker, "unix://")))
        suspect_socket(search, docker ? docker + strlen("unix://") : "/var/run/docker.sock",
                       "careful: Docker's socket gives root on the host");
    for (size_t i = 0; i < search->words.count; i++)
        suspect_socket(search, search->words.items[i], "the command line names it");
}

static bool find_program(const struct context *context, const char *word, char path[PATH_MAX])
{
    struct stat status;
    const char *list =
        strchr(word, '/') ? grant_flags_folder(context) : context_variable(context, "PATH");
    while (path_list_next_absolute(&list, word, path))
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return true;
    return false;
}

static void search_programs(struct search *search)
{
    char path[PATH_MAX], resolved[PATH_MAX];
    for (size_t i = 0; i < search->words.count; i++) {
        if (!find_program(&search->ruleset->context, search->words.items[i], path))
            continue;
        struct record record = {.verdict =
                                    fs_check(search->ruleset->filesystem, FS_READ, path, resolved),
                                .subject = resolved};
        if (!verdict_allows(&record.verdict))
            denial_counts_add_suspect(search->counts, search->ruleset, &record,
                                      "a program must be readable to run");
    }
}

static bool names_agent(const struct denial_counts *counts)
{
    for (size_t i = 0; i < counts->count; i++)
        if (text_equal(counts->items[i].value, SUGGEST_AGENT))
            return true;
    return false;
}

void suspects_add(struct denial_counts *counts, const struct ruleset *ruleset,
                  const char *const *command, int status)
{
    struct search search = {counts, ruleset};
    struct error error;
    bool explained = counts->heaviest > DENIAL_ROUTINE;
    split_words(command, &search.words);
    if (status == 126 || status == 127)
        search_programs(&search);
    if (env_rules_build(&search.variables, ruleset->policy, &ruleset->context, &error)) {
        if (names_agent(counts))
            suspect_variable(&search, "SSH_AUTH_SOCK", "ssh finds the agent by it");
        if (!explained) {
            if (status == GIT_FATAL_STATUS)
                search_signing(&search);
            search_ssh(&search);
            search_sockets(&search);
            search_files(&search, command);
            search_variables(&search);
        }
    }
    env_rules_free(&search.variables);
    strvec_free(&search.words);
}
