# `picket proxy` as a process: listening, reloading, stopping, and what it reports.

load "$TESTS/lib/common"
load "$TESTS/lib/policy"
load "$TESTS/lib/servers"
load "$TESTS/lib/service"

setup_file() {
    start_servers
    add_host 10.99.0.5 private.test
}

setup() {
    common_setup
    allow ok.test
}

teardown() {
    [[ -z ${TUNNEL:-} ]] || close_tunnel
    stop_service && common_teardown
}

# allow DOMAIN [PROXY-SECTION]
allow() {
    policy '{"network": {"allowedDomains": ["'"$1"'"]}, "proxy": {'"${2:-}"'}}'
}

@test "one port serves HTTP and SOCKS5, and a denial names no file" {
    policy '{"network": {"allowedDomains": ["ok.test"], "deniedDomains": ["bad.test"]}}'
    serve
    gives 200 http://ok.test/
    gives 200 --cacert "$CA_FILE" https://ok.test/
    gives 200 -x "socks5h://$PROXY" http://ok.test/
    gives 000 -x "socks5h://$PROXY" http://bad.test/
    run curl -s -x "$PROXY" http://bad.test/
    assert_contains 'Reason: network.deniedDomains "bad.test"'
    assert_lacks fence.json
}

@test "it warns of rules that only a sandbox can enforce" {
    policy '{"ssh": {"allowedHosts": ["ok.test"]}}'
    serve
    [[ $(<service.log) != *'not enforced'* ]]
    echo '{"network": {"parentProxy": "http://parent.test:3128"}}' >own.json
    policy '{"ssh": {"allowedHosts": ["ok.test"], "allowedCommands": ["uptime"]},
        "proxy": {"clients": [{"name": "a", "sources": ["127.0.0.1"]},
            {"name": "b", "sources": ["127.0.0.2"], "policy": "./own.json"}]}}'
    reload
    said 'ssh rules for commands in the policy are not enforced'
    said 'parentProxy in .*own.json has no effect'
}

@test "it names what a client's file sets for the whole service, but not what it inherits" {
    echo '{"extends": "./fence.json", "network": {"upstreamProxy": "http://up.test:3128",
        "geoipDatabases": ["a.mmdb"]}, "audit": {"level": "off"}, "requireTrust": true,
        "proxy": {"maxConnections": 5,
        "tls": {"required": true}, "clients": [{"name": "c", "sources": ["127.0.0.3"]}]}}' >own.json
    echo '{"extends": "./fence.json"}' >heir.json
    policy '{"audit": {"keepDays": 30}, "proxy": {"idleSeconds": 60, "clients": [
        {"name": "a", "sources": ["127.0.0.1"], "policy": "./heir.json"},
        {"name": "b", "sources": ["127.0.0.2"], "policy": "./own.json"}]}}'
    serve
    local named
    named=$(sed -n 's|.* \([^ ]*\) in .*/own.json has no effect.*|\1|p' service.log | xargs)
    [[ $named == 'requireTrust network.upstreamProxy network.geoipDatabases audit.level '\
'proxy.maxConnections proxy.tls.required proxy.clients' ]]
    said 'proxy.maxConnections in .*set it in its entry of proxy.clients$'
    run ! grep -E '(heir|fence).json has no effect' service.log
}

@test "a client that needs an upstream or a database is told to set it at the top level" {
    one_client '' '"deniedCountries": ["AQ"], "geoipDatabases": ["a.mmdb"]'
    run -1 timeout 30 picket proxy --listen "$PROXY"
    assert_contains 'network.geoipDatabases in the top-level policy'
    local upstream='"upstreamProxy": "http://up.test:3128"'
    one_client '' '"defaultAction": "proxy", '"$upstream"
    run -1 timeout 30 picket proxy --listen "$PROXY"
    assert_contains 'needs network.upstreamProxy; set it in the top-level policy'
    one_client "$upstream" '"defaultAction": "proxy", '"$upstream"
    serve
}

