# `picket proxy` with proxy.intercept: each client's rules on requests, under the operator's CA.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/service"

setup_file() {
    start_servers
    new_certificate "$SERVERS/operator" 'Operator CA' -addext keyUsage=critical,keyCertSign
}

setup() {
    common_setup
    cp "$SERVERS"/operator.{crt,key} .
    echo '{"network": {"allowedRequests": ["GET,DELETE ok.test/echo"]}}' >reader.json
    echo '{"network": {"allowedDomains": ["ok.test"]}}' >open.json
}

teardown() {
    stop_service && common_teardown
}

# intercepting CLIENT-MEMBERS [NETWORK-MEMBERS]: 127.0.0.1 is that client, and 127.0.0.2 has no
# rules on requests.
intercepting() {
    policy '{"network": {"trustedCAs": ["'"$CA_FILE"'"]'"${2:+, $2}"'}, "proxy": {
        "intercept": {"certificate": "operator.crt", "key": "operator.key"},
        "clients": [{"name": "a", "sources": ["127.0.0.1"], '"$1"'},
                    {"name": "b", "sources": ["127.0.0.2"], "policy": "./open.json"}]}}'
}

@test "a host is terminated only for the clients whose policies need it" {
    intercepting '"policy": "./reader.json"'
    serve
    gives 200 --cacert operator.crt 'https://ok.test/echo?hunter2'
    gives 403 --cacert operator.crt -x "socks5h://$PROXY" https://ok.test/private
    gives 200 --cacert "$CA_FILE" --interface 127.0.0.2 https://ok.test/private
    eventually recorded '.client == "a" and .subject == "https://ok.test/echo" and .status == 200'
    eventually recorded '.client == "a" and .subject == "https://ok.test/private" and .status == 403'
    assert_lacks hunter2 "$(<audit.jsonl)"
}

@test "report mode lets a request through, unless the top level denies it" {
    intercepting '"policy": "./reader.json", "mode": "report"' '"deniedRequests": ["DELETE ok.test/**"]'
    serve
    gives 200 --cacert operator.crt https://ok.test/private
    gives 403 --cacert operator.crt -X DELETE https://ok.test/echo
    gives 403 --cacert operator.crt -X DELETE --interface 127.0.0.2 https://ok.test/echo
    gives 000 --cacert "$CA_FILE" --connect-to ::other.test: -X DELETE https://ok.test/echo
    eventually recorded '.subject == "https://ok.test/private" and .reportOnly'
}

@test "a confined worker carries HTTP/2, and records each request" {
    start node "$TESTS/servers/streaming.js" "$SERVERS/server" "$OK_ADDRESS" >node.log 2>&1
    echo '{"network": {"allowedRequests": ["GET ok.test/trailers"]}}' >reader.json
    intercepting '"policy": "./reader.json"'
    serve
    eventually listening 8443
    NODE_EXTRA_CA_CERTS=operator.crt run -0 node -e '
        require("http").request({port: 3128, host: "127.0.0.1", method: "CONNECT", path: "ok.test:8443"})
            .on("connect", (_, socket) => require("http2").connect("https://ok.test:8443", {socket})
                .request({":path": "/trailers"}).on("data", piece => console.log(`${piece}`))
                .on("end", process.exit)).end()'
    assert_output body
    eventually recorded '.subject == "https://ok.test:8443/trailers" and .bytesReceived == 4'
}

@test "without a usable CA the service doesn't start, and says what is missing" {
    one_client '' '"allowedRequests": ["GET ok.test/echo"]'
    run ! timeout 30 picket proxy --listen "$PROXY"
    assert_contains 'give proxy.intercept'
    intercepting '"policy": "./reader.json"'
    cp "$SERVERS/server.key" operator.key
    run ! timeout 30 picket proxy --listen "$PROXY"
    assert_contains "must be a CA's PEM certificate and its key"
    : >operator.key
    run ! timeout 30 picket proxy --listen "$PROXY"
    assert_contains 'operator.key is not in PEM format'
}

@test "the CA's files may have a BOM and CRLF" {
    local file
    for file in operator.{crt,key}; do
        perl -pe 's/\n/\r\n/; s/^/\xef\xbb\xbf/ if $. == 1' "$SERVERS/$file" >"$file"
    done
    intercepting '"policy": "./reader.json"'
    serve
    gives 200 --cacert "$SERVERS/operator.crt" https://ok.test/echo
}

@test "an https URL that comes with no tunnel needs no CA, and its server is verified" {
    one_client '' '"allowedDomains": ["ok.test"]'
    serve
    gives 502 --request-target https://ok.test/echo http://ok.test/
    stop_service
    SSL_CERT_FILE=$CA_FILE serve
    gives 200 --request-target https://ok.test/echo http://ok.test/
}

@test "a client's git rules bind it, and in report mode are only recorded" {
    local refs='info/refs?service=git-upload-pack'
    git init -q --bare "$SERVERS/git/listed.git"
    git init -q --bare "$SERVERS/git/other.git"
    echo '{"git": {"fetch": ["git.test/listed"]}}' >git.json
    intercepting '"policy": "./git.json"'
    serve
    gives 200 --cacert operator.crt "https://git.test/listed.git/$refs"
    gives 403 --cacert operator.crt "https://git.test/other.git/$refs"
    stop_service
    intercepting '"policy": "./git.json", "mode": "report"'
    serve
    gives 200 --cacert operator.crt "https://git.test/other.git/$refs"
    eventually recorded '.rule == "git.fetch" and .reportOnly'
}
