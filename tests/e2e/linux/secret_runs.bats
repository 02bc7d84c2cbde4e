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
    start_servers api.github.com api.anthropic.com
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

@test "git clones a private repository with the placeholder, and the user's helper stores nothing" {
    publish_git private
    git config --global credential.helper "store --file $PROJECT/stored"
    policy '{"network": {"allowedDomains": ["git.test"]}, "filesystem": {"allowWrite": ["."]},
        "secrets": {"GIT_TOKEN": {"hosts": ["git.test"]}}}'
    GIT_TOKEN=$VALUE run -0 picket -- git clone -q https://git.test/private.git
    assert_equal "$(received authorization)" "Basic $(printf x-access-token:%s "$VALUE" | base64)"
    [[ -e private/README && ! -e stored ]]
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

@test "agent: a subscription's login passes beside a key, but can't write to GitHub" {
    local login=(picket -t agent -- curl -fsS -H 'Authorization: Bearer made-up-login')
    export GH_TOKEN=$VALUE ANTHROPIC_API_KEY=$MODEL_KEY
    run -0 picket -t agent -c 'curl -fsS -H "x-api-key: $ANTHROPIC_API_KEY" https://api.anthropic.com/'
    assert_equal "$(received x-api-key)" "$MODEL_KEY"
    run -0 "${login[@]}" -d '{}' https://api.anthropic.com/v1/messages
    assert_equal "$(received authorization)" 'Bearer made-up-login'
    run -0 "${login[@]}" https://api.github.com/copilot_internal/v2/token
    run -22 "${login[@]}" -d '{}' https://api.github.com/gists
    assert_lacks gists "$(requests_to api.github.com)"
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
