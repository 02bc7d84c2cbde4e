# --ask under load, under limits and without the write broker.
# shellcheck disable=SC2016 # the sandbox's shell expands these

load "$TESTS/lib/common"
load "$TESTS/lib/files"

setup_file() {
    needs_broker
}

# approver ANSWER: starts one that gives this answer to everything.
approver() {
    start bash -c 'exec picket approve < <(yes "$1")' - "$1" >"$ROOT/asked" 2>&1
    eventually grep -q Waiting "$ROOT/asked"
}

questions() {
    grep -c 'wants to' "$ROOT/asked" || true
}

@test "a burst of refused writes gets few questions, and every call is answered" {
    approver d
    run -0 picket --ask python3 -c 'import threading
def write(n):
    try: open(f"file{n}", "w")
    except OSError: refused.append(n)
refused = []
threads = [threading.Thread(target=write, args=[n]) for n in range(300)]
for t in threads: t.start()
for t in threads: t.join()
print("refused", len(refused))'
    assert_contains 'refused 300'
    assert_contains 'too many questions'
    assert_equal "$(questions)" 5
}

@test "one yes lets a new folder be filled, also under a limit on processes and with a umask" {
    policy '{"limits": {"processes": 8}}'
    approver r
    run -0 picket --ask -c 'umask 077; mkdir out; for i in {1..300}; do echo $i >out/$i || exit; done
        ! touch out/fence.jsonc && ! ln -s / out/link'
    assert_equal "$(stat -c %a out out/300 | xargs)" '700 600'
    assert_equal "$(questions)" 1
}

@test "a write that the user allowed is in a full audit log, and doesn't count as a denial" {
    policy '{"audit": {"level": "all"}}'
    approver o
    run -0 picket --ask --fail-on-denial --audit "$HOME/.local/state/picket/log.jsonl" touch file
    assert_contains '"rule":"--ask"' "$(grep "$PROJECT/file" ~/.local/state/picket/log*.jsonl)"
}

@test "without the broker, the run says so, denies writes and still asks about commands" {
    policy '{"filesystem": {"allowWrite": ["."]}, "command": {"deny": ["uname -s"]}}'
    approver o
    for flag in --enforcement=mounts --allow-nested; do
        run -0 picket --ask "$flag" -c '! touch $OUTSIDE/file && uname -s'
        assert_contains "--ask doesn't ask about writes"
        assert_contains Linux
    done
    assert_missing "$OUTSIDE/file"
    assert_equal "$(questions)" 2
}
