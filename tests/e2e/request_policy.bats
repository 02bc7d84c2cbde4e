# Request rules and secrets in the tools that only read a policy: check, allow, lint, trust and hooks.
# shellcheck disable=SC2016,SC2088 # picket expands ~ itself, and prints backquotes
load "$TESTS/lib/common"
load "$TESTS/lib/policy"
load "$TESTS/lib/agents"

LIMITED='{"network": {"allowedDomains": ["open.test"],
    "allowedRequests": ["GET,HEAD api.test/repos/acme/**"],
    "deniedRequests": ["DELETE open.test/**", "* api.test/repos/acme/keys"]}}'

@test "check request names rule and source, offers a rule, and leaves out the query" {
    policy "$LIMITED"
    run -0 picket check request 'GET https://api.test/repos/acme/app?key=hidden'
    assert_output "allowed: request GET https://api.test:443/repos/acme/app (network.allowedRequests \"GET,HEAD api.test/repos/acme/**\" at $PROJECT/fence.json:2)"
    run -1 picket check request 'post api.test/repos/acme/app/pulls?key=hidden' --json
    assert_field .suggestion "\"picket allow request 'POST api.test/repos/acme/app/pulls'\""
    assert_lacks hidden
    run -0 picket check request 'PUT https://open.test/a'
    run -1 picket check request 'DELETE http://open.test/a'
    assert_contains "network.deniedRequests \"DELETE open.test/**\" at $PROJECT/fence.json:3"
    run -1 picket check request 'GET https://other.test/'
    assert_contains 'picket allow domain other.test'
    run -0 picket check --allow-request 'POST api.test/x' request 'POST https://api.test/x'
    run -2 picket check request https://api.test/
    assert_contains 'give a method and a URL'
}

@test "check url and a fetch tool's hook take a web address for a GET" {
    policy "$LIMITED"
    run -0 picket check url api.test
    run -0 picket check url https://api.test/repos/acme/app
    run -1 picket check url https://api.test/user
    run -1 picket check url ssh://api.test/repos/acme/app
    run -0 picket check url ssh://open.test/a
    call claude WebFetch '{"url": "https://api.test/repos/acme/app#top"}'
    assert_passed
    local url
    for url in https://api.test/user https://api.test/repos/acme/../../user \
        'https://api.test/repos/acme/keys ' api.test; do
        call claude WebFetch "{\"url\": \"$url\"}"
        assert_denied 'api.test'
    done
}

@test "allow request stores a rule, says when it narrows a host, and lifts no deny" {
    policy "$LIMITED"
    run -0 picket allow request 'POST api.test/repos/acme/*/pulls'
    assert_lacks Careful
    run -0 picket check request 'POST https://api.test/repos/acme/app/pulls'
    run -0 picket allow request 'POST api.test/repos/acme/*/pulls'
    assert_contains 'Already allowed'
    run -1 picket allow request 'DELETE open.test/a'
    assert_contains 'it is denied by network.deniedRequests'
    run -1 picket allow domain api.test
    assert_contains 'picket allow request'
    run -0 picket allow request 'GET open.test/a'
    assert_contains 'Careful: its host took any request'
}

@test "a managed deny of requests, and one under always, outlast allow, remove and the host's network" {
    managed_policy '{"network": {"deniedRequests": ["PUT a.test/**"], "allowedRequests": ["* m.test/**"]}}'
    user_policy '{"always": {"network": {"deniedRequests": ["POST a.test/**"]}}}'
    policy '{"remove": {"network": {"deniedRequests": ["PUT a.test/**", "POST a.test/**"]}},
        "network": {"allowedRequests": ["* a.test/**"], "mode": "host", "sni": "off"}}'
    run -0 picket check request 'GET https://a.test/'
    run -1 picket check request 'PUT https://a.test/'
    assert_contains 'ask whoever manages'
    run -1 picket check request 'POST https://a.test/'
    assert_contains 'edit "always"'
    run -1 picket check request 'GET https://m.test/'
    show
    assert_field '[.network.mode, .network.sni]' '[null,null]'
}

