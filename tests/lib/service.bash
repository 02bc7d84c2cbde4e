# For tests of `picket proxy`. Load it after common and servers.

PROXY=127.0.0.1:3128

# serve [OPTION...]: starts it on $PROXY with the project's policy, and waits until it is ready. Its
# id is $SERVICE, its messages are in service.log and its records in audit.jsonl.
serve() {
    start picket proxy --listen "$PROXY" --metrics 127.0.0.1:9128 --workers 2 --audit audit.jsonl \
        "$@" >service.log 2>&1
    SERVICE=$STARTED_PID
    eventually said_or_ended 'listening on'
    said 'listening on' || fail "$(<service.log)"
}

# one_client TOP OWN: writes a policy with one client. TOP and OWN are the JSON members of the
# network section at the top level and in the client's own policy.
one_client() {
    echo '{"network": {'"$2"'}}' >own.json
    policy '{"network": {'"$1"'},
        "proxy": {"clients": [{"name": "a", "sources": ["127.0.0.1"], "policy": "./own.json"}]}}'
}

said() {
    (($(grep -c -- "$1" service.log) >= ${2:-1}))
}

said_or_ended() {
    said "$1" || ! kill -0 "$SERVICE" 2>/dev/null
}

# Stops the proxy and requires exit status 0, which under the sanitizers also means no leak.
stop_service() {
    [[ -n ${SERVICE:-} ]] || return 0
    local status=0
    kill -TERM "$SERVICE" 2>/dev/null || true
    wait "$SERVICE" || status=$?
    SERVICE=
    if ((status != 0)) || said 'Sanitizer\|runtime error'; then fail "$(<service.log)"; fi
}

# reload: has the proxy reload its policy, and waits for that to succeed or fail.
reload() {
    local before
    before=$(grep -c ' reload' service.log) || true
    kill -HUP "$SERVICE"
    eventually said ' reload' $((before + 1))
}

workers() {
    ps -o pid= --ppid "$SERVICE" | tr -d ' '
}

has_workers() {
    [[ $(workers | wc -l) == "$1" ]]
}

# status_of CURL-ARGUMENT...: the HTTP status of a request through the proxy.
status_of() {
    curl -s -o /dev/null -w '%{http_code}' -x "$PROXY" "$@" || true
}

# gives STATUS CURL-ARGUMENT...
gives() {
    assert_equal "$(status_of "${@:2}")" "$1" || fail "for ${*:2}"
}

# metric_is NAME VALUE: write NAME with its labels, and without the picket_ prefix.
metric_is() {
    curl -s http://127.0.0.1:9128/metrics | grep -qxF "picket_$1 $2"
}

# recorded FILTER: whether an audit record passes the jq filter.
recorded() {
    [[ -n $(jq -c "select($1)" audit.jsonl) ]]
}

# open_tunnel: opens a tunnel to the echo server of ok.test, on the descriptor $TUNNEL.
open_tunnel() {
    local line
    exec {TUNNEL}<>"/dev/tcp/${PROXY/://}"
    printf 'CONNECT ok.test:7 HTTP/1.1\r\n\r\n' >&"$TUNNEL"
    read -r -t 30 line <&"$TUNNEL" && assert_contains ' 200 ' "$line"
    read -r -t 30 line <&"$TUNNEL"
}

tunnel_works() {
    local line
    echo ping >&"$TUNNEL" && read -r -t 30 line <&"$TUNNEL" && assert_equal "$line" ping
}

# Waits for the proxy to close the tunnel that open_tunnel made.
tunnel_ends() {
    local status=0
    timeout 30 cat <&"$TUNNEL" 2>/dev/null || status=$?
    ((status != 124)) || fail 'the tunnel stayed open'
}

close_tunnel() {
    exec {TUNNEL}>&-
}
