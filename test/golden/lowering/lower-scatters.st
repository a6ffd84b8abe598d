kernel few(x: f32[8], i: i32[4], v: f32[4]) -> (y: f32[8]) { return scatter(x, i, v) }

kernel many(x: f32[8], i: i32[N], v: f32[N]) -> (y: f32[8]) { return scatter(x, i, v) }

kernel distinct(x: f32[8], v: f32[4]) -> (y: f32[8]) { return scatter(x, iota(4) + 2, v) }

kernel racing(inout x: f32[8], i: i32[N], v: f32[N]) { x = scatter(x, i, v) }

# $ stc %s --target=gfx942 --emit=schedule -o /dev/null -print-after=lower-scatters 2>&1 | sed 's/ @[0-9:]*//g'
# > // *** IR Dump After lower-scatters ***
# > stir 1 {numerics=promote, target=gfx942, source="lower-scatters.st", projected}
# >
# > kernel few(x: f32[8], i: i32[4], v: f32[4]) -> (y: f32[8]) {
# >   %0 = input x : f32[8]
# >   %1 = input i : i32[4]
# >   %2 = input v : f32[4]
# >   %3 = iota : i32[4]
# >   %4 = reshape %3 : i32[4, 1]
# >   %5 = lt %4, %3 : bool[4, 4]
# >   %6 = reshape %1 : i32[4, 1]
# >   %7 = eq %6, %1 : bool[4, 4]
# >   %8 = and %7, %5 : bool[4, 4]
# >   %9 = max %8 {axes=[1]} : bool[4, 1]
# >   %10 = reshape %9 : bool[4]
# >   %11 = not %10 : bool[4]
# >   %12 = constant -1 : i32
# >   %13 = where %11, %1, %12 : i32[4]
# >   %14 = scatter %0, %13, %2 {axis=0} : f32[8]
# >   output y, %14
# > }
# >
# > kernel many(x: f32[8], i: i32[N], v: f32[N]) -> (y: f32[8]) {
# >   %0 = input x : f32[8]
# >   %1 = input i : i32[N]
# >   %2 = input v : f32[N]
# >   %3 = iota : i64[N]
# >   %4 = iota : i64[N]
# >   %5 = constant -1 : i64
# >   %6 = broadcast %5 : i64[8]
# >   %7 = scatter %6, %1, %4 {axis=0, repeats=largest} : i64[8]
# >   %8 = gather %7, %1 {axis=0} : i64[N]
# >   %9 = eq %8, %3 : bool[N]
# >   %10 = constant -1 : i32
# >   %11 = where %9, %1, %10 : i32[N]
# >   %12 = scatter %0, %11, %2 {axis=0} : f32[8]
# >   output y, %12
# > }
# >
# > kernel distinct(x: f32[8], v: f32[4]) -> (y: f32[8]) {
# >   %0 = input x : f32[8]
# >   %1 = input v : f32[4]
# >   %2 = iota : i32[4]
# >   %3 = constant 2 : i32
# >   %4 = add %2, %3 : i32[4]
# >   %5 = scatter %0, %4, %1 {axis=0} : f32[8]
# >   output y, %5
# > }
# >
# > kernel racing(inout x: f32[8], i: i32[N], v: f32[N]) {
# >   %0 = input x : f32[8]
# >   %1 = input i : i32[N]
# >   %2 = input v : f32[N]
# >   %3 = scatter %0, %1, %2 {axis=0, repeats=race} : f32[8]
# >   output x, %3
# > }
