# Turns lines of "PLACE ROW NANOSECONDS RIVAL SPEEDUP" into a Markdown table with a column for each place.
# A cell is nbx's time, and how many times faster that is than the best stock component. A "-" stands for a
# figure that is missing.

function shown(nanoseconds) {
    if (nanoseconds < 999.5) return sprintf("%.0f ns", nanoseconds)
    if (nanoseconds < 999500) return sprintf("%.3g µs", nanoseconds / 1e3)
    return nanoseconds < 9.995e8 ? sprintf("%.3g ms", nanoseconds / 1e6) : sprintf("%.3g s", nanoseconds / 1e9)
}

function cell(nanoseconds, rival, speedup) {
    if (nanoseconds == "-") return "failed"
    if (rival == "-") return shown(nanoseconds) ", alone"
    return sprintf(speedup < 9.95 ? "%s, %.2f× %s" : "%s, %.0f× %s", shown(nanoseconds), speedup, rival)
}

{
    if (!($1 in is_place)) { is_place[$1]; places[++place_count] = $1 }
    if (!($2 in is_row)) { is_row[$2]; rows[++row_count] = $2 }
    cells[$1, $2] = cell($3, $4, $5)
    if ($5 != "-") { logarithms[$1] += log($5); ++compared[$1] }
}

END {
    if (row_count == 0) exit
    head = "| row |"; rule = "|---|"; means = "| geometric mean |"
    for (p = 1; p <= place_count; ++p) {
        place = places[p]
        head = head " " place " |"; rule = rule "--:|"
        means = means (compared[place] ? sprintf(" %.2f× |", exp(logarithms[place] / compared[place])) : " |")
    }
    print head "\n" rule
    for (r = 1; r <= row_count; ++r) {
        line = "| " rows[r] " |"
        for (p = 1; p <= place_count; ++p) line = line " " cells[places[p], rows[r]] " |"
        print line
    }
    if (places[1] !~ /-programs$/) print means
    print ""
}
