# The properties that lead Java to the proxy.
# shellcheck disable=SC2016 # the inner shell expands its variables
load "$TESTS/lib/common"

@test "Java is given the proxy where it is the only way out, beside the user's own options" {
    local show='echo "${JAVA_TOOL_OPTIONS-}|${JDK_JAVA_OPTIONS-}"'
    policy '{"network": {"allowedDomains": ["ok.test"]}}'
    run -0 picket -- sh -c "$show"
    assert_output '|'
    policy '{"network": {"allowedDomains": ["ok.test"], "mode": "proxy", "httpProxyPort": 3128}}'
    run -0 picket -- sh -c "$show"
    [[ $output == *'-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=3128 '*'|' ]]
    JAVA_TOOL_OPTIONS=-Xmx1g run -0 picket -- sh -c "$show"
    assert_contains '-Xmx1g|-Dhttp.proxyHost=127.0.0.1'
}
