# Secrets from their source to the server: in a run, in a named sandbox, and under `agent`. The
# providers' names lead to the test servers, in a network that has no route out.
# shellcheck disable=SC2016 # the command expands its own variables
load "$TESTS/lib/common"
load "$TESTS/lib/policy"
load "$TESTS/lib/servers"

VALUE=ghp_madeUpValue0123456789
MODEL_KEY=sk-ant-api03-madeUp012345678901234567890123456789012345678901234567890123456789
SEND='curl -fsS -H "Authorization: Bearer $KEY" https://ok.test/'

setup_file() {
    start_servers api.githubcopilot.com api.github.com api.anthropic.com
}

setup() {
    common_setup
    clear_server_log
    export SSL_CERT_FILE=$CA_FILE
}

teardown() {
    picket sandbox stop --all
    common_teardown
}

# secret [MEMBERS]: a trusted policy with the secret KEY, for ok.test.
secret() {
    policy "{\"network\": {\"allowedDomains\": [\"ok.test\"]},
        \"secrets\": {\"KEY\": {\"hosts\": [\"ok.test\"]${1:+, $1}}}}"
}

# received HEADER: its value in the last request.
received() {
    jq -rs --arg name "$1" 'map(select(.headers)) | last.headers[$name]' "$SERVER_LOG"
}

@test "a renewed value reaches the server, under the same placeholder" {
    echo "$VALUE" >"$OUTSIDE/value"
    secret "\"command\": [\"sh\", \"-c\", \"cat <$OUTSIDE/value\"], \"ttlSeconds\": 1"
    KEY='' start picket -c "while $SEND; do sleep 0.1; done" &>/dev/null
    eventually grep -q "Bearer $VALUE" "$SERVER_LOG"
    echo a-longer-made-up-value-than-the-first >"$OUTSIDE/next"
    mv "$OUTSIDE/next" "$OUTSIDE/value"
    eventually grep -q 'Bearer a-longer-made-up' "$SERVER_LOG"
}

@test "each command of a named sandbox gets the one placeholder, in its other variables too" {
    secret
    KEY=$VALUE run -0 picket --sandbox dev -- printenv KEY
    local placeholder=$output
    assert_lacks "$VALUE"
    URL=https://me:$VALUE@ok.test/ run -0 picket --sandbox dev -c 'echo "$KEY $URL"'
    assert_output "$placeholder https://me:$placeholder@ok.test/"
    KEY=$VALUE run -0 picket --sandbox dev -c "$SEND"' && cat /proc/*/{environ,cmdline} | tr -d "\0"'
    assert_lacks "$VALUE"
    assert_equal "$(received authorization)" "Bearer $VALUE"
}

@test "a running sandbox takes a request rule for a host of its CA, and says so of another" {
    policy '{"network": {"allowedRequests": ["GET ok.test/a"]}}'
    run -22 picket --sandbox dev -- curl -fs https://ok.test/b
    picket allow request 'GET ok.test/b'
    run -0 picket --sandbox dev -- curl -fs https://ok.test/b
    run picket allow request 'GET other.test/b'
    assert_contains 'no CA for other.test'
    run ! picket --sandbox dev -- curl -fs https://other.test/b
    assert_equal "$(requests_to other.test)" ''
}

@test "a rule that is added to a running sandbox ends a tunnel that it could not check" {
    policy '{"network": {"allowedDomains": ["ok.test", "other.test"],
        "deniedRequests": ["DELETE ok.test:443/**"]}, "filesystem": {"allowWrite": ["."]}}'
    mkfifo "$OUTSIDE/go"
    start timeout 60 picket -c 'exec 5<>/dev/tcp/ok.test/7007 6<>/dev/tcp/other.test/7007
        read -r <&5 && read -r <&6 && touch open && read -r <"$OUTSIDE/go"
        cat <&5; echo kept >&6; head -n 1 <&6' >"$OUTSIDE/said" 2>&1
    eventually test -e open
    run -0 picket allow request 'GET ok.test/a'
    assert_contains 'has this grant now'
    echo >"$OUTSIDE/go"
    eventually grep -q '^kept' "$OUTSIDE/said"
}

@test "git clones and pushes with the placeholder, and the user's helper stores nothing" {
    publish_git private
    git config --global credential.helper "store --file $PROJECT/stored"
    policy '{"network": {"allowedDomains": ["git.test"]}, "filesystem": {"allowWrite": ["."]},
        "secrets": {"GIT_TOKEN": {"hosts": ["git.test"]}}}'
    GIT_TOKEN=$VALUE run -0 picket -- git clone -q https://git.test/private.git
    assert_equal "$(received authorization)" "Basic $(printf x-access-token:%s "$VALUE" | base64)"
    GIT_TOKEN=$VALUE run -0 picket -- git -C private push -q origin main:copy
    git -C "$SERVERS/git/private.git" rev-parse -q --verify copy
    [[ -e private/README && ! -e stored ]]
}

