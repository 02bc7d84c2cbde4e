# Older kernels, and the system-call filter, which every kernel gets.
# shellcheck disable=SC2034 # lib/files.bash reads FLAGS and KERNEL

load "$TESTS/lib/common"
load "$TESTS/lib/files"

make_project() {
    put src/file secret "$OUTSIDE/file" node_modules/x/.env
    repository
    put src/.env
    policy '{"extends": "code", "filesystem": {"denyRead": ["secret"]}}'
}

holds_for_what_exists() {
    allowed 'echo x >src/file' 'git add src/file' 'git commit -m next' 'mv src/file moved' \
        'rm -r node_modules' 'mkdir -p ~/.cache/x' 'git init new' 'echo x >/dev/null'
    refused 'echo x >src/.env' 'rm src/.env' 'cat secret' 'touch .git/hooks/pre-commit' 'mv .git x' \
        'echo x >>.git/config' 'echo x >fence.json' "echo x >$OUTSIDE/file" 'touch ~/new'
    assert_original src/.env "$OUTSIDE/file"
}

# warns_once TEXT
warns_once() {
    run boxed -- true
    assert_success
    assert_equal "$(grep -c "$1" <<<"$output")" 1
    run boxed --strict -- touch ran
    assert_status 1
    assert_contains "$1"
    assert_missing ran
}

@test "without a seccomp listener, mounts protect what exists" {
    make_project
    KERNEL=listener
    holds_for_what_exists
    warns_once 'only for files that exist now'
}

@test "with neither Landlock nor a listener, mounts still protect what exists" {
    make_project
    KERNEL='listener landlock'
    holds_for_what_exists
    warns_once 'only for files that exist now'
}

@test "on Linux 5.15, new names are refused and reported as well, though not proof against a race" {
    needs_broker
    make_project
    KERNEL='killable landlock-abi=1'
    holds_for_what_exists
    refused 'touch .env' 'touch fence.jsonc' 'mkdir .vscode'
    warns_once 'Linux 5.19'
}

@test "without Landlock the broker still holds" {
    needs_broker
    make_project
    KERNEL=landlock
    holds_for_what_exists
    refused 'touch .env' 'ls /proc/1/fd/*/' 'cat /proc/1/environ'
    warns_once 'no Landlock'
}

@test "the Landlock of Linux 5.19 is enough for everything" {
    needs_landlock 2
    make_project
    KERNEL=landlock-abi=2 FLAGS=--strict
    holds_for_what_exists
    calls 'EACCES EACCES' truncate src/.env read_truncating src/.env
}

@test "hundreds of denied files are protected by mounts too" {
    mkdir keys
    (cd keys && touch {1..300}.pem other)
    KERNEL=listener FLAGS='-t code'
    refused 'echo x >keys/1.pem' 'rm keys/300.pem'
    allowed 'echo x >keys/other'
}

@test "the mounts make a missing state folder, so that no command can" {
    files '"allowWrite": ["~"]'
    KERNEL=listener refused 'mkdir -p ~/.local/state/picket/questions' 'mv ~/.local ~/moved'
    KERNEL=listener allowed 'mkdir ~/.local/state/other'
}

@test "without a system-call filter nothing runs" {
    KERNEL=seccomp run boxed --allow-write . -- touch ran
    assert_status 1
    assert_contains "can't install the seccomp filter"
    assert_missing ran
}

@test "picket inside picket says why it can't start" {
    run picket --allow-write . -- picket --allow-write . -- touch ran
    assert_status 1
    assert_contains 'inside another'
    assert_contains --allow-nested
    assert_lacks Warning
    assert_missing ran
}

@test "calls that no build needs are refused, in every mode" {
    for KERNEL in '' 'listener landlock'; do
        calls 'EPERM EPERM EPERM EPERM EPERM EPERM EPERM EPERM' \
            init_module keyctl add_key bpf mount perf_event_open setns newuser
        calls 'ENOSYS ENOSYS ENOSYS EAFNOSUPPORT EPERM EPERM EPERM EBADF done' \
            io_uring_setup clone3 setxattrat vsock tiocsti tiocsti_high tioclinux tcgets unshare_files
    done
}

@test "the 32-bit ABI is filtered and brokered like the native one" {
    needs_broker
    [[ $("$TOOLS/try_call" ioctl32 tcgets) == *EBADF ]] || skip 'this machine has no 32-bit x86 ABI'
    put .env
    FLAGS='-t code' calls 'EPERM EBADF done done EACCES EACCES' ioctl32 tiocsti ioctl32 tcgets \
        creat32 file truncate32 file creat32 .env truncate32 .env
    assert_equal "$(stat -c %s file)" 3
    assert_original .env
}

@test "a program is told that it has no Landlock where the broker would write past its rules" {
    needs_landlock 2
    calls 'done' landlock
    FLAGS='--allow-write .' calls EOPNOTSUPP landlock
}

@test "on Linux 5.15 a folder on a rule's way can't be closed either" {
    needs_broker
    mkdir .git other
    KERNEL='killable landlock-abi=1' FLAGS='--allow-write .'
    refused 'chmod 0 .git'
    allowed 'chmod 0 other' 'chmod 700 other'
}
