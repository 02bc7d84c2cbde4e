# What the summary says about things that only the Linux sandbox can see.

load "$TESTS/lib/common"
load "$TESTS/lib/report"

@test "a git key that an install is refused is reported with its grant, which works" {
    git init -q
    policy '{"filesystem": {"allowWrite": ["."]}}'
    echo '{"name": "app", "version": "1.0.0",
        "scripts": {"prepare": "git config core.hooksPath .husky/_ || true"}}' >package.json
    local install=(--allow-write ~/.npm npm install --silent --no-audit --no-update-notifier)
    mkdir ~/.npm
    run -0 picket "${install[@]}"
    assert_contains "didn't let it set core.hooksPath"
    assert_contains '  picket allow git-config core.hooksPath'
    run_suggestions
    run -0 picket "${install[@]}"
    assert_output ''
    assert_equal "$(git config core.hooksPath)" .husky/_
    run -0 picket -c 'git config core.fsmonitor x || true'
    assert_contains 'set core.fsmonitor'
}

@test "a refused user namespace is explained after a failure only" {
    local try='import ctypes, sys; sys.exit(ctypes.CDLL(None).unshare(0x10000000) != 0)'
    run -1 picket python3 -IS -c "$try"
    assert_contains 'python3 make a user namespace'
    assert_contains --allow-nested
    run -0 picket sh -c 'python3 -IS -c "$1" || true' - "$try"
    assert_output ''
}

@test "a server that is left in the background is named" {
    run -0 picket -c 'python3 -IS -m http.server -b 127.0.0.1 8123 >/dev/null 2>&1 &
        until curl -s -o /dev/null http://127.0.0.1:8123/; do sleep 0.1; done'
    assert_contains 'left running in the background: python3'
}

@test "the log names the program that was denied" {
    run -1 picket touch file
    assert_contains '"program":"touch"' "$(picket log --json)"
}