@test "a warning names the file that holds the field, and a link makes no second file" {
    echo '{"network": {"parentProxy": "http://a.test:1"}, "audit": {"keepDays": 9}}' >common.json
    ln -s common.json link.json
    echo '{"extends": "./link.json", "audit": {"level": "off"}}' >middle.json
    echo '{"extends": "./middle.json"}' >own.json
    policy '{"extends": "./common.json", "network": {"parentProxy": "none"},
        "proxy": {"clients": [{"name": "a", "sources": ["127.0.0.1"], "policy": "./own.json"}]}}'
    serve
    said 'audit.level in .*/middle.json has no effect'
    [[ $(grep -c 'has no effect' service.log) == 1 ]]
}

@test "it names the sections that need a sandbox" {
    echo '{"env": {"deny": ["TOKEN"]}}' >own.json
    policy '{"filesystem": {"denyRead": ["secret"]}, "limits": {"memory": "1G"},
        "proxy": {"clients": [{"name": "b", "sources": ["127.0.0.2"], "policy": "./own.json"}]}}'
    serve
    said 'sections of the policy are not enforced.*: filesystem, limits$'
    said 'sections of .*own.json are not enforced.*: env$'
}

@test "it names the fields that need a sandbox, but none of a template" {
    echo '{"extends": "code"}' >own.json
    policy '{"allowPty": true, "network": {"allowLocalOutboundPorts": [5432]},
        "proxy": {"clients": [{"name": "b", "sources": ["127.0.0.2"], "policy": "./own.json"}]}}'
    serve
    said 'fields of the policy are not enforced.*: allowPty, network.allowLocalOutboundPorts$'
    run ! grep 'own.json are not enforced' service.log
}

@test "it does not warn of the managed policy's rules for sandboxes" {
    echo '{"forceNewSession": true, "env": {"deny": ["TOKEN"]}}' >/etc/fence/managed.jsonc
    policy '{"limits": {"memory": "1G"}}'
    serve
    said 'sections of the policy are not enforced.*: limits$'
    run ! grep 'fields of' service.log
}

@test "it warns of an untrusted policy as a run does" {
    echo '{"network": {"allowedDomains": ["*"]}}' >fence.json
    serve
    said "^Warning: this project's policy is not trusted"
}

@test "a reload under requireTrust takes no risky policy until it is trusted" {
    user_policy '{"requireTrust": true}'
    serve
    echo '{"network": {"allowedDomains": ["*"]}}' >fence.json
    reload
    said 'reload failed.*requireTrust is set'
    gives 403 http://other.test/
    picket trust
    reload
    gives 200 http://other.test/
}

@test "trust in a project's policy covers its clients' own files" {
    user_policy '{"requireTrust": true}'
    echo '{"extends": "./base.json"}' >own.json
    echo '{"network": {"allowedDomains": ["ok.test"]}}' >base.json
    echo '{"proxy": {"clients": [{"name": "a", "sources": ["127.0.0.1"],
        "policy": "./own.json"}]}}' >fence.json
    run -1 picket proxy --listen 127.0.0.1:0
    assert_contains 'proxy.clients "a"'
    picket trust
    serve
    gives 200 http://ok.test/
    echo '{"network": {"allowedDomains": ["*"]}}' >base.json
    reload
    said 'reload failed.*requireTrust is set.* proxy.clients "a"'
    run ! grep -F '\x0a' service.log
    gives 403 http://other.test/
}

@test "a trusted client's file can't be replaced by another that is trusted" {
    user_policy '{"requireTrust": true}'
    echo '{"network": {"allowedDomains": ["ok.test", "other.test"]}}' >base.json
    echo '{"extends": "./base.json", "network": {"deniedDomains": ["other.test"]}}' >own.json
    echo '{"proxy": {"clients": [{"name": "a", "sources": ["127.0.0.1"],
        "policy": "./own.json"}]}}' >fence.json
    picket trust
    serve
    gives 200 http://ok.test/
    cp base.json own.json
    reload
    said 'reload failed.*requireTrust is set'
    gives 403 http://other.test/
}

@test "it listens on IPv6, and on a port that the system chooses" {
    has_ipv6 || skip 'this kernel has no IPv6'
    serve --listen '[::1]:0'
    eventually said 'listening on' 2
    gives 200 -x "$(grep -o '\[::1\]:[0-9]*' service.log)" http://ok.test/
}

