# Finding, reading and merging policies, as `config show` prints them.
load "$TESTS/lib/common"
load "$TESTS/lib/policy"

@test "with no policy the result is empty" {
    show
    assert_output '{}'
    assert_contains 'Active config chain:' "$stderr"
}

@test "discovery takes the nearest project policy, then the user's in order" {
    mkdir -p a/b "$HOME/.config/fence"
    cd a/b
    local file
    for file in "$HOME"/.fence.{json,jsonc} "$HOME"/.config/fence/fence.{json,jsonc} \
        "$PROJECT"/{,a/}fence.{json,jsonc}; do
        echo "{\"command\": {\"deny\": [\"$file\"]}}" >"$file"
        show
        assert_field .command.deny "[\"$file\"]"
        assert_contains "$file" "$stderr"
    done
}

@test "XDG_CONFIG_HOME moves the user's policy" {
    mkdir "$OUTSIDE/fence"
    echo '{"allowPty": true}' >"$OUTSIDE/fence/fence.json"
    XDG_CONFIG_HOME=$OUTSIDE show
    assert_field .allowPty true
}

@test "a policy that can't be read is an error, never the default" {
    refused "settings file not found: $PROJECT/none.json" -s none.json
    refused 'is empty' -s ''
    refused 'Is a directory' -s .
    refused 'the templates are agent, code, ' -t cod
    policy '{}'
    chmod 0 fence.json
    refused 'Permission denied'
    ln -s nowhere fence.jsonc
    refused 'a dangling symlink'
    rm fence.jsonc
    mkfifo fence.jsonc
    refused 'not a regular file'
}

@test "a user's folder that can't be searched is an error, unlike a home that can't" {
    user_policy '{"network": {"deniedDomains": ["bad.test"]}}'
    policy '{"extends": "@base"}'
    chmod 0 "$HOME/.config/fence"
    refused "can't read $HOME/.config/fence/fence.jsonc: Permission denied"
    chmod 700 "$HOME/.config/fence"
    show
    assert_field .network.deniedDomains '["bad.test"]'
    chmod 0 "$HOME"
    show
    assert_output '{}'
}

@test "a settings file may be a pipe, and goes on top of a template" {
    show -t git-readonly -s <(echo '{"filesystem": {"allowWrite": ["out"]}}')
    assert_field .filesystem.allowWrite '[".","out"]'
}

@test "files from other editors and shells load alike" {
    local text='{"network": {"allowedDomains": ["bücher.test"]}} // ü' encoding
    for encoding in UTF-8 UTF-16LE UTF-16BE UTF-32LE UTF-32BE; do
        printf '\xef\xbb\xbf%s\r\n' "$text" | iconv -f UTF-8 -t "$encoding" >fence.json
        show
        assert_field .network.allowedDomains '["bücher.test"]'
    done
    for text in '' $'\xef\xbb\xbf{}' $'{\n// nothing\n}' '{"$schema": "x", "network": null}'; do
        printf %s "$text" >fence.json
        show
        assert_output '{}'
        assert_lacks Warning "$stderr"
    done
}

@test "UTF-16 without a byte order mark is refused, and loads once it is saved as the message says" {
    echo '{"network": {"allowedDomains": ["a.test"]}}' | iconv -f UTF-8 -t UTF-16LE >fence.json
    run ! picket config show
    assert_contains 'fence.json: it has NUL bytes'
    assert_contains 'save it as UTF-8'
    iconv -f UTF-16LE -t UTF-8 fence.json >fence.json.new
    mv fence.json.new fence.json
    show
    assert_field .network.allowedDomains '["a.test"]'
}

@test "spellings of a key, a value or a host are the same" {
    policy '{"Network": {"SNI": " Strict", "allowLocalOutboundPorts": [7.0, 7], "alloweddomains":
        ["a.test", "A.Test.", " a.test ", "xn--bcher-kva.test", "bücher.test", "a.test:80"]}}'
    show
    assert_field .network '{"allowedDomains":["a.test","xn--bcher-kva.test","a.test:80"],"allowLocalOutboundPorts":[7],"sni":"strict"}'
}

