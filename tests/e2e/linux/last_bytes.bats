# What the command sent just before it exited still arrives, or the cut is reported.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/outbound"
load "$TESTS/lib/network"

READER=(python3 -S "$TESTS/servers/slow_reader.py")

setup_file() {
    start_servers
    add_host 198.51.100.77 slow.test
    start_parents
}

# reader RATE
reader() {
    network '"allowedDomains": ["slow.test"]'
    start "${READER[@]}" listen 198.51.100.77 7000 "$1" >"$ROOT/read"
    eventually grep -q ready "$ROOT/read"
}

SEND='import socket
socket.create_connection(("slow.test", 7000)).sendall(bytes(7_000_000))'

# Fills every buffer on the way, and exits.
FILL='import socket
peer = socket.create_connection(("slow.test", 7000), 0.5)
try:
    while True:
        peer.send(bytes(65536))
except TimeoutError:
    print("full")'

@test "an upload to a slow server is delivered after the command has exited" {
    reader 1500000
    run picket -- python3 -S -c "$SEND"
    assert_success
    assert_output ''
    eventually grep -qE 'end|reset' "$ROOT/read"
    assert_equal "$(tail -n 1 "$ROOT/read")" '7000000 end'
}

@test "so is one that goes through a parent proxy that speaks TLS" {
    reader 1500000
    network '"allowedDomains": ["slow.test"],
        "parentProxy": "https://worker:hunter2@parent.test:3129"'
    SSL_CERT_FILE=$CA_FILE run picket --quiet -- python3 -S -c "$SEND"
    assert_success
    eventually grep -qE 'end|reset' "$ROOT/read"
    assert_equal "$(tail -n 1 "$ROOT/read")" '7000000 end'
}

@test "a slow client of -p gets all that the server wrote before it exited" {
    start picket -p 3000 -- python3 -S -c 'import socket
server = socket.create_server(("127.0.0.1", 3000))
print("ready", flush=True)
server.accept()[0].sendall(bytes(7_000_000))' >"$ROOT/served"
    eventually grep -q ready "$ROOT/served"
    run "${READER[@]}" connect 127.0.0.1 3000 1500000
    assert_output '7000000 end'
}

@test "a server that has stopped reading doesn't hold the run, and the cut is reported" {
    reader 0
    run picket -- python3 -S -c "$FILL"
    assert_success
    assert_contains 198.51.100.77:7000
}

@test "the time limit ends the wait for the last bytes" {
    reader 0
    policy '{"network": {"allowedDomains": ["slow.test"]}, "limits": {"wallSeconds": 4}}'
    run picket -- python3 -S -c "$FILL"
    assert_status 124
    assert_contains 198.51.100.77:7000
}

has_no_sandbox() {
    ! pgrep -P "$1" bwrap >/dev/null
}

@test "a signal ends the wait for the last bytes, and the run is no success" {
    reader 0
    start picket -- python3 -S -c "$FILL" >"$ROOT/said" 2>&1
    eventually grep -q full "$ROOT/said"
    eventually has_no_sandbox "$STARTED_PID"
    kill "$STARTED_PID"
    local status=0
    wait "$STARTED_PID" || status=$?
    assert_equal "$status" 143
    assert_contains 198.51.100.77:7000 "$(<"$ROOT/said")"
}
