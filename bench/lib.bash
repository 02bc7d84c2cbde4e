# Shared by the benchmarks: source "$SOURCE/bench/lib.bash".

# report NAME VALUE BASELINE UNIT [at-most|at-least TARGET]: prints the two and their ratio.
report() {
    awk -v name="$1" -v value="$2" -v baseline="$3" -v unit="$4" -v way="${5:-}" -v target="${6:-}" '
        BEGIN {
            ratio = value / baseline
            printf "%-52s %6.2fx  (%.4g against %.4g %s)", name, ratio, value, baseline, unit
            if (way != "") {
                met = way == "at-most" ? ratio <= target : ratio >= target
                sub("-", " ", way)
                printf "  %s %sx: %s", way, target, met ? "met" : "MISSED"
            }
            print ""
        }'
}

# report_amount NAME VALUE UNIT MOST: prints a figure whose target is not a ratio.
report_amount() {
    awk -v name="$1" -v value="$2" -v unit="$3" -v most="$4" 'BEGIN {
        printf "%-52s %6.1f %s  at most %s: %s\n", name, value, unit, most,
            value <= most ? "met" : "MISSED"
    }'
}

# median_ms ROUNDS [--prepare COMMAND] COMMAND...: each command's median wall time, one to a line.
# The commands take turns, so that a change in the machine's load falls on all alike. Each is split
# into words as a shell would, but run without one; --prepare runs, untimed, before every run.
median_ms() {
    python3 "$SOURCE/bench/interleave.py" "$@"
}