@test "a no-break space in a command is a space" {
    policy '{"command": {"deny": ["git\u00a0push"]}}'
    show
    assert_field .command.deny '["git push"]'
}

@test "an unknown key warns with its line and the likely intent" {
    policy '{"network": {"denyDomains": []},
        "runtimeExecPolicy": "argv",
        "allowMMap": true, "extend": "code",
        "network.mode": "proxy", "filesystem": {"allow_write": []}}'
    show
    assert_contains 'fence.json:1: unknown key "network.denyDomains" is ignored; did you mean "deniedDomains"?' "$stderr"
    assert_contains 'fence.json:2: unknown key "runtimeExecPolicy" is ignored; did you mean "runtimeExecPolicy" inside "command"?' "$stderr"
    assert_contains 'fence.json:3: unknown key "allowMMap" is ignored; the keys at the top level are' "$stderr"
    assert_contains 'did you mean "extends"' "$stderr"
    assert_contains 'did you mean "mode" inside "network"?' "$stderr"
    assert_contains 'did you mean "allowWrite"?' "$stderr"
}

# shellcheck disable=SC2016
@test "a path that would match nothing as its author meant it warns" {
    policy '{"filesystem": {"denyRead": ["$HOME/a", "/home/${USER}/b", "~me/c", " ~/d", "~\\e"]}}'
    run --separate-stderr picket -- true
    assert_success
    assert_contains 'fence.json:1: filesystem.denyRead "$HOME/a" is taken literally; variables' "$stderr"
    assert_equal "$(grep -c 'is taken literally' <<<"$stderr")" 5
    policy '{"filesystem": {"denyWrite": ["routes/$slug.tsx", "$id/x", "~*", "~/a b"]},
        "network": {"allowUnixSockets": ["$SSH_AUTH_SOCK"]}}'
    show
    assert_lacks Warning "$stderr"
}

@test "a wrong value is refused with its position and what to write" {
    local text message
    while IFS='|' read -r text message; do
        policy "$text"
        refused "$PROJECT/fence.json:1:$message"
    done <<'END'
{"a": 1 "b": 2}|9: a comma is missing
{"env": {}, "env": {}}|13: duplicate key "env"
{"env": {}, "ENV": {}}|13: duplicate key "ENV"
[]|1: a policy is an object
{"network": []}|13: network: expected an object, not a list
{"command": {"deny": 3}}|22: command.deny: expected a list, not a number
{"command": {"deny": "rm"}}|22: command.deny: expected a list, not a string; put it in [ ]
{"command": {"deny": [""]}}|23: command.deny: an entry is empty
{"allowPty": "false"}|14: allowPty: expected a boolean, not a string
{"network": {"sni": "on"}}|21: network.sni: "on" is not one of its values; write "enforce", "strict" or "off"
{"network": {"httpProxyPort": 65536}}|31: network.httpProxyPort: 65536 is not a whole number from 0 to 65535
{"network": {"deniedASNs": [0]}}|29: network.deniedASNs: 0 is not a whole number from 1
{"limits": {"memory": "lots"}}|23: limits.memory: "lots" is not a size
{"limits": {"memory": -1}}|23: limits.memory: "-1" is not a size
{"limits": {"memory": "99999999999T"}}|23: limits.memory: "99999999999T" is not a size
{"ssh": {"deniedHosts": ["me@box"]}}|26: ssh.deniedHosts: "me@box" is not a host
{"devices": {"allow": ["/dev/../etc"]}}|24: devices.allow: "/dev/../etc" is not a path under /dev
{"env": {"set": {"A=B": "c"}}}|25: env.set: "A=B" is not a variable's name
{"proxy": {"clients": [{"name": "a", "pasword_hash": "x"}]}}|38: unknown key "pasword_hash" in a client; did you mean "passwordHash"?
{"proxy": {"clients": [{"name": "a", "passwordHash": ""}]}}|54: proxy.clients.passwordHash: it is empty
{"proxy": {"clients": [{"name": "a"}, {"name": "a"}]}}|39: proxy.clients: two clients are named "a"
{"proxy": {"clients": [{}]}}|24: proxy.clients: this client has no "name"
{"extends": [["code"]]}|14: extends: expected a template
{"extends": "./none.json"}|13: extends: file not found
{"remove": {"network": {"sni": "off"}}}|32: network.sni: only entries of plain lists
END
    policy '{"network": {"allowedDomains": ["https://a.test/x"]}}'
    refused '"a.test"'
    policy '{"extends": "base.json"}'
    refused 'for a file, write "./base.json"'
}

