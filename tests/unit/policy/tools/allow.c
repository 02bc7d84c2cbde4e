/* Over random policies, a grant changes the verdicts that it names and no others. SEED in the
 * environment chooses other policies. */
#include "policy/tools/allow.h"
#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "policy/net/net_rules.h"
#include "policy/query.h"
#include "policy/tools/grant_value.h"
#include "tests/support/unit.h"
#include <fcntl.h>
#include <unistd.h>

#define ROUNDS 420

/* A subject that ends in a slash is a folder. */
static const char *const paths[] = {
    ".env",          "main.c",         ".git/",          ".git/index",      ".git/config",
    ".git/hooks/",   ".git/hooks/run", "data/",          "data/a",          "data/.env",
    "data/out/",     "data/out/b",     "data/out/k.pem", "data/out/.zshrc", "data/out/.env",
    "data/out/raw/", "data/out/raw/c",
};
static const char *const path_denies[] = {
    ".env", ".git", "**/.git", "data", "data/*", "**/.env", "**/*.pem", "data/out", "data/out/raw"};
static const char *const hosts[] = {"a.test",         "b.test",         "x.b.test",
                                    "localhost:8201", "localhost:8202", "localhost:8203",
                                    "169.254.1.1"};
static const char *const commands[] = {
    "git push",      "git push origin", "git push origin --force",
    "git push fork", "git reset",       "git reset --hard"};
static const char *const command_denies[] = {"git", "git push", "git push --force", "git reset",
                                             "git reset --hard"};

static const char *const variables[] = {"A_TOKEN", "a_token", "A_TOKEN_2",
                                        "B_TOKEN", "PLAIN",   "PATH"};
static const char *const variable_globs[] = {"*_TOKEN", "A_*", "A_TOKEN", "PLAIN"};
static const char *const sockets[] = {"run/a.sock", "run/a.sock2", "run/b.sock", "data/out/c.sock"};

static const struct pool {
    enum verdict_kind kind;
    const char *const *subjects;
    size_t count;
} pools[] = {
    {KIND_READ, paths, COUNT_OF(paths)},        {KIND_WRITE, paths, COUNT_OF(paths)},
    {KIND_URL, hosts, COUNT_OF(hosts)},         {KIND_COMMAND, commands, COUNT_OF(commands)},
    {KIND_ENV, variables, COUNT_OF(variables)}, {KIND_SOCKET, sockets, COUNT_OF(sockets)},
};

struct grant {
    enum verdict_grant kind;
    const char *value;
};

static struct context context;
static char project_file[PATH_MAX], parent_file[PATH_MAX];
static unsigned short random_state[3];
static struct buffer policies; /* of this round, for a failure's message */
/* Each deny by itself, and no deny at all. */
static struct ruleset *path_denied[COUNT_OF(path_denies)],
    *command_denied[COUNT_OF(command_denies)], *undenied;

static size_t below(size_t limit)
{
    return (size_t)nrand48(random_state) % limit;
}

static struct ruleset *load(struct policy_request request)
{
    struct error error;
    struct ruleset *ruleset = ruleset_load(&request, &context, &error);
    if (!ruleset)
        fail_msg("%s", error.text);
    return ruleset;
}

static bool allows(const struct ruleset *ruleset, enum verdict_kind kind, const char *subject)
{
    AUTO_QUERY_RESULT struct query_result result = {0};
    struct error error;
    assert_true(query_run(ruleset, &(struct query){kind, subject}, &result, &error));
    return verdict_allows(&result.verdict);
}

static void add_some(struct buffer *out, const char *key, const char *const *entries, size_t count,
                     size_t one_in)
{
    const char *quote = text_ends(key, "Ports") ? "" : "\"", *comma = "";
    buffer_printf(out, "\"%s\": [", key);
    for (size_t i = 0; i < count; i++) {
        if (below(one_in))
            continue;
        buffer_printf(out, "%s%s%s%s", comma, quote, entries[i], quote);
        comma = ", ";
    }
    buffer_add_text(out, "],");
}

static void save_random_policy(const char *path, const char *start)
{
    static const char *const switches[] = {"", "\"allowLocalOutbound\": false",
                                           "\"allowLocalOutbound\": true"};
    AUTO_BUFFER struct buffer text = {0};
    buffer_printf(&text, "{%s \"filesystem\": {", start);
    add_some(&text, "allowWrite", (const char *const[]){".", "data"}, 2, 2);
    add_some(&text, "denyRead", path_denies, COUNT_OF(path_denies), 9);
    add_some(&text, "denyWrite", path_denies, COUNT_OF(path_denies), 5);
    buffer_add_text(&text, "}, \"command\": {");
    add_some(&text, "deny", command_denies, COUNT_OF(command_denies), 4);
    buffer_add_text(&text, "}, \"env\": {");
    add_some(&text, "deny", variable_globs, COUNT_OF(variable_globs), 3);
    add_some(&text, "allow", variable_globs, COUNT_OF(variable_globs), 8);
    buffer_add_text(&text, "}, \"network\": {");
    add_some(&text, "allowUnixSockets", sockets, COUNT_OF(sockets), 6);
    add_some(&text, "allowedDomains", (const char *const[]){"*", "*.b.test"}, 2, 3);
    add_some(&text, "deniedDomains", hosts, 2, 5);
    add_some(&text, "allowLocalOutboundPorts", (const char *const[]){"8201", "8202"}, 2, 2);
    buffer_printf(&text, "%s}}\n", switches[below(COUNT_OF(switches))]);
    /* Not file_replace, whose fsync would take most of the test's time. */
    AUTO_FD int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    assert_true(fd >= 0 && fd_write_all(fd, text.data, text.size));
    assert_int_equal(ftruncate(fd, (off_t)text.size), 0);
    buffer_add_text(&policies, text.data);
}

