# What a confined worker of `picket proxy` needs on its way out.
load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/outbound"
load "$TESTS/lib/service"

setup_file() {
    start_servers
    start_parents
    start_dnsmasq 127.0.0.1 "--host-record=xn--bcher-kva.test,$OK_ADDRESS" \
        "--address=/dns.test/$OK_ADDRESS"
}

setup() {
    common_setup
    use_resolvers 127.0.0.1
}

teardown() {
    stop_service && common_teardown
}

@test "every thread of a worker is confined" {
    policy '{}'
    serve --strict --workers 1
    local own threads=(/proc/"$(workers)"/task/*/status)
    own=$(awk '/^Seccomp_filters:/ { print $2 }' "/proc/$SERVICE/status")
    assert_equal "$(awk '/^Seccomp_filters:/ { print $2 }' "${threads[@]}" | xargs)" \
        "$((own + 1)) $((own + 1))"
}

@test "a worker looks up a Unicode name" {
    network '"allowedDomains": ["bücher.test"]'
    serve
    run socat -t 30 - "TCP:$PROXY" <<<$'CONNECT bücher.test:7 HTTP/1.1\r\n\r'
    assert_contains ' 200 '
}

@test "a worker verifies an https parent against a folder of authorities" {
    mkdir authorities
    cp "$CA_FILE" "authorities/$(openssl x509 -hash -noout -in "$CA_FILE").0"
    network '"allowedDomains": ["*.ok.test"], "parentProxy": "https://worker:hunter2@parent.test:3129"'
    SSL_CERT_DIR=$PWD/none:$PWD/authorities serve
    gives 200 http://far.ok.test/
    stop_service
    serve
    gives 502 http://far.ok.test/
}

@test "a client's unlisted hosts go to the top level's upstream" {
    one_client '"upstreamProxy": "http://worker:hunter2@parent.test:3128"' '"defaultAction": "proxy"'
    serve --strict
    gives 200 http://far.ok.test/
}

@test "a client's address rules draw a warning if a proxy would look the names up" {
    local url=http://parent.test:3128 deny='"deniedAddresses": ["203.0.113.0/24"]'
    one_client '"upstreamProxy": "'$url'"' "$deny"
    serve --strict
    stop_service
    one_client '"upstreamProxy": "'$url'"' "$deny"', "defaultAction": "proxy"'
    serve
    said 'deniedAddresses for .*own.json is not enforced .* in network.upstreamProxy'
    stop_service
    one_client '"parentProxy": "'$url'"' "$deny"
    run -1 timeout 30 picket proxy --listen "$PROXY" --strict
    assert_contains 'own.json is not enforced for names that go through the proxy in network.parentProxy'
}

@test "a client's upstream can't lift the managed policy's address rules" {
    echo '{"network": {"deniedAddresses": ["203.0.113.0/24"]}}' >/etc/fence/managed.jsonc
    one_client '"upstreamProxy": "http://parent.test:3128"' '"defaultAction": "proxy"'
    run -1 timeout 30 picket proxy --listen "$PROXY"
    assert_contains 'would lift the address rules'
}

new_name_is_reached() {
    [[ $(status_of --max-time 2 "http://n$RANDOM.dns.test/") == 200 ]]
}

@test "a busy worker leaves a silent resolver once resolv.conf names another" {
    start socat -u UDP-RECV:53,bind=127.0.0.4 CREATE:queries
    eventually test -e queries
    use_resolvers 127.0.0.4
    network '"allowedDomains": ["*.dns.test"]'
    serve --workers 1
    start curl -s -x "$PROXY" http://first.dns.test/ >/dev/null
    eventually test -s queries
    use_resolvers 127.0.0.1
    eventually new_name_is_reached
}

# place COUNTRY: ok.test is there, in a database that replaces the last.
place() {
    make_database new.mmdb '{"198.51.100.0/26": {"country": {"iso_code": "'"$1"'"}}}'
    mv new.mmdb countries.mmdb
}

@test "a reload takes new GeoIP data, and a client can't widen the allowed countries" {
    place DE
    echo '{"network": {"allowedDomains": ["ok.test"], "allowedCountries": ["DE", "FR"],
        "geoipDatabases": ["'"$PWD"'/countries.mmdb"]}}' >team.json
    policy '{"network": {"allowedCountries": ["DE"], "geoipDatabases": ["'"$PWD"'/countries.mmdb"]},
        "proxy": {"clients": [{"name": "team", "sources": ["127.0.0.1"], "policy": "./team.json"}]}}'
    serve
    gives 200 http://ok.test/
    place FR
    reload
    gives 403 http://ok.test/
    echo damaged >new.mmdb && mv new.mmdb countries.mmdb
    reload
    said 'reload failed'
    gives 403 http://ok.test/
}

@test "the overall rate binds a client that has none of its own" {
    policy '{"network": {"allowedDomains": ["ok.test"]}, "proxy": {"requestsPerSecond": 1}}'
    serve
    run status_of -w '%{http_code} ' 'http://ok.test/[1-40]'
    assert_contains '200 '
    assert_contains '429 '
}