@test "nothing runs under a malformed policy" {
    policy '{"allowPty": true,, }'
    run picket echo ran
    assert_status 1
    assert_lacks ran "${output//"$PROJECT"/}"
}

@test "a child's fields merge with its parent's by their types" {
    mkdir shared
    echo '{"allowPty": true, "forceNewSession": true, "command": {"deny": ["a", "b"]},
        "network": {"sni": "strict", "mode": "proxy", "parentProxy": "none"},
        "env": {"set": {"A": "1", "B": "2"}}, "limits": {"memory": "1.5GiB", "processes": 5}}' >top.json
    printf %s '{"extends": "..\\top.json"}' >shared/base.json
    policy '{"extends": "shared/base.json", "allowPty": false, "forceNewSession": false,
        "command": {"deny": ["c", "a"]}, "network": {"sni": "", "mode": "host", "parentProxy": ""},
        "env": {"set": {"A": "x=y"}}, "limits": {"memory": 0, "processes": 9}}'
    cd shared
    show
    assert_field '[.allowPty, .forceNewSession, .command.deny]' '[true,false,["a","b","c"]]'
    assert_field .network '{"sni":"strict","mode":"host"}'
    assert_field '[.env.set, .limits]' '[{"A":"x=y","B":"2"},{"memory":"1536M","processes":9}]'
}

@test "a proxy's client replaces the inherited one of its name" {
    user_policy '{"proxy": {"clients": [{"name": "a", "mode": "report"}, {"name": "b"}]}}'
    policy '{"extends": "@base", "proxy": {"clients": [{"name": "c"}, {"name": "a", "passwordHash": "x"}]}}'
    show
    assert_field .proxy.clients '[{"name":"a","passwordHash":"***"},{"name":"b"},{"name":"c"}]'
}

@test "@base is the user's policy, or nothing" {
    policy '{"extends": "@base", "command": {"deny": ["b"]}}'
    show
    assert_field .command.deny '["b"]'
    user_policy '{"command": {"deny": ["a"]}}'
    show
    assert_field .command.deny '["a","b"]'
}

@test "ten levels of extends load; eleven, or a cycle, don't" {
    local level
    for level in {0..10}; do echo "{\"extends\": \"./$((level + 1))\"}" >"$level"; done
    touch 11
    show -s 1
    refused 'the limit is 10 levels' -s 0
    ln -sf 9 11
    refused circular -s 9
    user_policy '{"extends": "@base"}'
    refused circular
}

@test "remove drops what is inherited, and warns when it misses" {
    policy '{"extends": "code", "command": {"deny": ["git reset"]}, "remove": {"allowPty": true,
        "command": {"deny": ["git rebase", "git reset"]},
        "network": {"allowedDomains": ["GitHub.com.", "s3.amazonaws.com"]}}}'
    show
    assert_field '.command.deny | map(select(startswith("git re")))' '["git reset"]'
    assert_field '[.allowPty, (.network.allowedDomains | index("github.com"))]' '[null,null]'
    assert_contains 'fence.json:3: "s3.amazonaws.com" is not removed' "$stderr"
    assert_lacks GitHub "$stderr"
}

