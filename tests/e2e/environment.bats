# The variables that a command gets.

load "$TESTS/lib/common"

@test "variables pass, but not the loader's" {
    MINE=$'a=b\nc' LD_BIND_NOW=1 DYLD_X=1 run picket -- env
    assert_contains $'MINE=a=b\nc'
    assert_contains FENCE_SANDBOX=1
    assert_lacks LD_BIND_NOW
    assert_lacks DYLD_X
}

@test "env.deny hides by pattern, in any letter case" {
    policy '{"env": {"deny": ["*_TOKEN", "AWS_*"]}}'
    NPM_TOKEN=s1 npm_token=s2 AWS_KEY=s3 TOKENS=kept run picket -- env
    assert_contains TOKENS=kept
    for name in NPM_TOKEN npm_token AWS_KEY; do assert_lacks "$name"; done
}

@test "env.allow passes only what it lists and the basics, and a deny wins" {
    policy '{"env": {"allow": ["APP_*"], "deny": ["APP_KEY"]}}'
    APP_MODE=dev APP_KEY=s1 OTHER=s2 run picket -- env
    for entry in APP_MODE=dev "HOME=$HOME" "PATH=$PATH" HTTPS_PROXY=http TMPDIR=; do
        assert_contains "$entry"
    done
    assert_lacks APP_KEY
    assert_lacks OTHER=
}

@test "env.set has the last word" {
    policy '{"env": {"deny": ["MODE"], "set": {"MODE": "a $b", "EMPTY": "", "NO_PROXY": "x.test"}}}'
    MODE=outer run picket -c 'echo "$MODE|${EMPTY-unset}|$NO_PROXY"'
    assert_output 'a $b||x.test'
}

@test "the command is looked up in the PATH that it gets" {
    printf '#!/bin/sh\necho found\n' >"$OUTSIDE/tool"
    chmod +x "$OUTSIDE/tool"
    policy "{\"env\": {\"set\": {\"PATH\": \"$OUTSIDE\"}}}"
    run picket -- tool
    assert_output found
}

@test "a variable that holds the parent proxy's password stays outside" {
    policy '{"network": {"parentProxy": "http://me:${PARENT_PASSWORD}@parent.test:3128"}}'
    PARENT_PASSWORD=hunter2 OTHER=kept run picket -- env
    assert_contains OTHER=kept
    assert_lacks hunter2
}

@test "a pattern takes alternatives in braces, as a path's does" {
    policy '{"env": {"allow": ["{NPM,GH,CI}_*"], "deny": ["{NPM,GH}_TOKEN"]}}'
    NPM_TOKEN=s1 GH_TOKEN=s2 CI_TOKEN=kept OTHER=s3 run picket -- env
    assert_contains CI_TOKEN=kept
    for name in NPM_TOKEN GH_TOKEN OTHER=; do assert_lacks "$name"; done
}

@test "the templates pass git's settings, but not one whose name may hold a token" {
    local template
    export GIT_CONFIG_COUNT=5 GIT_CONFIG_KEY_0=user.name GIT_CONFIG_VALUE_0=kept \
        GIT_CONFIG_KEY_1=url.https://a.test:8443/.insteadOf GIT_CONFIG_VALUE_1=a: \
        GIT_CONFIG_KEY_2=url.https://hunter2@b.test/.insteadOf GIT_CONFIG_VALUE_2=b: \
        GIT_CONFIG_KEY_3=url.https://c.test/hunter2/.insteadOf GIT_CONFIG_VALUE_3=c: \
        GIT_CONFIG_KEY_4=url.git@d.test:.insteadOf GIT_CONFIG_VALUE_4=d:
    for template in install agent; do
        run -0 picket -t "$template" -c 'env; git config --list'
        assert_contains user.name=kept
        assert_contains url.https://a.test:8443/.insteadof=a:
        assert_contains url.git@d.test:.insteadof=d:
        assert_lacks hunter2
    done
    policy '{"env": {"deny": ["*_KEY_*"]}}'
    run -0 picket -- git config --list
    assert_lacks user.name=kept
}
