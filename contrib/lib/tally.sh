# shellcheck shell=bash
# Adds up the "N passed, N failed" lines that every test runner ends with.

passed=0 failed=0 failures=

# note_failures: keeps the start of each failure's report, which is a line and the indented ones after it.
note_failures() {
    failures+=$(awk '/^(FAIL|HANG|\[  FAILED  \])/ { left = seen[$0]++ ? 0 : 12; if (left) print; next }
        /^ / && left > 0 { print substr($0, 1, 300); --left; next }
        { left = 0 }')$'\n'
}

# tally CMD...: runs a test runner, and adds the counts on its last line to ours.
tally() { tally_lines '$' "$@"; }

# tally_all CMD...: the same for a command that starts several runners.
tally_all() { tally_lines '1,$' "$@"; }

# A runner that fails without saying so, or that neither counts nor skips anything, is one failure.
tally_lines() {
    local lines=$1 log status=0 good bad left_out
    shift
    log=$(mktemp)
    "$@" 2>&1 | tee "$log" || status=$?
    read -r good bad left_out < <(sed -n "${lines}p" "$log" |
        awk '/^[0-9]+ passed, [0-9]+ failed/ { good += $1; bad += $3; left_out += $5 }
            END { print good + 0, bad + 0, left_out + 0 }')
    if ((bad == 0 && (status != 0 || good + left_out == 0))); then
        echo "FAIL $* (exit status $status, $good tests counted)" | tee -a "$log"
        bad=1
    fi
    ((bad == 0)) || note_failures <"$log"
    rm "$log"
    passed=$((passed + good)) failed=$((failed + bad))
}

# tally_one NAME CMD...: a command that is one test, judged by its exit status.
tally_one() {
    local name=$1 output
    shift
    if output=$("$@" 2>&1); then
        echo "pass $name"
        passed=$((passed + 1))
    else
        printf '%s\nFAIL %s\n' "$output" "$name"
        note_failures < <(echo "FAIL $name" && tail -n 12 <<<"$output" | sed 's/^/      /')
        failed=$((failed + 1))
    fi
}

# Repeats the failures, for a log of which only the end is kept.
finish_tally() {
    ((failed == 0)) || printf 'What failed:\n%s' "$failures"
    echo "$passed passed, $failed failed"
    exit $((failed > 0 || passed == 0))
}
