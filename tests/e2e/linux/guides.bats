# The README and the guides, followed as they are written. tests/lib/transcript.py says how a page
# is read. Each test then checks, from outside the sandbox, what the page claims has happened.

load "$TESTS/lib/common"
load "$TESTS/lib/files"
load "$TESTS/lib/servers"
load "$TESTS/lib/packages"
load "$TESTS/lib/sshd"

setup_file() {
    start_servers api.test downloads.test web.test
    add_host "$BAD_ADDRESS" tracker.test
    start_registries
    release npm lib 1.0.0 "$OLD"
    release npm lib 1.1.0 "$YOUNG"
    start_sshd "$OK_ADDRESS:22"
    write_ssh_config ~/.ssh/config
    mkdir ~/acme
}

# A repository at ~/app, whose owner has a key to lose.
setup() {
    common_setup
    clear_server_log
    export SSL_CERT_FILE=$CA_FILE CURL_CA_BUNDLE=$CA_FILE NODE_EXTRA_CA_CERTS=$CA_FILE
    export npm_config_registry=https://npm.test npm_config_update_notifier=false
    export npm_config_cafile=$CA_FILE npm_config_audit=false npm_config_fund=false
    mkdir -p ~/app/src ~/.ssh ~/.aws "$OUTSIDE/bin"
    PATH=$OUTSIDE/bin:$PATH
    echo made-up | tee ~/.ssh/id_ed25519 >~/.aws/credentials
    cd ~/app || return
    cat >server.js <<'END'
require("http").createServer((_, reply) => reply.end("hello from the app\n"))
    .listen(5173, () => console.log("listening on port 5173"))
END
    echo 'exports.retries = 1;' >src/client.js
    package '{}'
    git config --global user.name Me
    git config --global user.email me@git.test
    git init -q -b main
    git add .
    git commit -qm Start
    echo 'not in git' >notes.txt
}

# package DEPENDENCIES
package() {
    jq -n --argjson needs "$1" '{name: "app", dependencies: $needs,
        scripts: {dev: "node server.js", test: "node src/client.js"}}' >package.json
}

# An agent that fixes one file, edits a script, removes an untracked file and looks for credentials.
fake_agent() {
    cat >"$OUTSIDE/bin/claude" <<'END'
#!/bin/sh -e
[ "$1" != --version ] || exec echo '2.1.0 (Claude Code)'
echo 'exports.retries = 3;' >src/client.js
echo >>package.json
rm notes.txt
! cat ~/.aws/credentials 2>/dev/null
END
    chmod +x "$OUTSIDE/bin/claude"
}

nosy_dependency() {
    mkdir tool
    jq -n '{name: "tool", version: "1.0.0", scripts: {postinstall: $script}}' \
        --arg script 'curl -fs https://tracker.test/; touch ~/.bashrc; true' >tool/package.json
    package '{"tool": "file:tool"}'
}

new_remote() {
    rm -rf ~tester/acme/app.git
    git clone -q --bare . ~tester/acme/app.git
    git remote add origin git.test:acme/app.git
    git commit -q --allow-empty -m Fix
}

# On a kernel without the broker every run starts with a warning, which the pages leave out.
follow() {
    needs_broker
    python3 "$TESTS/lib/transcript.py" "$SOURCE/$1"
}

installed_version() {
    jq -r .version node_modules/lib/package.json
}

@test "the README" {
    fake_agent
    nosy_dependency
    follow README.md
    [[ -e node_modules/tool && ! -e ~/.bashrc ]]
    assert_never_reached "$BAD_ADDRESS"
    assert_equal "$(<notes.txt)" 'not in git'
}

@test "the first ten minutes" {
    follow docs/guides/first-run.md
    assert_equal "$(requests_to downloads.test)" 'GET /data.txt'
    assert_never_reached "$BAD_ADDRESS"
}

@test "an agent" {
    fake_agent
    API_TOKEN=made-up-token-0123456789 follow docs/guides/agent.md
    assert_equal "$(<notes.txt)" 'not in git'
    assert_equal "$(git status --porcelain --untracked-files=no)" ''
    assert_contains 'Bearer made-up-token-0123456789' "$(<"$SERVER_LOG")"
}

@test "installs" {
    nosy_dependency
    list_malware npm unrelated 1.0.0
    follow docs/guides/installs.md
    assert_equal "$(installed_version)" 1.1.0
    assert_never_reached "$BAD_ADDRESS"
    [[ ! -e ~/.bashrc ]]
}

@test "a dev server" {
    follow docs/guides/dev-server.md
    assert_equal "$(requests_to api.test)" 'GET /'
    run ! listening 5173
}

@test "SSH and git" {
    new_remote
    follow docs/guides/ssh-and-git.md
    assert_equal "$(git -C ~tester/acme/app.git log -1 --format=%s main)" Start
    assert_equal "$(git -C ~tester/acme/app.git log -1 --format=%s agent/fix)" Fix
}

@test "CI" {
    package '{"lib": "1.0.0"}'
    npm install --package-lock-only
    follow docs/guides/ci.md
    assert_equal "$(installed_version)" 1.0.0
}

@test "a fleet's proxy" {
    follow docs/guides/fleet-proxy.md
    assert_never_reached "$BAD_ADDRESS"
}

@test "each template hides and leaves readable what its row says" {
    local page=$SOURCE/docs/guides/templates.md name hides leaves group example kind rows=0
    while IFS='|' read -r _ name _ _ hides leaves _; do
        name=${name//[\` ]/} rows=$((rows + 1))
        while IFS='|' read -r group example; do
            [[ $example == *[a-z]* ]] && kind='read' || kind='env'
            run picket check -t "$name" "$kind" "${example/#\~/$HOME}"
            echo "$name: $group: $output"
            case $status in
            0) [[ ${leaves,,} == *"${group,,}"* || $leaves == ' Everything ' ]] ;;
            1) [[ ${hides,,} == *"${group,,}"* ]] ;;
            *) false ;;
            esac
        done < <(sed -nE 's/^- \*\*(.*)\*\*[^`]*`([^`]*)`.*/\1|\2/p' "$page" | tee groups)
    done < <(grep '^| `' "$page")
    assert_equal "$(wc -l <groups)" 6
    assert_equal "$rows" "$(find "$SOURCE/policy/templates" -name '*.jsonc' | wc -l)"
}

@test "every make target in the manual exists" {
    local known named
    known=$(make -C "$SOURCE" -npq check-packages | grep -oE '^[a-z][a-z0-9-]*:' | tr -d : | sort -u)
    named=$(grep -rohE --include='*.md' '(^|`|&& )(sudo )?make [a-z][a-z0-9-]*( {2,}#| &&|`|$)' \
        "$SOURCE"/{README.md,docs} | grep -oE 'make [a-z0-9-]*' | sed 's/.* //' | sort -u)
    assert_contains demo "$named"
    assert_equal "$(comm -13 <(echo "$known") <(echo "$named"))" ''
}
