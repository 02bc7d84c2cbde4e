# Real package managers under install-strict: they choose an older version by themselves, and get no
# young or malicious one from a lockfile or a warm cache.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/packages"

MODULES=$BUILD_ROOT/npm/managers/node_modules

setup_file() {
    local name
    start_registries
    shorten_system_cas
    for name in lib @acme/kit; do
        release npm "$name" 1.0.0 "$OLD"
        release npm "$name" 1.1.0 "$YOUNG"
        release npm "$name" 2.0.0-beta.1 "$OLD"
    done
    release npm nosy 1.0.0 "$OLD" '"script": "cat ~/.npmrc >seen; env >>seen"'
    release pypi my-lib 1.0 "$OLD"
    release pypi my-lib 1.1 "$YOUNG"
    release pypi my-lib 2.0rc1 "$OLD"
    release cargo my_lib 1.0.0 "$OLD"
    release cargo my_lib 1.1.0 "$YOUNG"
    release cargo my_lib 2.0.0-rc.1 "$OLD"
    for name in go.test/Acme/lib go.test/big/lib; do
        release go "$name" v1.0.0 "$OLD"
        release go "$name" v1.1.0 "$YOUNG"
        release go "$name" v1.2.0-rc.1 "$OLD"
    done
}

setup() {
    common_setup
    PATH=$BUILD_ROOT/tools.d/package-managers/bin:$PATH
    strict_policy
    list_malware npm unrelated 1.0.0
    export npm_config_registry=https://npm.test npm_config_fetch_retries=0
    export npm_config_update_notifier=false npm_config_fund=false
    echo '{"name": "app", "version": "1.0.0", "license": "MIT", "allowScripts": {"nosy": true},
           "dependencies": {"lib": "^1.0.0", "@acme/kit": "latest"}}' >package.json
}

teardown() {
    chmod -R u+w "$HOME"
    rm -f "$REGISTRIES/locked"
    common_teardown
}

need() {
    command -v "$1" >/dev/null || skip "$1 is missing; make npm-packages installs it"
}

node_versions() {
    cut -d"'" -f2 node_modules/{lib,@acme/kit}/index.js | xargs
}

# walk_through KIND:NAME OSV-ECOSYSTEM OLD NEW INSTALLED: the test defines `resolve`, `from_lock`
# and `clean`, whose arguments are flags for picket, and `installed`, which prints INSTALLED for the
# old version. `clean` removes what was installed, and with "all" the lockfile too.
walk_through() {
    local package=$1 ecosystem=$2 old=$3 new=$4
    run resolve
    assert_success
    assert_contains "$package@$new (packages.minimumAge: it is only 2 hours old)"
    assert_contains "picket allow package $package@$new"
    assert_equal "$(installed)" "$5"
    assert_contains "fetched" "$(picket packages list | grep -F "@$old")"

    clean
    forget_requests
    run from_lock
    assert_success
    assert_equal "$(installed)" "$5"
    assert_equal "$(registry_requests | grep -cE '\.(tgz|whl|zip)$|/download$')" 0

    list_malware "$ecosystem" "${package#*:}" "$old"
    clean
    run from_lock
    assert_failure
    assert_contains "emptying this project's private caches: they hold $package@$old"
    assert_contains 'listed as malicious (MAL-2026-1)' "${output#*$'\n'}"

    list_malware npm unrelated 1.0.0
    clean all
    run resolve --allow-package "$package@$new"
    assert_success
    assert_contains "$new" "$(installed)"
    clean
    forget_requests
    run from_lock
    assert_failure
    assert_contains 'it is only 2 hours old' "${output#*$'\n'}"
    assert_equal "$(registry_requests | grep -F "$new" | grep -cE '\.(tgz|whl|zip)$|/download$')" 0
}

# walk_through_node LOCKFILE 'RESOLVE' 'FROM-LOCK' PROGRAM...
walk_through_node() {
    local lockfile=$1 resolving=$2 locked=$3 program=("${@:4}")
    # shellcheck disable=SC2086
    resolve() { picket "$@" -- "${program[@]}" $resolving; }
    # shellcheck disable=SC2086
    from_lock() { picket -- "${program[@]}" $locked; }
    clean() { rm -rf node_modules .yarn ${1:+"$lockfile"}; }
    installed() { node_versions; }
    walk_through npm:lib npm 1.0.0 1.1.0 '1.0.0 1.0.0'
}

@test "npm" {
    walk_through_node package-lock.json install ci npm
    [[ ! -e $HOME/.npm ]]
}

@test "pnpm" {
    need "$MODULES/.bin/pnpm"
    walk_through_node pnpm-lock.yaml install 'install --frozen-lockfile' "$MODULES/.bin/pnpm"
    [[ ! -e .pnpm-store && ! -e $HOME/.local/share/pnpm ]]
}

@test "Yarn 1" {
    need "$MODULES/yarn/bin/yarn.js"
    export YARN_REGISTRY=https://npm.test YARN_DISABLE_SELF_UPDATE_CHECK=true
    walk_through_node yarn.lock install 'install --frozen-lockfile' "$MODULES/yarn/bin/yarn.js"
}

@test "Yarn 4" {
    need "$MODULES/@yarnpkg/cli-dist/bin/yarn.js"
    export YARN_NPM_REGISTRY_SERVER=https://npm.test YARN_NODE_LINKER=node-modules
    export YARN_ENABLE_TELEMETRY=0 YARN_NPM_MINIMAL_AGE_GATE=0
    walk_through_node yarn.lock install 'install --immutable' "$MODULES/@yarnpkg/cli-dist/bin/yarn.js"
}

