# The rules on packages, request by request, and the commands around them.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/packages"
load "$TESTS/lib/service"

setup_file() {
    ! on_macos || skip 'its registries need an address of their own'
    start_registries
    shorten_system_cas
    new_certificate "$SERVERS/operator" 'Operator CA' -addext keyUsage=critical,keyCertSign
    release npm lib 1.0.0 "$OLD"
    release npm lib 1.0.1 "$OLD"
    release npm lib 1.1.0 "$YOUNG"
    release npm large 1.0.0 "$OLD" '"padding": 5000000'
    release npm large 1.1.0 "$YOUNG"
    release npm newcomer 1.0.0 "$YOUNG"
    release npm undated 1.0.0 null
    release npm cut 1.0.0 "$OLD" '"fault": "cut"'
    release npm huge 1.0.0 "$OLD" '"fault": "huge"'
    release pypi old-style 1.0 "$OLD" '"fault": "html"'
    release go go.test/big/lib v1.0.0 "$OLD"
    release npm @acme/kit 1.1.0 "$YOUNG"
    release pypi my-lib 1.1 "$YOUNG"
    release cargo my_lib 1.1.0 "$YOUNG"
    release go go.test/Acme/lib v1.1.0 "$YOUNG"
    release go go.test/Acme/lib v0.0.0-20260101000000-0123456789ab "$YOUNG"
}

setup() {
    common_setup
    forget_requests
    strict_policy
    list_malware npm unrelated 1.0.0
}

teardown() {
    stop_service && common_teardown
}

tarball() {
    echo "https://npm.test/$1/-/$1-$2.tgz"
}

# fetch CURL-ARGUMENT...: sets $output to the status of each URL, and $stderr to what picket said.
fetch() {
    run --separate-stderr picket -- sh -c 'curl -s -w "%{stderr}%{http_code} " "$@" 2>&1 >body' - "$@"
    output=${output% }
}

