# How `picket proxy` identifies a client, and the rules and limits that apply to it.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/service"

setup_file() {
    start_servers
    make_certificate "$SERVERS/proxy" 127.0.0.1
    make_certificate "$SERVERS/builder" builder.test
    make_certificate "$SERVERS/stranger" stranger.test
    new_certificate "$SERVERS/forged" builder.test
    HASH=$(printf 'right\r\n' | picket proxy hash)
    export HASH
}

setup() {
    common_setup
    mkdir teams
    echo '{"network": {"allowedDomains": ["other.test", "bad.test"], "deniedDomains": ["git.test"]}}' \
        >teams/other.json
}

teardown() {
    [[ -z ${TUNNEL:-} ]] || close_tunnel
    stop_service && common_teardown
}

# clients CLIENTS [MORE]: the top level allows ok.test and denies bad.test.
clients() {
    policy '{"network": {"allowedDomains": ["ok.test"], "deniedDomains": ["bad.test"]},
        "proxy": {"clients": ['"$1"']'"${2:+, $2}"'}}'
}

tls() {
    echo '"tls": {"certificate": "'"$SERVERS"'/proxy.crt", "key": "'"$SERVERS"'/proxy.key",
        "clientCA": "'"$CA_FILE"'"'"${1:+, $1}"'}'
}

# over_tls STATUS CERTIFICATE URL
over_tls() {
    gives "$1" -x "https://$PROXY" --proxy-cacert "$CA_FILE" \
        ${2:+--proxy-cert "$SERVERS/$2.crt" --proxy-key "$SERVERS/$2.key"} "$3"
}

@test "a source range picks the policy, and the top-level denies bind it" {
    clients '{"name": "a", "sources": ["127.0.0.2"]},
        {"name": "b", "sources": ["127.0.0.2/31"], "policy": "./teams/other.json"}'
    serve
    gives 200 --interface 127.0.0.2 http://ok.test/
    gives 403 --interface 127.0.0.2 http://other.test/
    gives 200 --interface 127.0.0.3 http://other.test/
    gives 403 --interface 127.0.0.3 http://ok.test/
    gives 403 --interface 127.0.0.3 http://bad.test/
    gives 403 http://ok.test/
    gives 000 -x "socks5h://$PROXY" http://ok.test/
    metric_is 'refusals_total{reason="unknown_client"}' 2
}

@test "report mode lets through what the client's policy refuses, but no more" {
    clients '{"name": "a", "sources": ["127.0.0.1"], "policy": "./teams/other.json", "mode": "report"}'
    echo '{"network": {"allowedDomains": ["other.test"], "deniedDomains": ["git.test"],
        "deniedAddresses": ["'"$OK_ADDRESS"'"]}}' >teams/other.json
    serve
    gives 200 http://ok.test/
    gives 200 http://other.test/
    gives 403 http://bad.test/
    gives 403 http://10.99.0.5/
    gives 000 --cacert "$CA_FILE" --connect-to ::ok.test: https://bad.test/
    stop_service
    recorded '.host == "ok.test" and .allowed == false and .reportOnly and .bytesReceived > 0'
    recorded '.host == "other.test" and .rule == "network.deniedAddresses" and .reportOnly'
    run ! recorded '.host == "bad.test" and .reportOnly'
}

@test "report mode waives a client's own strict sni, but not the top level's" {
    local client='"proxy": {"clients": [{"name": "a", "sources": ["127.0.0.1"], "mode": "report",
        "policy": "./own.json"}]}'
    echo '{"network": {"allowedDomains": ["ok.test", "other.test"], "sni": "strict"}}' >own.json
    policy "{$client}"
    serve
    gives 200 --cacert "$CA_FILE" --connect-to ::ok.test: https://other.test/
    eventually recorded '.rule == "network.sni" and .reportOnly'
    policy '{"network": {"sni": "off", "deniedDomains": ["bad.test"]}, '"$client}"
    reload
    gives 000 --cacert "$CA_FILE" --connect-to ::ok.test: https://bad.test/
    eventually recorded '.host == "bad.test" and .rule == "network.deniedDomains"'
    policy '{"network": {"sni": "strict"}, '"$client}"
    reload
    gives 200 --cacert "$CA_FILE" https://other.test/
    gives 000 --cacert "$CA_FILE" --connect-to ::ok.test: https://other.test/
    eventually recorded '.rule == "network.sni" and (.reportOnly | not)'
}

@test "a client that an earlier one hides entirely is named" {
    clients '{"name": "wide", "sources": ["10.0.0.0/8", "fd00::/8"], "mode": "report"},
        {"name": "narrow", "sources": ["10.9.0.0/24", "fd00::1"]},
        {"name": "wider", "sources": ["10.0.0.0/7"]},
        {"name": "partly", "sources": ["10.9.0.0/24", "127.0.0.1"]},
        {"name": "known", "sources": ["10.9.0.0/24"], "passwordHash": "'"$HASH"'"},
        {"name": "near", "sources": ["127.0.0.2"], "certificateNames": ["a.test"]},
        {"name": "anywhere", "certificateNames": ["a.test", "b.test"]},
        {"name": "unsigned", "sources": ["127.0.0.2"]},
        {"name": "again", "certificateNames": ["b.test"]},
        {"name": "more", "certificateNames": ["b.test", "c.test"]}' "$(tls)"
    serve
    said 'fence.json:3: client "narrow" is never chosen, since "wide" comes first'
    said 'client "again" is never chosen, since "anywhere" comes first'
    assert_equal "$(grep -c 'never chosen' service.log)" 2
}

