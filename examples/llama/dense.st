# The products of a layer, with bf16 weights.
import "model.st"

kernel qkv(x: f32[T, D], turns: f32[T, HEAD], slots: i32[T], norm: bf16[D], w_qkv: bf16[QKV, D],
           inout k_cache: bf16[S, KV_HEADS, HEAD], inout v_cache: bf16[S, KV_HEADS, HEAD])
    -> (q: bf16[T, HEADS, HEAD]) {
  q, k_cache, v_cache = before_attention(x, norm, w_qkv, turns, slots, k_cache, v_cache)
  return q
}

kernel mlp(x: f32[T, D], o: bf16[T, HEADS * HEAD], w_o: bf16[D, HEADS * HEAD], norm: bf16[D],
           w_gate: bf16[HIDDEN, D], w_up: bf16[HIDDEN, D], w_down: bf16[D, HIDDEN]) -> (y: f32[T, D]) {
  return after_attention(x, o, w_o, norm, w_gate, w_up, w_down)
}
