# Two instances in network namespaces of their own, behind HAProxy with the shipped configuration.
# This namespace holds HAProxy, the clients and the origins.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"

setup_file() {
    start_servers
    add_host "$OK_ADDRESS" origin.test
    start "$TOOLS/load_origin" "$OK_ADDRESS" 9001 >"$SCRATCH/origin.log" 2>&1
}

# instance NAME ADDRESS: its id is then $STARTED_PID.
instance() {
    ip netns add "$1"
    ip link add "to-$1" type veth peer name out netns "$1"
    ip -batch - <<END
address add 10.0.1.10 peer $2 dev to-$1
link set to-$1 up
END
    ip -netns "$1" -batch - <<END
address add $2 peer 10.0.1.10 dev out
link set out up
link set lo up
route add 198.51.100.0/24 via 10.0.1.10
END
    start nsenter "--net=/run/netns/$1" picket proxy -s service.json --listen "$2:3128" \
        --metrics "$2:9128" --workers 1 --audit "$1.jsonl" >"$1.log" 2>&1
    eventually grep -q 'listening on' "$1.log"
}

has_served() {
    [[ -s $1.jsonl ]] && (($(wc -l <"$1.jsonl") > ${2:-0}))
}

@test "when one of two instances is killed under load, the other carries on, for a sandbox too" {
    ip link add probe type veth 2>/dev/null || skip 'this kernel has no veth'
    echo '{"network": {"allowedDomains": ["ok.test", "origin.test"]}, "proxy": {"user": "root",
        "proxyProtocol": ["10.0.1.10"], "clients": [{"name": "ci", "sources": ["127.0.0.1"]}]}}' \
        >service.json
    instance b 10.0.1.12
    instance a 10.0.1.11
    local doomed=("$STARTED_PID" "$(ps -o pid= --ppid "$STARTED_PID" | tr -d ' ')")
    start haproxy -db -f "$SOURCE/contrib/proxy/haproxy.cfg" >haproxy.log 2>&1
    eventually listening 3128

    start "$TOOLS/load" tunnels http://127.0.0.1:3128 4 >load.out 2>&1
    eventually has_served a
    eventually has_served b
    kill -KILL "${doomed[@]}"
    [[ ! -s load.out ]] || fail 'the load was over before the kill'
    wait "$STARTED_PID"
    local rate failures
    read -r rate failures <load.out
    ((rate > 0 && failures <= 32)) || fail "more failed than can have been in flight: $(<load.out)"
    run "$TOOLS/load" tunnels socks5h://127.0.0.1:3128 0.2
    [[ $output == [1-9]*' 0' ]] || fail "$output"

    policy '{"network": {"allowedDomains": ["ok.test", "other.test"],
        "parentProxy": "http://127.0.0.1:3128"}}'
    run picket -c "curl -s --cacert '$CA_FILE' https://ok.test/; curl -s http://other.test/"
    assert_contains 'hello from ok.test'
    assert_contains 'ask whoever runs this proxy'
    eventually grep -q '"client":"ci","peer":"127.0.0.1","allowed":true.*https://ok.test' b.jsonl
    run curl -s --interface 127.0.0.2 -x 127.0.0.1:3128 http://ok.test/
    assert_contains "doesn't know this client"
}

@test "the shipped policies start" {
    python3 - "$SOURCE/contrib/proxy/kubernetes.yaml" >kubernetes.json <<'END'
import sys
print(open(sys.argv[1]).read().split("proxy.jsonc: |")[1].split("---")[0])
END
    local file
    for file in kubernetes.json "$SOURCE/contrib/proxy/proxy.jsonc"; do
        echo '{"extends": "'"$(realpath "$file")"'", "proxy": {"user": "root"}}' >service.json
        start picket proxy -s service.json --listen 0.0.0.0:0 >service.log 2>&1
        eventually grep -qE 'listening on|Error' service.log
        assert_equal "$(grep -vc 'listening on' service.log)" 0
        rm service.log
    done
}