@test "private and local addresses are denied even under *" {
    allow '*'
    serve
    gives 200 http://ok.test/
    gives 403 http://10.99.0.5/
    gives 403 --noproxy '' http://127.0.0.1:9128/healthz
    gives 403 --noproxy '' http://localhost:9128/healthz
}

@test "it listens beyond loopback only with clients, also after a reload" {
    run picket proxy --listen 0.0.0.0:3129
    assert_status 1
    assert_contains 'list those who may in proxy.clients'
    allow ok.test '"clients": [{"name": "near", "sources": ["127.0.0.1"]}]'
    serve --listen 0.0.0.0:3129
    allow ok.test
    reload
    said 'reload failed.*proxy.clients'
    gives 200 -x 127.0.0.1:3129 http://ok.test/
    gives 403 -x 192.0.2.1:3129 http://ok.test/
}

@test "a busy port, a bad address or an unwritable log is an error that says what to do" {
    serve
    run picket proxy --listen "$PROXY" --workers 2
    assert_status 1
    assert_contains "can't listen on $PROXY: Address already in use; stop what uses"
    run picket proxy --listen ok.test:3129
    assert_contains 'write an address and a port'
    run picket proxy --listen 3129 --workers 0
    assert_contains 'a number from 1 to 64'
    run picket proxy --listen 3129 --audit /usr/audit.jsonl
    assert_status 1
    assert_contains 'may write to'
}

@test "a reload changes the policy and drops no tunnel" {
    serve
    open_tunnel
    allow other.test
    reload
    gives 403 http://ok.test/
    gives 200 http://other.test/
    tunnel_works
    eventually has_workers 3
    close_tunnel
    eventually has_workers 2
}

@test "a bad file keeps the old policy, and says so" {
    serve
    policy '{"network": {"allowedDomains": ["other.test" "x"]}}'
    reload
    said 'reload failed, so the old policy stays: .*fence.json:1:'
    gives 200 http://ok.test/
    gives 403 http://other.test/
    metric_is reload_failures_total 1
}

@test "SIGTERM lets open tunnels finish, and takes no new ones" {
    serve
    open_tunnel
    assert_equal "$(curl -s http://127.0.0.1:9128/healthz)" ok
    kill -TERM "$SERVICE"
    eventually has_workers 1
    eventually eval '! listening 3128'
    assert_equal "$(curl -s -w '%{http_code}' http://127.0.0.1:9128/healthz)" $'draining\n503'
    tunnel_works
    close_tunnel
    wait "$SERVICE"
    recorded '.port == 7 and .bytesSent == 5 and .bytesReceived == 5'
}

@test "the health check says draining while a tunnel from before a reload is open" {
    serve
    open_tunnel
    reload
    kill -TERM "$SERVICE"
    eventually eval '! listening 3128'
    tunnel_works
    assert_equal "$(curl -s -w '%{http_code}' http://127.0.0.1:9128/healthz)" $'draining\n503'
    close_tunnel
    eventually has_workers 0
    wait "$SERVICE"
}

@test "a second SIGTERM cuts the tunnels, and records them" {
    allow ok.test '"drainSeconds": 300'
    serve
    open_tunnel
    tunnel_works
    kill -TERM "$SERVICE"
    eventually eval '! listening 3128'
    kill -TERM "$SERVICE"
    tunnel_ends
    wait "$SERVICE"
    recorded '.port == 7 and .bytesSent == 5'
}

@test "a request that stalls gets 408 after handshakeSeconds" {
    allow ok.test '"handshakeSeconds": 1'
    serve
    exec {TUNNEL}<>"/dev/tcp/${PROXY/://}"
    printf 'GET http' >&"$TUNNEL"
    assert_contains ' 408 ' "$(timeout 20 head -n1 <&"$TUNNEL")"
}

@test "the drain has a deadline" {
    allow ok.test '"drainSeconds": 1'
    serve
    open_tunnel
    stop_service
    tunnel_ends
    recorded '.port == 7 and .durationMs >= 900'
}

