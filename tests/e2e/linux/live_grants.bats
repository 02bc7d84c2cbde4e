# What reaches a sandbox that is already running, and what `picket check` says inside one.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/network"
load "$TESTS/lib/running"

setup_file() {
    start_servers
}

# reaches HOST...: for each, whether a client in the running sandbox reaches its echo port, and
# then whether `picket check` there says that it may.
reaches() {
    local host
    for host; do
        inside "${DIAL[*]} tcp:$host:7 | grep -c ping; picket check url $host:7 | grep -ci ^allowed" |
            paste -sd ' '
    done
}

@test "an allowed domain holds at once for every kind of client, and no other does" {
    mkdir sub && git init -q . && cd sub
    start_shell
    run reaches ok.test
    assert_output '0 0'
    run picket allow domain ok.test
    assert_contains "The run of bash (process $RUN_PID) has this grant now."
    run reaches ok.test bad.test
    assert_lines '1 1' '0 0'
    run inside 'curl -s http://ok.test/'
    assert_output 'hello from ok.test'
    run picket allow domain ok.test
    assert_output 'Already allowed: ok.test'
}

@test "an address and a port of the host's loopback hold at once" {
    start_echo 127.0.0.1:5432 127.0.0.1:5433
    start_shell
    run reaches "$OK_ADDRESS"
    assert_output '0 0'
    picket allow domain "$OK_ADDRESS"
    picket allow local 5432
    run reaches "$OK_ADDRESS" "$BAD_ADDRESS"
    assert_lines '1 1' '0 0'
    run inside "${DIAL[*]} tcp:127.0.0.1:5432 tcp:127.0.0.1:5433"
    assert_lines '127.0.0.1:5432 ping' 'connect ECONNREFUSED'
}

@test "a grant reaches no sandbox under another policy" {
    echo '{}' >"$OUTSIDE/other.json"
    local flags
    for flags in "--workspace $OUTSIDE" "-s $OUTSIDE/other.json" '-t code'; do
        rm -f fence.jsonc
        # shellcheck disable=SC2086
        start_shell $flags
        run picket allow domain ok.test
        assert_lacks 'The run'
        run reaches ok.test
        assert_output '0 0'
        stop_shell
    done
}

@test "a run under a template or a settings file takes a grant that names the same" {
    echo '{}' >"$OUTSIDE/other.json"
    local flags
    for flags in "-s $OUTSIDE/other.json" '-t code'; do
        # shellcheck disable=SC2086
        start_shell $flags && picket allow $flags domain ok.test
        run reaches ok.test bad.test
        assert_lines '1 1' '0 0'
        stop_shell
    done
}

@test "a grant that can't hold says so, and check inside keeps to the run" {
    start_shell
    run picket allow write .
    assert_contains "(process $RUN_PID) needs a restart for this."
    run inside 'touch new 2>/dev/null; echo $?; picket check write new >/dev/null; echo $?'
    assert_lines 1 1
    picket check write new
    stop_shell
    run picket -c 'touch new && picket check write new'
    assert_success
}

@test "an edit by hand doesn't ride on a grant, and holds once it is trusted" {
    network '"allowedDomains": []'
    start_shell
    echo "{\"network\": {\"allowedDomains\": [\"$BAD_ADDRESS\"], \"allowLocalOutboundPorts\": [1]},
           \"filesystem\": {\"allowWrite\": [\".\"]}}" >fence.json
    picket allow domain ok.test
    run reaches ok.test "$BAD_ADDRESS"
    assert_lines '1 1' '0 0'
    run picket trust
    assert_contains 'local ports now, and needs a restart for filesystem.allowWrite.'
    run reaches ok.test "$BAD_ADDRESS"
    assert_lines '1 1' '1 1'
    echo '{"network": {"allowedDomains": ["ok.test", "bad.test"], "deniedDomains": ["ok.test"]}}' >fence.json
    picket trust
    run reaches ok.test bad.test
    assert_lines '0 0' '1 1'
}

@test "a grant that lifts a deny holds only if the policy is trusted" {
    network '"deniedDomains": ["ok.test", "bad.test"]'
    start_shell
    picket allow domain ok.test
    sed -i 's/"network": {/&"allowLocalOutboundPorts": [1], /' fence.json
    run picket allow domain bad.test
    assert_contains 'is unchanged, and needs a restart: the policy is not trusted'
    run reaches ok.test bad.test
    assert_lines '1 1' '0 0'
}

@test "hosts don't change without a rule on connections that can't" {
    network '"allowedDomains": []'
    start_shell
    echo '{"network": {"allowedDomains": ["ok.test"], "sni": "strict"}}' >fence.json
    run picket trust
    assert_contains "is unchanged, and needs a restart: it can't change network.sni."
    run reaches ok.test
    assert_output '0 0'
}

@test "check inside answers for the run's template and flags, unless it is given others" {
    mkdir sub
    run picket -t code --allow-domain ok.test -c 'cd sub
        for question in "url ok.test" "url bad.test" "write ../new" "write ../.git/hooks/x" \
            "command sudo" "-t code url ok.test"; do
            picket check $question >/dev/null; echo $?
        done'
    assert_lines 0 1 0 1 1 1
}

@test "the copy of the policy that the command can read holds no password" {
    echo '{"network": {"parentProxy": "http://me:hunter2@proxy.test:1",
                       "allowedDomains": ["ok.test"]}}' >"$OUTSIDE/policy.json"
    run picket -s "$OUTSIDE/policy.json" -- python3 -S -c 'import ctypes, os
text = os.read(ctypes.CDLL(None).listen(-1, 0x7069636b), 1 << 20)
print(b"ok.test" in text, b"hunter2" in text)'
    assert_output 'True False'
}
