kernel twice(x: bf16[M]) -> (y: bf16[M]) {
  return x + x
}

# $ stc
# ! stc: error: no input file; see 'stc --help'
# status 2

# $ stc %s
# ! stc: error: no target: name one with --target; see 'stc --list-targets'
# status 2

# $ stc %s --target=gfx924
# ! stc: error: unknown --target 'gfx924'; did you mean 'gfx942'?
# ! choices: gfx90a gfx942 gfx950 gfx1100 gfx1201 gfx1250 sm_75 sm_80 sm_86 sm_89 sm_90 sm_90a sm_100a sm_120a mi210 mi250 mi250x mi300a mi300x mi325x mi350x mi355x rx7900 rx9070 t4 a100 a10 rtx3090 l4 l40 l40s rtx4090 h100 h200 h800 h20 gh200 b200 gb200 rtx5090 native
# status 2

# $ stc %s --trget=gfx942
# ! stc: error: 'stc' has no option '--trget'; did you mean '--target'?
# status 2

# $ stc %s --target
# ! stc: error: --target: 1 required NAME missing
# status 2

# $ stc %s --target=sm_90 --emit=ptx
# ! stc: error: unknown --emit 'ptx'
# ! choices: obj asm llvm tile schedule ir header interface
# status 2

# $ stc %s --target=sm_90 --numerics=fast
# ! stc: error: unknown --numerics 'fast'
# ! choices: promote strict
# status 2

# $ stc %s --target=gfx942 -o -
# ! stc: error: a code object is not text: give -o a file, or print it with --emit=asm
# status 2

# $ stc %s --target=sm_90 -o %s
# ! stc: error: 'usage.st' is the input; name another output with -o
# status 2

# $ stc %s other.st
# ! stc: error: stc takes one file, not 'usage.st' and 'other.st'
# status 2

# $ stc chek %s
# ! stc: error: unknown command 'chek'; did you mean 'check'?
# status 2

# $ stc --target=sm_90 run %s
# ! stc: error: the command 'run' must come first
# status 2

# $ stc opt %s -D M
# ! stc: error: -D needs NAME=VALUE, not 'M'
# status 2

# $ stc opt %s --emit=ir
# ! stc: error: 'stc opt' has no option '--emit'
# status 2

# $ stc run %s --seed=many
# ! stc: error: Could not convert: --seed = many
# status 2

# $ stc opt %s --passes=eliminate-convert
# ! stc: error: unknown pass 'eliminate-convert'; did you mean 'eliminate-converts'?
# ! choices: promote-storage-types eliminate-converts propagate-constants project-small-floats
# status 2

# $ stc opt %s --passes='eliminate-converts{types=f16}'
# ! stc: error: eliminate-converts has no options
# status 2

# $ stc opt %s --passes='promote-storage-types{type=f16}'
# ! stc: error: promote-storage-types takes 'types=TYPE,TYPE', not 'type=f16'
# status 2

# $ stc opt %s --passes='promote-storage-types{types=f32}'
# ! stc: error: unknown storage float 'f32'
# ! choices: bf16 f16 f8e4m3fn f8e5m2 f8e4m3fnuz f8e5m2fnuz f6e2m3fn f6e3m2fn f4e2m1fn f8e8m0fnu
# status 2

# $ stc opt %s --passes='promote-storage-types{types=f16'
# ! stc: error: expected '}' at the end of 'promote-storage-types{types=f16'
# status 2

# $ stc opt %s --truncate-float=f8
# ! stc: error: unknown --truncate-float type 'f8'
# ! choices: bf16 f16
# status 2

# $ stc opt %s --truncate-float=f16:mull
# ! stc: error: unknown --truncate-float op 'mull'; did you mean 'mul'?
# ! choices: add sub mul div neg abs minimum maximum fma floor ceil round sqrt reciprocal rsqrt exp exp2 log log2 sin cos tanh erf sigmoid pow lt le gt ge eq ne isnan where sum max min argmax argmin cumsum topk matmul
# status 2

# $ stc opt %s -print-after='('
# ! stc: error: --print-after needs a regular expression: missing ): (
# status 2

# $ stc %s --target=sm_90 -o ''
# ! stc: error: --output needs a value, and was given an empty one
# status 2

# $ stc %s --target=sm_90 --depfile=
# ! stc: error: --depfile needs a value, and was given an empty one
# status 2

# $ stc opt %s --truncate-float=
# ! stc: error: unknown --truncate-float type ''
# ! choices: bf16 f16
# status 2

# $ ls
# > usage.st
