#include "launcher/init/exec/exec_check.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/table.h"
#include "base/text.h"
#include "launcher/init/exec/exec_facts.h"
#include "launcher/init/exec/judge_link.h"
#include "launcher/init/protocol/ssh_helper.h"
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct exec_checker {
    struct judge_link *judge;
    const struct sink *sink;
    _Atomic uint64_t last_denial; /* a PATH search would repeat one denial for each folder */
};

struct exec_checker *exec_checker_new(struct judge_link *judge, const struct sink *sink,
                                      struct error *error)
{
    struct exec_checker *checker = allocate(sizeof *checker, error);
    if (!checker)
        return NULL;
    checker->judge = judge;
    checker->sink = sink;
    return checker;
}

/* Falls back to picket's standard error, as for a thread that is not its process's leader. */
static int standard_error_of(pid_t pid)
{
    AUTO_FD int process = (int)syscall(SYS_pidfd_open, pid, 0);
    int fd = process < 0 ? -1 : (int)syscall(SYS_pidfd_getfd, process, STDERR_FILENO, 0);
    return fd >= 0 ? fd : fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
}

/* Writes one line to the caller's standard error, unless that could block. */
static void tell_caller(pid_t pid, const char *message, const struct verdict *verdict)
{
    AUTO_BUFFER struct buffer text = {0};
    AUTO_BUFFER struct buffer line = {0};
    buffer_printf(&text, "picket: %s", message);
    if (verdict->origin.file) {
        buffer_add_text(&text, " [");
        origin_describe(&verdict->origin, &text);
        buffer_add_char(&text, ']');
    }
    text_add_printable(&line, buffer_text(&text));
    if (line.size >= PIPE_BUF)
        buffer_truncate(&line, PIPE_BUF - 1);
    buffer_add_char(&line, '\n');
    AUTO_FD int fd = standard_error_of(pid);
    struct pollfd room = {.fd = fd, .events = POLLOUT};
    if (!line.failed && poll(&room, 1, 0) == 1 && room.revents == POLLOUT)
        (void)!write(fd, line.data, line.size);
}

static int deny_exec(struct exec_checker *checker, pid_t pid, const struct judge_denial *denial)
{
    struct record record = denial->record;
    uint64_t mark = table_hash(record.subject, strlen(record.subject)) + (uint64_t)pid;
    if (atomic_exchange(&checker->last_denial, mark) == mark)
        return EACCES;
    tell_caller(pid, denial->explanation, &record.verdict);
    record.pid = (uint32_t)pid;
    sink_record(checker->sink, &record);
    return EACCES;
}

/* Denies an exec that the rules could not be asked about. */
static int deny_unjudged(struct exec_checker *checker, pid_t pid, const char *subject,
                         const char *reason, const char *advice)
{
    AUTO_BUFFER struct buffer explanation = {0};
    struct command_finding finding = {.verdict = {.kind = KIND_COMMAND,
                                                  .rule = "command.runtimeExecPolicy",
                                                  .reason = reason,
                                                  .advice = advice}};
    text_copy(finding.subject, sizeof finding.subject, subject);
    command_explain(&finding, &explanation);
    struct judge_denial denial = {{LAYER_EXEC, finding.verdict, finding.subject, "", "exec"},
                                  buffer_text(&explanation)};
    return deny_exec(checker, pid, &denial);
}

/* What the ssh shim runs was checked along with the shim, and no user's allow list names it. */
static bool is_own_helper(const struct command_exec *exec, const struct verdict *verdict)
{
    if (!text_equal(verdict->pattern, "*") || !text_equal(verdict->rule, "command.deny"))
        return false;
    return text_equal(exec->path, SSH_HELPER) ||
           (text_equal(exec->path, SSH_REAL_CLIENT) && exec->caller &&
            text_equal(exec->caller[0], SSH_HELPER));
}

/* Spells the exec as a shell command, with all that decides what it does: a yes is for this text.
 */
