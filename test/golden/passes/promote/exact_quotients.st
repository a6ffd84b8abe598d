# A quotient or a root keeps its licence to approximate only where its last bit decides nothing.
kernel quotients(a: bf16[M, 6], b: bf16[M, 6]) -> (free: bf16[M, 6], whole: i32[M, 6], code: f8e5m2[M, 6], row: bf16[M]) {
  return a / b, i32(sqrt(a) + 1), f8e5m2(b / a), mean(a, axis=1)
}

# $ stc opt %s --passes=promote-storage-types
# > stir 1 {numerics=promote, source="exact_quotients.st"}
# >
# > kernel quotients(a: bf16[M, 6] @2:18, b: bf16[M, 6] @2:33) -> (free: bf16[M, 6] @2:52, whole: i32[M, 6] @2:70, code: f8e5m2[M, 6] @2:88, row: bf16[M] @2:108) @2:8 {
# >   %0 = input a : bf16[M, 6] @2:18
# >   %1 = input b : bf16[M, 6] @2:33
# >   %2 = convert %0 {inserted} : f32[M, 6] @3:12
# >   %3 = convert %1 {inserted} : f32[M, 6] @3:12
# >   %4 = div %2, %3 {storage=bf16} : f32[M, 6] @3:12
# >   %5 = convert %4 {inserted} : bf16[M, 6] @3:12
# >   %6 = sqrt %2 : f32[M, 6] @3:21
# >   %7 = constant 1.0 : f32 @3:29
# >   %8 = add %6, %7 {storage=bf16} : f32[M, 6] @3:29
# >   %9 = convert %8 : i32[M, 6] @3:17
# >   %10 = div %3, %2 : f32[M, 6] @3:44
# >   %11 = convert %10 : f8e5m2[M, 6] @3:35
# >   %12 = sum %2 {axes=[1], storage=bf16} : f32[M, 1] @3:50
# >   %13 = reshape %12 : f32[M] @3:50
# >   %14 = constant 6.0 : f32 @3:50
# >   %15 = div %13, %14 : f32[M] @3:50
# >   %16 = convert %15 {inserted} : bf16[M] @3:50
# >   output free, %5 @3:3
# >   output whole, %9 @3:3
# >   output code, %11 @3:3
# >   output row, %16 @3:3
# > }