@test "a young version is hidden, latest is repaired, and no copy can be kept or revalidated" {
    local etag
    etag=$(curl -sI --cacert "$CA_FILE" https://npm.test/lib | sed -n 's/^ETag: //p' | tr -d '\r')
    fetch -D fields --compressed https://npm.test/lib
    assert_equal "$(jq -c '[."dist-tags", (.versions | keys)]' body)" \
        '[{"latest":"1.0.1"},["1.0.0","1.0.1"]]'
    assert_contains 'Cache-Control: no-store' "$(<fields)"
    assert_lacks ETag "$(<fields)"
    assert_contains 'picket allow package npm:lib@1.1.0' "$stderr"
    fetch -H "If-None-Match: $etag" https://npm.test/lib
    assert_output 200
    assert_lacks '"1.1.0": {' "$(<body)"
}

@test "a large document arrives whole, twice on one connection" {
    fetch https://npm.test/large https://npm.test/large
    assert_equal "$(jq -c '[.versions[].readme | length > 4000000]' body)" $'[true]\n[true]'
}

@test "a download is judged by its URL, and its date is fetched once and then remembered" {
    fetch --parallel "$(tarball lib 1.0.0)" "$(tarball lib 1.0.1)" --no-progress-meter
    assert_output '200 200'
    assert_equal "$(registry_requests | grep -c '/lib$')" 1
    forget_requests
    fetch "$(tarball lib 1.0.0)"
    assert_equal "$(registry_requests)" 'GET npm.test/lib/-/lib-1.0.0.tgz'
    fetch "$(tarball lib 1.1.0)" "$(tarball lib 1.1.0 | sed s/https/http/)" "$(tarball lib 1.1.0)?x" \
        "$(tarball lib %31.1.0)" "$(tarball lib v1.1.0)"
    assert_output '403 403 403 403 403'
    assert_lacks 1.1.0 "$(registry_requests)"
    assert_contains 'Remedy: picket allow package npm:lib@1.1.0' "$(<body)"
}

@test "no other spelling, method or range gets a refused version" {
    local urls=(https://{NPM.test,npm.test.,npm.test:443}/lib/-/lib-1.1.0.tgz
        https://npm.test/{%6cib/-/lib-1.1.0,lib/%2d/lib-1.1.0,lib%2f-%2flib-1.1.0,/lib/-/lib-1.1.0}.tgz
        https://npm.test/lib/-/lib-1.1.0.{TGZ,tgz/,tgz\;x,%74gz} https://npm.test/lib/-/lib-1.0.0.tgz/../lib-1.1.0.tgz
        https://npm.test/{@acme/kit/-/,@acme%2Fkit/-/,%40acme%2fkit/-/@acme/}kit-1.1.0.tgz
        https://files.test/packages/{my_lib-1.1,My.Lib-1.1,my_lib-1.1.0,my_lib-0!1.1}-py3-none-any.whl
        https://crates.test/dl/{my_lib/1.1.0/download,MY_LIB/1.1.0/download,my_lib-1.1.0.crate}
        https://go.test/go.test/{!acme,%21acme,Acme}/lib/@v/v1.1.0.zip
        https://go.test/go.test/!acme/lib/@v/{v0.0.0-20260101000000-0123456789ab,0123456789ab}.zip)
    local denies='"minimumAge": "0", "deny": ["npm:lib@1.1.0", "npm:@acme/kit@1.1.0", "pypi:my-lib@1.1",
        "cargo:my-lib@1.1.0", "go:go.test/acme/lib"]' rules
    for rules in '' "$denies"; do
        strict_policy "$rules"
        fetch --path-as-is "${urls[@]}"
        assert_equal "$(tr ' ' '\n' <<<"$output" | uniq -c | xargs)" "${#urls[@]} 403"
    done
    run picket -- curl -sIo body -w '%{http_code} ' "${urls[0]}" --next -so body -w '%{http_code}' -r 1- "${urls[0]}"
    assert_contains '403 403'
    assert_equal "$(registry_requests | grep -ciE 'tgz|whl|zip|download|\.crate')" 0
}

@test "the rules hold over HTTP/2" {
    command -v node >/dev/null || skip 'Node is not installed'
    start node "$TESTS/servers/http2_front.js" "$REGISTRIES" "$REGISTRY_ADDRESS" &>/dev/null
    eventually listening 8443
    run --separate-stderr picket -- node -e '
        const session = require("http2").connect("https://npm.test:8443");
        const ask = (method, path, body) => new Promise((done) => {
            let status, text = "";
            session.request({":method": method, ":path": path}, {endStream: !body})
                .on("response", (fields) => status = fields[":status"]).on("error", () => {})
                .on("data", (piece) => text += piece).on("close", () => done({status, text})).end(body);
        });
        Promise.all([ask("GET", "/lib/-/lib-1.0.0.tgz"), ask("GET", "/lib/-/lib-1.1.0.tgz"),
            ask("PUT", "/lib", "{}"), ask("GET", "/newcomer", "loot"), ask("GET", "/lib")]).then((all) => {
            console.log(all.map((reply) => reply.status) + " " + Object.keys(JSON.parse(all[4].text).versions));
            session.close();
        })'
    assert_output '200,403,403,403,200 1.0.0,1.0.1'
    assert_equal "$(registry_requests | grep -cE 'PUT|1.1.0|newcomer')" 0
}

@test "the command in the summary lifts the age for that version alone" {
    run picket -- curl -fsS -o body "$(tarball lib 1.1.0)"
    assert_contains 'fetch npm:lib@1.1.0 (packages.minimumAge "3d" at template:install-strict'
    run picket check package npm:lib@1.1.0
    assert_status 1
    assert_contains 'it is only 2 hours old'
    picket allow package npm:lib@1.1.0
    run picket allow package npm:lib@1.1.0
    assert_contains 'Already allowed'
    fetch "$(tarball lib 1.1.0)" "$(tarball newcomer 1.0.0)"
    assert_output '200 403'
}

@test "a registry is read-only, but for npm's audit, and takes no URL of an unknown shape" {
    fetch -X PUT -d '{}' https://npm.test/lib
    assert_output 403
    assert_contains 'send PUT https://npm.test/lib' "$stderr"
    fetch -X GET -d loot https://npm.test/lib
    assert_output 403
    fetch https://npm.test/-/npm/v1/tokens https://npm.test/lib/-/other-1.0.0.tgz \
        https://private.test/elsewhere/lib
    assert_output '403 403 403'
    assert_equal "$(registry_requests)" ''
    fetch -d '{}' https://npm.test/-/npm/v1/security/advisories/bulk
    assert_output 200
    strict_policy '"readOnly": false'
    fetch -X PUT -d '{}' https://npm.test/lib
    assert_output 201
}

@test "check gives a run's verdict on a request to a registry" {
    list_malware npm lib 1.0.1
    picket check url https://npm.test/
    picket check url "$(tarball lib 1.0.0)"
    run ! picket check url "$(tarball lib 1.0.1)"
    assert_contains 'picket allow package npm:lib@1.0.1'
    run ! picket check request 'PUT https://npm.test/lib'
    assert_contains 'the registry is read-only'
}

@test "only the file that names a registry, or a flag, opens the rest of its host" {
    run picket --allow-request '* private.test/**' -- curl -s -o body -w '%{http_code} ' -d x \
        https://private.test/git -o body https://private.test/repository/npm/lib
    assert_contains '401 403'
    mv fence.json base.json
    policy '{"extends": "./base.json", "network": {"allowedRequests": ["* private.test/**"]}}'
    fetch -d x https://private.test/git
    assert_output 403
}

@test "broken, oversized or undated metadata refuses that package with the reason, and no other" {
    fetch "$(tarball cut 1.0.0)" https://npm.test/cut "$(tarball undated 1.0.0)" \
        https://npm.test/undated "$(tarball huge 1.0.0)" https://npm.test/newcomer \
        https://files.test/packages/old_style-1.0-py3-none-any.whl "$(tarball lib 1.0.0)"
    assert_output '403 403 403 403 403 403 403 200'
    run picket packages list
    assert_contains "cut@1.0.0 (its metadata can't be used: it is malformed)"
    assert_contains "huge@1.0.0 (its metadata can't be used: it is larger than 128 MiB)"
    assert_contains 'undated@1.0.0 (the registry gives no date for it)'
    assert_contains 'newcomer@1.0.0 (it is only 2 hours old)'
    assert_contains 'it is HTML, which has no dates'
}

@test "the registry's own refusal reaches the client, and one client's token dates nothing else" {
    local url=https://private.test/repository/npm/lib/-/lib-1.0.0.tgz
    fetch -D fields "$url" "$(tarball missing 1.0.0)"
    assert_output '401 404'
    assert_contains 'WWW-Authenticate: Bearer' "$(<fields)"
    fetch -H "Authorization: Bearer $REGISTRY_TOKEN" "$url"
    assert_output 200
}

@test "a redirect of an allowed download opens that exact URL" {
    local blob=https://go.test/blobs/go.test/big/lib/@v/v1.0.0.blob
    fetch "$blob?key=1" https://go.test/go.test/big/lib/@v/v1.0.0.zip "$blob?key=1" "$blob?key=2"
    assert_output '403 302 200 403'
}

@test "a deny wins over an exception, and an exception over the malware list" {
    list_malware npm lib 1.0.1
    strict_policy '"deny": ["npm:LIB@1.0.0", "npm:new*"], "except": ["npm:lib@1.0.0"]'
    fetch "$(tarball lib 1.0.0)" "$(tarball lib 1.0.1)" https://npm.test/newcomer
    assert_output '403 403 403'
    assert_equal "$(registry_requests)" ''
    run picket config lint
    assert_contains 'packages.except "npm:lib@1.0.0" is overruled'
    assert_contains 'deny package: npm:new*' "$(picket config plan)"
    run picket allow package npm:lib@1.0.0
    assert_failure
    run picket allow package npm:lib@1.0.1
    assert_contains 'listed as malicious (MAL-2026-1)'
    fetch "$(tarball lib 1.0.1)"
    assert_output 200
}

@test "nothing lowers or lifts a managed minimum age" {
    echo '{"packages": {"minimumAge": "1d"}}' >/etc/fence/managed.jsonc
    for age in 0 2d; do
        strict_policy '"minimumAge": "'$age'", "except": ["npm:lib"]'
        fetch "$(tarball lib 1.1.0)" "$(tarball lib 1.0.0)"
        assert_output '403 200'
    done
    run picket allow package npm:newcomer@1.0.0
    assert_failure
}

@test "the list gives each package's URL, hash, size, age and verdict, also as CycloneDX" {
    local sum
    run picket packages list
    assert_failure
    mkdir sub
    cd sub
    fetch "$(tarball lib 1.0.0)"
    sum=$(openssl dgst -sha256 -r body | cut -c1-64)
    assert_equal "$(picket packages list --json | jq -c '.[] | [.purl, .sha256, .size, .verdict,
        (.ageSeconds / 86400 | floor)]')" '["pkg:npm/lib@1.0.0","'"$sum\",$(wc -c <body | xargs)"',"fetched",30]'
    fetch "$(tarball lib 1.0.0)" "$(tarball lib 1.1.0)"
    assert_equal "$(picket packages list --cyclonedx | jq -c '[.bomFormat, .specVersion, .version,
        (.components[] | .type, .name, .version, .hashes[0].alg, .hashes[0].content)]')" \
        '["CycloneDX","1.5",1,"library","lib","1.0.0","SHA-256","'"$sum"'"]'
}