static void describe_exec(struct exec_facts *facts, struct buffer *out)
{
    const struct command_exec *exec = &facts->exec;
    const char *cwd = exec_facts_cwd(facts), *name = exec->arguments[0];
    char start[PATH_MAX];
    if (!getcwd(start, sizeof start) || !text_equal(cwd, start)) {
        buffer_add_text(out, "cd ");
        text_add_shell(out, cwd);
        buffer_add_text(out, " && ");
    }
    if (name && !text_equal(path_base(name), path_base(exec->real_path))) {
        buffer_add_text(out, "exec -a ");
        text_add_shell(out, name);
        buffer_add_char(out, ' ');
    }
    text_add_shell(out, exec->real_path);
    for (size_t i = 1; name && exec->arguments[i]; i++) {
        buffer_add_char(out, ' ');
        text_add_shell(out, exec->arguments[i]);
    }
}

/* Asks only if a yes would be enough: a managed deny or an ssh rule may lie beneath this one. */
static int ask_user(struct exec_checker *checker, struct exec_facts *facts,
                    struct command_context context, const struct judge_denial *denial)
{
    AUTO_BUFFER struct buffer command = {.limit = PATH_MAX};
    const struct exec_call *call = facts->call;
    AUTO_JUDGE_REPLY struct judge_reply beneath = {0};
    context.user_agrees = true;
    if (!call->ask ||
        judge_link_ask(checker->judge, &context, &facts->exec, &beneath) != JUDGEMENT_ALLOWED)
        return EACCES;
    describe_exec(facts, &command);
    struct record record = denial->record;
    record.subject = buffer_text(&command);
    record.pid = (uint32_t)call->pid;
    int result = command.failed ? EACCES : call->ask(call->context, &record);
    if (result != 0)
        return result;
    record.verdict = (struct verdict){VERDICT_ALLOW, KIND_COMMAND, .rule = "--ask"};
    sink_record(checker->sink, &record);
    return 0;
}

static int check_exec(struct exec_checker *checker, struct exec_facts *facts)
{
    AUTO_JUDGE_REPLY struct judge_reply reply = {0};
    struct command_context context = {.cwd = exec_facts_cwd(facts), .input = INPUT_OTHER};
    pid_t pid = facts->call->pid;
    enum judgement judgement = judge_link_ask(checker->judge, &context, &facts->exec, &reply);
    if (judgement != JUDGEMENT_ALLOWED && facts->kernel_errno)
        return facts->kernel_errno;
    if (judgement == JUDGEMENT_DENIED) {
        exec_facts_add_caller(facts, &context);
        judgement = judge_link_ask(checker->judge, &context, &facts->exec, &reply);
    }
    switch (judgement) {
    case JUDGEMENT_ALLOWED:
        return 0;
    case JUDGEMENT_NO_MEMORY:
        return ENOMEM;
    case JUDGEMENT_DISMISSED:
        return EACCES;
    case JUDGEMENT_LOST:
        return deny_unjudged(checker, pid, facts->exec.path,
                             "the process that checks commands has died", "start a new sandbox");
    case JUDGEMENT_DENIED:
        break;
    }
    if (is_own_helper(&facts->exec, &reply.denial.record.verdict))
        return 0;
    int result = ask_user(checker, facts, context, &reply.denial);
    return result == EACCES ? deny_exec(checker, pid, &reply.denial) : result;
}

int exec_checker_check(struct exec_checker *checker, const struct exec_call *call)
{
    struct exec_facts facts = {call};
    int problem = exec_facts_read(&facts);
    if (problem == EPERM || problem == EACCES)
        problem =
            deny_unjudged(checker, call->pid, "?",
                          "its caller is a program that can't be read, which hides the arguments",
                          "set command.runtimeExecPolicy to \"path\"");
    else if (!problem)
        problem = exec_facts_surely_missing(&facts) ? ENOENT : check_exec(checker, &facts);
    exec_facts_free(&facts);
    return problem;
}
