#include "tests/support/command_policy.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/text.h"
#include "tests/support/unit.h"
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static struct rule_list list_of(struct arena *arena, const char *entries)
{
    struct rule_list list = {0};
    for (const char *at = entries; at && *at; at += *at == ',') {
        bool managed = *at == '!';
        size_t length = strcspn(at += managed, ",");
        list.items = arena_grow(arena, list.items, list.count, sizeof *list.items);
        assert_non_null(list.items);
        list.items[list.count++] =
            (struct rule){arena_text_n(arena, at, length), {"fence.json", 3, .managed = managed}};
        at += length;
    }
    return list;
}

static void encode_rules(struct command_policy *made)
{
    struct error error;
    struct command_rules *commands = command_rules_build(&made->policy.command, &error);
    struct ssh_rules *ssh = ssh_rules_build(&made->policy, &error);
    assert_true(commands && ssh);
    command_rules_encode(commands, &made->encoded);
    ssh_rules_encode(ssh, &made->encoded);
    command_rules_free(commands);
    ssh_rules_free(ssh);
}

void command_policy_make(struct command_policy *made, struct command_words words)
{
    struct error error;
    memset(made, 0, sizeof *made);
    struct arena *arena = &made->policy.arena;
    made->policy.command =
        (struct policy_command){list_of(arena, words.deny), list_of(arena, words.allow),
                                .use_defaults = words.use_defaults};
    made->policy.ssh = (struct policy_ssh){list_of(arena, words.allow_hosts),
                                           list_of(arena, words.deny_hosts),
                                           list_of(arena, words.allow_remote),
                                           list_of(arena, words.deny_remote),
                                           {.on = words.allow_all},
                                           {.on = words.inherit_deny}};
    encode_rules(made);
    struct cursor in = cursor_over(made->encoded.data, made->encoded.size);
    made->commands = command_rules_decode(&in, &error);
    made->ssh = ssh_rules_decode(&in, &error);
    char *cwd = arena_alloc(arena, PATH_MAX, 1);
    assert_true(made->commands && made->ssh && !in.left && cwd && getcwd(cwd, PATH_MAX));
    made->context = (struct command_context){made->commands, made->ssh, cwd, cwd};
}

void command_policy_free(struct command_policy *made)
{
    command_rules_free(made->commands);
    ssh_rules_free(made->ssh);
    buffer_free(&made->encoded);
    buffer_free(&made->message);
    arena_free(&made->policy.arena);
}

const char *refusal_of(struct command_policy *policy, const char *script)
{
    buffer_free(&policy->message);
    bool allowed = command_check_script(&policy->context, script, &policy->finding);
    assert_int_equal(allowed, verdict_allows(&policy->finding.verdict));
    if (!allowed)
        command_explain(&policy->finding, &policy->message);
    return buffer_text(&policy->message);
}

void expect_scripts(struct command_policy *policy, bool allowed, const char *const *scripts)
{
    bool right = true;
    for (; *scripts; scripts++) {
        const char *refusal = refusal_of(policy, *scripts);
        if (allowed != !*refusal)
            print_error("%s\n  gave: %s\n", *scripts, *refusal ? refusal : "allowed");
        right &= allowed == !*refusal;
    }
    assert_true(right);
}

unsigned next_below(uint64_t *seed, unsigned limit)
{
    *seed = *seed * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(*seed >> 33) % limit;
}

void write_text(const char *path, const char *text)
{
    struct error error;
    if (!file_replace(path, text, strlen(text), 0600, &error))
        fail_msg("%s", error.text);
}

void run_in_shell(const char *shell, const char *script, struct buffer *out)
{
    struct error error;
    int ends[2];
    write_text(".script", script);
    assert_true(fd_pipe(ends));
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        if (dup2(ends[1], STDOUT_FILENO) >= 0 && freopen("/dev/null", "r", stdin))
            execlp(shell, shell, "./.script", (char *)NULL);
        _exit(127);
    }
    fd_close(&ends[1]);
    assert_true(file_read_fd(ends[0], BUFFER_DEFAULT_LIMIT, out, &error));
    fd_close(&ends[0]);
    assert_int_equal(waitpid(child, NULL, 0), child);
}

int enter_scratch_folder(void **state)
{
    char folder[PATH_MAX];
    (void)state;
    text_format(folder, sizeof folder, "%s/unit.XXXXXX",
                getenv("SCRATCH") ? getenv("SCRATCH") : "/tmp");
    return mkdtemp(folder) ? chdir(folder) : -1;
}