@test "an idle tunnel is closed" {
    allow ok.test '"idleSeconds": 1'
    serve
    open_tunnel
    tunnel_ends
    eventually recorded '.port == 7 and .durationMs >= 900'
}

@test "a worker that dies is replaced, and its connections stop counting" {
    allow ok.test '"maxConnections": 1'
    serve
    open_tunnel
    gives 429 http://ok.test/
    local pid
    for pid in $(workers); do kill -KILL "$pid"; done
    eventually metric_is worker_restarts_total 2
    gives 200 http://ok.test/
    said 'killed by signal 9' 2
    eventually has_workers 2
}

@test "workers end when the master is killed" {
    serve
    kill -KILL "$SERVICE"
    SERVICE=
    eventually eval '! listening 3128 && ! listening 9128'
}

@test "each connection has one record with its bytes and duration, and no secret" {
    serve
    gives 200 -U someone:secret 'http://ok.test/bytes/5000?'
    gives 403 'http://bad.test/a?token=secret'
    gives 000 --cacert "$CA_FILE" --connect-to ::ok.test: https://other.test/
    stop_service
    assert_equal "$(wc -l <audit.jsonl)" 3
    recorded '.allowed and .client == "default" and .peer == "127.0.0.1" and .durationMs >= 0'
    recorded '.subject == "http://bad.test/a" and .status == 403 and .allowed == false'
    recorded '.rule == "network.sni" and .host == "other.test" and .bytesSent == 0'
    assert_lacks secret "$(<audit.jsonl)"
}

@test "the level decides what the service records" {
    policy '{"network": {"allowedDomains": ["ok.test"]}, "audit": {"level": "denied"}}'
    serve
    gives 200 http://ok.test/
    gives 403 http://bad.test/
    policy '{"audit": {"level": "off"}}'
    reload
    gives 403 http://other.test/
    stop_service
    assert_equal "$(jq -r .host audit.jsonl)" bad.test
}

@test "records that can't be written are counted, with one message for each outage" {
    serve
    local outage
    for outage in 1 2; do
        rm audit.jsonl && echo 'not a log' >audit.jsonl
        sleep 1.1 # the log is checked once a second
        gives 200 http://ok.test/
        gives 200 http://ok.test/
        eventually metric_is audit_records_lost_total $((2 * outage))
        assert_equal "$(grep -c 'audit records are being lost' service.log)" "$outage"
        rm audit.jsonl
        gives 200 http://ok.test/
        eventually recorded .allowed
    done
}

@test "a master that is stuck stalls no request, and gets every record in order" {
    serve --workers 1
    kill -STOP "$SERVICE"
    run curl -s -m 60 -o /dev/null -w '%{http_code}\n' -x "$PROXY" 'http://bad.test/[1-1500]'
    kill -CONT "$SERVICE"
    assert_equal "$(grep -c '^403$' <<<"$output")" 1500
    stop_service
    assert_equal "$(jq -r .subject audit.jsonl)" "$(seq -f 'http://bad.test/%g' 1500)"
}

@test "a host that can't be reached is not shown as a denial" {
    serve -m
    gives 502 http://ok.test:9/
    gives 403 http://bad.test/
    stop_service
    assert_equal "$(grep -c ✗ service.log)" 1
}

@test "metrics add up over workers and reloads, and name no host" {
    serve
    for _ in 1 2 3; do gives 200 http://ok.test/; done
    reload
    gives 200 -x "socks5h://$PROXY" http://ok.test/
    gives 403 http://bad.test/
    gives 502 http://ok.test:9/
    eventually metric_is 'requests_total{client="default",outcome="allowed"}' 4
    eventually metric_is open_connections 0
    metric_is 'requests_total{client="default",outcome="denied"}' 1
    metric_is 'requests_total{client="default",outcome="failed"}' 1
    metric_is 'request_duration_seconds_bucket{le="+Inf"}' 6
    run curl -s http://127.0.0.1:9128/metrics
    assert_lacks .test
    run -1 grep -vE '^(# (HELP|TYPE) picket_.*|picket_[a-z_]+(\{([a-z]+="[^"]*",?)+\})? [0-9.]+)$' <<<"$output"
}
