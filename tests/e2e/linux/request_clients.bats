# Real clients trust the run's CA with no set-up, and request rules judge what they send.
# shellcheck disable=SC2016 # the command expands its own variables
load "$TESTS/lib/common"
load "$TESTS/lib/servers"

setup_file() {
    start_servers
}

setup() {
    common_setup
    clear_server_log
    policy "{\"filesystem\": {\"allowWrite\": [\".\", \"~\"]}, \"network\": {\"trustedCAs\": [\"$CA_FILE\"],
        \"allowedRequests\": [\"GET ok.test/open/**\", \"GET registry.test/**\", \"GET pypi.test/**\",
            \"GET,POST git.test/open.git/**\"]}}"
}

needs() {
    command -v "$1" >/dev/null || skip "$1 is not installed"
}

# fetches COMMAND...: given a URL, it gets the allowed page, and not the other.
fetches() {
    clear_server_log
    run -0 picket -- "$@" https://ok.test/open/a
    assert_contains 'hello from ok.test'
    run picket -m -- "$@" https://ok.test/shut
    assert_contains 'GET https://ok.test/shut'
    assert_equal "$(requests_to ok.test)" 'GET /open/a'
}

@test "curl and Node" {
    fetches curl -fsS
    fetches node -e 'require("https").get(process.argv[1], (reply) => reply.pipe(process.stdout))'
}

@test "Python's urllib, requests and httpx" {
    fetches /usr/bin/python3 -c 'import sys, urllib.request as u; print(u.urlopen(sys.argv[1]).read())'
    /usr/bin/python3 -c 'import requests, httpx' || skip 'requests or httpx is not installed'
    fetches /usr/bin/python3 -c 'import sys, requests; print(requests.get(sys.argv[1]).text)'
    fetches /usr/bin/python3 -c 'import sys, httpx; print(httpx.get(sys.argv[1]).text)'
}

@test "git" {
    publish_git open
    publish_git shut
    run -0 picket -- git clone -q https://git.test/open.git
    assert_equal "$(<open/README)" 'open works'
    run -128 picket -- git clone -q https://git.test/shut.git
    assert_lacks shut "$(requests_to git.test)"
}

@test "npm, also with a cafile of the user's" {
    needs npm
    publish_npm fine
    echo "cafile=$CA_FILE" >~/.npmrc
    run -0 picket -- npm install --no-audit --no-update-notifier --registry https://registry.test fine
    [[ -e node_modules/fine/index.js ]]
}

@test "npm is given a cafile only if its own settings would replace Node's CAs" {
    local file
    printf '; cafile=old.pem\ncache=here\n' >~/.npmrc
    PREFIX=$OUTSIDE run -1 picket -- printenv npm_config_cafile
    run -0 --separate-stderr picket -c 'grep -c BEGIN "$NODE_EXTRA_CA_CERTS"'
    assert_output 2
    mkdir -p sub "$OUTSIDE/"{node,later}/{bin,etc} ~/global/etc
    install /dev/null "$OUTSIDE/node/bin/npm"
    install /dev/null "$OUTSIDE/later/bin/npm"
    echo 'prefix = ~/global' >"$OUTSIDE/node/npmrc"
    echo 'prefix = ~/elsewhere' >"$OUTSIDE/later/npmrc"
    export PREFIX=$OUTSIDE/node PATH=$OUTSIDE/node/bin:$OUTSIDE/later/bin:$PATH NPM_config_userconfig=~/moved
    for file in .npmrc ~/global/etc/npmrc "$PREFIX/etc/npmrc" ~/moved; do
        printf '\xef\xbb\xbfca[] = "text"\r\n' >"$file"
        (cd sub && picket --settings ../fence.json -- printenv npm_config_cafile)
        rm "$file"
    done
    run -1 picket -- printenv npm_config_cafile
    NPM_CONFIG_CA=text picket -- printenv npm_config_cafile
}

@test "pip" {
    publish_pip fine
    PIP_CONFIG_FILE=/dev/null run -0 picket -- python3 -m pip download -q --disable-pip-version-check \
        -i https://pypi.test/simple/ fine
    ls fine-1.0*.whl
}

# The servers have no Go module and no crate, so these two show that the requests arrive.
@test "Go" {
    needs go
    export GOFLAGS=-mod=mod GOSUMDB=off
    GOPROXY=https://ok.test/open run picket -- go list -m a.test/fine@v1.0.0
    assert_contains 'GET /open/a.test/fine/@v/v1.0.0.info' "$(requests_to ok.test)"
    GOPROXY=https://ok.test/shut run -1 picket -- go list -m a.test/other@v1.0.0
    assert_contains '403 Forbidden'
}

@test "cargo" {
    cargo --version || skip 'cargo is not installed'
    mkdir index
    echo '{"dl": "https://ok.test/open/dl", "api": "https://ok.test/open"}' >index/config.json
    rm -rf "$SERVERS/git/open.git"
    publish_git open index
    run picket -- cargo search --index https://git.test/open.git fine
    assert_contains 'GET /open/api/v1/crates' "$(requests_to ok.test)"
    run -101 picket -- cargo search --index https://git.test/shut.git fine
    assert_contains 403
    assert_lacks shut "$(requests_to git.test)"
}

@test "Java" {
    needs javac
    echo 'class Get { public static void main(String[] words) throws Exception {
        java.net.URI.create(words[0]).toURL().openStream().transferTo(System.out); } }' >Get.java
    javac Get.java
    fetches java -Xshare:auto -XX:TieredStopAtLevel=1 Get
}

@test "a client with CAs of its own fails, and the denial says why" {
    run -60 picket -- curl -sS --cacert "$CA_FILE" --capath /nonexistent https://ok.test/open/a
    assert_contains 'pins certificates'
    assert_never_reached "$OK_ADDRESS"
}
