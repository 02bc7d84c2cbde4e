# What a sandbox is shown for secrets and request rules: masked files, and the run's CA.
# shellcheck disable=SC2016,SC2088 # the command expands its own variables, and picket expands ~
load "$TESTS/lib/common"
load "$TESTS/lib/servers"

VALUE=npm_madeUpValue0123456789
NPM='"secrets": {"KEY": {"hosts": ["ok.test"], "maskFiles": ["~/.npmrc", "~/.config/gh/token", "~/none"],
    "pattern": "^//ok.test/:_authToken=(.*)$"}}'
REQUESTS='"allowedRequests": ["GET ok.test/**"]'

setup_file() {
    start_servers
}

write_npmrc() {
    mkdir -p ~/.config/gh
    printf 'fund=false\r\n//ok.test/:_authToken=%s\r\n' "$VALUE" >~/.npmrc
    echo "token: $VALUE" >~/.config/gh/token
    echo other >~/.config/gh/other
}

@test "a masked file shows the placeholder, in every way of confining, and can't be got round" {
    local flags
    write_npmrc
    policy "{$NPM, \"filesystem\": {\"allowWrite\": [\"~\"]}}"
    for flags in -m --enforcement=mounts --allow-nested; do
        run -0 picket "$flags" -c 'grep -c "=$KEY" ~/.npmrc && grep -cx "token: $KEY" ~/.config/gh/token'
        assert_lacks ✗
        run picket "$flags" -c 'cat <>~/.npmrc; ln ~/.npmrc ~/linked; mv ~/.config ~/moved
            cat ~/linked ~/moved/gh/token /proc/*/root/"$HOME"/.npmrc /proc/*/environ /proc/*/cmdline
            grep -r npm_ /dev/shm /tmp/ -a'
        assert_lacks "$VALUE"
        [[ ! -e ~/moved && ! -e ~/linked ]]
    done
    run -1 picket check read ~/.npmrc
    assert_contains 'a copy without the secret'
}

@test "a template's deny gives way to a masked copy, and the user's doesn't" {
    write_npmrc
    policy "{\"extends\": \"agent\", $NPM}"
    run -1 picket -c 'cat ~/.npmrc ~/.config/gh/token ~/.config/gh/other'
    assert_contains _authToken=npm_
    assert_contains 'token: npm_'
    assert_contains 'other: No such file'
    assert_lacks "$VALUE"
    echo '//other.test/:_authToken=unmasked' >~/.npmrc
    run -1 picket -- cat ~/.npmrc
    write_npmrc
    policy "{$NPM, \"filesystem\": {\"denyRead\": [\"~/.npmrc\"]}}"
    run -1 picket -- cat ~/.npmrc
}

@test "a masked file that the host replaces is hidden" {
    write_npmrc
    policy "{$NPM, \"filesystem\": {\"allowWrite\": [\".\"]}}"
    start picket -c 'cat ~/.npmrc >before; until test -e go; do sleep 0.02; done
        while cat ~/.npmrc >/dev/null; do sleep 0.02; done; touch hidden' &>/dev/null
    eventually test -s before
    cp ~/.npmrc ~/new
    mv ~/new ~/.npmrc
    touch go
    eventually test -e hidden
}

@test "a pattern that finds two values, or is malformed, stops the run" {
    write_npmrc
    echo '//ok.test/:_authToken=another-made-up' >>~/.npmrc
    policy "{$NPM}"
    run -1 picket true
    assert_contains 'finds several values'
    policy "{${NPM/'(.*)'/(}}"
    run -1 picket true
    assert_contains 'not an extended regular expression'
}

@test "clients trust the run's CA, by variables and by the system's bundle, and their own still" {
    policy "{\"network\": {$REQUESTS, \"allowedDomains\": [\"other.test\"], \"trustedCAs\": [\"$CA_FILE\"]}}"
    local flags before
    before=$(sha256sum </etc/ssl/certs/ca-certificates.crt)
    for flags in --quiet --allow-nested; do
        run -0 picket "$flags" -c 'curl -sS https://ok.test/ https://other.test/ &&
            env -u CURL_CA_BUNDLE -u SSL_CERT_FILE curl -sS https://ok.test/'
        assert_equal "$(grep -c 'hello from' <<<"$output")" 3
    done
    assert_equal "$(sha256sum </etc/ssl/certs/ca-certificates.crt)" "$before"
    run -1 picket check write "$CA_FILE" --allow-write "$SERVERS"
}

@test "the bundle has the user's certificates and none of their keys" {
    new_certificate "$OUTSIDE/mine" Mine
    new_certificate "$OUTSIDE/npm" Npm
    cat "$OUTSIDE"/mine.{key,crt} >"$OUTSIDE/both.pem"
    echo "cafile = \"$OUTSIDE/npm.crt\"" >~/.npmrc
    policy "{\"network\": {$REQUESTS}}"
    REQUESTS_CA_BUNDLE=$OUTSIDE/both.pem run -0 picket -c 'cat "$REQUESTS_CA_BUNDLE"'
    assert_contains "$(<"$OUTSIDE/mine.crt")"
    assert_contains "$(<"$OUTSIDE/npm.crt")"
    assert_lacks PRIVATE
    tr '\n' '\r' <"$OUTSIDE/mine.crt" >"$OUTSIDE/cr.pem"
    SSL_CERT_FILE=$OUTSIDE/cr.pem run -0 picket -c 'cat "$SSL_CERT_FILE"'
    assert_contains "$(<"$OUTSIDE/mine.crt")"
    policy "{\"network\": {$REQUESTS, \"trustedCAs\": [\"$OUTSIDE/mine.key\"]}}"
    run -1 picket true
    assert_contains 'holds no PEM certificate'
}

@test "Java's store gets the run's CA and keeps its own, in either format" {
    command -v keytool >/dev/null || skip 'Java is not installed'
    local type
    for type in jks pkcs12; do
        mkdir -p "$OUTSIDE/$type/lib/security"
        keytool -J-Dkeystore.pkcs12.{certProtection,mac}Algorithm=NONE -importcert -noprompt \
            -storetype "$type" -storepass changeit -file "$CA_FILE" \
            -keystore "$OUTSIDE/$type/lib/security/cacerts"
        policy "{\"network\": {$REQUESTS}}"
        JAVA_HOME=$OUTSIDE/$type run -0 picket -c \
            'keytool -list -v -storepass changeit -keystore "$JAVA_HOME/lib/security/cacerts"'
        assert_contains 'contains 2 entries'
        assert_contains 'Throwaway CA'
        assert_contains NameConstraints
    done
}

@test "picket dumps no core while it holds a secret, and the command still may" {
    policy '{"secrets": {"KEY": {"hosts": ["ok.test"]}}, "filesystem": {"allowWrite": ["."]}}'
    ulimit -Sc 1024 || skip 'the hard limit forbids core dumps'
    KEY=$VALUE start picket -c 'ulimit -c >limit; sleep 30'
    eventually test -s limit
    # The sanitizers switch core dumps off for every run.
    [[ $SANITIZED ]] || assert_equal "$(<limit)" 1024
    grep -Eq '^Max core file size +0 ' "/proc/$STARTED_PID/limits"
    assert_equal "$(<"/proc/$STARTED_PID/coredump_filter")" 00000000
    assert_equal "$(<"/proc/$(pgrep -xP "$STARTED_PID" picket-net)/coredump_filter")" 00000000
}

@test "a CA that can't be made is an error, and the command doesn't run" {
    policy "$(jq -n '{network: {allowedRequests: [range(400) | "GET host\(.).\("long-label." * 18)test/**"]}}')"
    run -1 picket -- echo started
    assert_contains 'too many for one certificate'
    assert_lacks started
}