@test "private caches persist for one project, and the user's own can't be written" {
    local script='mkdir -p "$npm_config_cache" && cd "$npm_config_cache" && ls && touch kept'
    mkdir "$HOME/.npm"
    policy '{"extends": "install", "packages": {"privateCaches": true}}'
    picket -- sh -c "$script"
    assert_equal "$(picket -- sh -c "$script")" kept
    assert_equal "$(cd "$OUTSIDE" && picket -t install-strict -- sh -c "$script && echo ran")" ran
    run ! picket -- touch "$HOME/.npm/poison"
    picket -t install -- touch "$HOME/.npm/own"
    run ! picket -t install -- touch "$(picket -- printenv npm_config_cache)/kept"
}

@test "caches are emptied when an exception goes, without following a symlink in them" {
    touch "$OUTSIDE/precious"
    picket --allow-package npm:lib@1.1.0 -- sh -c 'mkdir -p "$GOPATH/sealed" && cd "$GOPATH/sealed" &&
        curl -fso lib "$1" && ln -s "$2" link && chmod 500 .' - "$(tarball lib 1.1.0)" "$OUTSIDE"
    run picket -- sh -c '! ls "$GOPATH"'
    assert_success
    assert_contains 'they hold npm:lib@1.1.0, whose age was not checked'
    [[ -e $OUTSIDE/precious ]]
    assert_equal "$(find "$HOME/.local/share/picket/caches" -name sealed)" ''
    assert_equal "$(picket -- true 2>&1 | grep -c emptying)" 0
}