@test "lint finds rules that do nothing, and a mistyped method" {
    policy "$LIMITED"
    run -0 picket config lint
    policy '{"network": {"allowedDomains": ["a.test"], "allowedRequests": ["PUT a.test/x"],
        "deniedRequests": ["PUT a.test/**", "DELTE a.test/**"]}, "secrets": {"K": {"hosts": ["k.test"]}}}'
    run -1 picket config lint
    assert_contains '"PUT a.test/x" is overruled'
    assert_contains 'allowedDomains "a.test" has no effect'
    assert_contains "a method that HTTP doesn't have"
    assert_contains 'secrets.hosts "k.test" grants no access'
}

@test "lint finds the ways around a host's request rules" {
    local rule='"deniedRequests": ["PUT a.test:443/**"]'
    policy '{"network": {"allowedDomains": ["*"], "sni": "off", "allowedRequests": ["GET b.test/"]}}'
    run -1 picket config lint
    assert_contains 'network.sni "off" lets a tunnel'
    assert_contains 'connects by address'
    policy '{"network": {"allowedDomains": ["a.test"], '"$rule"'}}'
    run -1 picket config lint
    assert_contains 'add "a.test:80" to network.deniedDomains'
    policy '{"network": {"allowedDomains": ["a.test"], "deniedDomains": ["a.test:80"], '"$rule"'}}'
    run -0 picket config lint
}

@test "secrets are shown without values, replaced by name, and removed" {
    user_policy '{"secrets": {"A": {"hosts": ["a.test"], "file": "~/a"}, "B": {"hosts": ["b.test"]}}}'
    policy '{"extends": "@base", "remove": {"secrets": ["B"]},
        "secrets": {"A": {"hosts": ["c.test"], "command": ["echo", "x", "x"], "ttlSeconds": 60}}}'
    A=made-up-value show
    assert_field .secrets '{"A":{"hosts":["c.test"],"command":["echo","x","x"],"ttlSeconds":60}}'
}

@test "a malformed secret is refused" {
    local text message
    while IFS='|' read -r text message; do
        printf '{"secrets": {%s}}' "$text" >fence.json
        refused "$message"
    done <<'END'
"A": {}|A: it has no "hosts"
"A": {"hosts": ["*"]}|could send it to anybody
"A": {"hosts": ["a.test"], "maskFile": ["x"]}|did you mean "maskFiles"
"A": {"hosts": ["a.test"], "file": "x", "command": ["y"]}|it has one source
"A": {"hosts": ["a.test"], "ttlSeconds": 5}|there is none
"A": {"hosts": ["a.test"], "pattern": "(.*)"}|list the files
"A": {"hosts": ["a.test"], "command": "gh auth token"}|put it in [ ]
"A": {"hosts": ["a.test"], "headers": ["Host"]}|can't carry a secret
"A=b": {"hosts": ["a.test"]}|the name of a variable
END
}

@test "the review shows where each secret would go, and a dropped one" {
    user_policy '{"secrets": {"MINE": {"hosts": ["mine.test"]}}}'
    echo '{"extends": "@base"}' >fence.json
    run -0 picket trust --show
    echo '{"network": {"trustedCAs": ["ca.pem"]}, "secrets": {
        "A": {"hosts": ["a.test", "b.test"], "command": ["sh", "-c", "cat x"]},
        "B": {"hosts": ["b.test"], "file": "~/.ssh/key"}}}' >fence.json
    run -1 picket trust --show
    assert_contains "fence.json:2: secrets \"A\" is sent to a.test, b.test; its value is what this prints, run outside the sandbox: sh -c 'cat x'"
    assert_contains 'secrets "B" is sent to b.test; its value is read from ~/.ssh/key'
    assert_contains 'secrets "MINE" is dropped'
    assert_contains 'network.trustedCAs "ca.pem"'
}

@test "a project may limit a public host unasked, but not widen the user's limits" {
    user_policy '{"network": {"allowedRequests": ["GET api.test/**"]}}'
    echo '{"extends": "@base", "network": {"allowedRequests": ["* new.test/**"]}}' >fence.json
    run -0 picket trust --show
    local text message
    while IFS='|' read -r text message; do
        echo "$text" >fence.json
        run -1 picket trust --show
        assert_contains "$message"
    done <<'END'
{"extends": "@base", "network": {"allowedRequests": ["POST api.test/**"]}}|allows more requests
{"network": {"allowedDomains": ["api.test"]}}|"GET api.test/**" is dropped
{"extends": "@base", "network": {"allowedRequests": ["GET localhost:9/**"]}}|loopback
END
}
