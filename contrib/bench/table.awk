# Turns lines of "PLACE COMPONENT ROW NANOSECONDS" into a Markdown table with a column for each place.
# A cell is nbx's median time, and how many times faster that is than the best stock component.
# With -v data=1 it prints "PLACE ROW NBX STOCK" instead, for the plot.

function median(key,    count, i, j, value, sorted) {
    count = counts[key]
    for (i = 1; i <= count; ++i) {
        value = samples[key, i]
        for (j = i - 1; j > 0 && sorted[j] > value; --j) sorted[j + 1] = sorted[j]
        sorted[j + 1] = value
    }
    return sorted[int((count + 1) / 2)]
}

function best_stock(place, row,    component, best) {
    for (component in components) {
        if (component == "nbx" || !((place, component, row) in counts)) continue
        if (best == "" || median(place SUBSEP component SUBSEP row) < median(place SUBSEP best SUBSEP row)) best = component
    }
    return best
}

function shown(nanoseconds) {
    if (nanoseconds < 999.5) return sprintf("%.0f ns", nanoseconds)
    return nanoseconds < 999500 ? sprintf("%.3g µs", nanoseconds / 1e3) : sprintf("%.3g ms", nanoseconds / 1e6)
}

function cell(place, row,    ours, best, theirs) {
    if (!((place, "nbx", row) in counts)) { unfinished = 1; return "failed" }
    ours = median(place SUBSEP "nbx" SUBSEP row)
    best = best_stock(place, row)
    if (best == "") return shown(ours) ", alone"
    theirs = median(place SUBSEP best SUBSEP row)
    if (data) print place, row, ours, theirs
    return sprintf(theirs / ours < 100 ? "%s, %.2g× %s" : "%s, %.0f× %s", shown(ours), theirs / ours, best)
}

$4 ~ /^[0-9.]+$/ {
    if (!($1 in is_place)) { is_place[$1]; places[++place_count] = $1 }
    if (!($3 in is_row)) { is_row[$3]; rows[++row_count] = $3 }
    components[$2]
    key = $1 SUBSEP $2 SUBSEP $3
    samples[key, ++counts[key]] = $4 + 0
}

END {
    head = "| row |"; rule = "|---|"
    for (p = 1; p <= place_count; ++p) { head = head " " places[p] " |"; rule = rule "--:|" }
    if (!data) print head "\n" rule
    for (r = 1; r <= row_count; ++r) {
        line = "| " rows[r] " |"
        for (p = 1; p <= place_count; ++p) line = line " " cell(places[p], rows[r]) " |"
        if (!data) print line
    }
    exit unfinished || row_count == 0
}
