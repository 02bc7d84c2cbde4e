# What `picket proxy` gives up when root starts it.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/service"

setup_file() {
    start_servers
}

teardown() {
    stop_service && common_teardown
}

# rights PID: its user, capabilities and seccomp mode.
rights() {
    awk '/^(Uid|CapPrm|NoNewPrivs|Seccomp):/ { printf "%s ", $2 }' "/proc/$1/status"
}

@test "it becomes another user, confines its workers, and can still reload root's files" {
    setpriv --reuid 65534 true 2>/dev/null || skip 'root is only mapped here, and has no other user'
    policy '{"network": {"allowedDomains": ["ok.test"]}}'
    chmod 600 fence.json
    chown 65534 .
    serve --strict
    assert_contains '65534 0000000000000004 1 ' "$(rights "$SERVICE")"
    local pid
    for pid in $(workers); do assert_equal "$(rights "$pid")" '65534 0000000000000000 1 2 '; done
    policy '{"network": {"allowedDomains": ["other.test"]}}'
    reload
    gives 200 http://other.test/
    eventually recorded .allowed
}

@test "a secret's file may be root's, and its command runs as the other user" {
    setpriv --reuid 65534 true 2>/dev/null || skip 'root is only mapped here, and has no other user'
    new_certificate operator 'Operator CA' -addext keyUsage=critical,keyCertSign
    (umask 077 && echo roots-own-value >"$OUTSIDE/token")
    policy '{"network": {"allowedDomains": ["ok.test"], "trustedCAs": ["'"$CA_FILE"'"]},
        "secrets": {"A": {"hosts": ["ok.test"], "file": "'"$OUTSIDE"'/token"},
            "B": {"hosts": ["ok.test"], "command": ["sh", "-c", "echo user-$(id -u)"]}},
        "proxy": {"intercept": {"certificate": "operator.crt", "key": "operator.key"}}}'
    chown 65534 .
    serve
    gives 200 --cacert operator.crt -H 'Authorization: picket-A-placeholder' \
        -H 'X-Api-Key: picket-B-placeholder' https://ok.test/
    assert_equal "$(jq -rs 'last.headers | .authorization, .["x-api-key"]' "$SERVER_LOG")" \
        $'roots-own-value\nuser-65534'
}

@test "without Landlock it warns once, and under --strict refuses" {
    policy '{"proxy": {"user": "root"}}'
    run "$TOOLS/refuse" landlock -- picket proxy --listen "$PROXY" --strict
    assert_status 1
    assert_contains 'workers can use any file'
    start "$TOOLS/refuse" landlock -- picket proxy --listen "$PROXY" --workers 2 >service.log 2>&1
    SERVICE=$STARTED_PID
    eventually said 'listening on'
    assert_equal "$(grep -c Landlock service.log)" 1
}