@test "requireTrust comes from the user's policy even under a project's" {
    user_policy '{"extends": "code", "requireTrust": true}'
    policy '{"requireTrust": false, "remove": {"requireTrust": true}}'
    show
    assert_field . '{"requireTrust":true}'
}

@test "the managed policy's denies and limits can't be lifted" {
    managed_policy '{"network": {"deniedDomains": ["bad.test"], "allowAllUnixSockets": false},
        "command": {"deny": ["a"], "useDefaults": true}, "audit": {"level": "all"},
        "env": {"allow": ["A", "B"], "set": {"C": "1"}}, "limits": {"memory": "1G", "processes": 50}}'
    policy '{"remove": {"network": {"deniedDomains": ["bad.test"]}}, "audit": {"level": "off"},
        "network": {"allowAllUnixSockets": true, "mode": "host", "sni": "off"},
        "command": {"deny": ["b"], "useDefaults": false, "runtimeExecPolicy": "path"},
        "env": {"allow": ["B", "*"], "set": {"C": "2"}}, "limits": {"memory": "2G", "processes": 20}}'
    show
    assert_field .network '{"deniedDomains":["bad.test"]}'
    assert_field .command '{"deny":["a","b"],"useDefaults":true}'
    assert_field .env '{"allow":["B"],"set":{"C":"1"}}'
    assert_field '[.limits, .audit]' '[{"memory":"1G","processes":20},{"level":"all"}]'
    assert_contains 'the managed policy holds it' "$stderr"
    assert_contains 'fence.json:4: limits.memory is overridden by /etc/fence/managed.jsonc' "$stderr"
    assert_contains 'network.mode "host" is ignored' "$stderr"
    show -t git-readonly
    assert_field .network.deniedDomains '["bad.test"]'
}

@test "the host's network doesn't lift a managed allowLocalBinding" {
    local network
    for network in '"allowedDomains": ["*"]' '"mode": "host"'; do
        policy "{\"network\": {$network}}"
        rm -f /etc/fence/managed.jsonc
        run -0 picket config plan --platform macos
        assert_contains network-bind
        echo '{"network": {"allowLocalBinding": false}}' >/etc/fence/managed.jsonc
        run -0 picket config plan --platform macos
        assert_lacks '(local ip'
    done
    assert_contains 'would lift network.allowLocalBinding'
}

@test "the managed policy grants nothing, and says so" {
    managed_policy '{"filesystem": {"allowWrite": ["/"], "shareTmp": true}}'
    show
    assert_output '{}'
    assert_contains 'managed.jsonc:1: filesystem.allowWrite is ignored here' "$stderr"
    assert_contains 'filesystem.shareTmp is ignored here' "$stderr"
    managed_policy '{"extends": "disable-telemetry"}'
    show
    assert_field '.network | keys' '["deniedDomains"]'
    assert_lacks Warning "$stderr"
}

@test "a broken managed policy stops everything" {
    managed_policy '{'
    refused 'managed.jsonc:2:1' -t code
    managed_policy '{"extends": "@base"}'
    refused "can't extend a user's"
}

@test "every template loads quietly, and what show prints loads to the same" {
    local file first
    for file in "$SOURCE"/policy/templates/*.jsonc; do
        show -t "$(basename "$file" .jsonc)"
        assert_lacks Warning "$stderr"
        first=$output
        show -s <(echo "$first")
        assert_output "$first"
    done
}

@test "show hides a proxy's password" {
    policy '{"network": {"parentProxy": "http://me:hunter2@proxy.test:3128"}}'
    show
    assert_contains proxy.test:3128
    assert_lacks hunter2
}

@test "a list of 100,000 entries loads whole" {
    { echo '{"network": {"deniedDomains": [' && seq -f '"h%.0f.test",' 100000 && echo '"h1.test"]}}'; } >fence.json
    assert_equal "$(picket config show 2>/dev/null | grep -c '\.test')" 100000
}

@test "the manual's reference is the table's" {
    diff <(picket config schema --format markdown) <(sed -n '/^### Top level/,$p' "$SOURCE/docs/reference/policy.md")
}
