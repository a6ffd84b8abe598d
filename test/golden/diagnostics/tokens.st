kernel k(x: f32[4]) -> (y: f32[4]) {
  a = x * 1.0f
  b = x × 2
  c = load("weights.safetensors, key)
  d = x ? 1 : 0
  e = x + \
  f = 99999999999999999999
  return x
}

# $ stc opt %s
# ! tokens.st:2:11: error: '1.0f' is not a number
# !   a = x * 1.0f
# !           ^~~~
# ! fix: numbers look like 3, 0xff or 1e-6, and a cast gives one a type: bf16(1.5)
# ! tokens.st:3:9: error: only comments and strings may hold characters outside ASCII
# !   b = x × 2
# !         ^
# ! tokens.st:4:12: error: this string has no closing quote
# !   c = load("weights.safetensors, key)
# !            ^~~~~~~~~~~~~~~~~~~~~~~~~~
# ! tokens.st:5:9: error: unexpected character '?'
# !   d = x ? 1 : 0
# !         ^
# ! tokens.st:6:11: error: unexpected character '\'
# !   e = x + \
# !           ^
# ! fix: to continue a line, put the expression in parentheses
# ! tokens.st:7:7: error: this integer does not fit in i64
# !   f = 99999999999999999999
# !       ^~~~~~~~~~~~~~~~~~~~
# ! fix: add '.0' to make it a float
# status 1

# $ printf 'kernel k() { a = \001 }' | stc opt -
# ! <stdin>:1:18: error: unexpected control character 0x01
# ! kernel k() { a =  }
# !                  ^
# status 1

# $ printf '\377\376k\0e\0' | stc opt -
# ! stc: error: <stdin> is not UTF-8 text: it starts with the mark of UTF-16
# ! fix: if it is a program, save it as UTF-8
# status 1
