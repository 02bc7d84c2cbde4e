# Bodies, upgrades and HTTP/2 on a terminated host. The scenes are in tests/clients/terminated.js.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/outbound"
load "$TESTS/lib/report"

# Debian's package is for the system's Python.
GRPC=(/usr/bin/python3 "$TESTS/servers/grpc_ends.py")

setup_file() {
    start_servers
    start node "$TESTS/servers/streaming.js" "$SERVERS/server" "$OK_ADDRESS" >"$SERVERS/node" 2>&1
    start "${GRPC[@]}" serve "$SERVERS/server" "$OK_ADDRESS" >"$SERVERS/grpc" 2>&1
    eventually listening 8443
    eventually listening 50051
}

setup() {
    common_setup
    network '"allowedDomains": ["ok.test"], "trustedCAs": ["'"$CA_FILE"'"],
        "deniedRequests": ["* ok.test/private", "POST ok.test/T/Drop"]'
}

# scene NAME VERSION...
scene() {
    local version
    for version in "${@:2}"; do
        run picket node "$TESTS/clients/terminated.js" "$1" "$version"
        assert_success && assert_equal "${lines[0]}" 'done' || fail "over HTTP/$version" || return
    done
}

@test "an event arrives before the next is sent, and both directions flow at once" {
    scene events 1 2
    scene duplex 1 2
}

@test "an upload goes no faster than the server reads, and arrives whole" {
    scene upload 1 2
}

@test "a download goes no faster than the client reads, and arrives whole" {
    scene download 1 2
}

@test "the connection to the server is kept for the next request" {
    scene reuse 1 2
}

@test "both versions meet the same rules and limits, and are logged alike" {
    scene judged 1 2
    assert_equal "$(jq -r .subject "$(audit_log)" | grep -c '^https://ok.test:8443/private$')" 2
    scene head_limit 1 2
}

@test "a WebSocket is carried, unless a rule denies upgrades" {
    scene websocket 1
    network '"allowedRequests": ["GET ok.test/**"], "trustedCAs": ["'"$CA_FILE"'"]'
    run -0 picket curl -s -H 'Connection: Upgrade' -H 'Upgrade: websocket' https://ok.test:8443/socket
    assert_contains 'UPGRADE ok.test'
}

@test "HTTP/2 passes on trailers, resets and GOAWAY, outlasts a lost server, and has 100 streams at a time" {
    local name
    for name in trailers cut goaway many excess lost; do scene "$name" 2; done
}

@test "HTTP/2 is chosen only by a client that offers nothing else, and the server must speak it" {
    run -0 picket curl -s -o /dev/null -w '%{http_version}' https://ok.test:8443/port
    assert_output 1.1
    run -0 picket node -e 'require("http2").connect("https://ok.test").request().setEncoding("utf8")
        .on("data", console.log).on("end", process.exit)'
    assert_contains "doesn't speak HTTP/2"
}

@test "over HTTP/2 too, a server must have a trusted certificate and an allowed address" {
    local fetch='require("http2").connect("https://ok.test:8443").request({":path": "/port"})
        .setEncoding("utf8").on("data", console.log).on("end", process.exit)'
    network '"allowedRequests": ["GET ok.test/port"]'
    run -0 picket node -e "$fetch"
    assert_contains 'certificate is not trusted'
    network '"allowedRequests": ["GET ok.test/port"], "trustedCAs": ["'"$CA_FILE"'"],
        "deniedAddresses": ["'"$OK_ADDRESS"'"]'
    run -0 picket node -e "$fetch"
    assert_contains network.deniedAddresses
    assert_equal "$(jq -r .subject "$(audit_log)" | xargs)" 'https://ok.test:8443/port https://ok.test:8443/port'
}

@test "an open HTTP/2 connection gets no further request through once its host's rule is gone" {
    local rest='"allowedDomains": ["other.test"], "trustedCAs": ["'"$CA_FILE"'"]'
    network '"allowedRequests": ["GET ok.test/port"], '"$rest"
    mkfifo "$OUTSIDE/go"
    start timeout 60 picket node -e 'const session = require("http2").connect("https://ok.test:8443");
        const get = then => session.request({":path": "/port"}).resume()
            .on("response", head => { console.log(`status ${head[":status"]}`); then(); });
        get(() => require("fs").readFile(process.argv[1], () => get(process.exit)))' "$OUTSIDE/go" \
        >"$OUTSIDE/said" 2>&1
    eventually grep -q 'status 200' "$OUTSIDE/said"
    network "$rest"
    echo >"$OUTSIDE/go"
    eventually grep -q 'status 403' "$OUTSIDE/said"
}

@test "gRPC calls, streams and errors pass, and a denial is a status that says why" {
    run -0 picket --quiet "${GRPC[@]}" call
    assert_contains $'UNARY\n[] OK\nNOT_FOUND no such thing\nPERMISSION_DENIED Connection blocked'
    assert_contains 'POST ok.test/T/Drop'
}
