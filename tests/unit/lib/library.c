/* libpicket through its public header alone. */
#include "lib/picket.h"

#include "tests/support/unit.h"
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define THREADS 8
#define PATIENCE_MS 60000

static void write_policy(const char *text)
{
    FILE *file = fopen("fence.json", "w");
    assert_non_null(file);
    assert_true(fputs(text, file) >= 0);
    assert_int_equal(fclose(file), 0);
}

static int load(void **state)
{
    char folder[] = "library.XXXXXX";
    const char *scratch = getenv("SCRATCH");
    assert_true(scratch && chdir(scratch) == 0);
    assert_non_null(mkdtemp(folder));
    assert_int_equal(chdir(folder), 0);
    write_policy("{\"network\": {\"allowedDomains\": [\"ok.test\"]},\n"
                 "\"filesystem\": {\"allowWrite\": [\".\"], \"denyWrite\": [\"**/.env\"],\n"
                 "\"denyRead\": [\"./key\"]}, \"command\": {\"deny\": [\"git push\"]}}");
    *state = picket_policy_load(NULL, NULL);
    assert_non_null(*state);
    return 0;
}

static int unload(void **state)
{
    picket_policy_free(*state);
    return 0;
}

static bool allows(picket_verdict *verdict)
{
    bool allowed = picket_verdict_allowed(verdict);
    picket_verdict_free(verdict);
    return allowed;
}

static bool checks_are_right(const picket_policy *policy)
{
    return allows(picket_check_read(policy, "a", NULL, NULL)) &&
           !allows(picket_check_read(policy, "key", NULL, NULL)) &&
           allows(picket_check_write(policy, "a", NULL, NULL)) &&
           !allows(picket_check_write(policy, "a", "/usr", NULL)) &&
           allows(picket_check_command(policy, "git status", NULL, NULL)) &&
           !allows(picket_check_command(policy, "ls; git push", NULL, NULL)) &&
           allows(picket_check_url(policy, "https://ok.test/x", NULL)) &&
           allows(picket_check_request(policy, "POST https://ok.test/x", NULL)) &&
           !allows(picket_check_request(policy, "POST https://bad.test/x", NULL)) &&
           !allows(picket_check_url(policy, "bad.test:443", NULL));
}

static void expect_error(picket_error *error, const char *text)
{
    assert_non_null(error);
    if (!strstr(picket_error_message(error), text))
        assert_string_equal(picket_error_message(error), text);
    picket_error_free(error);
}

/* Runs `work` on several threads at once; each must return its argument. */
static void on_threads(void *(*work)(void *policy), void *policy)
{
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        assert_int_equal(pthread_create(&threads[i], NULL, work, policy), 0);
    for (size_t i = 0; i < THREADS; i++) {
        void *result;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_ptr_equal(result, policy);
    }
}

static void *check_often(void *policy)
{
    for (int round = 0; round < 50; round++)
        if (!checks_are_right(policy))
            return NULL;
    return policy;
}

static void the_four_checks_hold_on_many_threads(void **state)
{
    on_threads(check_often, *state);
}

static void a_verdict_names_its_rule_and_outlives_the_policy(void **state)
{
    picket_verdict *verdict = picket_check_write(*state, "sub/.env", NULL, NULL);
    picket_policy_free(*state);
    *state = NULL;
    assert_string_equal(picket_verdict_kind(verdict), "write");
    assert_string_equal(picket_verdict_rule(verdict), "filesystem.denyWrite");
    assert_string_equal(picket_verdict_pattern(verdict), "**/.env");
    assert_non_null(strstr(picket_verdict_source(verdict), "/fence.json:2"));
    assert_non_null(strstr(picket_verdict_suggestion(verdict), "picket allow write"));
    assert_non_null(strstr(picket_verdict_json(verdict), "\"allowed\":false"));
    assert_non_null(strstr(picket_verdict_message(verdict), picket_verdict_subject(verdict)));
    picket_verdict_free(verdict);
}

static void a_malformed_query_denies(void **state)
{
    picket_error *error = NULL;
    assert_false(allows(picket_check_read(*state, "", NULL, &error)));
    expect_error(error, "empty");
    assert_false(allows(picket_check_url(*state, NULL, NULL)));
    assert_false(allows(picket_check_read(NULL, "a", NULL, NULL)));
}