@test "Bun" {
    need bun
    walk_through_node bun.lock install 'install --frozen-lockfile' bun
}

# lock_registries VARIABLE HOST: from now on they want the token, which is a secret for that host.
lock_registries() {
    touch "$REGISTRIES/locked"
    export "$1=$REGISTRY_TOKEN"
    strict_policy '' '"secrets": {"'"$1"'": {"hosts": ["'"$2"'"]}}'
}

@test "pip, with a private index's token" {
    lock_registries INDEX_TOKEN index.test
    export PIP_INDEX_URL=https://me:$REGISTRY_TOKEN@index.test/simple/
    export PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_RETRIES=0
    resolve() {
        picket "$@" -- python3 -m pip install --target vendor --report report.json My_Lib &&
            jq -r '.install[].download_info.url' report.json >requirements.txt
    }
    from_lock() { picket -- python3 -m pip install --target vendor -r requirements.txt; }
    run resolve
    assert_success
    assert_contains 'picket allow package pypi:my-lib@1.1'
    [[ -d vendor/my_lib-1.0.dist-info ]]
    run resolve --allow-package pypi:my.lib@1.1
    assert_contains my_lib-1.1- "$(<requirements.txt)"
    rm -r vendor
    run from_lock
    assert_failure
    assert_contains 'picket refused pypi:my-lib@1.1: it is only 2 hours old'
    [[ ! -e vendor ]]
}

@test "uv, with a private index's token" {
    need uv
    lock_registries UV_INDEX_OWN_PASSWORD index.test
    export UV_INDEX_OWN_USERNAME=me
    export UV_DEFAULT_INDEX=own=https://index.test/simple UV_PYTHON=/usr/bin/python3
    printf '[project]\nname = "app"\nversion = "1"\ndependencies = ["my-lib"]\n' >pyproject.toml
    resolve() { picket "$@" -- uv sync; }
    from_lock() { picket -- uv sync --frozen; }
    clean() { rm -rf .venv ${1:+uv.lock}; }
    installed() { .venv/bin/python -c 'import my_lib; print(my_lib.VERSION)'; }
    walk_through pypi:my-lib PyPI 1.0 1.1 1.0
}

@test "cargo, with the user's own settings and token" {
    need "$BUILD_ROOT/tools.d/package-managers/bin/cargo"
    lock_registries CARGO_REGISTRIES_OWN_TOKEN crates.test
    mkdir "$HOME/.cargo" src
    touch src/lib.rs
    printf '[registries.own]\nindex = "sparse+https://crates.test/index/"\n' >"$HOME/.cargo/config.toml"
    echo 'credential-provider = "cargo:token"' >>"$HOME/.cargo/config.toml"
    printf '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\n%s\n' \
        'my_lib = { version = "1", registry = "own" }' >Cargo.toml
    resolve() { picket "$@" -- cargo fetch; }
    from_lock() { picket -- cargo fetch --locked; }
    clean() { rm -f ${1:+Cargo.lock}; }
    installed() { grep -A1 '^name = "my_lib"' Cargo.lock | sed -n 's/^version = //p'; }
    walk_through cargo:my_lib crates.io 1.0.0 1.1.0 '"1.0.0"'
    [[ ! -e $HOME/.cargo/registry ]]
}

@test "go, also through a redirect" {
    export GOPROXY=https://go.test GONOSUMDB=go.test GOFLAGS=-mod=mod
    resolve() { picket "$@" -- go get go.test/Acme/lib; }
    from_lock() { picket -- go mod download; }
    clean() { [[ -z ${1:-} ]] || printf 'module app\n\ngo 1.19\n' >go.mod; }
    installed() { grep -o 'lib v[^ ]*' go.mod; }
    clean all
    walk_through go:go.test/Acme/lib Go v1.0.0 v1.1.0 'lib v1.0.0'
    clean all
    run picket -- go get go.test/big/lib@v1.2.0-rc.1
    assert_success
    assert_contains /blobs/ "$(registry_requests)"
}

@test "a named sandbox says what it held back, and takes up a new exception" {
    run picket --sandbox box -- curl -fsS -o body https://npm.test/lib
    assert_contains 'picket allow package npm:lib@1.1.0'
    assert_contains 'held' "$(picket packages list)"
    picket allow package npm:lib@1.1.0
    picket --sandbox box -- curl -fsS -o body https://npm.test/lib/-/lib-1.1.0.tgz
    picket sandbox stop box
}

@test "npm uses a private registry's token, which no script sees, and can't publish with it" {
    unset npm_config_registry
    printf '%s\n' 'registry=https://private.test/repository/npm/' \
        "//private.test/repository/npm/:_authToken=$REGISTRY_TOKEN" >"$HOME/.npmrc"
    run picket -- npm install nosy lib@2.0.0-beta.1
    assert_success
    assert_lacks 'can read the token'
    assert_equal "$(node_versions)" '2.0.0-beta.1 1.0.0'
    assert_contains _authToken=npm_ "$(<node_modules/nosy/seen)"
    assert_lacks "$REGISTRY_TOKEN" "$(<node_modules/nosy/seen)"

    rm -r node_modules "$HOME/.local/share/picket" "$HOME/.local/state/picket/packages/dates"
    run picket -- npm ci
    assert_success
    forget_requests
    run picket --allow-command 'npm publish' -- npm publish
    assert_failure
    assert_contains 'the registry is read-only'
    assert_lacks PUT "$(registry_requests)"
}
