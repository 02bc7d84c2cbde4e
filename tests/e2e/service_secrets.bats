# `picket proxy` adds secrets to its clients' requests.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/service"

PLACEHOLDER=picket-TOKEN-placeholder

setup_file() {
    start_servers
    new_certificate "$SERVERS/operator" 'Operator CA' -addext keyUsage=critical,keyCertSign
    add_host 198.51.100.20 mirror.ok.test
    start python3 "$TESTS/servers/reflect.py" "$SERVERS" 198.51.100.20 >"$SERVERS/mirror" 2>&1
    eventually grep -q ready "$SERVERS/mirror"
}

setup() {
    common_setup
    clear_server_log
    echo first-real-value-0123456 >"$OUTSIDE/token"
}

teardown() {
    stop_service && common_teardown
}

# fleet SOURCE: the client at 127.0.0.1 has a secret from that source. The one at 127.0.0.2 has
# another value by the same name, and the one at 127.0.0.3 has none.
fleet() {
    local network='"network": {"allowedDomains": ["ok.test", "*.ok.test"]}'
    echo '{'"$network"', "secrets": {"TOKEN": {"hosts": ["ok.test", "mirror.ok.test"], '"$1"'}}}' >a.json
    echo '{'"$network"'}' >c.json
    policy '{"network": {"allowedDomains": ["ok.test"], "trustedCAs": ["'"$CA_FILE"'"]},
        "secrets": {"TOKEN": {"hosts": ["ok.test"]}},
        "proxy": {"intercept": {"certificate": "'"$SERVERS"'/operator.crt", "key": "'"$SERVERS"'/operator.key"},
            "clients": [{"name": "a", "sources": ["127.0.0.1"], "policy": "./a.json", "mode": "report"},
                {"name": "b", "sources": ["127.0.0.2"]},
                {"name": "c", "sources": ["127.0.0.3"], "policy": "./c.json"}]}}'
}

get() {
    curl -sS -x "$PROXY" --cacert "$SERVERS/operator.crt" -H "Authorization: Bearer $PLACEHOLDER" "$@"
}

# sends VALUE [CURL-ARGUMENT...]: whether the server gets that value, on several connections.
sends() {
    clear_server_log
    get "${@:2}" -H 'Connection: close' 'https://ok.test/[1-8]' >/dev/null
    [[ $(jq -r 'select(.headers) | .headers.authorization' "$SERVER_LOG" | sort -u) == "Bearer $1" ]]
}

@test "each client's requests get the secrets of its own policy" {
    fleet '"file": "'"$OUTSIDE"'/token"'
    TOKEN=top-level-value serve --debug --monitor
    sends first-real-value-0123456
    sends top-level-value --interface 127.0.0.2
    sends "$PLACEHOLDER" --interface 127.0.0.3 --cacert "$CA_FILE"
    assert_equal "$(get https://mirror.ok.test/)" "Bearer $PLACEHOLDER"
    stop_service
    assert_lacks first-real "$(cat service.log audit.jsonl)"
}

@test "misuse is denied and recorded, even in report mode" {
    fleet '"file": "'"$OUTSIDE"'/token"'
    serve
    gives 403 --cacert "$SERVERS/operator.crt" -H 'X-Api-Key: theirs' https://ok.test/
    gives 403 -H "Authorization: Bearer $PLACEHOLDER" http://www.ok.test/
    eventually grep -q 'for another host' audit.jsonl
    assert_equal "$(jq 'select(.headers)' "$SERVER_LOG")" ''
}

@test "a reload reads the value again, masks the old one too, and keeps it if the source fails" {
    fleet '"file": "'"$OUTSIDE"'/token"'
    serve
    get https://mirror.ok.test/remember
    echo second-value >"$OUTSIDE/token"
    reload
    sends second-value
    assert_equal "$(get https://mirror.ok.test/remembered)" "Bearer $PLACEHOLDER"
    rm "$OUTSIDE/token"
    reload
    said "can't get the secret TOKEN"
    sends second-value
}

@test "a renewed value reaches running workers, and those that replace them" {
    fleet '"command": ["cat", "'"$OUTSIDE"'/token"], "ttlSeconds": 1'
    serve
    local before pid
    before=$(pgrep -P "$SERVICE" -x picket)
    get https://mirror.ok.test/remember
    echo a-second-value-that-is-longer >"$OUTSIDE/new" && mv "$OUTSIDE/new" "$OUTSIDE/token"
    eventually sends a-second-value-that-is-longer
    assert_equal "$(get https://mirror.ok.test/{,remembered})" "Bearer $PLACEHOLDER*****Bearer $PLACEHOLDER"
    for pid in $before; do kill -KILL "$pid"; done
    eventually said 'killed by signal' 2
    sends a-second-value-that-is-longer
}

@test "the master leaves no core dump" {
    ! on_macos || skip 'it reads /proc'
    fleet '"file": "'"$OUTSIDE"'/token"'
    serve
    grep -Eq 'core file size +0 +0' "/proc/$SERVICE/limits"
    run ! cat "/proc/$SERVICE/environ"
}

@test "secrets without proxy.intercept stop the service" {
    policy '{"secrets": {"TOKEN": {"hosts": ["ok.test"]}}}'
    TOKEN=top-level-value run timeout 20 picket proxy --listen "$PROXY"
    assert_contains 'proxy.intercept' "$output"
    assert_lacks 'listening on' "$output"
}

@test "a template's secrets are not taken from the operator" {
    policy '{"extends": "agent", "network": {"allowedDomains": ["ok.test"]}}'
    GH_TOKEN=operators-own-value serve
    gives 200 -H 'Authorization: Bearer picket-GH_TOKEN-placeholder' http://ok.test/
}
