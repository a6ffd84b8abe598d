"""The baseline workloads as Triton kernels.

TUNED=False is the formula as specified, in stock Triton operations. TUNED=True is what
an expert would ship: base-2 exponentials, hardware reciprocals, one reciprocal per row.
ARCH is the target name; it only selects hardware conversions.
"""

import triton
import triton.language as tl
from triton.language.extra import libdevice

LOG2E = tl.constexpr(1.4426950408889634)


@triton.jit
def load_f32(pointers):
    return tl.load(pointers).to(tl.float32)


@triton.jit
def bias_gelu(x_ptr, b_ptr, y_ptr, N: tl.constexpr, TUNED: tl.constexpr):
    cols = tl.arange(0, N)
    at = tl.program_id(0) * N + cols
    v = load_f32(x_ptr + at) + load_f32(b_ptr + cols)
    if TUNED:  # 0.5 * (1 + tanh(z)) == 1 / (1 + exp(-2z))
        C: tl.constexpr = -2 * 0.7978845608 * LOG2E
        y = libdevice.fast_dividef(v, 1 + libdevice.exp2(v * (C + C * 0.044715 * (v * v))))
    else:
        y = 0.5 * v * (1 + libdevice.tanh(0.7978845608 * (v + 0.044715 * v * v * v)))
    tl.store(y_ptr + at, y.to(tl.bfloat16))


