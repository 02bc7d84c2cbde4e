# Ports that the policy exposes, and those that "auto" exposes as servers come and go.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/network"
load "$TESTS/lib/running"

setup() {
    common_setup
    ECHO="python3 -S $TESTS/servers/echo.py"
}

# url_of PORT: waits until the run has printed where that port is, and prints the address.
url_of() {
    eventually grep -q "port $1 is at" "$RUN_ERRORS" || fail "$(<"$RUN_ERRORS")"
    sed -n "s|^picket: port $1 is at http://||p" "$RUN_ERRORS" | tail -1
}

is_closed() {
    [[ $("${DIAL[@]}" "tcp:$1") == 'connect ECONNREFUSED' ]]
}

@test "auto exposes each server on 127.0.0.1 alone, whatever confines the writes" {
    local flag
    for flag in --enforcement={broker,mounts} --allow-nested; do
        start_shell -p auto "$flag"
        inside "$ECHO 0.0.0.0:5173 127.0.0.2:5174 127.0.0.1:45175 >/dev/null &"
        run "${DIAL[@]}" "tcp:$(url_of 5173)" "tcp:$(url_of 45175)" tcp:192.0.2.1:5173 \
            tcp:127.0.0.1:5174
        assert_lines '0.0.0.0:5173 ping' '127.0.0.1:45175 ping' 'connect ECONNREFUSED'{,}
        stop_shell
        assert_equal "$(grep -c 'is at' "$RUN_ERRORS")" 2
    done
}

@test "a port that is busy on the host, in either family, gets a free one" {
    has_ipv6 || skip 'this kernel has no IPv6'
    start_echo 0.0.0.0:3000 ::1:3001
    start_shell -p auto
    inside "$ECHO ::1:3000 127.0.0.1:3001 >/dev/null &"
    run "${DIAL[@]}" "tcp:$(url_of 3000)" "tcp:$(url_of 3001)" tcp:127.0.0.1:{3000,3001}
    assert_lines '::1:3000 ping' '127.0.0.1:3001 ping' '0.0.0.0:3000 ping' 'connect ECONNREFUSED'
}

@test "auto leaves alone the proxy, the host's ports and a port that is named" {
    network '"httpProxyPort": 3128'
    start_shell -p auto -p 8080:3000 --allow-local 5432
    inside "$ECHO 127.0.0.1:3000 127.0.0.1:3001 >/dev/null &"
    run "${DIAL[@]}" "tcp:$(url_of 3001)" tcp:127.0.0.1:{8080,3000,3128,5432}
    assert_lines 127.0.0.1:{3001,3000}' ping' 'connect ECONNREFUSED'{,,}
}

# How often the run's proxy has been woken.
wakeups() {
    awk '/^voluntary_ctxt/ { print $2 }' "/proc/$(pgrep -P "$RUN_PID" -x picket-net)/status"
}

is_asleep() {
    local before
    before=$(wakeups)
    sleep 1.1
    [[ $before && $(wakeups) == "$before" ]]
}

@test "an idle sandbox is not polled, yet a server that ends gives the host's port back" {
    start_shell -p auto
    inside "$ECHO 127.0.0.1:3000 >/dev/null &"
    assert_equal "$(url_of 3000)" 127.0.0.1:3000
    eventually is_asleep
    inside 'kill $!'
    eventually is_closed 127.0.0.1:3000
    inside "$ECHO 0.0.0.0:3000 >/dev/null &"
    eventually listening 3000
    run "${DIAL[@]}" tcp:127.0.0.1:3000
    assert_output '0.0.0.0:3000 ping'
}

@test "auto exposes 64 ports at a time, and says so" {
    start_shell -p auto
    inside "$ECHO $(echo 127.0.0.1:{3001..3065}) >/dev/null &"
    eventually grep -q 'port 3065 is not exposed: auto exposes at most 64' "$RUN_ERRORS"
    run "${DIAL[@]}" tcp:127.0.0.1:{3064,3065}
    assert_lines '127.0.0.1:3064 ping' 'connect ECONNREFUSED'
}

@test "exposePorts takes numbers, mappings and auto, and yields to a flag and to a busy port" {
    start_echo 0.0.0.0:3003
    echo '{"network": {"exposePorts": [3000, "8080:3001", 3003, 3004, "auto"]}}' >fence.json
    run picket trust --show
    assert_success
    start_shell -p 3004:3000
    inside "$ECHO $(echo 127.0.0.1:{3000,3001,3003,3002}) >/dev/null &"
    run "${DIAL[@]}" "tcp:$(url_of 3002)" "tcp:$(url_of 3003)" tcp:127.0.0.1:{3000,8080,3004}
    assert_lines 127.0.0.1:{3002,3003,3000,3001,3000}' ping'
}

@test "a project exposes a port beyond loopback only once it is trusted" {
    echo '{"network": {"exposePorts": ["0.0.0.0:3000", 3001]}}' >fence.json
    start_shell
    inside "$ECHO 127.0.0.1:3000 127.0.0.1:3001 | head -1 >/tmp/up & until [ -s /tmp/up ]; do sleep .1; done"
    run "${DIAL[@]}" tcp:192.0.2.1:3000 tcp:127.0.0.1:3001
    assert_lines 'connect ECONNREFUSED' '127.0.0.1:3001 ping'
    assert_contains 'ignored until you run `picket trust`' "$(<"$RUN_ERRORS")"
    stop_shell
    run picket trust
    assert_contains 'network.exposePorts "0.0.0.0:3000" lets other machines reach'
    start_shell
    inside "$ECHO 127.0.0.1:3000 | head -1 >/tmp/up & until [ -s /tmp/up ]; do sleep .1; done"
    run "${DIAL[@]}" tcp:192.0.2.1:3000
    assert_output '127.0.0.1:3000 ping'
}

@test "a malformed entry of exposePorts is an error that gives its place" {
    local entry
    for entry in 0 70000 1.5 '"http"' '"a.test:80"' true; do
        echo "{\"network\": {\"exposePorts\": [$entry]}}" >fence.json
        run picket -- true
        assert_status 1
        assert_contains 'fence.json:1:30: network.exposePorts'
    done
}