@test "update reads a zip, a folder and a URL, and honours ranges and withdrawals" {
    mkdir -p osv/npm
    osv_record MAL-1 npm ranged '"ranges": [{"type": "SEMVER", "events": [{"introduced": "1.2.0"},
        {"fixed": "1.10.0"}]}]' >osv/npm/1.json
    osv_record MAL-2 npm cleared '"versions": ["1.0.0"]' '"withdrawn": "2026-01-01T00:00:00Z"' >osv/2.json
    osv_record GHSA-3 npm buggy '"versions": ["1.0.0"]' >osv/3.json
    osv_record MAL-4 PyPI Bad_Name '"ranges": [{"events": [{"introduced": "0"}]}]' >osv/4.json
    python3 -m zipfile -c all.zip osv
    start python3 -m http.server -b 127.0.0.1 8099 &>/dev/null
    eventually listening 8099
    for source in all.zip osv http://127.0.0.1:8099/all.zip; do
        rm "$HOME/.local/state/picket/packages/malware"
        run picket packages update "$source"
        assert_output 'Read 4 records, 1 withdrawn. Malicious packages on the list now: npm 1, pypi 1, cargo 0, go 0.'
        run ! picket check package npm:ranged@1.9.0
        run ! picket check package pypi:bad.name
    done
    for package in ranged@1.1.9 ranged@1.10.0 cleared@1.0.0 buggy@1.0.0; do
        picket check package "npm:$package"
    done
}

@test "a failed update keeps the list" {
    osv_record MAL-1 npm other '"versions": ["1.0.0"]' >1.json
    python3 -m zipfile -c all.zip 1.json
    head -c 100 all.zip >cut.zip
    head -c 60 1.json >cut.json
    mkdir empty
    for source in cut.zip cut.json empty missing fence.json http://127.0.0.1:8099/all.zip; do
        run picket packages update all.zip "$source"
        assert_status 1
        assert_contains 'the malware list is unchanged'
    done
    run ! picket check package npm:unrelated@1.0.0
}

@test "a missing or stale list draws one line, and a damaged one stops the run" {
    local list=$HOME/.local/state/picket/packages/malware
    assert_equal "$(picket -- true 2>&1 | grep -c malware)" 0
    perl -i -pe 's/^(picket malware list 1 )\d+/${1}001700000000/' "$list"
    assert_equal "$(picket -- true 2>&1 | grep -c 'list is [0-9]* days old')" 1
    echo 'npm:more' >>"$list"
    run ! picket -- true
    assert_contains 'is damaged'
    rm "$list"
    assert_equal "$(picket -- true 2>&1 | grep -c 'has no list yet')" 1
    run ! picket --strict -- true
}

