/* A fake sandbox-exec, with its arguments, messages and statuses. It reads the profile and
 * applies it to the one program that it starts, but confines nothing. */
#include "base/file.h"
#include "tests/support/sbpl.h"
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sysexits.h>
#include <unistd.h>

static _Noreturn void give_up(int status, const char *text)
{
    (void)fprintf(stderr, "sandbox-exec: %s\n", text);
    _exit(status);
}

int main(int argc, char **argv)
{
    struct error error;
    char real[PATH_MAX];
    if (argc < 4 || strcmp(argv[1], "-p") != 0)
        give_up(EX_USAGE, "usage: sandbox-exec -p PROFILE [--] COMMAND...");
    char **words = argv + 3 + (strcmp(argv[3], "--") == 0);
    struct sbpl *profile = sbpl_read(argv[2], &error);
    if (!profile)
        give_up(EX_DATAERR, error.text);
    if (access("/tmp/fake-macos/nested", F_OK) == 0)
        give_up(EX_OSERR, "sandbox_apply: Operation not permitted");
    const char *tag = sbpl_message(profile);
    if (!file_replace("/tmp/fake-macos/profile", argv[2], strlen(argv[2]), 0600, &error) ||
        (tag && setenv("FAKE_SANDBOX_TAG", tag, 1) != 0))
        give_up(EX_SOFTWARE, "can't note the profile");
    if (strchr(*words, '/') && realpath(*words, real) &&
        !sbpl_allows(profile, "process-exec", &(struct sbpl_subject){real, "REGULAR-FILE"}))
        errno = EPERM;
    else
        execvp(*words, words);
    error_set_errno(&error, "execvp() of '%s' failed", *words);
    give_up(EX_OSERR, error.text);
}