static void loading_reports_errors_and_warnings(void **state)
{
    picket_error *error = NULL;
    assert_null(picket_policy_warning(*state, 0));
    write_policy("{\n,}");
    assert_null(picket_policy_load(NULL, &error));
    expect_error(error, "fence.json:2:1");
    write_policy("{\"netwrok\": {}}");
    picket_policy *policy = picket_policy_load(NULL, NULL);
    assert_non_null(strstr(picket_policy_warning(policy, 0), "netwrok"));
    picket_policy_free(policy);
}

static void a_risky_project_policy_warns_or_under_require_trust_fails(void **state)
{
    picket_error *error = NULL;
    picket_options *options = picket_options_new(NULL);
    (void)state;
    write_policy("{\"network\": {\"allowedDomains\": [\"*\"]}}");
    picket_policy *policy = picket_policy_load(options, NULL);
    assert_non_null(strstr(picket_policy_warning(policy, 0), "not trusted"));
    picket_policy_free(policy);
    picket_options_add(options, "requireTrust", "true");
    assert_null(picket_policy_load(options, &error));
    expect_error(error, "picket trust");
    picket_options_free(options);
}

static void options_choose_the_folder_the_file_and_more_rules(void **state)
{
    char *folder = getcwd(NULL, 0);
    picket_error *error = NULL;
    picket_options *options = picket_options_new(NULL);
    picket_options_set_directory(options, folder);
    picket_options_set_settings(options, "fence.json");
    picket_options_add(options, "network.allowedDomains", "more.test");
    free(folder);
    assert_int_equal(chdir("/"), 0);
    picket_policy *policy = picket_policy_load(options, NULL);
    assert_true(checks_are_right(policy));
    assert_true(allows(picket_check_url(policy, "more.test:443", NULL)));
    assert_false(allows(picket_check_url(*state, "more.test:443", NULL)));
    picket_policy_free(policy);
    picket_options_add(options, "network.nonsense", "x");
    assert_null(picket_policy_load(options, &error));
    expect_error(error, "network.nonsense");
    picket_options_free(options);
}

/* Frees the command. -1 if it didn't run. */
static int status_of(const picket_policy *policy, picket_command *command, picket_error **error)
{
    int status = -1;
    picket_process *process = picket_spawn(policy, command, error);
    picket_command_free(command);
    if (process)
        picket_process_wait(process, &status, error);
    picket_process_free(process);
    return status;
}

static int shell_status(const picket_policy *policy, const char *script)
{
    return status_of(policy, picket_command_new_shell(script, NULL), NULL);
}

