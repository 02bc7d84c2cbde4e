# `picket proxy` goes on serving when an output, a worker or one client misbehaves.

load "$TESTS/lib/common"

fault() {
    python3 -B "$TESTS/servers/faults.py" "$1"
}

@test "lines for a stalled standard error are dropped and counted, and traffic goes on" {
    fault stalled_stderr
}

@test "a stalled standard error holds up neither SIGHUP nor SIGTERM" {
    fault signals_with_stalled_stderr
}

@test "a worker that can't start holds up no reload, though standard error is stalled" {
    fault failed_worker_with_stalled_stderr
}

@test "an audit reader that pauses for three seconds loses nothing" {
    fault paused_audit_reader
}

@test "what a killed worker had yet to record is counted, in the log and the metrics" {
    fault killed_workers
}

@test "a stopped worker is replaced, and the health check tells meanwhile" {
    fault stopped_worker
}

@test "clients wait when a burst would use up the descriptors" {
    fault burst_beyond_descriptors
}

@test "a client that abandons thousands of look-ups is named, and leaves room for others" {
    fault abandoned_lookups
}

@test "a capped client's silent, unfinished and refused connections shut out nobody else" {
    fault held_connections
}

@test "an address whose TLS handshakes come to nothing gets no more, and others do" {
    fault wasted_handshakes
}

@test "an address that guesses passwords is limited and named, and others get their turn" {
    fault wrong_passwords
}

@test "the memory of a burst and of a backlog is given back" {
    [[ -z $SANITIZED ]] || skip "the sanitizers have their own allocator"
    fault memory_after_a_burst
}

@test "the service records on in a file that was emptied or trimmed" {
    fault edited_audit_file
}
