# The life of the process that serves a run's network. intruder.root.bats shows its confinement.
# shellcheck disable=SC2016 # the sandbox's shell expands the commands

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/network"
load "$TESTS/lib/process"
load "$TESTS/lib/live_sandbox"

setup_file() {
    start_servers
}

setup() {
    common_setup
    use_test_servers
    network '"allowedDomains": ["ok.test"]'
}

open_with_proxy() {
    open_sandbox
    PROXY_PID=$(descendant_named picket-net "$SANDBOX")
    inside 'curl -fs http://ok.test/ && curl -fs --noproxy "*" http://ok.test/'
}

@test "if it dies, the command goes on with no network, and the user is told" {
    open_with_proxy
    kill -KILL "$PROXY_PID"
    eventually grep -q 'was killed by signal 9, so the sandbox has no network' "$ROOT/errors"
    clear_server_log
    inside '! curl -fs -m 5 http://ok.test/ && ! curl -fs -m 5 --noproxy "*" http://ok.test/'
    assert_never_reached "$OK_ADDRESS"
    echo 'kill -KILL $$' >&"$REQUESTS"
    finish "$SANDBOX"
    assert_status 137
}

@test "it outlives a stray signal, but not picket" {
    open_with_proxy
    kill -TERM "$PROXY_PID"
    kill -INT "$PROXY_PID"
    inside 'curl -fs http://ok.test/'
    kill -KILL "$SANDBOX"
    eventually gone "$PROXY_PID"
}

@test "if it hangs, picket still ends, says so, and leaves no process" {
    open_with_proxy
    kill -STOP "$PROXY_PID"
    kill -TERM "$SANDBOX"
    finish "$SANDBOX"
    assert_status 143
    assert_contains "doesn't answer" "$(<"$ROOT/errors")"
    gone "$PROXY_PID"
}

@test "if it can't be confined, the command doesn't start" {
    [[ -z $SANITIZED ]] || skip "ASan sets the same limit in the init, which may then fail first"
    run -1 "$TOOLS/refuse" prlimit64,1=4:EINVAL setrlimit,0=4:EINVAL -- picket -- echo started
    assert_output "Error: can't drop privileges: Invalid argument"
}

@test "rules that are larger than a message arrive whole" {
    network "\"allowedDomains\": [$(seq -f '"host-%g.test",' 20000) \"*.ok.test\", \"ok.test\"],
        \"deniedDomains\": [\"last.ok.test\"]"
    run picket -c 'curl -sS http://ok.test/ http://last.ok.test/'
    assert_contains 'hello from ok.test'
    assert_contains 'network.deniedDomains "last.ok.test" at '
}

@test "a denial of the longest URL is reported" {
    run picket -m -- curl -s "http://bad.test/$(head -c 65300 /dev/zero | tr '\0' a)" -o /dev/null
    assert_contains '✗'
    assert_lacks "proxy's process"
}
