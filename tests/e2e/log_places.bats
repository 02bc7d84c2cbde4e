# Where logs may be written: never where something that a sandbox left behind leads.

load "$TESTS/lib/common"

# logged FLAG FILE: a run with one denial, which the flag sends to the file.
logged() {
    run picket -m "$1" "$2" -c 'git push'
}

setup() {
    common_setup
    policy '{"filesystem": {"allowWrite": ["."]}, "command": {"deny": ["git push"]}}'
}

@test "a log is not written through a symlink that the last run made" {
    picket -c "ln -s '$OUTSIDE/file' log; ln -s '$OUTSIDE' logs"
    for flag in --fence-log-file --audit; do
        for path in log logs/file logs/new/file; do
            logged "$flag" "$path"
            assert_contains 'is a symlink that a sandboxed command could have made'
        done
        logged "$flag" "plain$flag"
        grep -q 'git push' "./plain$flag"
    done
    assert_equal "$(ls -A "$OUTSIDE")" ''
}

@test "old days are not deleted through a symlink" {
    logged --audit "$OUTSIDE/log"
    mv "$OUTSIDE/log" "$OUTSIDE/log.2001-01-01"
    ln -s "$OUTSIDE" logs
    logged --audit logs/log
    [[ -e $OUTSIDE/log.2001-01-01 ]]
    logged --audit "$OUTSIDE/log"
    [[ ! -e $OUTSIDE/log.2001-01-01 ]]
}

@test "a log is not written to a hard link or a FIFO, but is to a descriptor or a device" {
    touch other
    ln other linked
    mkfifo fifo
    for flag in --fence-log-file --audit; do
        logged "$flag" linked
        assert_contains 'it is a hard link'
        logged "$flag" fifo 7<>fifo
        assert_contains 'it is a FIFO'
        logged "$flag" /dev/null
        assert_lacks "can't write"
        run picket -m "$flag" >(cat >"$OUTSIDE/piped$flag") -c 'git push'
        eventually grep -q 'git push' "$OUTSIDE/piped$flag"
    done
    [[ ! -s other ]]
}

@test "a log is never a file that runs later or holds credentials, even a missing one" {
    mkdir -p ~/.ssh .git/hooks
    for flag in --fence-log-file --audit; do
        for path in ~/.bash_profile ~/.ssh/authorized_keys .envrc .git/hooks/pre-commit \
            ~/.local/state/picket/links/x fence.jsonc; do
            logged "$flag" "$path"
            assert_contains 'that path is reserved for'
            [[ ! -e $path ]]
        done
        logged "$flag" ~/"log$flag"
        grep -q 'git push' ~/"log$flag"
    done
}

@test "--fence-log-file appends to its own log, and to no other file" {
    echo mine >notes
    logged --fence-log-file notes
    assert_contains "is not a log of picket's"
    assert_equal "$(<notes)" mine
    logged --fence-log-file log
    logged --fence-log-file log
    assert_equal "$(grep -c 'git push' log)" 2
}

@test "the state folder may be behind a symlink" {
    mkdir -p ~/.local/state
    mv ~/.local/state "$OUTSIDE"
    ln -s "$OUTSIDE/state" ~/.local/state
    run -1 picket -c 'git push'
    grep -q 'git push' "$OUTSIDE/state/picket/audit.jsonl"
}

@test "questions are not left behind a symlink that a sandbox could have made" {
    ln -s "$OUTSIDE" state
    XDG_STATE_HOME=$PWD/state run -1 timeout 10 picket approve </dev/null
    assert_contains 'is a symlink that a sandboxed command could have made'
    assert_equal "$(ls -A "$OUTSIDE")" ''
}

@test "the command can't change, move or remove the file of --fence-log-file" {
    mkdir logs
    for attempt in 'echo forged >>logs/[a]' 'rm logs/[a]' 'mv logs moved' 'ln logs/[a] other'; do
        run ! picket --fence-log-file 'logs/[a]' -c "set -f; $attempt"
        [[ -f 'logs/[a]' ]]
    done
    picket --fence-log-file 'logs/[a]' -c 'echo fine >logs/a'
}