static struct grant start_round(void)
{
    buffer_truncate(&policies, 0);
    save_random_policy(parent_file, "");
    save_random_policy(project_file, "\"extends\": \"./parent.json\",");
    switch (below(10)) {
    case 0:
        return (struct grant){GRANT_DOMAIN, hosts[below(3)]};
    case 1:
        return (struct grant){GRANT_LOCAL, below(2) ? "8201" : "8203"};
    case 2:
        return (struct grant){GRANT_COMMAND, commands[below(COUNT_OF(commands))]};
    case 3:
        return (struct grant){GRANT_ENV, variables[below(COUNT_OF(variables))]};
    case 4:
        return (struct grant){GRANT_SOCKET, sockets[below(COUNT_OF(sockets))]};
    case 5:
        return (struct grant){GRANT_GIT_CONFIG, "core.hooksPath"};
    default:
        return (struct grant){below(3) ? GRANT_WRITE : GRANT_READ, paths[below(COUNT_OF(paths))]};
    }
}

static bool names(struct grant grant, enum verdict_kind kind, const char *subject)
{
    if (grant.kind == GRANT_GIT_CONFIG)
        return false; /* not even .git/config becomes writable */
    if (grant.kind == GRANT_ENV || grant.kind == GRANT_SOCKET)
        return kind == (grant.kind == GRANT_ENV ? KIND_ENV : KIND_SOCKET) &&
               text_equal(subject, grant.value);
    if (grant.kind == GRANT_DOMAIN)
        return kind == KIND_URL && text_equal(subject, grant.value);
    if (grant.kind == GRANT_LOCAL)
        return kind == KIND_URL && text_ends(subject, grant.value);
    if (grant.kind == GRANT_COMMAND)
        return kind == KIND_COMMAND && text_starts(subject, grant.value);
    return kind == (grant.kind == GRANT_READ ? KIND_READ : KIND_WRITE) &&
           path_within(subject, grant.value);
}

static bool lists(const struct rule_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (text_equal(list->items[i].text, text))
            return true;
    return false;
}

/* Whether a protection, or a deny that doesn't cover the grant's value, covers the subject. */
static bool is_denied_apart(const struct policy *policy, struct grant grant, enum verdict_kind kind,
                            const char *subject)
{
    bool denied = kind == KIND_WRITE && !allows(undenied, kind, subject);
    for (size_t i = 0; kind == KIND_COMMAND && i < COUNT_OF(command_denies); i++)
        denied |= lists(&policy->command.deny, command_denies[i]) &&
                  allows(command_denied[i], kind, grant.value) &&
                  !allows(command_denied[i], kind, subject);
    for (size_t i = 0; (kind == KIND_READ || kind == KIND_WRITE) && i < COUNT_OF(path_denies); i++)
        denied |= (lists(&policy->filesystem.deny_read, path_denies[i]) ||
                   (kind == KIND_WRITE && lists(&policy->filesystem.deny_write, path_denies[i]))) &&
                  allows(path_denied[i], KIND_READ, grant.value) &&
                  !allows(path_denied[i], KIND_READ, subject);
    return denied;
}

/* Returns whether any verdict changed. */
static bool compare(const struct ruleset *before, const struct ruleset *after, struct grant grant,
                    bool stored)
{
    bool changed = false;
    if ((net_rules_mode(before->network) == NET_HOST) !=
        (net_rules_mode(after->network) == NET_HOST))
        fail_msg("%s changes the network mode under\n%s", grant.value, policies.data);
    for (const struct pool *pool = pools; pool < pools + COUNT_OF(pools); pool++) {
        for (size_t i = 0; i < pool->count; i++) {
            const char *subject = pool->subjects[i];
            if (allows(before, pool->kind, subject) == allows(after, pool->kind, subject))
                continue;
            changed = true;
            /* Lifting a denyRead uncovers the sockets in it that the policy already lists. */
            if (grant.kind == GRANT_READ && pool->kind == KIND_SOCKET &&
                path_within(subject, grant.value) &&
                lists(&before->policy->network.allow_unix_sockets, subject))
                continue;
            /* A flag's command beats every deny, as an entry of command.allow does. */
            bool narrower_denies_hold = stored || pool->kind != KIND_COMMAND;
            if (!names(grant, pool->kind, subject) || !allows(after, pool->kind, subject) ||
                (narrower_denies_hold &&
                 is_denied_apart(before->policy, grant, pool->kind, subject)))
                fail_msg("allow %s %s changes %s %s under\n%s", verdict_grant_name(grant.kind),
                         grant.value, verdict_kind_name(pool->kind), subject, policies.data);
        }
    }
    return changed;
}

