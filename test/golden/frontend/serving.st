kernel fill(x: i32[N], i: i32[4]) -> (y: i32[4]) { return gather(x, i, fill=-1) }

kernel added(inout d: bf16[R, 8], i: i32[T], v: bf16[T, 8]) { d = scatter_add(d, i, v) }

kernel ordered(x: bf16[N]) -> (v: bf16[N], i: i32[N]) { return sort(x) }

kernel found(starts: i32[B + 1], x: i32[T]) -> (y: i32[T]) { return searchsorted(starts, x) }

kernel noisy(x: f32[4], u: f32[4]) -> (y: f16[4]) { return f16(x, noise=u) }

# $ stc opt %s --passes=propagate-constants | sed 's/ @[0-9:]*//g'
# > stir 1 {numerics=promote, source="serving.st"}
# >
# > kernel fill(x: i32[N], i: i32[4]) -> (y: i32[4]) {
# >   %0 = input x : i32[N]
# >   %1 = input i : i32[4]
# >   %2 = constant -1 : i32
# >   %3 = broadcast %2 : i32[1]
# >   %4 = concat %0, %3 {axis=0} : i32[N + 1]
# >   %5 = convert %1 {inserted} : i64[4]
# >   %6 = constant 0 : i64
# >   %7 = ge %5, %6 : bool[4]
# >   %8 = size N : i64
# >   %9 = lt %5, %8 : bool[4]
# >   %10 = and %7, %9 : bool[4]
# >   %11 = where %10, %5, %8 : i64[4]
# >   %12 = gather %4, %11 {axis=0} : i32[4]
# >   output y, %12
# > }
# >
# > kernel added(inout d: bf16[R, 8], i: i32[T], v: bf16[T, 8]) {
# >   %0 = input d : bf16[R, 8]
# >   %1 = input i : i32[T]
# >   %2 = input v : bf16[T, 8]
# >   %3 = convert %2 {inserted} : f32[T, 8]
# >   %4 = scatter_add %0, %1, %3 {axis=0} : bf16[R, 8]
# >   output d, %4
# > }
# >
# > kernel ordered(x: bf16[N]) -> (v: bf16[N], i: i32[N]) {
# >   require N <= 2147483648, "'sort' gives i32 indices, so N must be at most 2^31 (line 5)"
# >   %0 = input x : bf16[N]
# >   %1 = slice %0 {starts=[N - 1], steps=[-1]} : bf16[N]
# >   %2, %3 = topk %1 : bf16[N], i32[N]
# >   %4 = slice %2 {starts=[N - 1], steps=[-1]} : bf16[N]
# >   %5 = slice %3 {starts=[N - 1], steps=[-1]} : i32[N]
# >   %6 = size N - 1 : i64
# >   %7 = convert %6 : i32
# >   %8 = sub %7, %5 : i32[N]
# >   %9 = constant false : bool
# >   %10 = where %9, %3, %8 : i32[N]
# >   output v, %4
# >   output i, %10
# > }
# >
# > kernel found(starts: i32[B + 1], x: i32[T]) -> (y: i32[T]) {
# >   %0 = input starts : i32[B + 1]
# >   %1 = input x : i32[T]
# >   %2 = constant 0 : i32
# >   %3 = broadcast %2 : i32[T]
# >   %4 = size B + 1 : i64
# >   %5 = convert %4 : i32
# >   %6 = broadcast %5 : i32[T]
# >   %7 = convert %4 : f32
# >   %8 = bitcast %7 : i32
# >   %9 = constant 23 : i32
# >   %10 = shr %8, %9 : i32
# >   %11 = constant 126 : i32
# >   %12 = sub %10, %11 : i32
# >   %13, %14 = for %15 in %2..%12 carry %16 = %3, %17 = %6 : i32[T], i32[T] {
# >     %18 = sub %17, %16 : i32[T]
# >     %19 = constant 1 : i32
# >     %20 = shr %18, %19 : i32[T]
# >     %21 = add %16, %20 : i32[T]
# >     %22 = gather %0, %21 {axis=0} : i32[T]
# >     %23 = le %22, %1 : bool[T]
# >     %24 = ne %1, %1 : bool[T]
# >     %25 = or %23, %24 : bool[T]
# >     %26 = lt %22, %1 : bool[T]
# >     %27 = eq %22, %22 : bool[T]
# >     %28 = and %24, %27 : bool[T]
# >     %29 = or %26, %28 : bool[T]
# >     %30 = constant false : bool
# >     %31 = where %30, %25, %29 : bool[T]
# >     %32 = lt %21, %17 : bool[T]
# >     %33 = and %31, %32 : bool[T]
# >     %34 = add %21, %19 : i32[T]
# >     %35 = where %33, %34, %16 : i32[T]
# >     %36 = where %33, %17, %21 : i32[T]
# >     yield %35, %36
# >   }
# >   output y, %13
# > }
# >
# > kernel noisy(x: f32[4], u: f32[4]) -> (y: f16[4]) {
# >   %0 = input x : f32[4]
# >   %1 = input u : f32[4]
# >   %2 = convert %0 : f32[4]
# >   %3 = abs %2 : f32[4]
# >   %4 = bitcast %3 : i32[4]
# >   %5 = constant 23 : i32
# >   %6 = shr %4, %5 : i32[4]
# >   %7 = constant 113 : i32
# >   %8 = maximum %6, %7 : i32[4]
# >   %9 = constant 254 : i32
# >   %10 = minimum %8, %9 : i32[4]
# >   %11 = constant 255 : i32
# >   %12 = sub %11, %10 : i32[4]
# >   %13 = shl %12, %5 : i32[4]
# >   %14 = bitcast %13 : f32[4]
# >   %15 = mul %3, %14 : f32[4]
# >   %16 = constant 512.0 : f32
# >   %17 = mul %15, %16 : f32[4]
# >   %18 = floor %17 : f32[4]
# >   %19 = constant 1.0 : f32
# >   %20 = add %18, %19 : f32[4]
# >   %21 = sub %17, %18 : f32[4]
# >   %22 = convert %1 : f32[4]
# >   %23 = lt %22, %21 : bool[4]
# >   %24 = where %23, %20, %18 : f32[4]
# >   %25 = constant 0.0009765625 : f32
# >   %26 = mul %24, %25 : f32[4]
# >   %27 = shl %10, %5 : i32[4]
# >   %28 = bitcast %27 : f32[4]
# >   %29 = mul %26, %28 : f32[4]
# >   %30 = bitcast %2 : i32[4]
# >   %31 = constant 0 : i32
# >   %32 = lt %30, %31 : bool[4]
# >   %33 = neg %29 : f32[4]
# >   %34 = where %32, %33, %29 : f32[4]
# >   %35 = convert %34 : f16[4]
# >   output y, %35
# > }
