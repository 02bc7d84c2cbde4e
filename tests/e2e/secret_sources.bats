# Where a secret's value comes from, and that the command gets a placeholder in its place.
# shellcheck disable=SC2016,SC2088 # the command expands its own variables, and picket expands ~
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

VALUE=ghp_madeUpValue0123456789

# secret MEMBERS [MORE]: a trusted policy with the secret KEY, for a.test.
secret() {
    policy "{\"secrets\": {\"KEY\": {\"hosts\": [\"a.test\"]${1:+, $1}}}${2:+, $2}}"
}

assert_placeholder() {
    [[ $output =~ ^ghp_[A-Za-z0-9]{21}$ ]] || fail_with_output 'expected a placeholder'
    assert_lacks "$VALUE"
}

# script PATH LINE
script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

@test "the variable holds a new placeholder of the same length and prefix, even if it is denied" {
    secret '' '"env": {"deny": ["KEY"]}'
    KEY=$VALUE run -0 picket -- printenv KEY
    assert_placeholder
    local first=$output
    KEY=$VALUE run -0 picket -- printenv KEY
    assert_lacks "$first"
    KEY=$VALUE run -1 picket --allow-env KEY -- printenv KEY
    assert_contains 'the command gets a placeholder'
}

@test "the value is in no other variable, and in nothing that picket prints" {
    secret
    export KEY=$VALUE URL=https://me:$VALUE@a.test/
    run -0 picket -d -m -c 'test "$URL" = "https://me:$KEY@a.test/" && env'
    assert_lacks "$VALUE"
    run -0 picket config plan
    assert_contains 'replaced by placeholders: KEY'
    assert_lacks "$VALUE"
}

@test "a secret with no value does nothing" {
    secret
    run -0 picket -c 'echo "${KEY-unset} ${DENO_CERT-no CA}"'
    assert_output 'unset no CA'
}

@test "a file gives the value, with a BOM and CRLF too, and the command can't read it" {
    secret '"file": "~/token"'
    echo public >~/notes
    printf '\xef\xbb\xbf%s\r\n' "$VALUE" >~/token
    run -0 picket -- printenv KEY
    assert_placeholder
    run -1 picket -- cat ~/token ~/notes
    assert_lacks "$VALUE"
    assert_contains public
}

@test "a command gives the value, outside the sandbox and the project" {
    script "$OUTSIDE/get" "pwd >'$OUTSIDE/ran'; echo \"\$1\"; echo \"\$1\" >&2"
    secret "\"command\": [\"$OUTSIDE/get\", \"$VALUE\"]"
    run -0 picket -- printenv KEY
    assert_placeholder
    assert_equal "$(<"$OUTSIDE/ran")" /
}

@test "a failing source stops the run and is named, unless it is optional" {
    local members message
    printf 'one-made-up\ntwo-made-up\n' >~/lines
    mkfifo ~/pipe
    script "$OUTSIDE/fails" "echo $VALUE; echo $VALUE >&2; exit 3"
    while IFS='|' read -r members message; do
        secret "$members"
        run -1 picket echo it ran
        assert_contains "fence.json:1: can't get the secret KEY: $message"
        assert_lacks "$VALUE"
        assert_lacks made-up
        secret "$members, \"optional\": true"
        run -0 picket -c 'echo "${KEY-unset}"'
        assert_output unset
    done <<END
"file": "~/missing"|can't read $HOME/missing
"file": "~/lines"|its value has several lines
"file": "~/pipe"|$HOME/pipe is not a regular file
"command": ["no-such-program"]|no-such-program is not installed
"command": ["$OUTSIDE/fails"]|$OUTSIDE/fails ended with status 3
"command": ["echo", "short"]|its value must have from 8
"command": ["yes"]|yes printed more than
END
}

@test "an optional secret takes the variable first, and lets a dummy key pass" {
    secret '"command": ["false"], "optional": true'
    KEY=$VALUE run -0 picket -- printenv KEY
    assert_placeholder
    KEY=dummy run -0 picket -- printenv KEY
    assert_output dummy
}

@test "nothing that a repository or a sandbox could have planted is run or followed" {
    local members message
    mkdir bin "$OUTSIDE/bin"
    script bin/get "touch '$OUTSIDE/ran'; echo $VALUE"
    cp bin/get "$OUTSIDE/bin/get"
    cp bin/get bin/cat
    echo "$VALUE" >~/token
    ln -s ~/token link
    PATH=$PROJECT/bin:$OUTSIDE/bin:$PATH
    while IFS='|' read -r members message; do
        secret "$members" "\"filesystem\": {\"allowWrite\": [\"$OUTSIDE/bin\"]}"
        run -1 picket true
        assert_contains "$message"
    done <<END
"command": ["get"]|where a sandboxed command could have put it
"command": ["bin/get"]|is a relative path
"command": ["$OUTSIDE/bin/get"]|a sandbox could change
"command": ["sh", "$PROJECT/bin/get"]|a sandbox could change
"file": "link"|is a symlink that a repository or a sandbox could have made
END
    secret '"command": ["sh", "-c", "cat ~/token"]'
    run -0 picket -- printenv KEY
    assert_placeholder
    [[ ! -e $OUTSIDE/ran ]]
}

@test "an untrusted policy runs no command, binds nothing, and can't undo the user's secret" {
    user_policy '{"secrets": {"MINE": {"hosts": ["a.test"]}}}'
    echo "{\"network\": {\"trustedCAs\": [\"missing.pem\"]}, \"secrets\": {
        \"KEY\": {\"hosts\": [\"b.test\"], \"command\": [\"touch\", \"$OUTSIDE/ran\"]}}}" >fence.json
    KEY=$VALUE MINE=$VALUE run -0 --separate-stderr picket -c 'echo "$KEY$MINE"'
    assert_placeholder
    assert_contains "the secret KEY of this project's policy is ignored" "$stderr"
    [[ ! -e $OUTSIDE/ran ]]
    picket trust
    run -0 picket true
    [[ -e $OUTSIDE/ran ]]
}

@test "a command is run again after its time, and a failure then is a warning" {
    script "$OUTSIDE/get" "test ! -e '$OUTSIDE/twice' || { touch '$OUTSIDE/failed'; exit 1; }
        test ! -e '$OUTSIDE/once' || touch '$OUTSIDE/twice'
        touch '$OUTSIDE/once'; echo $VALUE\$\$"
    secret "\"command\": [\"$OUTSIDE/get\"], \"ttlSeconds\": 1"
    start picket -c "until test -e '$OUTSIDE/done'; do sleep 0.05; done" >"$OUTSIDE/said" 2>&1
    eventually grep -q "can't renew the secret KEY" "$OUTSIDE/said"
    touch "$OUTSIDE/done"
    wait "$STARTED_PID"
    assert_equal "$(wc -l <"$OUTSIDE/said")" 1
    [[ -e $OUTSIDE/twice ]]
}

@test "git gets the placeholder as its password for the secret's host alone" {
    policy '{"secrets": {"GH_TOKEN": {"hosts": ["a.test"]}}}'
    export GH_TOKEN=$VALUE GIT_TERMINAL_PROMPT=0
    export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0=kept
    run -0 picket -c 'echo url=https://a.test/r | git credential fill | grep -x "password=$GH_TOKEN" &&
        git config user.name && ! echo url=https://b.test/r | git credential fill'
    assert_contains kept
}
