# Programs and libraries that a sandbox plants are not run or loaded outside it.

load "$TESTS/lib/common"

plant_bwrap() {
    mkdir -p src .venv/bin
    printf '#!/bin/sh\n: >%s/ran\nexit 1\n' "$OUTSIDE" >.venv/bin/bwrap
    chmod +x .venv/bin/bwrap
}

# without_system_bwrap COMMAND...
without_system_bwrap() {
    unshare --user --map-current-user --keep-caps --mount sh -ec \
        'mount --bind /dev/null /usr/bin/bwrap
        exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' - "$@"
}

@test "a bwrap that an install left on PATH is not run, from any folder" {
    plant_bwrap
    PATH=$PWD/.venv/bin:.venv/bin:$PATH
    for folder in . src "$OUTSIDE"; do
        cd "$folder"
        picket -- true
        picket doctor
    done
    [[ ! -e $OUTSIDE/ran ]]
}

@test "the user's own bwrap is refused even if it is the only one, read-only, or a symlink" {
    plant_bwrap
    chmod 555 .venv/bin/bwrap .venv/bin
    ln -s /usr/bin/true src/bwrap
    for folder in "$PWD/.venv/bin" "$PWD/src"; do
        PATH=$folder:$PATH run -1 without_system_bwrap picket -- true
        assert_contains "the only bubblewrap is $folder/bwrap"
        assert_contains 'apt install bubblewrap'
    done
    [[ ! -e $OUTSIDE/ran ]]
}

@test "a bwrap in the Nix store is taken from PATH or the user's profile, but not through a project" {
    mkdir -p root/nix/store/x-bubblewrap/bin src
    cp /usr/bin/bwrap root/nix/store/x-bubblewrap/bin
    ln -s /nix/store/x-bubblewrap ~/.nix-profile
    ln -s /nix/store/x-bubblewrap/bin/bwrap src
    local nix=(bwrap --bind "$PWD/root/nix" /nix) folder
    for folder in /*; do
        [[ $folder == /nix ]] || nix+=(--dev-bind-try "$folder" "$folder")
    done
    nix+=(--ro-bind /dev/null /usr/bin/bwrap --ro-bind-try /dev/null /bin/bwrap)
    for folder in /nix/store/x-bubblewrap/bin ~/.nix-profile/bin; do
        run "${nix[@]}" env "PATH=$folder:$PATH" picket doctor
        assert_contains ', /nix/store/x-bubblewrap/bin/bwrap'
    done
    run -1 "${nix[@]}" env "PATH=$PWD/src:$PATH" picket doctor
    assert_contains 'the only bubblewrap is'
}

@test "env.set reaches the command, but not bubblewrap" {
    policy "{\"env\": {\"set\": {\"LD_DEBUG\": \"files\", \"LD_DEBUG_OUTPUT\": \"$OUTSIDE/ld\"}}}"
    run -0 picket -- true
    assert_equal "$(ls -A "$OUTSIDE")" ''
    policy '{"env": {"set": {"LD_DEBUG": "files"}}}'
    run -0 picket -- true
    assert_contains 'needed by true'
    assert_lacks 'needed by bwrap'
}

@test "libraries on LD_LIBRARY_PATH are not loaded" {
    mkdir lib
    for name in libssl.so.3 libcrypto.so.3 libz.so.1 libjson-c.so.5 libunistring.so.{2,5}; do
        echo 'not a library' >"lib/$name"
    done
    LD_LIBRARY_PATH=$PWD/lib run -0 picket doctor
    grep -E '^OpenSSL .* ok' <<<"$output"
    LD_LIBRARY_PATH=$PWD/lib picket -- true
}

@test "OpenSSL takes no configuration or module from a place that the user can write to" {
    for name in OPENSSL_CONF OPENSSL_CONF_INCLUDE OPENSSL_MODULES OPENSSL_ENGINES; do
        run env "$name=$PWD/missing" picket doctor
        assert_contains "env -u $name"
        env "$name=$PWD/missing" picket -- true
    done
    OPENSSL_CONF=/dev/null run -0 picket doctor
    grep -E '^OpenSSL .* ok' <<<"$output"
}

@test "iconv takes no module from a place that the user can write to" {
    printf '\xff\xfe{\0}\0' >wide.json
    picket -s wide.json -- true
    GCONV_PATH=$PWD run -1 picket -s wide.json -- true
    assert_contains 'env -u GCONV_PATH'
}

@test "a hook names the program itself, not a symlink that a sandbox could replace" {
    local real
    real=$(realpath "$(command -v picket)")
    mkdir bin
    ln -s "$real" bin
    PATH=$PWD/bin:$PATH run -0 picket hooks print --claude
    assert_contains "$real --claude"
    mkdir -p "$OUTSIDE"/{bin,Cellar/picket/1/bin}
    cp "$real" "$OUTSIDE/Cellar/picket/1/bin"
    ln -s ../Cellar/picket/1/bin/picket "$OUTSIDE/bin"
    PATH=$OUTSIDE/bin:$PATH run -0 picket hooks print --claude
    assert_contains "$OUTSIDE/bin/picket --claude"
}
