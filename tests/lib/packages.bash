# The registries of tests/servers/package_registries.py. Load it after common and servers, and call
# start_registries from setup_file.

export REGISTRIES=$SCRATCH/registries REGISTRY_ADDRESS=198.51.100.20
export REGISTRY_TOKEN=npm_madeUpTokenForTheTests0123456789
export OLD=$((30 * 86400)) YOUNG=7200
# With this, npm leaves out the machine's global settings, which may have a cafile.
export PREFIX=$REGISTRIES
REGISTRY_HOSTS='"allowedDomains": ["npm.test", "private.test", "index.test", "files.test",
    "crates.test", "go.test"]'
KNOWN_REGISTRIES='"registries": {"npm.test": "npm", "private.test/repository/npm": "npm",
    "index.test/simple": "pypi", "files.test": "pypi index.test/simple",
    "crates.test/index": "cargo", "go.test": "go"}'

start_registries() {
    local names=(npm.test private.test index.test files.test crates.test go.test)
    mkdir -p "$REGISTRIES"
    touch "$REGISTRIES/catalog.jsonl"
    echo "$REGISTRY_TOKEN" >"$REGISTRIES/token"
    make_certificate "$REGISTRIES/server" "${names[@]}"
    add_host "$REGISTRY_ADDRESS" "${names[@]}"
    start python3 "$TESTS/servers/package_registries.py" "$REGISTRIES" "$REGISTRY_ADDRESS" \
        >"$REGISTRIES/output" 2>&1
    eventually test -e "$REGISTRIES/ready" || fail "$(<"$REGISTRIES/output")"
}

# Leaves the system one CA. picket parses them all in each run, and curl and pip for each connection.
shorten_system_cas() {
    local bundle=/etc/ssl/certs/ca-certificates.crt
    [[ -w $bundle ]] || return 0
    new_certificate "$SERVERS/system" 'System CA'
    cat "$SERVERS/system.crt" >"$bundle"
}

# release KIND NAME VERSION AGE [MEMBERS]: the age is in seconds, or null.
release() {
    printf '{"kind": "%s", "name": "%s", "version": "%s", "age": %s%s}\n' \
        "$1" "$2" "$3" "$4" "${5:+, $5}" >>"$REGISTRIES/catalog.jsonl"
}

# strict_policy [PACKAGES [TOP]]: install-strict for these registries, with more JSON members.
strict_policy() {
    policy '{"extends": "install-strict", '"${2:+$2,}"'
        "network": {'"$REGISTRY_HOSTS"', "trustedCAs": ["'"$CA_FILE"'"]},
        "packages": {'"${1:+$1,} $KNOWN_REGISTRIES"'}}'
}

# osv_record ID ECOSYSTEM NAME AFFECTED [MEMBERS]: prints one.
osv_record() {
    printf '{"id": "%s", %s "affected": [{"package": {"ecosystem": "%s", "name": "%s"}, %s}]}\n' \
        "$1" "${5:+$5,}" "$2" "$3" "$4"
}

# list_malware ECOSYSTEM NAME VERSION: replaces the malware list with that one version.
list_malware() {
    osv_record MAL-2026-1 "$1" "$2" "\"versions\": [\"$3\"]" >"$OUTSIDE/record.json"
    picket packages update "$OUTSIDE/record.json" >/dev/null
}

forget_requests() {
    : >"$REGISTRIES/requests"
}

registry_requests() {
    cat "$REGISTRIES/requests"
}
