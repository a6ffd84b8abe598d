# A little of everything that the first release had.
const EPS = 1e-6

fused fn gate(x) { return x * sigmoid(x) }

fn rms_norm(x, w) { return x * rsqrt(mean(x * x, axis=-1, keepdims=true) + EPS) * w }

kernel step(x: bf16[M, 64], w: bf16[64], scale: f32, slots: i32[M], inout cache: f8e4m3fn[S, 64])
    -> (q: mxfp4[M, 64], total: f32[M, 16], best: i32[M, 2]) {
  n = gate(rms_norm(x, w))
  cache = scatter(cache, slots, f8e4m3fn(n * scale))
  total = full([M, 16], f32(0))
  for i in 0..4 { total += f32(n[:, i * 16:(i + 1) * 16]) }
  values, best = topk(total, 2)
  return mxfp4(n), total, best
}
