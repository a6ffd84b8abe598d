# The products of a layer, with weights of type W, fp8 or i4, and a scale for each GROUP of a row.
import "model.st"

const W = fp8
const GROUP = 64

kernel quantize(w: bf16[N, G * GROUP]) -> (codes: W[N, G * GROUP], scales: f32[N, G]) {
  groups = f32(reshape(w, [N, G, GROUP]))
  s = maximum(max(abs(groups), axis=-1, keepdims=true), 1e-20) / max_value(W)
  # A cast to an integer would cut the fraction off.
  nearest = where(max_value(W) < 8, round(groups / s), groups / s)
  return reshape(W(nearest), shape(w)), s[..., 0]
}

kernel qkv(x: f32[T, D], turns: f32[T, HEAD], slots: i32[T], norm: bf16[D],
           w_qkv: W[QKV, D], s_qkv: f32[QKV, D // GROUP],
           inout k_cache: bf16[S, KV_HEADS, HEAD], inout v_cache: bf16[S, KV_HEADS, HEAD])
    -> (q: bf16[T, HEADS, HEAD]) {
  q, k_cache, v_cache = before_attention(x, norm, from_blocks(w_qkv, s_qkv), turns, slots, k_cache, v_cache)
  return q
}

kernel mlp(x: f32[T, D], o: bf16[T, HEADS * HEAD],
           w_o: W[D, HEADS * HEAD], s_o: f32[D, HEADS * HEAD // GROUP], norm: bf16[D],
           w_gate: W[HIDDEN, D], s_gate: f32[HIDDEN, D // GROUP],
           w_up: W[HIDDEN, D], s_up: f32[HIDDEN, D // GROUP],
           w_down: W[D, HIDDEN], s_down: f32[D, HIDDEN // GROUP]) -> (y: f32[T, D]) {
  return after_attention(x, o, from_blocks(w_o, s_o), norm, from_blocks(w_gate, s_gate),
                         from_blocks(w_up, s_up), from_blocks(w_down, s_down))
}
