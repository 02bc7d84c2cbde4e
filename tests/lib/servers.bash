# Servers for a world made by tests/isolate. Load it after common, and call start_servers from
# setup_file. One process then serves, on each of
#
#   $OK_ADDRESS, $OK_ADDRESS6   ok.test, www.ok.test, other.test, registry.test, pypi.test, git.test;
#                               six.test has the IPv6 address alone
#   $BAD_ADDRESS                bad.test
#
# HTTP on ports 80 and 8080, HTTPS on 443 (trust $CA_FILE), an echo on 7, and on 7007 an echo that
# first says "greetings". registry.test is an npm registry, pypi.test/simple/ a Python index and
# git.test a git host. On the other hosts any page says "hello from HOST", except /echo (the
# request, as JSON), /digest (the body's SHA-256), /bytes/N, /status/N and /redirect/URL.
#
# $SERVER_LOG has a line of JSON for each connection (event "connect", address, port) and request
# (event "request", address, scheme, host, method, path, headers, body).

export OK_ADDRESS=198.51.100.10 OK_ADDRESS6=2001:db8::10 BAD_ADDRESS=198.51.100.66
export SERVERS=$SCRATCH/servers
export CA_FILE=$SERVERS/ca.crt SERVER_LOG=$SERVERS/log.jsonl

# new_certificate PREFIX SUBJECT [OPTION...]: writes PREFIX.crt and PREFIX.key.
new_certificate() {
    local said
    said=$(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \
        -out "$1.crt" -keyout "$1.key" -subj "/CN=$2" "${@:3}" 2>&1) || fail "$said"
}

make_ca() {
    [[ ! -e $CA_FILE ]] || return 0
    mkdir -p "$SERVERS"
    new_certificate "$SERVERS/ca" 'Throwaway CA' -addext keyUsage=critical,keyCertSign
}

# make_certificate PREFIX NAME...: PREFIX.crt and PREFIX.key, signed by $CA_FILE. A name may be an
# address.
make_certificate() {
    local prefix=$1 name names=''
    shift
    for name; do
        if [[ $name =~ ^[0-9.]+$|: ]]; then names+=,IP:$name; else names+=,DNS:$name; fi
    done
    make_ca
    new_certificate "$prefix" "$1" -CA "$CA_FILE" -CAkey "$SERVERS/ca.key" \
        -addext basicConstraints=CA:FALSE -addext "subjectAltName=${names#,}"
}

has_ipv6() {
    on_macos || [[ -e /proc/sys/net/ipv6 ]]
}

# start_servers [NAME...]: the names are served on $OK_ADDRESS too.
start_servers() {
    local names=(ok.test www.ok.test other.test registry.test pypi.test git.test "$@")
    local addresses=("$OK_ADDRESS" "$BAD_ADDRESS")
    if has_ipv6; then addresses+=("$OK_ADDRESS6"); fi
    mkdir -p "$SERVERS"/{npm,pip,git}
    make_certificate "$SERVERS/server" "${names[@]}" '*.ok.test' six.test bad.test "${addresses[@]}"
    add_host "$OK_ADDRESS" "${names[@]}"
    add_host "$OK_ADDRESS6" six.test
    add_host "$BAD_ADDRESS" bad.test
    clear_server_log
    # On macOS only root can bind a low port of one address.
    local python=(python3)
    ! on_macos || python=(sudo -n "PATH=$PATH" PYTHONDONTWRITEBYTECODE=1 "$(command -v python3)")
    start "${python[@]}" "$TESTS/servers/serve.py" "$SERVERS" "${addresses[@]}" >"$SERVERS/output" 2>&1
    eventually test -e "$SERVERS/ready" || fail "$(<"$SERVERS/output")"
}

clear_server_log() {
    : >"$SERVER_LOG"
}

# requests_to HOST: prints "METHOD PATH" for each request with that Host header.
requests_to() {
    jq -r --arg host "$1" 'select(.host == $host) | "\(.method) \(.path)"' "$SERVER_LOG"
}

# assert_never_reached ADDRESS: not even a connection, since the log was last cleared.
assert_never_reached() {
    assert_lacks "\"address\": \"$1\"" "$(<"$SERVER_LOG")"
}

# publish_npm NAME [POSTINSTALL]: version 1.0.0, whose export is "NAME works". Files added to
# $SERVERS/npm/NAME are part of it.
publish_npm() {
    mkdir -p "$SERVERS/npm/$1"
    jq -n --arg name "$1" --arg script "${2:-}" '{name: $name, version: "1.0.0"} +
        if $script == "" then {} else {scripts: {postinstall: $script}} end' \
        >"$SERVERS/npm/$1/package.json"
    echo "module.exports = '$1 works';" >"$SERVERS/npm/$1/index.js"
}

# publish_pip NAME: a wheel of version 1.0, whose module's MESSAGE is "NAME works".
publish_pip() {
    echo "MESSAGE = '$1 works'" >"$SERVERS/pip/$1.py"
}

# publish_git NAME [FOLDER]: https://git.test/NAME.git, kept in $SERVERS/git/NAME.git, whose branch
# main holds the folder's files, or else a README that says "NAME works". It accepts pushes.
publish_git() {
    local bare=$SERVERS/git/$1.git tree=${2:-$SERVERS/git/$1}
    if (($# == 1)); then
        mkdir -p "$tree"
        echo "$1 works" >"$tree/README"
    fi
    git init -q --bare -b main "$bare"
    git -C "$tree" --git-dir "$bare" --work-tree . add -A
    git -C "$tree" --git-dir "$bare" --work-tree . -c user.name=tester \
        -c user.email=tester@git.test commit -q -m 'Start'
}

# Points curl, git, Node, npm and pip at the test CA and the test registries, for this shell.
use_test_servers() {
    export CURL_CA_BUNDLE=$CA_FILE SSL_CERT_FILE=$CA_FILE GIT_SSL_CAINFO=$CA_FILE
    export NODE_EXTRA_CA_CERTS=$CA_FILE npm_config_cafile=$CA_FILE
    export npm_config_registry=https://registry.test npm_config_fetch_retries=0
    export npm_config_audit=false npm_config_fund=false npm_config_update_notifier=false
    export PIP_CONFIG_FILE=/dev/null PIP_CERT=$CA_FILE PIP_INDEX_URL=https://pypi.test/simple/
    export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_RETRIES=0
}
