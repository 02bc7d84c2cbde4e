# Clients that ignore the proxy variables, and the modes that decide what they reach.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/network"

setup_file() {
    start_servers
}

setup() {
    common_setup
    clear_server_log
    use_test_servers
    network '"allowedDomains": ["ok.test", "six.test"]'
}

@test "a socket reaches an allowed name on any port, whoever speaks first" {
    dial tcp:ok.test:7 greet:ok.test:7007 tcp:OK.Test.:7
    assert_lines ping greetings ping
    assert_equal "$stderr" ''
}

@test "a name with only an IPv6 address is reached too" {
    has_ipv6 || skip 'this kernel has no IPv6'
    dial tcp:six.test:7
    assert_lines ping
}

@test "a denied name doesn't exist, and is reported once" {
    dial -m -- tcp:bad.test:7 tcp:ok.test:7
    assert_lines 'no such name' ping
    assert_equal "$(grep -c ':dns\].*✗.*bad.test' <<<"$stderr")" 1
    assert_never_reached "$BAD_ADDRESS"
}

@test "no look-up leaves the sandbox, and only a connection to an allowed name makes one" {
    network '"allowedDomains": ["*.ok.test"]'
    start python3 -S -u -c 'import socket
server = socket.socket(type=socket.SOCK_DGRAM)
server.bind(("127.0.0.1", 53))
print("ready")
while True:
    query, client = server.recvfrom(512)
    print(query)
    server.sendto(query[:2] + b"\x81\x83" + query[4:], client)' >"$ROOT/queries" 2>&1
    eventually grep -q ready "$ROOT/queries"
    run picket -c 'getent hosts secret.bad.test; getent hosts idle.ok.test'
    assert_contains 198.18.
    dial tcp:dialled.ok.test:7
    assert_lines reset
    assert_contains dialled "$(<"$ROOT/queries")"
    assert_lacks secret "$(<"$ROOT/queries")"
    assert_lacks idle "$(<"$ROOT/queries")"
}

@test "a rule's port binds, and another port is reported" {
    network '"allowedDomains": ["ok.test:7"]'
    dial -m -- greet:ok.test:7007 tcp:ok.test:7
    assert_lines reset ping
    [[ $stderr == *':tcp]'*✗*ok.test:7007* ]] || fail "$stderr"
    assert_lacks 7007 "$(<"$SERVER_LOG")"
}

@test "where no rule allows an address, connecting to one is refused and reported" {
    dial -m -- "tcp:$OK_ADDRESS:7" tcp:ok.test:7
    assert_lines 'connect ECONNREFUSED' ping
    [[ $stderr == *':tcp]'*✗*"$OK_ADDRESS:7"* ]] || fail "$stderr"
}

@test "an allowed address is reached, and its neighbour is not" {
    network "\"allowedDomains\": [\"$OK_ADDRESS\"]"
    dial -m -- "tcp:$BAD_ADDRESS:7" "tcp:$OK_ADDRESS:7"
    assert_lines reset ping
    assert_contains "$BAD_ADDRESS:7" "$stderr"
    assert_never_reached "$BAD_ADDRESS"
}

@test "IPv6 addresses are decided like the others" {
    has_ipv6 || skip 'this kernel has no IPv6'
    dial -m -- "tcp:$OK_ADDRESS6:7"
    assert_lines 'connect ECONNREFUSED'
    assert_contains "[$OK_ADDRESS6]:7" "$stderr"
    dial --allow-domain "$OK_ADDRESS6" -- "tcp:$OK_ADDRESS6:7" tcp:2001:db8::11:7
    assert_lines ping reset
}

@test "UDP fails in send and is reported, but works on the sandbox's loopback" {
    dial -m -- udp:ok.test:7 "udp:$BAD_ADDRESS:53" udp:127.0.0.1:9
    assert_lines 'transfer EPERM' 'transfer EPERM' sent
    [[ $stderr == *✗*UDP*ok.test:7* ]] || fail "$stderr"
}

@test "TLS to an allowed name may not ask for another" {
    run picket -- curl -sS --noproxy '*' https://ok.test
    assert_output 'hello from ok.test'
    run picket -- curl -sS --noproxy '*' --connect-to bad.test:443:ok.test:443 https://bad.test
    assert_failure
    assert_equal "$(requests_to bad.test)" ''
}

