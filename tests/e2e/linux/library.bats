# libpicket as installed, and the example in docs/reference/library.md.

load "$TESTS/lib/common"
load "$TESTS/lib/process"
load "$TESTS/lib/servers"

setup_file() {
    export PREFIX=$SCRATCH/prefix
    export PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
    make -s -C "$SOURCE" -o library install-library BUILD="$BUILD" PREFIX="$PREFIX"
    sed -n '/^```c$/,/^```$/{/^```/!p}' "$SOURCE/docs/reference/library.md" >"$SCRATCH/example.c"
    # shellcheck disable=SC2046
    compile shared $(pkg-config --cflags --libs picket) "-Wl,-rpath,$PREFIX/lib"
    # shellcheck disable=SC2046
    compile static $(pkg-config --cflags --libs --static picket | sed 's/-lpicket/-l:libpicket.a/')
}

compile() {
    cc -std=c99 -Wall -Wextra -pedantic -Werror ${SANITIZED:+-fsanitize=address,undefined} \
        -o "$SCRATCH/$1" "$SCRATCH/example.c" "${@:2}"
}

@test "the example checks and runs, linked either way, with no picket on PATH" {
    for kind in shared static; do
        PATH=/usr/bin:/bin run -3 "$SCRATCH/$kind" "touch $kind; touch .env 2>/dev/null; exit 3"
        assert_output "may write .env: no"$'\n'"refused: $PROJECT/.env"
        [[ -e $kind && ! -e .env ]]
    done
    assert_contains libpicket.so.0 "$(readelf -d "$SCRATCH/shared")"
    assert_lacks libpicket "$(readelf -d "$SCRATCH/static")"
    grep -F "$PROJECT/.env" "$HOME/.local/state/picket/audit.jsonl"
}

@test "a program's runs get a placeholder and the run's CA, and the server gets the secret" {
    start_servers api.github.com
    sed 's/"code"/"agent"/' "$SCRATCH/example.c" >agent.c
    # shellcheck disable=SC2046
    cc ${SANITIZED:+-fsanitize=address,undefined} -o agent agent.c \
        $(pkg-config --cflags --libs picket) "-Wl,-rpath,$PREFIX/lib"
    # shellcheck disable=SC2016
    GH_TOKEN=ghp_madeUpValue0123456789 SSL_CERT_FILE=$CA_FILE run -0 ./agent \
        'echo "$GH_TOKEN"; openssl x509 -noout -ext nameConstraints -in "$NODE_EXTRA_CA_CERTS" &&
        curl -fsS -H "Authorization: Bearer $GH_TOKEN" https://api.github.com/echo'
    assert_contains ghp_
    assert_contains DNS:api.github.com
    assert_contains 'Bearer ghp_' # the server's echo of the header
    assert_lacks madeUp
    grep -F 'Bearer ghp_madeUpValue0123456789' "$SERVER_LOG"
}

@test "an exposed port is served, and all ends with the program" {
    echo hello >index.html
    start "$SCRATCH/shared" 'exec python3 -m http.server 3000' >/dev/null 2>&1
    eventually curl -sfo got http://127.0.0.1:3000/
    assert_equal "$(<got)" hello
    local tree
    mapfile -t tree < <(descendants_of "$STARTED_PID")
    kill -KILL "$STARTED_PID"
    eventually gone "${tree[@]}"
}

@test "a credential that the host stores during the run is hidden" {
    start "$SCRATCH/shared" 'touch ready; until [ -e ~/.netrc ] && [ ! -r ~/.netrc ]; do sleep 0.02; done
        cat ~/.netrc ~/public >got; touch finished' >/dev/null 2>&1
    eventually test -e ready
    echo public >~/public
    echo secret >~/.netrc
    eventually test -e finished
    assert_equal "$(<got)" public
}

@test "both libraries export what the header declares, and nothing else" {
    local declared
    declared=$(cc -E -P "$PREFIX/include/picket.h" | grep -oE '\bpicket_[a-z_]+\(' | tr -d '(' | sort -u)
    assert_contains picket_version "$declared"
    assert_equal "$(nm -Dj --defined-only "$PREFIX/lib/libpicket.so" | sort)" "$declared"
    assert_equal "$(nm -gj --defined-only "$PREFIX/lib/libpicket.a" | grep -v '^$\|:$' | sort)" "$declared"
}

@test "the library calls nothing that exits or prints" {
    run -1 grep -E '^_*(exit|printf|fprintf|puts|fputs|perror|stdout|stderr)(_chk)?(@|$)' \
        < <(nm -Dj --undefined-only "$PREFIX/lib/libpicket.so")
}

@test "picket.pc has the program's version" {
    assert_equal "picket $(pkg-config --modversion picket)" "$(picket -v)"
}
