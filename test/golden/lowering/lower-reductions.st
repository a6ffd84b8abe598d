kernel columns(x: f32[N, 4]) -> (y: f32[4]) { return max(x, axis=0) }

kernel position(x: i32[M, 16]) -> (y: i32[M]) { return argmin(x, axis=1) }

kernel long_scan(x: f32[8200]) -> (y: f32[8200]) { return cumsum(x, axis=0) }

kernel small_product(a: mxfp4[2, 32], b: i8[32, 1]) -> (c: f32[2, 1]) { return a @ f32(b) }

# $ stc %s --target=gfx942 --emit=schedule -o /dev/null -print-after=lower-reductions 2>&1 | sed 's/ @[0-9:]*//g'
# > // *** IR Dump After lower-reductions ***
# > stir 1 {numerics=promote, target=gfx942, source="lower-reductions.st", projected}
# >
# > kernel columns(x: f32[N, 4]) -> (y: f32[4]) {
# >   %0 = input x : f32[N, 4]
# >   %1 = transpose %0 {axes=[1, 0]} : f32[4, N]
# >   %2 = constant -inf : f32
# >   %3 = pad %1, %2 : f32[4, ((N + 63) // 64) * 64]
# >   %4 = reshape %3 : f32[4, (N + 63) // 64, 64]
# >   %5 = transpose %4 {axes=[1, 0, 2]} : f32[(N + 63) // 64, 4, 64]
# >   %6 = max %5 {axes=[2]} : f32[(N + 63) // 64, 4, 1]
# >   %7 = keep %6 : f32[(N + 63) // 64, 4, 1]
# >   %8 = transpose %7 {axes=[2, 1, 0]} : f32[1, 4, (N + 63) // 64]
# >   %9 = max %8 {axes=[2]} : f32[1, 4, 1]
# >   %10 = reshape %9 : f32[4, 1]
# >   %11 = reshape %10 : f32[1, 4]
# >   %12 = reshape %11 : f32[4]
# >   output y, %12
# > }
# >
# > kernel position(x: i32[M, 16]) -> (y: i32[M]) {
# >   %0 = input x : i32[M, 16]
# >   %1 = min %0 {axes=[1]} : i32[M, 1]
# >   %2 = eq %0, %1 : bool[M, 16]
# >   %3 = iota : i32[16]
# >   %4 = constant 2147483647 : i32
# >   %5 = where %2, %3, %4 : i32[M, 16]
# >   %6 = min %5 {axes=[1]} : i32[M, 1]
# >   %7 = reshape %6 : i32[M]
# >   output y, %7
# > }
# >
# > kernel long_scan(x: f32[8200]) -> (y: f32[8200]) {
# >   %0 = input x : f32[8200]
# >   %1 = reshape %0 : f32[1, 8200]
# >   %2 = constant -0.0 : f32
# >   %3 = pad %1, %2 : f32[1, 8704]
# >   %4 = reshape %3 : f32[1, 17, 512]
# >   %5 = sum %4 {axes=[2], ordered} : f32[1, 17, 1]
# >   %6 = keep %5 : f32[1, 17, 1]
# >   %7 = reshape %6 : f32[1, 17]
# >   %8 = cumsum %4 {axis=2} : f32[1, 17, 512]
# >   %9 = iota : i32[17]
# >   %10 = reshape %9 : i32[17, 1, 1]
# >   %11 = lt %9, %10 : bool[17, 1, 17]
# >   %12 = iota : i32[5]
# >   %13 = reshape %12 : i32[5, 1]
# >   %14 = shr %9, %13 : i32[5, 17]
# >   %15 = constant 1 : i32
# >   %16 = xor %14, %15 : i32[5, 17]
# >   %17 = shr %10, %13 : i32[17, 5, 1]
# >   %18 = eq %17, %16 : bool[17, 5, 17]
# >   %19 = and %18, %11 : bool[17, 5, 17]
# >   %20 = constant -0.0 : f32
# >   %21 = reshape %7 : f32[1, 1, 1, 17]
# >   %22 = where %19, %21, %20 : f32[1, 17, 5, 17]
# >   %23 = sum %22 {axes=[3], ordered} : f32[1, 17, 5, 1]
# >   %24 = keep %23 : f32[1, 17, 5, 1]
# >   %25 = slice %24 {starts=[0, 0, 0, 0], steps=[1, 1, 1, 1]} : f32[1, 17, 1, 1]
# >   %26 = reshape %25 : f32[1, 17]
# >   %27 = slice %24 {starts=[0, 0, 1, 0], steps=[1, 1, 1, 1]} : f32[1, 17, 1, 1]
# >   %28 = reshape %27 : f32[1, 17]
# >   %29 = slice %24 {starts=[0, 0, 2, 0], steps=[1, 1, 1, 1]} : f32[1, 17, 1, 1]
# >   %30 = reshape %29 : f32[1, 17]
# >   %31 = slice %24 {starts=[0, 0, 3, 0], steps=[1, 1, 1, 1]} : f32[1, 17, 1, 1]
# >   %32 = reshape %31 : f32[1, 17]
# >   %33 = slice %24 {starts=[0, 0, 4, 0], steps=[1, 1, 1, 1]} : f32[1, 17, 1, 1]
# >   %34 = reshape %33 : f32[1, 17]
# >   %35 = reshape %26 : f32[1, 17, 1]
# >   %36 = add %35, %8 : f32[1, 17, 512]
# >   %37 = reshape %28 : f32[1, 17, 1]
# >   %38 = add %37, %36 : f32[1, 17, 512]
# >   %39 = reshape %30 : f32[1, 17, 1]
# >   %40 = add %39, %38 : f32[1, 17, 512]
# >   %41 = reshape %32 : f32[1, 17, 1]
# >   %42 = add %41, %40 : f32[1, 17, 512]
# >   %43 = reshape %34 : f32[1, 17, 1]
# >   %44 = add %43, %42 : f32[1, 17, 512]
# >   %45 = reshape %44 : f32[1, 8704]
# >   %46 = slice %45 {starts=[0, 0], steps=[1, 1]} : f32[1, 8200]
# >   %47 = reshape %46 : f32[8200]
# >   output y, %47
# > }
# >
# > kernel small_product(a: mxfp4[2, 32], b: i8[32, 1]) -> (c: f32[2, 1]) {
# >   %0 = input a.elements : u4[2, 32]
# >   %1 = input a.scales : u8[2, 1]
# >   %2 = input b : i8[32, 1]
# >   %3 = convert %2 : f32[32, 1]
# >   %4 = reshape %0 : u4[2, 1, 32]
# >   %5 = reshape %1 : u8[2, 1, 1]
# >   %6 = decode %4, %5 {format=f4e2m1fn} : f32[2, 1, 32]
# >   %7 = reshape %6 : f32[2, 32]
# >   %8 = transpose %3 {axes=[1, 0]} : f32[1, 32]
# >   %9 = reshape %7 : f32[2, 1, 32]
# >   %10 = reshape %8 : f32[1, 1, 32]
# >   %11 = mul %9, %10 : f32[2, 1, 32]
# >   %12 = sum %11 {axes=[2]} : f32[2, 1, 1]
# >   %13 = reshape %12 : f32[2, 1]
# >   output c, %13
# > }
