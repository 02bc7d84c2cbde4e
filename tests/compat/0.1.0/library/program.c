/* program FOLDER: uses every function of the picket.h beside it, working in that empty folder,
 * which must not be under /tmp. It prints "ok", or else the first expectation that fails. */
#include "picket.h"

#include <arpa/inet.h>
#include <netinet/in.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)

struct heard {
    int denials, warnings;
};

static void expect(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    printf("program.c:%d: expected %s\n", line, condition);
    exit(1);
}

static bool equals(const char *text, const char *expected)
{
    return text && strcmp(text, expected) == 0;
}

static bool contains(const char *text, const char *part)
{
    return text && strstr(text, part);
}

static bool allowed(picket_verdict *verdict)
{
    EXPECT(verdict != NULL);
    bool answer = picket_verdict_allowed(verdict);
    picket_verdict_free(verdict);
    return answer;
}

static void write_file(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    EXPECT(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void test_errors(void)
{
    picket_error *error = NULL;
    picket_options *options = picket_options_new(&error);
    EXPECT(options && !error);
    picket_options_set_template(options, "no-such-template");
    EXPECT(!picket_policy_load(options, &error));
    EXPECT(contains(picket_error_message(error), "no-such-template"));
    EXPECT(!picket_verdict_allowed(NULL));
    picket_error_free(error);
    picket_options_free(options);
}

/* Loads from another working directory, so that only the option can make "." mean the folder. */
static picket_policy *load(const char *folder, bool unsandboxed)
{
    char settings[4096];
    const char *const variables[] = {"PATH=/usr/bin:/bin", "GREETING=hello", NULL};
    EXPECT(snprintf(settings, sizeof settings, "%s/policy.json", folder) < (int)sizeof settings);
    write_file(settings, "{\"filesystem\": {\"allowWrite\": [\".\"], \"denyRead\": [\"secret\"],\n"
                         "  \"denyWrite\": [\"locked\"]}, \"misspelt\": true}\n");
    picket_options *options = picket_options_new(NULL);
    picket_options_set_settings(options, settings);
    picket_options_set_template(options, "git-readonly");
    picket_options_set_directory(options, folder);
    picket_options_set_environment(options, variables);
    picket_options_set_unsandboxed(options, unsandboxed);
    picket_options_add(options, "network.allowedDomains", "ok.test");
    /* This is no audit log, so the first denial of a command draws a warning. */
    picket_options_add(options, "audit.file", settings);
    EXPECT(chdir("/") == 0);
    picket_policy *policy = picket_policy_load(options, NULL);
    EXPECT(policy && chdir(folder) == 0);
    picket_options_free(options);
    EXPECT(contains(picket_policy_warning(policy, 0), "misspelt"));
    EXPECT(!picket_policy_warning(policy, 1));
    return policy;
}

static void test_checks(const picket_policy *policy, const picket_policy *unsandboxed)
{
    EXPECT(allowed(picket_check_read(policy, "public", NULL, NULL)));
    EXPECT(!allowed(picket_check_read(policy, "secret", NULL, NULL)));
    EXPECT(allowed(picket_check_write(policy, "file", NULL, NULL)));
    EXPECT(!allowed(picket_check_write(policy, "file", "/usr", NULL)));
    EXPECT(allowed(picket_check_command(policy, "git status", NULL, NULL)));
    EXPECT(!allowed(picket_check_command(policy, "git push", NULL, NULL)));
    EXPECT(allowed(picket_check_url(policy, "https://ok.test/", NULL)));
    EXPECT(!allowed(picket_check_url(policy, "bad.test:443", NULL)));
    EXPECT(allowed(picket_check_write(policy, "/tmp/file", NULL, NULL)));
    EXPECT(!allowed(picket_check_write(unsandboxed, "/tmp/file", NULL, NULL)));
}

static void test_verdict(const picket_policy *policy)
{
    picket_verdict *verdict = picket_check_write(policy, "locked", NULL, NULL);
    EXPECT(verdict && !picket_verdict_allowed(verdict));
    EXPECT(equals(picket_verdict_kind(verdict), "write"));
    EXPECT(contains(picket_verdict_subject(verdict), "/locked"));
    EXPECT(equals(picket_verdict_rule(verdict), "filesystem.denyWrite"));
    EXPECT(equals(picket_verdict_pattern(verdict), "locked"));
    EXPECT(contains(picket_verdict_source(verdict), "policy.json:2"));
    EXPECT(contains(picket_verdict_suggestion(verdict), "picket allow"));
    EXPECT(contains(picket_verdict_message(verdict), "filesystem.denyWrite"));
    EXPECT(contains(picket_verdict_json(verdict), "\"allowed\":false"));
    picket_verdict_free(verdict);
}

static void on_denial(void *context, const picket_verdict *verdict)
{
    struct heard *heard = context;
    heard->denials += equals(picket_verdict_pattern(verdict), "locked");
}

static void on_warning(void *context, const char *message)
{
    struct heard *heard = context;
    heard->warnings += contains(message, "policy.json");
}

static void test_shell_command(const picket_policy *policy)
{
    struct heard heard = {0, 0};
    char said[16] = "";
    int output[2] = {-1, -1}, status = 0;
    picket_command *command = picket_command_new_shell(
        "touch made; touch locked 2>/dev/null; printf %s \"$GREETING\"; exit 3", NULL);
    EXPECT(command && pipe(output) == 0);
    picket_command_set_streams(command, 0, output[1], 2);
    picket_command_set_strict(command, false);
    picket_command_on_denial(command, on_denial, &heard);
    picket_command_on_warning(command, on_warning, &heard);
    picket_process *process = picket_spawn(policy, command, NULL);
    EXPECT(process && close(output[1]) == 0);
    EXPECT(picket_process_wait(process, &status, NULL) && status == 3);
    EXPECT(read(output[0], said, sizeof said - 1) > 0 && equals(said, "hello"));
    EXPECT(access("made", F_OK) == 0 && access("locked", F_OK) != 0);
    EXPECT(heard.denials > 0);
    EXPECT(heard.warnings > 0);
    close(output[0]);
    picket_process_free(process);
    picket_command_free(command);
}

static bool is_listening(uint16_t port)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(port)};
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    bool connected = connect(fd, (struct sockaddr *)&address, sizeof address) == 0;
    close(fd);
    return connected;
}

static void test_running_command(const picket_policy *policy)
{
    const char *const arguments[] = {"sleep", "60", NULL};
    int status = 0;
    picket_command *command = picket_command_new(arguments, NULL);
    EXPECT(command && !is_listening(3000));
    picket_command_expose_port(command, "3000");
    picket_command_set_strict(command, true);
    picket_process *process = picket_spawn(policy, command, NULL);
    EXPECT(process && is_listening(3000));
    struct pollfd ended = {.fd = picket_process_fd(process), .events = POLLIN};
    EXPECT(poll(&ended, 1, 0) == 0);
    picket_process_signal(process, SIGTERM);
    EXPECT(poll(&ended, 1, 30000) == 1);
    EXPECT(picket_process_wait(process, &status, NULL) && status == 128 + SIGTERM);
    picket_process_free(process);
    picket_command_free(command);
}

int main(int argc, char **argv)
{
    EXPECT(argc == 2);
    EXPECT(contains(picket_version(), "."));
    test_errors();
    picket_policy *policy = load(argv[1], false), *unsandboxed = load(argv[1], true);
    test_checks(policy, unsandboxed);
    test_verdict(policy);
    test_shell_command(policy);
    test_running_command(policy);
    picket_policy_free(unsandboxed);
    picket_policy_free(policy);
    puts("ok");
    return 0;
}
