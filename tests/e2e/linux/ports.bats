# Ports in both directions: the command's servers exposed, and the host's loopback reached.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/network"

# serve FLAG... -- ADDRESS:PORT...: echo servers in a sandbox, until the test ends.
serve() {
    local flags=()
    while [[ $1 != -- ]]; do flags+=("$1") && shift; done
    shift
    start picket "${flags[@]}" -- python3 -S "$TESTS/servers/echo.py" "$@" >"$ROOT/served" 2>&1
    eventually grep -q ready "$ROOT/served" || fail "$(<"$ROOT/served")"
}

@test "-p reaches a server wherever it binds, on ports that proxies usually take" {
    has_ipv6 || skip 'this kernel has no IPv6'
    serve -p 1080 -p 3128 --port 8080 -- ::1:1080 127.0.0.1:3128 0.0.0.0:8080 0.0.0.0:9000
    run "${DIAL[@]}" tcp:127.0.0.1:{1080,3128,8080,9000} tcp:192.0.2.1:8080
    assert_lines '::1:1080 ping' '127.0.0.1:3128 ping' '0.0.0.0:8080 ping' \
        'connect ECONNREFUSED' 'connect ECONNREFUSED'
}

@test "-p takes an address, another outer port and ranges" {
    has_ipv6 || skip 'this kernel has no IPv6'
    serve -p 0.0.0.0:3000 -p '[::]:3000' -p 8080:3001 -p 3002-3003 -p '[::1]:4002-4003:3002-3003' \
        -- 127.0.0.1:{3000..3003}
    run "${DIAL[@]}" tcp:{192.0.2.1,::1}:3000 tcp:127.0.0.1:{8080,3003,3001} tcp:::1:4003
    assert_lines '127.0.0.1:'{3000,3000,3001,3003}' ping' 'connect ECONNREFUSED' '127.0.0.1:3003 ping'
}

@test "an exposed port below 1024 is open to the command" {
    serve -p 8080:80 -- 0.0.0.0:80
    run "${DIAL[@]}" tcp:127.0.0.1:8080
    assert_lines '0.0.0.0:80 ping'
}

@test "a port with no server behind it resets, and harms no other" {
    serve -p 3000-3001 -- 127.0.0.1:3000
    run "${DIAL[@]}" tcp:127.0.0.1:3001 tcp:127.0.0.1:3000
    assert_lines reset '127.0.0.1:3000 ping'
}

@test "300 clients at once each hold a conversation" {
    serve -p 3000 -- 127.0.0.1:3000
    run python3 -S -c 'import socket
clients = [socket.create_connection(("127.0.0.1", 3000), 30).makefile("rw") for _ in range(300)]
for turn in range(3):
    for number, client in enumerate(clients):
        print(turn, number, file=client, flush=True)
    for number, client in enumerate(clients):
        assert client.readline() == f"127.0.0.1:3000 {turn} {number}\n"'
    assert_success
}

@test "a busy or malformed port is an error before the command starts" {
    start_echo 127.0.0.1:3000
    run picket -p 3000 -- echo started
    assert_status 1
    assert_output "Error: can't expose 127.0.0.1:3000: address already in use; choose another port \
with -p OUTER:3000"
    run picket -p 70000 -- echo started
    assert_status 1
    assert_output 'Error: invalid port "70000": a port is a number from 1 to 65535'
    run picket -p 3001:3000 -- echo started
    assert_output started
}

@test "a port is free again as soon as its run has ended" {
    serve -p 3000 -- 127.0.0.1:3000
    local held
    exec {held}<>/dev/tcp/127.0.0.1/3000
    kill "$STARTED_PID"
    wait "$STARTED_PID" || true
    run picket -p 3000 -- echo started
    exec {held}>&-
    assert_output started
}

@test "on-host leaves the ports to whoever binds them outside" {
    start_echo 127.0.0.1:3000
    run picket -p 3000 --service-execution-model on-host -- echo started
    assert_output started
    run picket -p 3000 --service-execution-model in-sandbox -- echo started
    assert_status 1
}

@test "on the host's network the command binds its own port, and another is relayed" {
    network '"allowedDomains": ["*"]'
    serve -p 3000 -p 8080:3000 -- 127.0.0.1:3000
    run "${DIAL[@]}" tcp:127.0.0.1:{3000,8080}
    assert_lines '127.0.0.1:3000 ping' '127.0.0.1:3000 ping'
}

@test "a listed port of the host's loopback is reached in any spelling, and no other" {
    has_ipv6 || skip 'this kernel has no IPv6'
    network '"allowLocalOutboundPorts": [5432]'
    start_echo 127.0.0.1:5432 ::1:6379 127.0.0.1:9000
    dial --allow-local 6379 -- tcp:{localhost,127.0.0.1,127.1,::1,0.0.0.0,db.localhost}:5432 \
        tcp:127.0.0.1:{6379,9000}
    assert_lines '127.0.0.1:5432 ping'{,,,,,} '::1:6379 ping' 'connect ECONNREFUSED'
}

@test "localhost in allowedDomains works with a port, and without one says what to write" {
    start_echo 127.0.0.1:5432
    dial --allow-domain localhost:5432 -- tcp:127.0.0.1:5432
    assert_lines '127.0.0.1:5432 ping'
    assert_equal "$stderr" ''
    dial --allow-domain localhost -- tcp:127.0.0.1:5432
    assert_contains network.allowLocalOutboundPorts "$stderr"
    assert_contains "opens every port of the host's loopback" "$stderr"
}

@test "a port both exposed and listed is the command's own, with a warning" {
    serve -p 3000 --allow-local 3000 -- 127.0.0.1:3000
    assert_contains 'port 3000 is exposed' "$(<"$ROOT/served")"
    run "${DIAL[@]}" tcp:127.0.0.1:3000
    assert_lines '127.0.0.1:3000 ping'
}

@test "the proxy's ports can be fixed" {
    network '"httpProxyPort": 3128, "socksProxyPort": 1080'
    run picket --quiet -c 'echo "$HTTPS_PROXY $ALL_PROXY"; curl -s http://bad.test | head -n 1
        curl -s -x "$ALL_PROXY" http://bad.test; echo $?'
    assert_lines 'http://127.0.0.1:3128 socks5h://127.0.0.1:1080' \
        'Connection blocked by network allowlist' 97
}

@test "the proxy gives way to a listed port, and is never what -p exposes" {
    local usual
    usual=$(picket -c 'echo "${HTTP_PROXY##*:}"')
    start_echo 127.0.0.1:{3128,"$usual"}
    network "\"httpProxyPort\": 3128, \"allowLocalOutboundPorts\": [3128, $usual]"
    dial tcp:127.0.0.1:{3128,"$usual"}
    assert_lines '127.0.0.1:3128 ping' "127.0.0.1:$usual ping"
    assert_contains 'network.httpProxyPort is 3128' "$stderr"
    network '"httpProxyPort": 3128'
    serve -p 4000:3128 -p "4001:$usual" -- 127.0.0.1:3128
    run "${DIAL[@]}" tcp:127.0.0.1:{4000,4001}
    assert_lines '127.0.0.1:3128 ping' reset
}