static size_t count_descriptors(void)
{
    size_t count = 0;
    DIR *folder = opendir("/dev/fd");
    assert_non_null(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

static void *spawn_often(void *policy)
{
    for (int round = 0; round < 3; round++)
        if (shell_status(policy, "exit 42") != 42)
            return NULL;
    return policy;
}

static void many_threads_spawn_at_once_and_leave_nothing(void **state)
{
    size_t before = count_descriptors();
    on_threads(spawn_often, *state);
    assert_int_equal(count_descriptors(), before);
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1);
}

static void unsandboxed_checks_are_for_the_host_and_leave_spawning_alone(void **state)
{
    picket_options *options = picket_options_new(NULL);
    picket_options_set_unsandboxed(options, true);
    picket_policy *policy = picket_policy_load(options, NULL);
    picket_options_free(options);
    assert_true(checks_are_right(policy));
    assert_false(allows(picket_check_read(policy, "/proc/self/cwd/key", NULL, NULL)));
    assert_false(allows(picket_check_write(policy, "/tmp/mine", NULL, NULL)));
    const char *script = "touch /tmp/mine 2>/dev/null";
    assert_int_equal(shell_status(policy, script), shell_status(*state, script));
    assert_int_equal(access("/tmp/mine", F_OK), -1);
    picket_policy_free(policy);
}

static void note_rule(void *context, const picket_verdict *verdict)
{
    *(bool *)context |= strcmp(picket_verdict_rule(verdict), "filesystem.denyWrite") == 0;
}

static void a_spawned_command_is_confined_and_its_denials_are_reported(void **state)
{
    bool told = false;
    picket_command *command = picket_command_new_shell("touch a; touch .env 2>/dev/null", NULL);
    picket_command_on_denial(command, note_rule, &told);
    assert_int_equal(status_of(*state, command, NULL), 1);
    assert_int_equal(access("a", F_OK), 0);
    assert_int_equal(access(".env", F_OK), -1);
    assert_true(told);
}

static void a_command_that_cannot_run_says_why(void **state)
{
    picket_error *error = NULL;
    picket_command *command = picket_command_new((const char *[]){"no-such-program", NULL}, NULL);
    assert_int_equal(status_of(*state, command, &error), 127);
    expect_error(error, "command not found");
    assert_int_equal(status_of(*state, picket_command_new_shell("git push", NULL), &error), -1);
    expect_error(error, "command blocked");
    command = picket_command_new_shell("true", NULL);
    picket_command_expose_port(command, "many");
    assert_int_equal(status_of(*state, command, &error), -1);
    expect_error(error, "many");
    command = picket_command_new_shell("true", NULL);
    picket_command_set_streams(command, 0, 900, 2);
    assert_int_equal(status_of(*state, command, &error), -1);
    expect_error(error, "not open");
}

/* Whether ssh with no remote command gets as far as starting, with this input. */
static bool login_starts(const picket_policy *policy, int input)
{
    picket_error *error = NULL;
    picket_command *command = picket_command_new((const char *[]){"./ssh", "ok.test", NULL}, NULL);
    picket_command_set_streams(command, input, 1, 2);
    int status = status_of(policy, command, &error);
    expect_error(error, status == 127 ? "not found" : "needs a terminal");
    return status == 127;
}

static void a_login_is_checked_against_the_commands_own_input(void **state)
{
    (void)state;
    write_policy("{\"ssh\": {\"allowedHosts\": [\"ok.test\"], \"allowedCommands\": [\"ls\"]}}");
    picket_policy *policy = picket_policy_load(NULL, NULL);
    int controller = posix_openpt(O_RDWR | O_NOCTTY), null = open("/dev/null", O_RDONLY);
    assert_true(policy && null >= 0 && grantpt(controller) == 0 && unlockpt(controller) == 0);
    int terminal = open(ptsname(controller), O_RDWR | O_NOCTTY);
    assert_true(login_starts(policy, terminal));
    assert_false(login_starts(policy, null));
    close(terminal);
    close(controller);
    close(null);
    picket_policy_free(policy);
}

/* Returns once the script has printed something. `output` then reaches its end when it closes. */
static picket_process *spawn_talker(const picket_policy *policy, const char *script, int *output)
{
    int ends[2];
    char byte;
    assert_int_equal(pipe(ends), 0);
    picket_command *command = picket_command_new_shell(script, NULL);
    picket_command_set_streams(command, 0, ends[1], 2);
    picket_process *process = picket_spawn(policy, command, NULL);
    picket_command_free(command);
    assert_non_null(process);
    close(ends[1]);
    assert_int_equal(read(ends[0], &byte, 1), 1);
    *output = ends[0];
    return process;
}

static void a_signal_arrives_and_the_end_can_be_polled(void **state)
{
    int output, status;
    picket_process *process =
        spawn_talker(*state, "trap 'exit 9' TERM; echo; sleep 100 & wait", &output);
    struct pollfd end = {.fd = picket_process_fd(process), .events = POLLIN};
    assert_int_equal(poll(&end, 1, 0), 0);
    picket_process_signal(process, SIGTERM);
    assert_int_equal(poll(&end, 1, PATIENCE_MS), 1);
    for (int round = 0; round < 2; round++) {
        assert_true(picket_process_wait(process, &status, NULL));
        assert_int_equal(status, 9);
        picket_process_signal(process, SIGTERM);
    }
    picket_process_free(process);
    close(output);
}

static void freeing_a_process_ends_its_sandbox(void **state)
{
    int output;
    char byte;
    picket_process_free(spawn_talker(*state, "trap '' TERM; sleep 100 & echo; wait", &output));
    assert_int_equal(fcntl(output, F_SETFL, O_NONBLOCK), 0);
    assert_int_equal(read(output, &byte, 1), 0);
    close(output);
}

static void the_programs_descriptors_and_signals_stay_its_own(void **state)
{
    struct sigaction action;
    assert_int_equal(dup2(STDERR_FILENO, 77), 77);
    assert_true(signal(SIGCHLD, SIG_IGN) != SIG_ERR);
    assert_int_equal(shell_status(*state, "[ -e /dev/fd/77 ] || exit 5"), 5);
    assert_true(signal(SIGCHLD, SIG_DFL) == SIG_IGN);
    assert_int_equal(sigaction(SIGPIPE, NULL, &action), 0);
    assert_true(action.sa_handler == SIG_DFL);
    close(77);
}

#ifdef __linux__
static picket_process *start_sandbox(const picket_policy *policy, picket_error **error)
{
    picket_command *command = picket_command_new_sandbox("dev", NULL);
    picket_process *sandbox = picket_spawn(policy, command, error);
    picket_command_free(command);
    return sandbox;
}

static void count_env_denials(void *count, const picket_verdict *verdict)
{
    *(int *)count += strstr(picket_verdict_message(verdict), ".env") != NULL;
}

/* -1 if it didn't run. */
static int joined_status(const picket_options *options, const char *script, int *denials,
                         picket_error **error)
{
    int status = -1;
    picket_command *command = picket_command_new_shell(script, NULL);
    picket_command_on_denial(command, denials ? count_env_denials : NULL, denials);
    picket_process *process = picket_join("dev", options, command, error);
    picket_command_free(command);
    if (process)
        picket_process_wait(process, &status, error);
    picket_process_free(process);
    return status;
}

static void commands_share_a_named_sandbox_under_its_policy(void **state)
{
    size_t before = count_descriptors();
    picket_error *error = NULL;
    int denials = 0;
    picket_process *sandbox = start_sandbox(*state, NULL);
    assert_non_null(sandbox);
    assert_null(start_sandbox(*state, &error));
    expect_error(error, "already running");
    assert_int_equal(joined_status(NULL, "touch /tmp/kept made", &denials, NULL), 0);
    assert_int_equal(joined_status(NULL, "touch .env 2>/dev/null", &denials, NULL), 1);
    assert_int_equal(denials, 1);
    assert_int_equal(joined_status(NULL, "git push", NULL, &error), -1);
    expect_error(error, "command blocked");
    assert_int_equal(shell_status(*state, "test -e /tmp/kept"), 1);

    picket_options *options = picket_options_new(NULL);
    assert_int_equal(mkdir("sub", 0700), 0);
    picket_options_set_directory(options, "sub");
    picket_options_set_environment(options, (const char *[]){"PATH=/usr/bin:/bin", "N=7", NULL});
    assert_int_equal(
        joined_status(options, "[ -e /tmp/kept -a -e ../made ] && exit $N", NULL, NULL), 7);
    picket_options_set_template(options, "code");
    assert_int_equal(joined_status(options, "true", NULL, &error), -1);
    expect_error(error, "can't set its policy");
    picket_options_free(options);

    picket_process_free(sandbox);
    assert_int_equal(joined_status(NULL, "true", NULL, &error), -1);
    expect_error(error, "no sandbox named dev");
    assert_int_equal(count_descriptors(), before);
}

static void a_signal_ends_a_joined_command_alone_or_else_the_sandbox(void **state)
{
    int status;
    picket_process *sandbox = start_sandbox(*state, NULL);
    picket_command *command = picket_command_new((const char *[]){"sleep", "1000", NULL}, NULL);
    picket_process *first = picket_join("dev", NULL, command, NULL);
    picket_process *second = picket_join("dev", NULL, command, NULL);
    picket_process *third = picket_join("dev", NULL, command, NULL);
    assert_true(sandbox && first && second && third);
    picket_process_signal(first, SIGTERM);
    assert_true(picket_process_wait(first, &status, NULL));
    assert_int_equal(status, 128 + SIGTERM);
    picket_process_free(first);
    picket_process_free(second);
    assert_int_equal(joined_status(NULL, "exit 3", NULL, NULL), 3);
    picket_process_signal(sandbox, SIGTERM);
    assert_true(picket_process_wait(sandbox, &status, NULL));
    assert_int_equal(status, 0);
    picket_process_wait(third, &status, NULL);
    assert_int_equal(status, 128 + SIGKILL);
    picket_process_free(third);
    picket_process_free(sandbox);
    picket_command_free(command);
}
#endif

#define TEST(name) cmocka_unit_test_setup_teardown(name, load, unload)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_four_checks_hold_on_many_threads),
        TEST(a_verdict_names_its_rule_and_outlives_the_policy),
        TEST(a_malformed_query_denies),
        TEST(loading_reports_errors_and_warnings),
        TEST(a_risky_project_policy_warns_or_under_require_trust_fails),
        TEST(options_choose_the_folder_the_file_and_more_rules),
        TEST(many_threads_spawn_at_once_and_leave_nothing),
        TEST(unsandboxed_checks_are_for_the_host_and_leave_spawning_alone),
        TEST(a_spawned_command_is_confined_and_its_denials_are_reported),
        TEST(a_command_that_cannot_run_says_why),
        TEST(a_login_is_checked_against_the_commands_own_input),
        TEST(a_signal_arrives_and_the_end_can_be_polled),
        TEST(freeing_a_process_ends_its_sandbox),
        TEST(the_programs_descriptors_and_signals_stay_its_own),
#ifdef __linux__
        TEST(commands_share_a_named_sandbox_under_its_policy),
        TEST(a_signal_ends_a_joined_command_alone_or_else_the_sandbox),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
