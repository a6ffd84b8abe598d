# A quotient or a root keeps its licence to approximate only where its last bit decides nothing.
kernel quotients(a: bf16[M, 6], b: bf16[M, 6]) -> (free: bf16[M, 6], whole: i32[M, 6], code: f8e5m2[M, 6], row: bf16[M]) {
  return a / b, i32(sqrt(a) + 1), f8e5m2(b / a), mean(a, axis=1)
}

# $ stc opt %s --passes=promote-storage-types | grep -E 'div|sqrt'
# >   %4 = div %2, %3 {storage=bf16} : f32[M, 6] @3:12
# >   %6 = sqrt %2 : f32[M, 6] @3:21
# >   %10 = div %3, %2 : f32[M, 6] @3:44
# >   %15 = div %13, %14 : f32[M] @3:50
