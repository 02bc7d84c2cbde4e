# The command's own servers and the host's: which one a client reaches, and what picket says when
# one is mistaken for the other.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/network"

setup_file() {
    start_servers
    cp /etc/hosts "$SCRATCH/hosts"
}

teardown() {
    cat "$SCRATCH/hosts" >/etc/hosts
    common_teardown
}

# Serves "own" on port 9000, and fetches that from each host given, with the proxy variables and
# without.
CALL_SELF='import http.server, sys, threading, urllib.request as request
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\nown")
server = http.server.HTTPServer(("0.0.0.0", 9000), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
for host in sys.argv[1:]:
    for proxies in None, {}:
        opener = request.build_opener(request.ProxyHandler(proxies))
        print(opener.open(f"http://{host}:9000/").read().decode())'

@test "a test reaches its own server by 0.0.0.0 and by the machine's name, and not the host's" {
    start_echo 0.0.0.0:9000
    local mode address
    for address in 127.0.1.1 192.0.2.1; do
        sed "s/^127.0.1.1/$address/" "$SCRATCH/hosts" >/etc/hosts
        for mode in transparent proxy; do
            network "\"mode\": \"$mode\""
            run picket -- python3 -S -c "$CALL_SELF" 0.0.0.0 "$HOSTNAME"
            assert_lines own own own own
        done
    done
}

@test "the machine's name stays with the proxy where the policy needs it to" {
    network "\"allowedDomains\": [\"www.$HOSTNAME\"]"
    run picket -- printenv no_proxy
    assert_output "localhost,127.0.0.1,::1,0.0.0.0,${HOSTNAME,,}"
    local fields
    for fields in "[\"$HOSTNAME:80\"]" "[\"www.$HOSTNAME\"], \"mode\": \"proxy\""; do
        network "\"allowedDomains\": $fields"
        run picket -- printenv no_proxy
        assert_output localhost,127.0.0.1,::1,0.0.0.0
    done
}

@test "Python's httpx starts, and reaches an allowed host and no other" {
    /usr/bin/python3 -c 'import httpx' || skip 'httpx is not installed'
    use_test_servers
    network '"allowedDomains": ["ok.test"]'
    run picket -- /usr/bin/python3 -c 'import httpx, os
client = httpx.Client(verify=os.environ["CURL_CA_BUNDLE"])
print(client.get("https://ok.test/").text.strip(), client.get("http://bad.test/").status_code)'
    assert_success
    assert_equal "${lines[0]}" 'hello from ok.test 403'
}

@test "a refused port is explained if the host listens on it, and only then" {
    start_echo 127.0.0.1:5432
    run picket -c 'curl -s localhost:5432'
    assert_status 7
    assert_contains 'localhost:5432'
    assert_contains 'picket allow local 5432'
    run picket -c 'curl -s localhost:5433'
    assert_status 7
    assert_output ''
}

@test "a refused port of ::1 is explained too" {
    has_ipv6 || skip 'this kernel has no IPv6'
    start_echo ::1:5432
    run picket -c 'curl -s --noproxy "*" "http://[::1]:5432"'
    assert_contains 'picket allow local 5432'
}

@test "waiting for one's own server is no denial, though the host uses the same port" {
    start_echo 127.0.0.1:3000
    run picket -- python3 -S -c 'import socket
assert socket.socket().connect_ex(("127.0.0.1", 3000))
with socket.create_server(("127.0.0.1", 3000)) as server:
    socket.create_connection(("127.0.0.1", 3000)).close()
    server.accept()[0].close()
raise SystemExit(1)'
    assert_status 1
    assert_output ''
}

# Listens on port 3000 until it is interrupted. With an argument, it is its own client.
SERVE='import os, signal, socket, sys, time
server = socket.create_server(("127.0.0.1", 3000))
client = sys.argv[1:] and socket.create_connection(("127.0.0.1", 3000))
time.sleep(1.5)
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.kill(os.getpid(), signal.SIGINT)'

@test "a server that nobody could reach is reported with -p, unless it was exposed or used inside" {
    run picket -- python3 -S -c "$SERVE"
    assert_contains '-p 3000'
    run picket -p 3000 -- python3 -S -c "$SERVE"
    assert_output ''
    run picket -- python3 -S -c "$SERVE" used
    assert_output ''
}

@test "a background server that is ended at exit is named, unless the command ended it" {
    local serve='read -r < <(exec python3 -S "$TESTS/servers/echo.py" 127.0.0.1:40000)'
    run picket -- bash -c "$serve"
    assert_success
    assert_contains python3
    run picket -- bash -c "$serve; kill \$!"
    assert_output ''
    run picket -c 'tail -f /dev/null & until grep -qx tail /proc/$!/comm; do :; done'
    assert_contains tail
    run picket -c 'sleep 100 &'
    assert_output ''
}

@test "a denied connection or look-up is recorded with its program" {
    network '"allowedDomains": ["ok.test:80"]'
    run picket -c 'curl -s http://bad.test; getent hosts worse.test
        python3 -S "$TESTS/clients/dial.py" greet:ok.test:81'
    run jq -r 'select(.program) | "\(.host) \(.program)"' < <(picket log --json)
    assert_lines 'bad.test curl' 'worse.test getent' 'ok.test python3'
}
