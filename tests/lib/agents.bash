# Events for the agents' hooks, and a scripted model for the agents themselves.

# call AGENT TOOL INPUT [FLAG...]: runs the hook on one call, made in $PWD.
call() {
    local flag=--$1-pre-tool-use event="{\"tool_name\": \"$2\", \"tool_input\": $3, \"cwd\": \"$PWD\"}"
    [[ $1 != windsurf ]] || flag=--windsurf-hook event="{\"agent_action_name\": \"$2\", \"tool_info\": $3}"
    run --separate-stderr picket "$flag" "${@:4}" <<<"$event"
}

# shell_call COMMAND [FLAG...]: runs the hook on a shell command, as Claude Code would.
shell_call() {
    call claude Bash "$(jq -n --arg command "$1" '{$command}')" "${@:2}"
}

reply() {
    jq -r "$1" <<<"$output"
}

wrapped() {
    reply '(.hookSpecificOutput.updatedInput // .updated_input // .tool_input // .args).command'
}

assert_passed() {
    assert_success
    [[ -z $output || $output == '{}' ]] || fail_with_output 'expected no change'
}

# assert_denied TEXT: the hook denied the call, in any agent's format, with TEXT in the reason.
assert_denied() {
    [[ $status == 2 || $output =~ \"(deny|block)\" ]] || fail_with_output 'expected a denial'
    assert_contains "$1" "$output$stderr"
}

export MODEL=$SCRATCH/model MODEL_URL=http://127.0.0.1:8900

start_model() {
    mkdir -p "$MODEL"
    start python3 "$TESTS/servers/model.py" 8900 "$MODEL" >"$MODEL/output" 2>&1
    eventually listening 8900
}

# model_calls '[TOOL, INPUT]'...
model_calls() {
    rm -f "$MODEL/results.json"
    jq -s . <<<"$*" >"$MODEL/calls.json"
}

# result N: what the model was told of its call, counting from 0.
result() {
    jq -r ".[$1]" "$MODEL/results.json"
}
