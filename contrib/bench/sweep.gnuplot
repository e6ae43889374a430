# The size sweep. `data` names a file of "PLACE ROW NBX STOCK" lines, and `places` lists its places.
set terminal svg size 300 * words(places), 340 font "sans,10" background "white"
set multiplot layout 1, words(places)
set logscale xy
set xtics ("8" 8, "512" 512, "32K" 32768, "2M" 2097152)
set xrange [8:2097152]
set xlabel "bytes"
set ylabel "µs, with a flush"
set key top left reverse Left samplen 2
set grid lc "#dddddd"
calls = "put get accumulate"
points(place, call) = sprintf("< sed -n 's/^%s %s_//p' '%s'", place, call, data)
do for [place in places] {
    set title place
    plot for [i = 1:3] points(place, word(calls, i)) using 1:($2 / 1000) with lines lc i lw 2 title word(calls, i).", nbx", \
         for [i = 1:3] points(place, word(calls, i)) using 1:($3 / 1000) with lines lc i dt 2 title word(calls, i).", best stock"
}
unset multiplot