@test "a SOCKS5 client that resolves names itself reaches them, and no unassigned stand-in" {
    run picket --quiet -c 'export ALL_PROXY=${ALL_PROXY/5h/5}
        curl -sS -x "$ALL_PROXY" https://ok.test; curl -s -x "$ALL_PROXY" http://198.18.0.9; echo $?'
    assert_lines 'hello from ok.test' 97
}

@test "connections within loopback take no room in the kernel's tracking table" {
    local count=/proc/sys/net/netfilter/nf_conntrack_count
    run picket -c "curl -s http://ok.test; cat $count; curl -s --noproxy '*' http://ok.test; cat $count"
    assert_lines 'hello from ok.test' 0 'hello from ok.test' 1
}

@test "a large download arrives whole" {
    run picket -c 'curl -sS --noproxy "*" http://ok.test/bytes/50000000 | wc -c'
    assert_output 50000000
}

@test "the sandbox's own servers answer on its host name and address, and *.localhost is loopback" {
    run picket --quiet -- bash -c 'read -r < <(python3 -S "$TESTS/servers/echo.py" 0.0.0.0:7000) && "$@"' - \
        "${DIAL[@]}" "tcp:$HOSTNAME:7000" tcp:198.18.0.1:7000
    assert_lines '0.0.0.0:7000 ping' '0.0.0.0:7000 ping'
    run picket -- getent ahostsv4 app.localhost
    assert_contains 127.0.0.1
}

@test "in proxy mode only clients that use the variables get out" {
    network '"allowedDomains": ["ok.test"], "mode": "proxy"'
    dial tcp:ok.test:7 tcp:unlisted.test:7
    assert_lines 'connect ENETUNREACH' 'no resolver'
    run picket -- curl -sS https://ok.test
    assert_output 'hello from ok.test'
}

@test "allowing every host with nothing denied gives the host's network" {
    network '"allowedDomains": ["*"]'
    start_echo 127.0.0.1:7000
    dial tcp:bad.test:7 tcp:127.0.0.1:7000 udp:ok.test:7
    assert_lines ping '127.0.0.1:7000 ping' sent
    assert_equal "$stderr" ''
    run picket -- curl -sS https://bad.test
    assert_output 'hello from bad.test'
}

@test "allowing every host with something denied binds every client" {
    network '"allowedDomains": ["*"], "deniedDomains": ["bad.test"]'
    start_echo 127.0.0.1:7000
    dial tcp:bad.test:7 tcp:127.0.0.1:7000 tcp:other.test:7 "tcp:$OK_ADDRESS:7"
    assert_lines 'no such name' 'connect ECONNREFUSED' ping ping
    assert_never_reached "$BAD_ADDRESS"
}

@test "on the host's network, other users can't borrow a parent proxy's password" {
    network '"allowedDomains": ["*"], "httpProxyPort": 3128'
    export HTTPS_PROXY=http://me:hunter2@other.test:3128
    run picket -c 'curl -s http://ok.test
        curl -s -o /dev/null -w "%{http_code}" -x 127.0.0.1:3128 http://ok.test'
    assert_lines 'hello from ok.test' 407
}

@test "nor can they borrow one from a variable that stands for the whole URL" {
    network '"mode": "host", "httpProxyPort": 3128, "parentProxy": "${COMPANY}"'
    local statuses='curl -s -o /dev/null -w "%{http_code}\n" http://ok.test
        curl -s -o /dev/null -w "%{http_code}\n" -x 127.0.0.1:3128 http://ok.test'
    COMPANY=http://me:hunter2@other.test:3128 run picket --quiet -c "$statuses"
    assert_lines 403 407
    COMPANY=http://other.test:3128 run picket --quiet -c "$statuses"
    assert_lines 403 403
}

@test "host mode says that its rules bind only clients of the proxy" {
    network '"allowedDomains": ["ok.test"], "mode": "host"'
    dial tcp:bad.test:7
    assert_lines ping
    assert_contains 'apply only to clients that obey the proxy variables' "$stderr"
    run picket --quiet -- curl -sS http://bad.test
    assert_contains 'Connection blocked'
}
