# Starts the tests' registries for the cases on packages, in a new project under install-strict.

source "$SOURCE/bench/lib.bash"
# The test helpers are written for bats.
bats_require_minimum_version() { :; }
source "$TESTS/lib/common.bash"
source "$TESTS/lib/servers.bash"
source "$TESTS/lib/packages.bash"

common_setup
start_registries
list_malware npm unrelated 1.0.0
strict_policy ''
