# Real programs that know nothing of the proxy variables, and a real development server.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/network"
load "$TESTS/lib/sshd"

setup_file() {
    start_servers
}

setup() {
    common_setup
    clear_server_log
    use_test_servers
    policy '{"network": {"allowedDomains": ["ok.test"]}, "filesystem": {"allowWrite": ["."]}}'
}

@test "Node's fetch and resolver reach an allowed host, and no other" {
    run --separate-stderr picket -- node -e '(async () => {
        for (const host of ["ok.test", "bad.test"]) {
            console.log(await fetch(`https://${host}`).then((reply) => reply.text(),
                (error) => error.cause.code).then((text) => text.trim()));
            console.log(await dns.promises.resolve4(host).then(String, (error) => error.code));
        }
    })()'
    assert_lines 'hello from ok.test' 198.18.0.2 ENOTFOUND ENOTFOUND
    assert_never_reached "$BAD_ADDRESS"
}

@test "Node finds its own server by the name localhost" {
    run picket -- node -e 'const server = net.createServer((client) => client.end("found\n"));
        server.listen(3000, "localhost", () => net.connect(3000, "localhost").pipe(process.stdout));
        server.on("connection", () => server.close())'
    assert_output found
}

@test "Java reaches an allowed host, and no other" {
    run --separate-stderr picket -- java -XX:TieredStopAtLevel=1 "$TESTS/clients/Fetch.java" \
        http://ok.test:8080/ http://bad.test/
    assert_lines 'hello from ok.test:8080' 'unknown host bad.test'
    assert_never_reached "$BAD_ADDRESS"
}

@test "psql reaches PostgreSQL by an allowed name and by a listed local port" {
    local programs=(/usr/lib/postgresql/*/bin) query=(psql -d postgres -Atc 'select 6 * 7' -h)
    [[ -x ${programs[0]}/initdb ]] || skip "PostgreSQL is not where Debian puts it"
    "${programs[0]}/initdb" --no-sync --no-locale -A trust "$OUTSIDE/data" >/dev/null
    echo 'host all all all trust' >"$OUTSIDE/data/pg_hba.conf"
    start "${programs[0]}/postgres" -D "$OUTSIDE/data" -k '' \
        -h "127.0.0.1,$OK_ADDRESS,$BAD_ADDRESS" >"$ROOT/postgres" 2>&1
    eventually grep -q 'ready to accept' "$ROOT/postgres"
    run picket -- "${query[@]}" ok.test
    assert_output 42
    run picket -- "${query[@]}" bad.test
    assert_contains 'could not translate host name'
    run picket -- "${query[@]}" localhost
    assert_contains 'Connection refused'
    run picket --allow-local 5432 -- "${query[@]}" localhost
    assert_output 42
}

@test "git clones over SSH from an allowed host, and from no other" {
    publish_git library
    start_sshd "$OK_ADDRESS:22" "$BAD_ADDRESS:22"
    export GIT_SSH_COMMAND="ssh -F $SSHD/config"
    run picket -- git clone -q "ok.test:$SERVERS/git/library.git"
    assert_success
    assert_equal "$(<library/README)" 'library works'
    run picket -- git clone -q "bad.test:$SERVERS/git/library.git" other
    assert_contains 'Could not resolve hostname'
    assert_equal "$(sshd_logins)" 1
}

@test "Vite's hot reload reaches a client outside" {
    local modules=$BUILD_ROOT/npm/vite/node_modules
    [[ -d $modules ]] || fail 'Vite is missing; run: make npm-packages'
    echo '<script type="module" src="/main.js"></script>' >index.html
    echo 'import.meta.hot.accept();' >main.js
    start picket -p auto -- node "$modules/vite/bin/vite.js" --strictPort >"$ROOT/vite" 2>&1
    eventually curl -fs -o /dev/null http://127.0.0.1:5173/ || fail "$(<"$ROOT/vite")"
    NODE_PATH=$modules run timeout 60 node "$TESTS/clients/hot_reload.js" http://127.0.0.1:5173 main.js
    assert_output '/main.js edited'
}