@test "a password is checked for Basic and SOCKS5, before and after it has been seen" {
    clients '{"name": "ci", "passwordHash": "'"$HASH"'", "sources": ["127.0.0.1"]}'
    serve --workers 1
    gives 407 http://ok.test/
    gives 407 -U ci:wrong http://ok.test/
    gives 200 -U ci:right -x "socks5h://$PROXY" http://ok.test/
    gives 200 -U ci:right http://ok.test/
    gives 407 -U ci:wrong http://ok.test/
    gives 000 -U ci:wrong -x "socks5h://$PROXY" http://ok.test/
    gives 407 -U other:right http://ok.test/
    gives 407 -U ci:right --interface 127.0.0.2 http://ok.test/
}

@test "others are served while a password is being checked" {
    local slow=${HASH/:[0-9]*:*:/:9000000:$(cut -d: -f3 <<<"$HASH"):}
    clients '{"name": "ci", "passwordHash": "'"$slow"'"}, {"name": "near", "sources": ["127.0.0.1"]}'
    serve --workers 1
    start curl -s -U ci:right -x "$PROXY" http://ok.test/ >slow.out 2>&1
    eventually eval '(($(ps -o nlwp= -p "$(workers)") == 3))'
    gives 200 http://ok.test/
    kill -0 "$STARTED_PID"
    kill -KILL "$(workers)"
}

@test "a certificate identifies a client on the TLS listener" {
    clients '{"name": "builder", "certificateNames": ["builder.test"]}' "$(tls)"
    serve
    over_tls 200 builder http://ok.test/
    over_tls 403 builder http://other.test/
    over_tls 403 stranger http://ok.test/
    over_tls 403 '' http://ok.test/
    over_tls 000 forged http://ok.test/
    gives 403 http://ok.test/
}

@test "an authority that no client needs, and a user that it can't become, draw warnings" {
    clients '{"name": "a", "certificateNames": ["builder.test"]}' "$(tls), \"user\": \"$(id -u)\""
    serve
    run ! grep -E 'clientCA|proxy.user' service.log
    stop_service
    clients '{"name": "a", "sources": ["127.0.0.1"]}' "$(tls), \"user\": \"root\""
    serve
    said 'clientCA does not by itself require a client certificate'
    said 'proxy.user has no effect'
}

@test "TLS can be required, and a reload takes a new certificate" {
    make_certificate "$SERVERS/proxy" 127.0.0.1
    clients '{"name": "near", "sources": ["127.0.0.1"]}' "$(tls '"required": true')"
    serve
    gives 000 http://ok.test/
    over_tls 200 '' http://ok.test/
    make_certificate "$SERVERS/proxy" renewed.test 127.0.0.1
    reload
    assert_contains renewed.test "$(openssl s_client -connect "$PROXY" </dev/null 2>&1)"
}

@test "a client's limits hold across workers, and leave others alone" {
    clients '{"name": "few", "sources": ["127.0.0.1"], "maxConnections": 1},
        {"name": "slow", "sources": ["127.0.0.2"], "requestsPerSecond": 2}'
    serve
    open_tunnel
    for _ in 1 2 3 4; do gives 429 http://ok.test/; done
    run status_of --interface 127.0.0.2 -w '%{http_code} ' -H Connection:close 'http://ok.test/[1-40]'
    [[ $output == '200 200 '* ]]
    assert_contains 429
    close_tunnel
    eventually eval '[[ $(status_of http://ok.test/) == 200 ]]'
    eventually eval '[[ $(status_of --interface 127.0.0.2 http://ok.test/) == 200 ]]'
}

@test "a PROXY header is required of a load balancer, and believed from nobody else" {
    clients '{"name": "far", "sources": ["10.1.1.1"]}' '"proxyProtocol": ["127.0.0.1"]'
    serve
    local request='PROXY TCP4 10.1.1.1 10.0.0.1 1 2\r\nGET http://ok.test/ HTTP/1.0\r\n\r\n'
    printf %b "$request" >request
    assert_contains '200 OK' "$(curl -s "telnet://$PROXY" <request)"
    assert_contains '400 Bad' "$(curl -s --interface 127.0.0.2 "telnet://$PROXY" <request)"
    gives 403 --haproxy-protocol http://ok.test/
    gives 000 http://ok.test/
    eventually recorded '.allowed and .peer == "10.1.1.1"'
}

@test "a client that can't be used as written stops the start" {
    local client message
    while IFS='|' read -r client message; do
        clients "$client"
        run picket proxy --listen "$PROXY"
        assert_status 1
        assert_contains "$message"
        assert_lacks hunter2
    done <<'END'
{"name": "a"}|fence.json:2: client "a": nothing identifies it
{"name": "a", "passwordHash": "hunter2"}|picket proxy hash
{"name": "a", "certificateNames": ["x"]}|needs proxy.tls.clientCA
{"name": "a", "sources": ["::1"], "policy": "./missing.json"}|not found
END
}
