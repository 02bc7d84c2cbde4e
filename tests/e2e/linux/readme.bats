# The README's commands, run as they are written, each under the policy that is shown above it.
# Its example hosts are local servers here.

load "$TESTS/lib/common"
load "$TESTS/lib/servers"
load "$TESTS/lib/sshd"

setup_file() {
    add_host "$OK_ADDRESS" web.example.com
    start_sshd "$OK_ADDRESS:22"
    write_ssh_config "$HOME/.ssh/config"
}

# blocks LANGUAGE...: the lines of those blocks, each after its language. "end" closes a block.
blocks() {
    awk -v wanted=" $* " '/^```/ { if (language) print "end"; language = ""
            if (index(wanted, " " substr($0, 4) " ")) language = substr($0, 4); next }
        language { print language, $0 }' "$SOURCE/README.md"
}

make_project() {
    mkdir -p library
    echo '{"name": "library", "version": "1.0.0"}' >library/package.json
    echo 'require("http").createServer((_, reply) => reply.end("served")).listen(5173)' >server.js
    echo '{"dependencies": {"library": "file:library"}, "scripts": {"dev": "node server.js"}}' \
        >package.json
    export npm_config_offline=true npm_config_update_notifier=false
}

try_example() {
    local logins
    logins=$(sshd_logins)
    echo "example: $1"
    case $1 in
    *'# refused'*)
        run bash -c "$1"
        assert_status 1
        assert_contains blocked
        assert_equal "$(sshd_logins)" "$logins"
        ;;
    *' claude '*)
        # A fake agent, which edits the project and looks for credentials.
        mkdir -p "$OUTSIDE/bin" ~/.aws
        echo made-up >~/.aws/credentials
        printf '#!/bin/sh\ntouch edited && ! cat ~/.aws/credentials\n' >"$OUTSIDE/bin/claude"
        chmod +x "$OUTSIDE/bin/claude"
        PATH=$OUTSIDE/bin:$PATH run -0 bash -c "$1"
        [[ -e edited ]]
        ;;
    *'npm run dev'*)
        start bash -c "$1" >"$OUTSIDE/dev.log" 2>&1
        eventually curl -fs -o "$OUTSIDE/page" http://127.0.0.1:5173/
        assert_equal "$(<"$OUTSIDE/page")" served
        ;;
    *)
        rm -rf node_modules
        run bash -c "$1"
        assert_success
        assert_lacks Warning:
        [[ $1 != *'npm install'* || -e node_modules/library ]]
        [[ $1 != *' ssh '* ]] || (($(sshd_logins) == logins + 1))
        ;;
    esac
}

@test "every picket command in the README does what it says" {
    local entries entry shown='' tried=0
    make_project
    mapfile -t entries < <(blocks sh jsonc)
    for entry in "${entries[@]}"; do
        case $entry in
        'jsonc '*) shown+=${entry#jsonc }$'\n' ;;
        end) if [[ -n $shown ]]; then printf %s "$shown" >fence.jsonc && shown=''; fi ;;
        'sh picket '*) try_example "${entry#sh }" </dev/null; tried=$((tried + 1)) ;;
        'sh make'* | 'sh ' | 'sh #'*) ;;
        *) fail "this test doesn't know how to run: $entry" ;;
        esac
    done
    ((tried >= 4))
}

@test "every make target in the manual exists" {
    local known named
    known=$(make -C "$SOURCE" -npq check-packages | grep -oE '^[a-z][a-z0-9-]*:' | tr -d : | sort -u)
    named=$({ blocks sh | sed 's/#.*//' | grep -oE '\bmake [a-z][a-z0-9-]*'
        grep -ohE '`(sudo )?make [a-z][a-z0-9-]*' "$SOURCE"/{README,docs/*,docs/*/*}.md; } |
        sed 's/.* //' | sort -u)
    assert_contains demo "$named"
    assert_equal "$(comm -13 <(echo "$known") <(echo "$named"))" ''
}