@test "install-strict shows a script no token of the public registry" {
    echo "//any.npmjs.org/:_authToken=$REGISTRY_TOKEN" >"$HOME/.npmrc"
    NPM_TOKEN=npm_anotherMadeUpToken0123456789 run picket -t install-strict -- \
        sh -c 'cat ~/.npmrc; echo "variable=$NPM_TOKEN"'
    assert_contains variable=npm_
    assert_lacks "$REGISTRY_TOKEN"
    assert_lacks anotherMadeUp
}

@test "each credential in ~/.npmrc is a secret for its own registry, or is overwritten" {
    local password auth line
    password=$(printf %s "$REGISTRY_TOKEN" | base64) auth=$(printf %s "me:$REGISTRY_TOKEN" | base64)
    printf '%s\r\n' $'\xef\xbb\xbf'"//private.test/repository/npm/:_authToken = \"$REGISTRY_TOKEN\"" \
        "//private.test/a/:_password=$password" "//private.test/b/:_auth=$auth ; mine" \
        '# //old.test/:_authToken=madeUpRetired' '_authToken=madeUpHostless' \
        '//other.test:8443/:_authToken=madeUpElsewhere' '//npm.test/:_authToken=${OWN}' >"$HOME/.npmrc"
    run picket -- sh -c 'cat ~/.npmrc; env'
    for line in "$REGISTRY_TOKEN" "$password" "$auth" madeUp NPMRC_CREDENTIAL; do
        assert_lacks "$line"
    done
    assert_contains '//npm.test/:_authToken=${OWN}'
    assert_contains "a credential in ~/.npmrc is hidden and won't be sent"
    run --separate-stderr picket -- sh -c '
        value() { sed -n "$1p" ~/.npmrc | cut -d= -f2- | tr -d "\"\r" | awk "{print \$1}"; }
        get() { curl -so body -w "%{http_code} " "$@"; }
        get -H "Authorization: Bearer $(value 1)" "$1"
        get -u "me:$(value 2 | base64 -d)" "$1"
        get -H "Authorization: Basic $(value 3)" "$1"
        get -H "Authorization: Bearer $(value 1)" https://npm.test/lib
        get -H "Authorization: Bearer $(value 6)" "$1"' - https://private.test/repository/npm/lib
    assert_output '200 200 200 403 403 '
    strict_policy '' '"remove": {"secrets": ["NPMRC_TOKEN"]}'
    run picket -- true
    assert_contains 'the command can read the token for private.test in ~/.npmrc'
}

@test "the service applies the top level's rules to every client, and counts packages" {
    local ca=(--cacert "$SERVERS/operator.crt")
    echo '{"network": {'"$REGISTRY_HOSTS"'}, "packages": {"except": ["npm:lib"]}}' >own.json
    policy '{"network": {"trustedCAs": ["'"$CA_FILE"'"]}, "packages": {"readOnly": true,
            "minimumAge": "3d", "blockMalware": true, "deny": ["npm:cut"], '"$KNOWN_REGISTRIES"'},
        "proxy": {"intercept": {"certificate": "'"$SERVERS"'/operator.crt", "key": "'"$SERVERS"'/operator.key"},
            "clients": [{"name": "a", "sources": ["127.0.0.1"], "policy": "./own.json"},
                {"name": "b", "sources": ["127.0.0.2"], "policy": "./own.json", "mode": "report"}]}}'
    serve
    gives 200 "${ca[@]}" https://npm.test/lib
    gives 200 "${ca[@]}" "$(tarball lib 1.0.0)"
    gives 403 "${ca[@]}" "$(tarball lib 1.1.0)"
    gives 403 "${ca[@]}" -X PUT https://npm.test/lib
    for result in fetched refused held; do
        eventually metric_is 'packages_total{client="a",result="'$result'"}' 1
    done
    gives 200 "${ca[@]}" --interface 127.0.0.2 "$(tarball lib 1.1.0)"
    gives 403 "${ca[@]}" --interface 127.0.0.2 "$(tarball cut 1.0.0)"
    eventually recorded '.client == "b" and .rule == "packages.minimumAge" and .reportOnly'
    list_malware npm lib 1.0.0
    reload
    eventually gives 403 "${ca[@]}" "$(tarball lib 1.0.0)"
}