@test "agent: git keeps the host's settings, and works when an agent drops variables named KEY" {
    export GH_TOKEN=$VALUE GIT_CONFIG_PARAMETERS="'a.token=$VALUE'"
    GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=a.name GIT_CONFIG_VALUE_0=kept \
        run -0 picket -t agent -c 'git config a.name && test "$(git config a.token)" = "$GH_TOKEN"'
    assert_output kept
    run -0 picket -t agent -- bash -c 'unset $(compgen -e | grep KEY)
        echo url=https://github.com | git credential fill'
    assert_contains password=ghp_
    assert_lacks "$VALUE"
}

@test "unlessSet leaves the variable to the env section" {
    secret '"unlessSet": ["GATEWAY"]'
    KEY=$VALUE GATEWAY=1 run -0 picket -- printenv KEY
    assert_output "$VALUE"
    KEY=$VALUE run -0 picket -- printenv KEY
    assert_lacks "$VALUE"
}

@test "agent: gh lists pull requests with a token that it never sees" {
    command -v gh >/dev/null || skip 'gh is not installed'
    GH_TOKEN=$VALUE run -0 picket -t agent -c 'gh pr list -R acme/app && gh auth token'
    assert_contains 'Mend the gate'
    assert_contains ghp_
    assert_lacks "$VALUE"
    assert_equal "$(received authorization)" "token $VALUE"
}

@test "agent: another login reaches the models beside a key, but nothing that stores or publishes" {
    export GH_TOKEN=$VALUE ANTHROPIC_API_KEY=$MODEL_KEY
    run -0 picket -t agent -c 'curl -fsS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/'
    assert_equal "$(received x-api-key)" "$MODEL_KEY"
    run -0 picket -t agent --quiet -- bash -c 'for request; do
        curl -s -o /dev/null -w "%{http_code} " -H "Authorization: Bearer made-up-login" -X $request
    done' - 'POST https://api.anthropic.com/v1/'{files,messages/batches,messages} \
        'GET https://api.github.com/'{repos/acme/app,copilot_internal/v2/token} \
        'POST https://api.github.com/gists' 'POST https://api.githubcopilot.com/'{mcp/,chat/completions}
    assert_output '403 403 200 403 200 403 403 200 '
    assert_equal "$(received authorization)" 'Bearer made-up-login'
}

@test "agent: the placeholder of Anthropic's key keeps its ending from run to run" {
    export ANTHROPIC_API_KEY=$MODEL_KEY
    local first second
    first=$(picket -t agent -- printenv ANTHROPIC_API_KEY)
    second=$(picket -t agent -- printenv ANTHROPIC_API_KEY)
    [[ $first != "$second" && ${first: -20} == "${second: -20}" && ${first: -20} != "${MODEL_KEY: -20}" ]]
}

@test "agent: its secrets give way to a gateway, a dummy key and the user's word" {
    export OPENAI_API_KEY=$VALUE GH_TOKEN=${VALUE^^}
    OPENAI_BASE_URL=https://ok.test/ run -0 picket -t agent -- printenv OPENAI_API_KEY
    assert_output "$VALUE"
    OPENAI_API_KEY=not-needed run -0 picket -t agent -- printenv OPENAI_API_KEY
    assert_output not-needed
    run -0 picket -t agent --allow-env OPENAI_API_KEY -- printenv OPENAI_API_KEY
    assert_output "$VALUE"
    policy '{"extends": "agent", "env": {"deny": ["GH_*"]}}'
    run -1 picket -- printenv GH_TOKEN
    picket allow env OPENAI_API_KEY
    run -0 picket -- printenv OPENAI_API_KEY
    assert_output "$VALUE"
}

@test "agent: a managed deny hides a variable that it would bind" {
    managed_policy '{"env": {"deny": ["GH_TOKEN"]}}'
    GH_TOKEN=$VALUE run -1 picket -t agent -- printenv GH_TOKEN
    GITHUB_TOKEN=$VALUE run -0 picket -t agent -- printenv GITHUB_TOKEN
}

@test "agent: an untrusted policy can't undo its secrets" {
    user_policy '{"extends": "agent"}'
    echo '{"extends": "@base", "env": {"except": ["GH_TOKEN"]}}' >fence.json
    GH_TOKEN=$VALUE run picket -- printenv GH_TOKEN
    assert_contains ghp_
    assert_lacks "$VALUE"
}
