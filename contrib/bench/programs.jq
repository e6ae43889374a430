# Turns lines of "SETUP SECONDS", one for each run of a program, into lines for table.awk. A setup whose name starts
# with "nbx" gets a row. As in nbx-bench, a speedup is the median of the ratios within a round.
def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

(reduce (inputs | split(" ")) as [$setup, $seconds] ({}; .[$setup] += [$seconds])
    | map_values(if any(. == "-") then null else map(tonumber) end) | to_entries) as $setups
| $setups[] | select(.key | startswith("nbx")) | .value as $ours
| "\($place) \($program)\(.key | ltrimstr("nbx")) " + if $ours == null then "- - -" else
    [$setups[] | select(.value != null and (.key | startswith("nbx") | not))
        | {key, speedup: [.value, $ours] | transpose | map(.[0] / .[1]) | median}]
    | min_by(.speedup) | "\($ours | median * 1e9) \(.key // "-") \(.speedup // "-")"
end