@triton.jit
def swiglu(g_ptr, u_ptr, y_ptr, BLOCK: tl.constexpr, TUNED: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    g = load_f32(g_ptr + at)
    u = load_f32(u_ptr + at)
    if TUNED:
        y = libdevice.fast_dividef(g, 1 + libdevice.exp2(g * -LOG2E)) * u
    else:
        y = g * tl.sigmoid(g) * u
    tl.store(y_ptr + at, y.to(tl.bfloat16))


@triton.jit
def rmsnorm(x_ptr, w_ptr, y_ptr, N: tl.constexpr):
    cols = tl.arange(0, N)
    at = tl.program_id(0) * N + cols
    x, w = load_f32(x_ptr + at), load_f32(w_ptr + cols)
    y = x * tl.rsqrt(tl.sum(x * x) * (1 / N) + 1e-6) * w
    tl.store(y_ptr + at, y.to(tl.bfloat16))


@triton.jit
def layernorm(x_ptr, w_ptr, b_ptr, y_ptr, N: tl.constexpr):
    cols = tl.arange(0, N)
    at = tl.program_id(0) * N + cols
    x, w, b = load_f32(x_ptr + at), load_f32(w_ptr + cols), load_f32(b_ptr + cols)
    d = x - tl.sum(x) * (1 / N)
    n = d * tl.rsqrt(tl.sum(d * d) * (1 / N) + 1e-5)
    tl.store(y_ptr + at, (n * w + b).to(tl.float16))


@triton.jit
def softmax(x_ptr, y_ptr, N: tl.constexpr, TUNED: tl.constexpr):
    at = tl.program_id(0) * N + tl.arange(0, N)
    x = load_f32(x_ptr + at)
    if TUNED:
        e = libdevice.exp2((x - tl.max(x)) * LOG2E)
        y = e * libdevice.fast_dividef(1.0, tl.sum(e))
    else:
        e = tl.exp(x - tl.max(x))
        y = e / tl.sum(e)
    tl.store(y_ptr + at, y.to(tl.bfloat16))


@triton.jit
def add_rmsnorm_fp8(
    x_ptr,
    r_ptr,
    w_ptr,
    h_ptr,
    s_ptr,
    q_ptr,
    N: tl.constexpr,
    FP8_MAX: tl.constexpr,
    ARCH: tl.constexpr,
    TUNED: tl.constexpr,
):
    """The norm reads the f32 sum, not its bf16 rounding."""
    row = tl.program_id(0)
    cols = tl.arange(0, N)
    if TUNED:  # 8 elements per access for every type avoids a reshuffle through shared memory
        cols = tl.max_contiguous(cols, 8)
    at = row * N + cols
    h, w = load_f32(x_ptr + at) + load_f32(r_ptr + at), load_f32(w_ptr + cols)
    tl.store(h_ptr + at, h.to(tl.bfloat16))
    n = h * tl.rsqrt(tl.sum(h * h) * (1 / N) + 1e-6) * w
    s = tl.maximum(tl.max(tl.abs(n)), 1e-12) / FP8_MAX
    tl.store(s_ptr + row, s)
    q = n * libdevice.fast_dividef(1.0, s) if TUNED else n / s
    if TUNED and ARCH == "gfx950":  # Triton 3.6 emulates this conversion; q is already in range
        even, odd = tl.split(tl.reshape(q, (N // 4, 2, 2)))
        q0, q2 = tl.split(even)
        q1, q3 = tl.split(odd)
        words = tl.inline_asm_elementwise(
            "v_cvt_pk_fp8_f32 $0, $1, $2 \n v_cvt_pk_fp8_f32 $0, $3, $4 op_sel:[0,0,1]",
            "=&v,v,v,v,v",
            [q0, q1, q2, q3],
            tl.int32,
            is_pure=True,
            pack=1,
        )
        word_at = tl.max_contiguous(row * (N // 4) + tl.arange(0, N // 4), 2)
        tl.store(q_ptr.to(tl.pointer_type(tl.int32)) + word_at, words)
    else:
        tl.store(q_ptr + at, q.to(q_ptr.dtype.element_ty))


@triton.jit
def word_indices(WORDS: tl.constexpr):
    """Indices of 32-bit words of 8 nibbles, one per access, so no layout needs reshuffling."""
    return tl.max_contiguous(tl.program_id(0) * WORDS + tl.arange(0, WORDS), 1)


@triton.jit
def encode_e2m1(v):
    """The saturated, nearest-even e2m1 code of v, in software."""
    a = tl.minimum(tl.abs(v), 6.0)
    binade = tl.maximum(a.to(tl.int32, bitcast=True) & 0x7F800000, 0x3F800000)
    # Adding 2^22 * binade leaves round(a / step) in the low mantissa bits.
    steps = (a + binade.to(tl.float32, bitcast=True) * 4194304.0).to(tl.int32, bitcast=True)
    return (steps + (binade >> 22) + 2) & 7 | (v.to(tl.int32, bitcast=True) >> 28) & 8


@triton.jit
def mxfp4_quantize(x_ptr, q_ptr, s_ptr, WORDS: tl.constexpr, ARCH: tl.constexpr):
    """Finite inputs only: a NaN does not become the NaN scale."""
    word = word_indices(WORDS)
    x = load_f32(x_ptr + word[:, None] * 8 + tl.arange(0, 8))
    amax = tl.max(tl.reshape(tl.max(tl.abs(x), 1), (WORDS // 4, 4)), 1, keep_dims=True)
    amax = tl.reshape(tl.broadcast_to(amax, (WORDS // 4, 4)), (WORDS,))
    exponent = tl.maximum((amax.to(tl.int32, bitcast=True) >> 23) - 2, 0)
    if ARCH == "gfx950":
        lo, hi = tl.split(tl.reshape(x, (WORDS, 4, 2)))
        pairs = tl.inline_asm_elementwise(
            "v_cvt_scalef32_pk_fp4_f32 $0, $1, $2, $3",
            "=v,v,v,v",
            [lo, hi, exponent[:, None] << 23],
            tl.int32,
            is_pure=True,
            pack=1,
        )
        fields = (pairs & 0xFF) << tl.arange(0, 4) * 8
    else:
        inverse = ((254 - exponent) << 23).to(tl.float32, bitcast=True)
        fields = encode_e2m1(x * inverse[:, None]) << tl.arange(0, 8) * 4
    tl.store(q_ptr + word, tl.sum(fields, 1))
    tl.store(s_ptr + (word >> 2), exponent.to(tl.uint8))


@triton.jit
def mxfp4_dequantize(q_ptr, s_ptr, y_ptr, WORDS: tl.constexpr, ARCH: tl.constexpr):
    word = word_indices(WORDS)[:, None]
    q = tl.load(q_ptr + word)
    exponent = tl.load(s_ptr + (word >> 2)).to(tl.int32)
    if ARCH == "gfx950":
        p0, p1, p2, p3 = tl.inline_asm_elementwise(
            """v_cvt_scalef32_pk_bf16_fp4 $0, $4, $5
               v_cvt_scalef32_pk_bf16_fp4 $1, $4, $5 op_sel:[1,0,0]
               v_cvt_scalef32_pk_bf16_fp4 $2, $4, $5 op_sel:[0,1,0]
               v_cvt_scalef32_pk_bf16_fp4 $3, $4, $5 op_sel:[1,1,0]""",
            "=&v,=&v,=&v,=&v,v,v",
            [q, exponent << 23],
            (tl.int32, tl.int32, tl.int32, tl.int32),
            is_pure=True,
            pack=1,
        )
        pairs = tl.reshape(tl.join(tl.join(p0, p2), tl.join(p1, p3)), (WORDS, 4))
        tl.store(y_ptr.to(tl.pointer_type(tl.int32)) + word * 4 + tl.arange(0, 4), pairs)
    else:
        scale = tl.where(exponent == 255, 0x7FC00000, tl.maximum(exponent << 23, 0x00400000))
        # Placed in an f32, an e2m1 code is its value * 2^-126, subnormal included.
        tiny = ((q << 28 - tl.arange(0, 8) * 4) >> 6 & -0x7E400000).to(tl.float32, bitcast=True)
        y = tiny * 2.0**126 * scale.to(tl.float32, bitcast=True)
        exact = y.to(tl.bfloat16, fp_downcast_rounding="rtz")  # there is nothing to round
        tl.store(y_ptr + word * 8 + tl.arange(0, 8), exact)


@triton.jit
def matmul_tile(
    a,
    b,
    N: tl.constexpr,
    K: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    TMA: tl.constexpr,
):
    """One tile of a @ b.T and its indices. a and b are descriptors if TMA, else pointers."""
    pid = tl.program_id(0)
    tl.assume(pid >= 0)
    BAND: tl.constexpr = 4 * (N // BN)  # bands of 4 tile rows share b in L2
    row0, col0 = (pid // BAND * 4 + pid % 4) * BM, (pid % BAND // 4) * BN
    rows, cols = row0 + tl.arange(0, BM)[:, None], col0 + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    if TMA:
        for k in range(0, K, BK):
            acc = tl.dot(a.load([row0, k]), b.load([col0, k]).T, acc)
    else:
        a_tile = a + rows * K + tl.arange(0, BK)[None, :]
        b_tile = b + cols * K + tl.arange(0, BK)[:, None]
        for _ in range(K // BK):
            acc = tl.dot(tl.load(a_tile), tl.load(b_tile), acc)
            a_tile += BK
            b_tile += BK
    return acc, rows, cols


@triton.jit
def gemm_bf16(
    a,
    b,
    c_ptr,
    N: tl.constexpr,
    K: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    TMA: tl.constexpr,
):
    acc, rows, cols = matmul_tile(a, b, N, K, BM, BN, BK, TMA)
    tl.store(c_ptr + rows * N + cols, acc.to(tl.bfloat16))


@triton.jit
def gemm_fp8(
    a,
    b,
    sa_ptr,
    sb_ptr,
    c_ptr,
    N: tl.constexpr,
    K: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    TMA: tl.constexpr,
):
    acc, rows, cols = matmul_tile(a, b, N, K, BM, BN, BK, TMA)
    acc = acc * tl.load(sa_ptr + rows) * tl.load(sb_ptr + cols)
    tl.store(c_ptr + rows * N + cols, acc.to(tl.bfloat16))


@triton.jit
def k_step(x, first, k, K: tl.constexpr, ROWS: tl.constexpr, BK: tl.constexpr, TMA: tl.constexpr):
    """x[first : first + ROWS, k : k + BK], where x has K columns."""
    if TMA:
        return x.load([first, k])
    else:
        return tl.load(x + k + ((first + tl.arange(0, ROWS))[:, None] * K + tl.arange(0, BK)))


@triton.jit
def tile_origin(BM: tl.constexpr, BN: tl.constexpr):
    row, col = tl.program_id(0), tl.program_id(1)
    tl.assume(row >= 0)
    tl.assume(col >= 0)
    return row * BM, col * BN


@triton.jit
def gemm_block_fp8(
    a,
    b,
    sa_ptr,
    sb_ptr,
    c_ptr,
    N: tl.constexpr,
    K: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    TMA: tl.constexpr,
):
    """A step is one block of scales. The two are multiplied first, so a result takes one fma."""
    tl.static_assert(BK == 128 and BN <= 128)
    row0, col0 = tile_origin(BM, BN)
    rows, cols = row0 + tl.arange(0, BM), col0 + tl.arange(0, BN)
    acc = tl.zeros((BM, BN), tl.float32)
    for step in range(K // BK):
        scale = tl.load(sa_ptr + step + rows * (K // BK))
        scale *= tl.load(sb_ptr + step + col0 // 128 * (K // BK))
        left = k_step(a, row0, step * BK, K, BM, BK, TMA)
        right = k_step(b, col0, step * BK, K, BN, BK, TMA)
        acc += tl.dot(left, right.T) * scale[:, None]
    tl.store(c_ptr + rows[:, None] * N + cols, acc.to(c_ptr.dtype.element_ty))


@triton.jit
def unpack_int4(words, PACK: tl.constexpr):
    """Each word of a row holds PACK codes, the first in its lowest bits."""
    if PACK == 8:
        words = tl.interleave(words, words >> 16)
    if PACK >= 4:
        words = tl.interleave(words, words >> 8)
    return tl.interleave(words, words >> 4) & 15


@triton.jit
def dequantize_int4(codes, zero, scale, WIDE: tl.constexpr):
    """(codes - zero) * scale, rounded once. The arithmetic is in f32 if WIDE."""
    if WIDE:
        s = scale.to(tl.float32)
        return tl.fma(codes.to(tl.float32), s, -zero.to(tl.float32) * s).to(scale.dtype)
    else:
        # Under this exponent the last bit of the mantissa is worth 1.
        BIAS: tl.constexpr = 0x4300 if scale.dtype == tl.bfloat16 else 0x6400
        biased = (codes.to(tl.uint16) | BIAS).to(scale.dtype, bitcast=True)
        return (biased - (zero.to(tl.uint16) | BIAS).to(scale.dtype, bitcast=True)) * scale


@triton.jit
def gemm_int4(
    x,
    q,
    zeros_ptr,
    scales_ptr,
    c_ptr,
    N: tl.constexpr,
    K: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    TMA: tl.constexpr,
    WIDE: tl.constexpr,
    SWAP: tl.constexpr,
    PACK: tl.constexpr,
):
    """Dequantizes the weights before the dot, as w4a16 kernels do.

    q is [N, K // PACK]. The zeros and scales are [K // 128, N], so that a step's are contiguous.
    SWAP computes the transpose: wgmma can take only its left operand from registers.
    """
    row0, col0 = tile_origin(BM, BN)
    rows, cols = row0 + tl.arange(0, BM), col0 + tl.arange(0, BN)
    acc = tl.zeros((BN, BM) if SWAP else (BM, BN), tl.float32)
    for step in range(K // BK):
        group = step * BK // 128 * N
        zero = tl.load(zeros_ptr + group + cols)[:, None]
        scale = tl.load(scales_ptr + group + cols)[:, None]
        words = k_step(q, col0, step * (BK // PACK), K // PACK, BN, BK // PACK, TMA)
        w = dequantize_int4(unpack_int4(words, PACK), zero, scale, WIDE)
        left = k_step(x, row0, step * BK, K, BM, BK, TMA)
        acc = tl.dot(w, left.T, acc) if SWAP else tl.dot(left, w.T, acc)
    if SWAP:
        acc = acc.T
    tl.store(c_ptr + rows[:, None] * N + cols, acc.to(c_ptr.dtype.element_ty))


@triton.jit
def moe_layer(
    x_ptr,
    w,
    slots_ptr,
    experts_ptr,
    y_ptr,
    N: tl.constexpr,
    K: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    BK: tl.constexpr,
    TMA: tl.constexpr,
    TOP: tl.constexpr,
):
    """y[slot] = x[slot // TOP] @ w[expert].T, the product that a fused MoE layer runs twice.

    The slots are sorted by expert and padded with -1 to whole tiles, each of which has one expert.
    Padding reads the first token, so that the loop needs no mask.
    """
    row0, col0 = tile_origin(BM, BN)
    slots = tl.load(slots_ptr + row0 + tl.arange(0, BM))[:, None]
    expert = tl.load(experts_ptr + tl.program_id(0))
    tl.assume(expert >= 0)
    tokens = tl.maximum(slots, 0) // TOP * K + tl.arange(0, BK)
    acc = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        right = k_step(w, expert * N + col0, k, K, BN, BK, TMA)
        acc = tl.dot(tl.load(x_ptr + k + tokens), right.T, acc)
    at = slots * N + col0 + tl.arange(0, BN)
    tl.store(y_ptr + at, acc.to(y_ptr.dtype.element_ty), slots >= 0)


@triton.jit
def add_keys(raw, v, top, mass, total, scale):
    """One step of the online softmax. `scale` holds log2(e)."""
    new_top = tl.maximum(top, tl.max(raw, 1) * scale)
    weights = tl.exp2(raw * scale - new_top[:, None])
    shrink = tl.exp2(top - new_top)
    total = tl.dot(weights.to(v.dtype), v, total * shrink[:, None])
    return new_top, mass * shrink + tl.sum(weights, 1), total


@triton.jit
def tile_at(cache, base, j, D: tl.constexpr, TMA: tl.constexpr):
    return cache.load([base + j, 0]) if TMA else tl.load(cache + j * D)


@triton.jit
def attention_prefill(
    q,
    k,
    v,
    o,
    S: tl.constexpr,
    SCALE: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    D: tl.constexpr,
    TMA: tl.constexpr,
):
    """k and v are descriptors if TMA, else pointers."""
    first, head = tl.program_id(0) * BM, tl.program_id(1)
    rows, keys, d = first + tl.arange(0, BM), tl.arange(0, BN), tl.arange(0, D)
    at = (head * S + rows[:, None]) * D + d[None, :]
    queries = tl.load(q + at)
    base = head // 4 * S
    if not TMA:
        k += (base + keys[:, None]) * D + d[None, :]
        v += (base + keys[:, None]) * D + d[None, :]
    top = tl.full([BM], float("-inf"), tl.float32)
    mass, total = tl.zeros([BM], tl.float32), tl.zeros([BM, D], tl.float32)
    for j in range(0, first, BN):
        raw = tl.dot(queries, tile_at(k, base, j, D, TMA).T)
        values = tile_at(v, base, j, D, TMA)
        top, mass, total = add_keys(raw, values, top, mass, total, SCALE * LOG2E)
    for j in range(first, first + BM, BN):
        raw = tl.dot(queries, tile_at(k, base, j, D, TMA).T)
        raw = tl.where(j + keys[None, :] <= rows[:, None], raw, float("-inf"))
        values = tile_at(v, base, j, D, TMA)
        top, mass, total = add_keys(raw, values, top, mass, total, SCALE * LOG2E)
    tl.store(o + at, (total / mass[:, None]).to(tl.bfloat16))


@triton.jit
def attention_decode(
    q,
    k,
    v,
    table,
    lengths,
    parts,
    lse,
    WIDTH: tl.constexpr,
    SPAN: tl.constexpr,
    SCALE: tl.constexpr,
    BM: tl.constexpr,
    BN: tl.constexpr,
    D: tl.constexpr,
):
    """One split of the keys, for the 4 query heads of a group, padded to BM rows."""
    sequence, group, split = tl.program_id(0), tl.program_id(1), tl.program_id(2)
    rows, d = tl.arange(0, BM), tl.arange(0, D)
    heads, live = sequence * 32 + group * 4 + rows, rows < 4
    queries = tl.load(q + heads[:, None] * D + d[None, :], live[:, None], 0.0)
    end = tl.minimum(tl.load(lengths + sequence), (split + 1) * SPAN)
    top = tl.full([BM], float("-inf"), tl.float32)
    mass, total = tl.zeros([BM], tl.float32), tl.zeros([BM, D], tl.float32)
    for j in range(split * SPAN, end, BN):
        keys = j + tl.arange(0, BN)
        seen = keys < end
        page = tl.load(table + sequence * WIDTH + keys // 16, seen, 0).to(tl.int64)
        slot = ((page * 16 + keys % 16) * 8 + group) * D
        raw = tl.dot(queries, tl.load(k + slot[None, :] + d[:, None], seen[None, :], 0.0))
        values = tl.load(v + slot[:, None] + d[None, :], seen[:, None], 0.0)
        raw = tl.where(seen[None, :], raw, float("-inf"))
        top, mass, total = add_keys(raw, values, top, mass, total, SCALE * LOG2E)
    at = heads * tl.num_programs(2) + split
    tl.store(parts + at[:, None] * D + d[None, :], total / mass[:, None], live[:, None])
    tl.store(lse + at, top + tl.log2(mass), live)
