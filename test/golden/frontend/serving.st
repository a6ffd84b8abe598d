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
# >   %2 = transpose %0 {axes=[0]} : i32[B + 1]
# >   %3 = constant 0 : i32
# >   %4 = broadcast %3 : i32[T]
# >   %5 = size B + 1 : i64
# >   %6 = convert %5 : i32
# >   %7 = broadcast %6 : i32[T]
# >   %8 = convert %5 : f32
# >   %9 = bitcast %8 : i32
# >   %10 = constant 23 : i32
# >   %11 = shr %9, %10 : i32
# >   %12 = constant 126 : i32
# >   %13 = sub %11, %12 : i32
# >   %14, %15 = for %16 in %3..%13 carry %17 = %4, %18 = %7 : i32[T], i32[T] {
# >     %19 = sub %18, %17 : i32[T]
# >     %20 = constant 1 : i32
# >     %21 = shr %19, %20 : i32[T]
# >     %22 = add %17, %21 : i32[T]
# >     %23 = gather %2, %22 {axis=0} : i32[T]
# >     %24 = le %23, %1 : bool[T]
# >     %25 = ne %1, %1 : bool[T]
# >     %26 = or %24, %25 : bool[T]
# >     %27 = lt %23, %1 : bool[T]
# >     %28 = eq %23, %23 : bool[T]
# >     %29 = and %25, %28 : bool[T]
# >     %30 = or %27, %29 : bool[T]
# >     %31 = constant false : bool
# >     %32 = where %31, %26, %30 : bool[T]
# >     %33 = lt %22, %18 : bool[T]
# >     %34 = and %32, %33 : bool[T]
# >     %35 = add %22, %20 : i32[T]
# >     %36 = where %34, %35, %17 : i32[T]
# >     %37 = where %34, %18, %22 : i32[T]
# >     yield %36, %37
# >   }
# >   output y, %14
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
