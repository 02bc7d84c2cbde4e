# The proxy's protocols, seen from both ends at once. The scenes are in tests/servers/wire_scenes.py.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"

setup_file() {
    start_servers
    add_host "$OK_ADDRESS" a_b.ok.test xn--bcher-kva.ok.test
}

setup() {
    common_setup
    policy '{"network": {"allowedDomains": ["ok.test", "*.ok.test", "other.test"],
        "deniedDomains": ["bad.test"]}}'
}

wire() {
    python3 -S "$TESTS/servers/wire.py" "$@"
}

@test "every spelling of a name gets one verdict, by CONNECT, plain HTTP and SOCKS5" {
    wire other_spellings
}

@test "a malformed name or port is refused, and nothing is dialled" {
    wire malformed_targets
}

@test "a malformed or oversized request gets a 4xx, and harms no other connection" {
    wire malformed_requests
}

@test "SOCKS5 takes both kinds of address, and has a code for each refusal" {
    policy '{"network": {"allowedDomains": ["ok.test", "'"$OK_ADDRESS"'", "'"$OK_ADDRESS6"'"]}}'
    wire socks_codes "$OK_ADDRESS" "$(! has_ipv6 || echo "$OK_ADDRESS6")"
}

@test "bytes sent right behind the handshake are delivered" {
    wire early_bytes
}

@test "a server that speaks first is not kept waiting" {
    wire server_first
}

@test "clients and servers can take turns at speaking first on one port" {
    wire either_first
}

@test "each part of a server's answer is acknowledged before the client has it" {
    ! on_macos || skip 'only Linux tells what a socket has sent unacknowledged'
    wire prompt_acks
}

@test "a tunnel that either side opens with an SSH banner must pass the ssh rules" {
    policy '{"network": {"allowedDomains": ["ok.test", "other.test"]},
        "ssh": {"allowedHosts": ["other.test"]}}'
    wire ssh_banners
}

@test "a reply is delivered long after the client has stopped writing" {
    wire half_close
}

@test "an end that arrives with a fragment of a message is noticed" {
    wire end_behind_a_fragment
}

@test "a reset or a short body reaches the other end as a failure" {
    wire resets
}

@test "each request on a kept connection is decided, and the origin sees the URL's host" {
    wire kept_connection
}

@test "when an origin closes a kept connection, a GET is sent again and a POST is not" {
    wire stale_connection
}

@test "a chunked body can't smuggle a request" {
    wire bodies_hide_no_request
}

@test "events are passed on as they come" {
    wire event_stream
}

@test "a connection becomes a tunnel only if both ends agree to upgrade" {
    wire upgrade
}

@test "Expect: 100-continue is answered by the origin" {
    wire expect_continue
}

@test "an origin that is down or talks nonsense gives 502" {
    wire bad_origins
}

@test "1,000 tunnels opened at once are all held, and kept apart" {
    wire many_connections
}

@test "a denial tells the rule and the remedy" {
    run picket -- curl -s -w '%{http_code} %{content_type}' http://bad.test/
    assert_equal "${lines[0]}" 'Connection blocked by network allowlist'
    assert_contains "Reason: network.deniedDomains \"bad.test\" at $PROJECT/fence.json:2"
    assert_contains '403 text/plain'
    run picket -- curl -s http://pypi.test/
    assert_contains 'Remedy: picket allow domain pypi.test'
}

@test "large bodies arrive whole by every route" {
    head -c 6000000 /dev/urandom >body
    local digest zeros
    digest=$(sha256sum <body | cut -d' ' -f1)
    zeros=$(head -c 20000000 /dev/zero | tr '\0' x | sha256sum)
    use_test_servers
    run picket -c 'set -e
        curl -sS --data-binary @body http://ok.test/digest
        curl -sS --data-binary @body -H Transfer-Encoding:chunked http://ok.test/digest
        curl -sS --data-binary @body https://ok.test/digest
        curl -sS --data-binary @body -x "$ALL_PROXY" http://ok.test/digest
        curl -sS http://ok.test/bytes/20000000 | sha256sum'
    assert_output "$(printf '%s\n' "$digest"{,,,} "$zeros")"
}