static void a_stored_grant_changes_only_what_it_names(void **state)
{
    (void)state;
    size_t effective[GRANT_LAST + 1] = {0};
    for (size_t round = 0; round < ROUNDS; round++) {
        struct grant grant = start_round();
        struct allow_request request = {{0}, grant.kind, &grant.value, 1};
        struct allow_result result;
        struct error error;
        struct ruleset *before = load((struct policy_request){0});
        bool stored = allow_store(&context, &request, &result, &error);
        struct ruleset *after = load((struct policy_request){0});
        bool changed = compare(before, after, grant, true);
        assert_true(stored || !changed);
        effective[grant.kind] += changed;
        buffer_free(&result.report);
        ruleset_free(before);
        ruleset_free(after);
    }
    for (size_t kind = GRANT_DOMAIN; kind <= GRANT_SOCKET; kind++)
        assert_true(effective[kind] > 0);
}

static void a_flag_changes_only_what_it_names(void **state)
{
    (void)state;
    size_t effective = 0;
    for (size_t round = 0; round < ROUNDS / 2; round++) {
        AUTO_BUFFER struct buffer grants = {0};
        struct arena arena = {0};
        struct grant_value value = {0};
        struct error error;
        char local[32];
        struct grant grant = start_round();
        struct ruleset *before = load((struct policy_request){0});
        assert_true(grant_value_parse(&value, grant.kind, grant.value, &context, "", &error));
        if (grant.kind == GRANT_LOCAL)
            grant_add_local_port(&grants, &arena, before->policy, grant.value, "--flag");
        else if (grant.kind == GRANT_ENV)
            assert_true(grant_add_variable(&grants, before->policy, grant.value, "--flag", &error));
        else
            buffer_add(&grants, &(struct policy_grant){value.field, grant.value, "--flag"},
                       sizeof(struct policy_grant));
        struct ruleset *after =
            load((struct policy_request){.grants = (const void *)grants.data,
                                         .grant_count = grants.size / sizeof(struct policy_grant)});
        effective += compare(before, after, grant, false);
        text_format(local, sizeof local, "localhost:%s", grant.value);
        assert_true(grant.kind != GRANT_LOCAL || allows(after, KIND_URL, local));
        assert_true(grant.kind != GRANT_ENV || allows(after, KIND_ENV, grant.value));
        grant_value_free(&value);
        arena_free(&arena);
        ruleset_free(before);
        ruleset_free(after);
    }
    assert_true(effective > 0);
}

static struct ruleset *load_with_deny(const char *field, const char *deny)
{
    const struct policy_grant grants[] = {{"filesystem.allowWrite", ".", "--flag"},
                                          {field, deny, "--flag"}};
    return load((struct policy_request){.grants = grants, .grant_count = deny ? 2 : 1});
}

static int make_project(void **state)
{
    (void)state;
    static char home[PATH_MAX + 8];
    static const char *const environment[] = {home, NULL};
    const char *scratch = getenv("SCRATCH"), *seed = getenv("SEED");
    char folder[PATH_MAX], path[PATH_MAX];
    struct error error;
    assert_non_null(scratch);
    random_state[1] = (unsigned short)(seed ? strtoul(seed, NULL, 10) : 1);
    text_format(home, sizeof home, "HOME=%s/home", scratch);
    assert_true(path_join(folder, scratch, "home/project"));
    assert_true(file_make_folders(folder, 0700, &error));
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        assert_true(path_join(path, folder, paths[i]));
        assert_true(text_ends(paths[i], "/") ? file_make_folders(path, 0700, &error)
                                             : file_replace(path, "", 0, 0600, &error));
    }
    assert_true(context_init(&context, folder, environment, &error));
    assert_true(path_join(project_file, context.cwd, "fence.json"));
    assert_true(path_join(parent_file, context.cwd, "parent.json"));
    undenied = load_with_deny(NULL, NULL);
    for (size_t i = 0; i < COUNT_OF(path_denies); i++)
        path_denied[i] = load_with_deny("filesystem.denyRead", path_denies[i]);
    for (size_t i = 0; i < COUNT_OF(command_denies); i++)
        command_denied[i] = load_with_deny("command.deny", command_denies[i]);
    return 0;
}

static int free_rulesets(void **state)
{
    (void)state;
    ruleset_free(undenied);
    for (size_t i = 0; i < COUNT_OF(path_denies); i++)
        ruleset_free(path_denied[i]);
    for (size_t i = 0; i < COUNT_OF(command_denies); i++)
        ruleset_free(command_denied[i]);
    buffer_free(&policies);
    return 0;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stored_grant_changes_only_what_it_names),
        cmocka_unit_test(a_flag_changes_only_what_it_names),
    };
    return cmocka_run_group_tests(tests, make_project, free_rulesets);
}
